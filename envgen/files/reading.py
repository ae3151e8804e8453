"""Reading text as people save it."""

from __future__ import annotations

import codecs
from pathlib import Path

from envgen.errors import InputError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def sniff_encoding(head: bytes) -> str:
    """The Unicode encoding that the first bytes of a file point to; UTF-8 if they point to none."""
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    # UTF-16 with no BOM: mostly-ASCII text has a zero in every other byte.
    even, odd = head[0:512:2], head[1:512:2]
    if odd and odd.count(0) * 2 > len(odd) and even.count(0) * 4 < len(even):
        return "utf-16-le"
    if odd and even.count(0) * 2 > len(even) and odd.count(0) * 4 < len(odd):
        return "utf-16-be"
    return "utf-8"


def read_text(path: Path, *, limit: int) -> str:
    """The text of a user's file, with any BOM dropped and `\\n` line ends. Refuses more than `limit` bytes."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise InputError(f"cannot be read: {reason}", where=path, fix="check the path") from None
    if len(data) > limit:
        raise InputError(
            f"is larger than the limit of {limit:,} bytes", where=path, fix="check that it is the right file"
        )
    encoding = sniff_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        cause = f"byte 0x{data[error.start]:02x} is not {name} text"
        raise InputError(cause, where=f"{path}:{line}", fix="save the file as UTF-8") from None
    # Ctrl-Z ends files that went through DOS tools; a second BOM comes from saving twice.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
