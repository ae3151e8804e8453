"""The control file of a .deb."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path

import zstandard
from debian.arfile import ArFile
from debian.deb822 import Deb822

from envgen.errors import InputError
from envgen.files.archives import plain_name, reading


def control_fields(path: Path, label: str) -> Deb822:
    """What any package says of itself. Ubuntu's are compressed with zstd, which tarfile does not read."""
    with path.open("rb") as stream, reading(label):
        for member in ArFile(fileobj=stream).getmembers():
            if member.name.startswith("control.tar"):
                packed = io.BytesIO(member.read())
                unpacked = zstandard.open(packed) if member.name.endswith(".zst") else packed
                with tarfile.open(fileobj=unpacked, mode="r|*", encoding="utf-8") as tar:
                    for info in tar:
                        if plain_name(info.name) == "control" and (content := tar.extractfile(info)):
                            return Deb822(content.read().decode(errors="replace"))
    raise InputError("is not a Debian package", where=label)
