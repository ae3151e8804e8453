"""How commands print: results to stdout, everything else to stderr, and plain lines when there is no terminal."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import TextIO

from envgen.errors import EnvgenError

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "bold": 1}
_STATUS_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# GitHub obeys a line that starts with `::`, after any blanks. It obeys `##[`, and Azure `##vso[`, anywhere in a line.
_BLANK = r"[^\S\n]"
_INVISIBLE = r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
_COMMAND_LINE = re.compile(rf"^((?:{_BLANK}|{_INVISIBLE})*)::", re.MULTILINE)
_COMMAND_TAG = re.compile(r"(##[A-Za-z]*)\[")


def printable(text: str) -> str:
    """`text` made safe to show, so that a name from a file or a check's output drives no terminal and no CI runner.

    Control characters are spelt out, and a backslash breaks whatever would be a workflow command.
    """
    text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
    text = _COMMAND_LINE.sub(r"\1\\::", text)
    return _COMMAND_TAG.sub(r"\1\\[", text)


def paint(text: str, colour: str | None, stream: TextIO) -> str:
    """`text` in `colour` if `stream` is a terminal that wants colour."""
    if colour is None or not stream.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def print_json(value: object) -> None:
    """One JSON value on one line. NaN and infinity become null."""
    import msgspec

    # The escape hides a workflow command from a CI runner, and any JSON parser gives the exact text back.
    print_document(_COMMAND_TAG.sub(r"\1\\u005b", msgspec.json.encode(value).decode()) + "\n")


def print_document(text: str) -> None:
    """Text that a program will read, in UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns that are never cut or wrapped, so that they survive grep and CI logs."""
    lines = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for number, line in enumerate(lines):
        cells = []
        for cell, width in zip(line, widths, strict=True):
            colour = "bold" if number == 0 else _STATUS_COLOURS.get(cell)
            padding = " " * (width - len(cell))
            cells.append(paint(cell, colour, sys.stdout) + padding)
        print("  ".join(cells).rstrip())


def print_warning(text: str) -> None:
    print(f"{paint('warning', 'yellow', sys.stderr)}: {printable(text)}", file=sys.stderr)


def print_error(error: EnvgenError) -> None:
    print(f"{paint('error', 'red', sys.stderr)}: {printable(str(error))}", file=sys.stderr)
