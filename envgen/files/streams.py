"""Files and tars as streams of chunks, so that none is ever held whole."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from envgen.errors import InputError, from_os_error
from envgen.files.archives import EPOCH, TarEntry, regular
from envgen.files.hashing import CHUNK
from envgen.tasks.stopping import checkpoint

_END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


class ChunkReader(io.RawIOBase):
    """An iterator of bytes, as a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)  # an empty one would read as the end
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        checkpoint()
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


def open_stream(chunks: Iterable[bytes]) -> tarfile.TarFile:
    """A tar that is read once, in order."""
    return tarfile.open(fileobj=io.BufferedReader(ChunkReader(chunks), CHUNK), mode="r|", encoding="utf-8")


def tar_stream(files: Mapping[str, Path | bytes], advance: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
    """A tar of `files`, by name. `advance` is told how many of their bytes have gone."""
    sent = 0
    for name, content in files.items():
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield regular(name, size).tobuf(encoding="utf-8")
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
            while chunk := stream.read(CHUNK):
                checkpoint()
                yield chunk
                sent += len(chunk)
                advance(sent)
        if padding := _padding(size):
            yield padding
    yield _END_OF_TAR


def tar_chunks(entries: Iterable[TarEntry]) -> Iterator[bytes]:
    """A tar of `entries`, which must name each directory before what is in it."""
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
    yield bytes(pending) + _END_OF_TAR


def _pieces(entries: Iterable[TarEntry]) -> Iterator[bytes]:
    for info, content in entries:
        info.mtime = EPOCH
        yield info.tobuf(encoding="utf-8")
        if content:
            yield from _content(info, content)
            yield _padding(info.size)


def _padding(size: int) -> bytes:
    """The zeros that fill the last block of a file."""
    return bytes(-size % tarfile.BLOCKSIZE)


def _content(info: tarfile.TarInfo, content: IO[bytes]) -> Iterator[bytes]:
    left = info.size
    while left:
        chunk = content.read(min(left, CHUNK))
        if not chunk:
            raise InputError("changed while it was being read", where=content.name, fix="try again")
        left -= len(chunk)
        yield chunk
