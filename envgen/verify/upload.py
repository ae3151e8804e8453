"""A tar as a stream of chunks, so that a check's files reach the engine in constant memory."""

from __future__ import annotations

import tarfile
from collections.abc import Iterable, Iterator
from typing import IO

from envgen.errors import InputError, from_os_error
from envgen.files.archives import EPOCH, Entry
from envgen.files.hashing import CHUNK
from envgen.tasks.stopping import checkpoint


def tar_chunks(entries: Iterable[Entry]) -> Iterator[bytes]:
    """`entries` must name each directory before what is in it."""
    pending = bytearray()
    try:
        for piece in _pieces(entries):
            pending += piece
            if len(pending) >= CHUNK:
                checkpoint()
                yield bytes(pending)
                pending.clear()
    except OSError as error:
        raise from_os_error(error) from None  # or the HTTP client would take it for a lost connection
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def _pieces(entries: Iterable[Entry]) -> Iterator[bytes]:
    for info, content in entries:
        info.mtime = EPOCH
        yield info.tobuf(encoding="utf-8")
        if content:
            yield from _content(info, content)
            yield bytes(-info.size % tarfile.BLOCKSIZE)


def _content(info: tarfile.TarInfo, content: IO[bytes]) -> Iterator[bytes]:
    left = info.size
    while left:
        chunk = content.read(min(left, CHUNK))
        if not chunk:
            raise InputError("changed while it was being read", where=content.name, fix="try again")
        left -= len(chunk)
        yield chunk
