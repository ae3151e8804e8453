"""SHA-256 of files and of values: the names of everything in locks and in the store."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import BinaryIO

import msgspec

from envgen.tasks.stopping import checkpoint

CHUNK = 2**20
"""How many bytes are read or written at a time."""
BYTECODE = "__pycache__"
"""Never read from a directory on the host: it comes and goes with whatever Python last ran there."""


def value_hash(*values: object) -> str:
    """A hash of JSON-like values and records that does not depend on the order of keys."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """The hash of a file's bytes, in hexadecimal."""
    digest = hashlib.new(algorithm)
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


class HashingWriter:
    """Writes to a stream, and keeps the SHA-256 and the size of what it has written."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._digest = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> int:
        checkpoint()
        self._digest.update(data)
        self.size += len(data)
        return self._stream.write(data)

    def tell(self) -> int:
        return self.size

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()
