"""Phrases that several messages share."""

from __future__ import annotations

from collections.abc import Sequence


def first_few(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """Such as `a, b and 3 more`."""
    listed = separator.join(map(str, items[:most]))
    return f"{listed} and {len(items) - most} more" if len(items) > most else listed
