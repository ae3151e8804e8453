"""Phrases that several messages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

_LONGEST_QUOTED_LINE = 300


def first_few(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """Such as `a, b and 3 more`."""
    listed = separator.join(map(str, items[:most]))
    return f"{listed} and {len(items) - most} more" if len(items) > most else listed


def counted(number: int, noun: str) -> str:
    """Such as `1 check` and `2 checks`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def quoted_lines(lines: Iterable[str]) -> str:
    """What a program printed, to go below the first line of an error."""
    return "".join(f"\n  | {line[:_LONGEST_QUOTED_LINE]}" for line in lines)


def short_id(image: str) -> str:
    """An image's ID as `docker images` shows it."""
    return image.removeprefix("sha256:")[:12]


def shortened(text: str, most: int) -> str:
    """At most that many characters, the last of which shows any cut."""
    return text if len(text) <= most else f"{text[: most - 1]}…"
