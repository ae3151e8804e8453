""".npy files that envgen can know again by their content.

The format leaves no room for a note, and many readers refuse a comment, another key or trailing bytes. But the header
ends in white space, so that is where the seal goes: a tab, then the CRC-32 of the header and the values, with a space
for each 0 and a tab for each 1. A file that anyone else wrote, or has changed since, has no seal that fits.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from envgen.files.hashing import CHUNK
from envgen.tasks.stopping import checkpoint

_MAGIC = b"\x93NUMPY\x01\x00"
_LENGTH_BYTES = 2
_ALIGNMENT = 64


def write_sealed(path: Path, fields: Mapping[str, object], values: Iterable[bytes]) -> None:
    """Write a new .npy file whose header has `fields`."""
    header = ("{" + "".join(f"{name!r}: {value!r}, " for name, value in fields.items()) + "}").encode()
    checksum = zlib.crc32(header)
    with path.open("xb") as stream:
        stream.write(_head(header, 0))  # as long as the real one, which takes its place below
        for chunk in values:
            checkpoint()
            stream.write(chunk)
            checksum = zlib.crc32(chunk, checksum)
        stream.seek(0)
        stream.write(_head(header, checksum))


def is_replaceable(old: Path, new: Path) -> bool:
    """Whether `old` is just as envgen wrote it, or holds what `new` does, so that replacing it loses nothing."""
    found = _read(old)
    if found is None:
        return False
    padding, checksum = found
    if padding.startswith(_seal(checksum)):
        return True
    wanted = _read(new)
    return wanted is not None and wanted[1] == checksum


def _head(header: bytes, checksum: int) -> bytes:
    """All that comes before the values."""
    text = header + _seal(checksum)
    used = len(_MAGIC) + _LENGTH_BYTES + len(text) + len(b"\n")
    text += b" " * (-used % _ALIGNMENT) + b"\n"
    return _MAGIC + len(text).to_bytes(_LENGTH_BYTES, "little") + text


def _seal(checksum: int) -> bytes:
    return f"1{checksum:032b}".replace("0", " ").replace("1", "\t").encode()


def _read(path: Path) -> tuple[bytes, int] | None:
    """The white space after a file's header, and the checksum of the rest. None if it is not such a .npy file."""
    with path.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return None
        text = stream.read(int.from_bytes(stream.read(_LENGTH_BYTES), "little"))
        header = text.rstrip()
        checksum = zlib.crc32(header)
        while chunk := stream.read(CHUNK):
            checkpoint()
            checksum = zlib.crc32(chunk, checksum)
    return text[len(header) :], checksum
