"""The files of a wheel, installed by PyPA's installer straight from the zip into a tar."""

from __future__ import annotations

import base64
import copy
import hashlib
import io
import posixpath
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple, cast

import installer
from installer.destinations import WheelDestination
from installer.exceptions import InstallerError
from installer.records import Hash, InvalidRecordEntry, RecordEntry
from installer.scripts import Script
from installer.sources import WheelFile
from installer.utils import Scheme, construct_record_file, fix_shebang
from isal import igzip_lib, isal_zlib

from envgen.errors import InputError
from envgen.files.archives import TarWriter, check_size, reading, regular, safe_name
from envgen.files.hashing import CHUNK
from envgen.files.streams import ChunkReader
from envgen.image import layout
from envgen.layers.conda import ROOT


class Wheel(NamedTuple):
    """A wheel in the store."""

    name: str
    """Of its file."""
    path: Path
    """Where its bytes are."""


_INTERPRETER = f"{layout.PREFIX}/bin/python"

warnings.filterwarnings("ignore", "Skip installing .* __pycache__", RuntimeWarning)


def install_wheel(wheel: Wheel, site: str, tar: TarWriter, wanted: Callable[[str], bool] = bool) -> None:
    """Write what `pip install` would, or those of its paths that are `wanted`. `site` is relative to the prefix."""
    name, path = wheel
    with reading(name), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_size(sum(member.file_size for member in members), len(members), name)
        for member in members:
            safe_name(member.filename, name)
        archive.filename = name  # installer reads the project's name from it
        try:
            source = WheelFile(archive)
            destination = _IntoTar(archive, name, source.distribution, site, tar, wanted)
            installer.install(source, destination, {"INSTALLER": b"envgen\n"})
        except (InstallerError, InvalidRecordEntry, KeyError, ValueError, AssertionError) as error:
            raise InputError(f"is not a valid wheel: {error}", where=name, fix="choose another version") from None


def _inflated(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """A member's content through ISA-L, at twice zlib's speed."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # which is of the inflated bytes, and is checked below

    def chunks() -> Iterator[bytes]:
        inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_DEFLATE)
        left = member.file_size
        crc = 0
        with archive.open(stored) as packed:
            while left:
                hungry = inflater.needs_input  # false after a full chunk, even if nothing more is buffered
                data = packed.read(CHUNK) if hungry else b""
                try:
                    chunk = inflater.decompress(data, min(CHUNK, left))
                except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub declares an instance
                    raise zipfile.BadZipFile(error) from None
                if hungry and not data and not chunk:
                    raise zipfile.BadZipFile(f"{member.filename} is cut short")
                left, crc = left - len(chunk), isal_zlib.crc32(chunk, crc)
                if not left and crc != member.CRC:
                    raise zipfile.BadZipFile(f"Bad CRC-32 for file {member.filename!r}")
                yield chunk

    return io.BufferedReader(ChunkReader(chunks()))


class _Hashing:
    """Reads a stream, and keeps the hash of what it has read."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.digest = hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.digest.update(data)
        return data


class _IntoTar(WheelDestination):
    """Where `installer` puts a wheel's files: in a tar, at the paths that they have in the image."""

    def __init__(
        self,
        archive: zipfile.ZipFile,
        label: str,
        project: str,
        site: str,
        tar: TarWriter,
        wanted: Callable[[str], bool],
    ) -> None:
        self._archive = archive
        self._label = label
        self._tar = tar
        self._wanted = wanted
        headers = f"include/{site.split('/')[1]}/{project}"
        self._schemes = {"purelib": site, "platlib": site, "scripts": "bin", "headers": headers, "data": "."}

    def write_script(self, name: str, module: str, attr: str, section: Any) -> RecordEntry:
        file, content = Script(name, module, attr, section).generate(_INTERPRETER, "posix")
        return self.write_file(Scheme("scripts"), file, io.BytesIO(content), is_executable=True)

    def write_file(self, scheme: Scheme, path: Any, stream: BinaryIO, is_executable: bool) -> RecordEntry:
        name = posixpath.normpath(f"{ROOT}/{self._schemes[scheme]}/{safe_name(str(path), self._label)}")
        if not self._wanted(name):
            return RecordEntry(str(path), None, None)
        if scheme == "scripts":
            with fix_shebang(stream, _INTERPRETER) as fixed:
                stream, is_executable = io.BytesIO(fixed.read()), True
        if isinstance(stream, io.BytesIO):
            size, content = len(stream.getvalue()), _Hashing(stream)
        else:
            member = self._archive.getinfo(stream.name)
            large = member.file_size > CHUNK and member.compress_type == zipfile.ZIP_DEFLATED
            size = member.file_size
            content = _Hashing(_inflated(self._archive, member) if large else stream)
        self._tar.add(regular(name, size, 0o755 if is_executable else 0o644), cast("IO[bytes]", content))
        content.read()  # left unread if an earlier wheel has the same path
        digest = base64.urlsafe_b64encode(content.digest.digest()).decode().rstrip("=")
        return RecordEntry(str(path), Hash("sha256", digest), size)

    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        def prefix(other: Scheme) -> str | None:
            relative = posixpath.relpath(f"/{self._schemes[other]}", f"/{self._schemes[scheme]}")
            return None if relative == "." else f"{relative}/"

        with construct_record_file(records, prefix) as record:
            self.write_file(scheme, record_file_path, io.BytesIO(record.read()), is_executable=False)
