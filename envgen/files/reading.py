"""Reading text as people save it.

Decoding never fails: bytes of a legacy encoding become U+FFFD. That is harmless in a comment, so it is for the reader
of each format to refuse a value that holds one.
"""

from __future__ import annotations

import json
from pathlib import Path

from envgen.errors import InputError

UNDECODED = "\ufffd"
"""What `decode` puts in the place of bytes that it cannot read."""

_BYTE_ORDER_MARK = "\ufeff"
_CTRL_Z = "\x1a"


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32 as text."""
    return data.decode(json.detect_encoding(data), "replace")


def read_bytes(path: Path, *, limit: int) -> bytes:
    """The content of a user's file. Refuses more than `limit` bytes."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise InputError(f"cannot be read: {reason}", where=path, fix="check the path") from None
    if len(data) > limit:
        cause = f"is larger than the limit of {limit:,} bytes"
        raise InputError(cause, where=path, fix="check that it is the right file")
    return data


def read_text(path: Path, *, limit: int) -> str:
    """The text of a user's file, with any BOM dropped and `\\n` line ends. Refuses more than `limit` bytes."""
    return tidy(decode(read_bytes(path, limit=limit)))


def tidy(text: str) -> str:
    """`text` with `\\n` line ends, and without the second BOM of a file saved twice or the Ctrl-Z of a DOS tool."""
    return text.lstrip(_BYTE_ORDER_MARK).rstrip(_CTRL_Z).replace("\r\n", "\n").replace("\r", "\n")


def line_at(text: str, offset: int) -> int:
    """The number, from 1, of the line that holds the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def first_marker(text: str) -> int | None:
    """The line of the first conflict marker that git has left, if there is one."""
    start = f"\n{text}".find("\n<<<<<<<")
    return line_at(text, start) if start >= 0 else None


def undecoded_error(path: object, line: int) -> InputError:
    """For a value that holds U+FFFD. It does not quote the value, which may be a password."""
    cause = "a value has bytes that are not UTF-8, or the U+FFFD that replaced them"
    return InputError(cause, where=f"{path}:{line}", fix="save the file as UTF-8, and retype any lost character")


def refuse_undecoded(text: str, path: object, start: int = 0, end: int | None = None) -> None:
    """Refuse U+FFFD between two offsets of a file's `text`, or anywhere in a format that has no comments."""
    offset = text.find(UNDECODED, start, end)
    if offset >= 0:
        raise undecoded_error(path, line_at(text, offset))


def escape_undecoded(quoted: str) -> str:
    """JSON or double-quoted YAML with each U+FFFD as an escape, which is read back as the user's own character."""
    return quoted.replace(UNDECODED, "\\ufffd")
