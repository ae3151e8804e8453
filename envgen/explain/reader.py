"""Turn a log as it was saved into small pieces of clean UTF-8, in constant memory."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from envgen.errors import InputError
from envgen.files.reading import sniff_encoding

_READ = 1 << 18
_PIECE = 1 << 13
_OVERLAP = 1 << 10  # a longer line is cut, and this much is repeated so that no message is split

_PACKED = (b"\x1f\x8b\x08", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY")
_ESCAPE = re.compile(rb"\x1b(?:\[[0-9;?]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_CHINESE = re.compile(rb"[\x81-\xfe]{4}|[\xa1-\xa3][\xa1-\xfe]")
_UTF8 = re.compile(rb"\xe2\x80[\x98-\x9d]|\xef\xbc\x9a")  # curly quotes and the Chinese colon
_QUOTES = (*((quote.encode(), b"'") for quote in "\u2018\u2019"), *((quote.encode(), b'"') for quote in "\u201c\u201d"))


def pieces(stream: BinaryIO, name: object) -> Iterator[bytes]:
    """The log with no colour codes. Only `\\n` ends a numbered line; `\\r` parts what shares a line's number."""
    for piece in _cut(_blocks(stream, name)):
        yield _clean(piece)


def straighten(piece: bytes) -> bytes:
    """`piece` with straight quotes, so that one pattern serves every locale."""
    if not piece.isascii():
        for curly, straight in _QUOTES:
            piece = piece.replace(curly, straight)
    return piece.replace(b"`", b"'")


def _blocks(stream: BinaryIO, name: object) -> Iterator[bytes]:
    head = stream.read(_READ)
    if head.startswith(_PACKED):
        raise InputError(
            "is compressed, not text", where=name, fix="unpack it, or pipe it in: zcat LOG | envgen explain"
        )
    blocks: Iterable[bytes] = chain([head], iter(partial(stream.read, _READ), b""))
    encoding = sniff_encoding(head)
    if encoding.startswith("utf-8"):
        blocks = (block.removeprefix(codecs.BOM_UTF8) for block in blocks)
    else:
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    only_returns = b"\n" not in head and len(head) < _READ
    for block in blocks:
        # PowerShell appends UTF-16 to a log that began as ASCII; without its zeros, that part reads as ASCII too.
        if b"\0" in block:
            block = block.replace(b"\0", b"").replace(codecs.BOM_UTF16_LE, b"")
        yield block.replace(b"\r", b"\n") if only_returns else block


def _cut(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        data, start = rest + block, 0
        while len(data) - start > _PIECE:
            limit = start + _PIECE
            end = data.rfind(b"\n", start, limit) + 1 or data.rfind(b"\r", start, limit) + 1
            if end:
                yield data[start:end]
                start = end
            else:  # cut at spaces where there are any, which keeps each URL whole for redaction
                end = data.rfind(b" ", limit - _OVERLAP, limit) + 1 or limit
                yield data[start:end]
                start = data.rfind(b" ", end - 2 * _OVERLAP, end - _OVERLAP) + 1 or end - _OVERLAP
        rest = data[start:]
    yield rest


def _clean(piece: bytes) -> bytes:
    piece = piece.replace(b"\\u001b[", b"\x1b[").replace(b"^[[", b"\x1b[")
    if b"\x1b" in piece:
        piece = _ESCAPE.sub(b"", piece)
    try:
        piece.decode()
    except UnicodeDecodeError:  # one log may hold the output of tools with different code pages
        parts = piece.split(b"\n") if _UTF8.search(piece) else [piece]
        piece = b"\n".join(_decode(part).encode() for part in parts)
    return piece.replace(b"\r\n", b"\n") if b"\r" in piece else piece


def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("gb18030" if _CHINESE.search(data) else "cp1252", "replace")
