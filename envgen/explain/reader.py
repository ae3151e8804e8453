"""Turning a log as it was saved into small pieces of clean UTF-8, in constant memory.

Words in a legacy encoding become U+FFFD, so the rules know such a line by its error code and its ASCII parts.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from envgen.errors import InputError

_BLOCK = 256 * 1024  # bytes read at a time
_PIECE = 8 * 1024  # the most that is matched at a time
_OVERLAP = 1024  # a longer line is cut, and this much is repeated so that no message is split

_COMPRESSED = (
    b"\x1f\x8b\x08",  # gzip
    b"PK\x03\x04",  # zip
    b"\xfd7zXZ",  # xz
    b"\x28\xb5\x2f\xfd",  # zstd
    b"BZh91AY",  # bzip2
)
_TERMINAL_CODE = re.compile(
    rb"""\x1b(?:
        \[ [0-9;?]* [@-~]                   # a colour, or a move of the cursor
      | \] [^\x07\x1b\n]* (?:\x07|\x1b\\)   # a window's title, or a link
      | \(B                                 # back to ASCII
    )""",
    re.VERBOSE,
)
_STRAIGHT_QUOTES = {
    "\u2018".encode(): b"'",
    "\u2019".encode(): b"'",
    "\u201c".encode(): b'"',
    "\u201d".encode(): b'"',
}


def pieces(stream: BinaryIO, name: object) -> Iterator[bytes]:
    """The log with no colour codes. Only `\\n` ends a numbered line; `\\r` parts what shares a line's number."""
    for piece in _cut(_blocks(stream, name)):
        yield _clean(piece)


def straighten(piece: bytes) -> bytes:
    """`piece` with straight quotes, so that one pattern serves every locale."""
    if not piece.isascii():
        for curly, straight in _STRAIGHT_QUOTES.items():
            piece = piece.replace(curly, straight)
    return piece.replace(b"`", b"'")


def _blocks(stream: BinaryIO, name: object) -> Iterator[bytes]:
    """The log as UTF-8, a large block at a time."""
    head = _first_block(stream)
    if head.startswith(_COMPRESSED):
        fix = "unpack it, or pipe it in: zcat LOG | envgen explain"
        raise InputError("is compressed, not text", where=name, fix=fix)
    lines_end_in_cr = b"\n" not in head and len(head) < _BLOCK
    saved = chain([head], iter(partial(stream.read, _BLOCK), b""))
    for text in codecs.iterdecode(saved, json.detect_encoding(head), "replace"):
        # PowerShell appends UTF-16 to a log that began as ASCII; without its zeros, that part reads as ASCII too.
        block = text.encode().replace(b"\0", b"")
        yield block.replace(b"\r", b"\n") if lines_end_in_cr else block


def _first_block(stream: BinaryIO) -> bytes:
    """A log that was emptied while it was open, as by logrotate's copytruncate, starts with a hole of zeros."""
    head = stream.read(_BLOCK)
    if head.startswith(bytes(4)):
        while head.startswith(b"\0"):
            head = head.lstrip(b"\0") + stream.read(_BLOCK)
    return head


def _cut(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces of whole lines. A line that is longer than a piece is cut into pieces that overlap."""
    rest = b""
    for block in blocks:
        data = rest + block
        start = 0
        while len(data) - start > _PIECE:
            limit = start + _PIECE
            end = _after_last(b"\n", data, start, limit) or _after_last(b"\r", data, start, limit)
            if end:
                yield data[start:end]
                start = end
            else:  # cut at spaces where there are any, which keeps each URL whole for redaction
                end = _after_last(b" ", data, limit - _OVERLAP, limit) or limit
                yield data[start:end]
                start = _after_last(b" ", data, end - 2 * _OVERLAP, end - _OVERLAP) or end - _OVERLAP
        rest = data[start:]
    yield rest


def _after_last(byte: bytes, data: bytes, start: int, end: int) -> int:
    """The offset after the last `byte` between two offsets, or 0 if there is none."""
    return data.rfind(byte, start, end) + 1


def _clean(piece: bytes) -> bytes:
    """`piece` without terminal codes, even as JSON and `cat -v` spell them, and with `\\n` for `\\r\\n`."""
    piece = piece.replace(b"\\u001b[", b"\x1b[").replace(b"^[[", b"\x1b[")
    if b"\x1b" in piece:
        piece = _TERMINAL_CODE.sub(b"", piece)
    return piece.replace(b"\r\n", b"\n") if b"\r" in piece else piece
