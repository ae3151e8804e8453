"""SHA-256 of files and of values: the names of everything in locks and in the store."""

from __future__ import annotations

import hashlib
from pathlib import Path

import msgspec

CHUNK = 1 << 20
BYTECODE = "__pycache__"
"""Never read from a directory on the host: it comes and goes with whatever Python last ran there."""


def value_hash(*values: object) -> str:
    """A hash of JSON-like values and records that does not depend on the order of keys."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()
