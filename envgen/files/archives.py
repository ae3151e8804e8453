"""Reading archives and directories as one kind of stream, and writing tars that depend on their content alone.

Nothing is unpacked on the host: entries go from one archive into another, so no name or link can reach its files.
"""

from __future__ import annotations

import io
import lzma
import os
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from envgen.errors import InputError
from envgen.files.hashing import BYTECODE, CHUNK, HashingWriter

EPOCH = 1_577_836_800  # 2020-01-01, the time of every file; zip files cannot hold one before 1980
MAX_UNPACKED = 64 * 10**9
MAX_ENTRIES = 2_000_000

_LONGEST_LINK = 4096  # PATH_MAX; a zip's member that is larger is no link, whatever its mode says
_ZIP_ENCRYPTED = 0x1
_DISTRUST = "do not trust this file; get it again from its publisher"

TarEntry = tuple[tarfile.TarInfo, "IO[bytes] | None"]
"""A member of an archive, and its content if it is a regular file."""


class TarWriter:
    """Writes each path once (the first wins), with its parent directories, no owner names and one fixed time.

    `written` is told each header.
    """

    def __init__(
        self,
        stream: IO[bytes] | HashingWriter,
        *,
        mtime: int = EPOCH,
        existing: Iterable[str] = (),
        written: Callable[[tarfile.TarInfo], None] = lambda info: None,
    ) -> None:
        self._written = written
        self._tar = tarfile.open(fileobj=cast("IO[bytes]", stream), mode="w", encoding="utf-8")  # noqa: SIM115
        self._tar.copybufsize = CHUNK  # type: ignore[attr-defined]
        self.mtime = mtime
        self._seen = {"", *existing}

    @property
    def names(self) -> frozenset[str]:
        """The paths that it has so far."""
        return frozenset(self._seen)

    def add(self, info: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        if info.name in self._seen:
            return
        parent = posixpath.dirname(info.name)
        if parent not in self._seen:
            self.add(directory(parent))
        self._seen.add(info.name)
        clean = tarfile.TarInfo(info.name)
        clean.type = tarfile.REGTYPE if info.isreg() else info.type
        clean.size = info.size if info.isreg() else 0
        clean.mode = 0o777 if info.issym() else info.mode
        clean.linkname = info.linkname
        clean.mtime = self.mtime
        clean.uid, clean.gid = info.uid, info.gid
        clean.devmajor, clean.devminor = info.devmajor, info.devminor
        clean.pax_headers = {key: value for key, value in sorted(info.pax_headers.items()) if ".capability" in key}
        self._tar.addfile(clean, content if info.isreg() else None)
        self._tar.members.clear()  # type: ignore[attr-defined]
        self._written(clean)

    def add_all(self, entries: Iterable[TarEntry]) -> None:
        for info, content in entries:
            self.add(info, content)

    def add_bytes(self, name: str, content: bytes, mode: int = 0o644) -> None:
        self.add(*bytes_entry(name, content, mode))

    def close(self) -> None:
        self._tar.close()


def tar_bytes(entries: Iterable[TarEntry], existing: Iterable[str] = ()) -> bytes:
    """A small tar, in memory."""
    stream = io.BytesIO()
    writer = TarWriter(stream, existing=existing)
    writer.add_all(entries)
    writer.close()
    return stream.getvalue()


def regular(name: str, size: int, mode: int = 0o644) -> tarfile.TarInfo:
    """The header of a regular file."""
    info = tarfile.TarInfo(name)
    info.size = size
    info.mode = mode
    return info


def bytes_entry(name: str, content: bytes, mode: int = 0o644) -> TarEntry:
    return regular(name, len(content), mode), io.BytesIO(content)


def directory(name: str, mode: int = 0o755) -> tarfile.TarInfo:
    """The header of a directory."""
    info = tarfile.TarInfo(name)
    info.type = tarfile.DIRTYPE
    info.mode = mode
    return info


def symlink(name: str, target: str) -> tarfile.TarInfo:
    """The header of a symbolic link."""
    info = tarfile.TarInfo(name)
    info.type = tarfile.SYMTYPE
    info.linkname = target
    return info


def name_in_tar(name: str) -> str:
    """A name from this machine's disk as text that a tar writes with the same bytes, whatever the locale."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def plain_name(name: str) -> str:
    """A tar's name for a path, without the ./ or / before it."""
    return posixpath.normpath(name).lstrip("/")


def plain_mode(mode: int, is_directory: bool = False) -> int:
    """A mode that keeps only what git keeps, so that the umask has no say."""
    return 0o755 if is_directory or mode & stat.S_IXUSR else 0o644


def path_entries(path: Path, name: str, *, skip: tuple[str, ...] = (), follow: bool = True) -> Iterator[TarEntry]:
    """A file, or a directory and all below it in sorted order, as `name`. Links inside it stay links."""
    status = path.stat() if follow else path.lstat()
    if stat.S_ISLNK(status.st_mode):
        yield symlink(name, os.readlink(path)), None
    elif stat.S_ISDIR(status.st_mode):
        yield directory(name), None
        for child in sorted(set(os.listdir(path)) - {BYTECODE, *skip}, key=os.fsencode):
            yield from path_entries(path / child, posixpath.join(name, name_in_tar(child)), skip=skip, follow=False)
    elif stat.S_ISREG(status.st_mode):
        with path.open("rb") as stream:
            yield regular(name, status.st_size, plain_mode(status.st_mode)), stream
    else:
        raise InputError("is not a file, a directory or a link", where=path, fix="move it out of the way")


def moved(entries: Iterable[TarEntry], *, strip: str = "", under: str = "") -> Iterator[TarEntry]:
    """`entries` without the top directory `strip`, and below `under`."""

    def move(name: str) -> str:
        if name == strip:
            name = ""
        elif strip:
            name = name.removeprefix(f"{strip}/")
        return posixpath.join(under, name).rstrip("/")

    for info, content in entries:
        info.name = move(info.name)
        # A long name that was read from a tar is there too, and would overrule the new one.
        info.pax_headers = {key: value for key, value in info.pax_headers.items() if key not in ("path", "linkpath")}
        if info.islnk():
            info.linkname = move(info.linkname)
        yield info, content


def safe_name(name: str, label: object) -> str:
    """`name` as a clean relative path. Refuses one that would lead out of wherever it is unpacked."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\0" in name:
        raise InputError(f"holds the path {name!r}, which leads outside it", where=label, fix=_DISTRUST)
    return "/".join(parts)


def check_size(size: int, count: int, label: object) -> None:
    """Refuse an archive that unpacks to too many bytes or files. `label` names it."""
    if size > MAX_UNPACKED or count > MAX_ENTRIES:
        cause = f"unpacks past the limit of {MAX_UNPACKED // 10**9} GB or {MAX_ENTRIES:,} files"
        raise InputError(cause, where=label, fix="check that it is the right file")


@contextmanager
def reading(label: object) -> Iterator[None]:
    """Name the archive if it turns out to be damaged."""
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError) as error:
        cause = f"is damaged, or is not an archive ({str(error).splitlines()[0].rstrip(':')})"
        raise InputError(cause, where=label, fix="get the file again") from None


def tar_entries(tar: tarfile.TarFile, label: object) -> Iterator[TarEntry]:
    """The entries of a tar, which must all stay inside it."""
    size = 0
    links: set[str] = set()
    for count, info in enumerate(tar, 1):
        size += info.size
        check_size(size, count, label)
        content = tar.extractfile(info) if info.isreg() else None
        info.name = _not_through(links, safe_name(info.name, label), label)
        if info.islnk():
            info.linkname = _not_through(links, safe_name(info.linkname, label), label)
        elif info.issym():
            links.add(info.name)
        yield info, content


def _not_through(links: set[str], name: str, label: object) -> str:
    """`name`, which must not lie below any of the archive's symbolic links."""
    parent = posixpath.dirname(name) if links else ""
    while parent:
        if parent in links:
            raise InputError(f"writes {name!r} through the link {parent!r}", where=label, fix=_DISTRUST)
        parent = posixpath.dirname(parent)
    return name


def archive_entries(path: Path, label: object) -> Iterator[TarEntry]:
    """The entries of a tar (plain, gz, bz2 or xz) or a zip."""
    with reading(label):
        if not tarfile.is_tarfile(path) and zipfile.is_zipfile(path):
            yield from _zip_entries(path, label)
        else:
            with tarfile.open(path, encoding="utf-8") as tar:
                yield from tar_entries(tar, label)


def _zip_entries(path: Path, label: object) -> Iterator[TarEntry]:
    links: set[str] = set()
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_size(sum(member.file_size for member in members), len(members), label)
        for member in members:
            name = _not_through(links, safe_name(member.filename.replace("\\", "/"), label), label)
            mode = member.external_attr >> 16  # the upper half is the Unix mode
            if member.flag_bits & _ZIP_ENCRYPTED:
                raise InputError("is encrypted", where=label, fix="unpack it, and give the directory")
            if member.is_dir():
                yield directory(name), None
            elif stat.S_ISLNK(mode) and member.file_size < _LONGEST_LINK:
                links.add(name)
                yield symlink(name, archive.read(member).decode(errors="surrogateescape")), None
            else:
                with archive.open(member) as stream:
                    yield regular(name, member.file_size, plain_mode(mode)), stream


def source_entries(path: Path, label: object, under: str) -> Iterator[TarEntry]:
    """An archive's files below `under`, owned by root and without the single top directory that most have."""
    for info, content in moved(archive_entries(path, label), strip=_top_directory(path, label), under=under):
        if info.isreg() or info.isdir() or info.issym() or info.islnk():
            info.uid = info.gid = 0
            info.mode = plain_mode(info.mode, info.isdir())
            info.pax_headers = {}
            yield info, content


def _top_directory(path: Path, label: object) -> str:
    """The one directory that holds everything in an archive. Empty if there is none."""
    members = [info for info, _ in archive_entries(path, label) if info.name]
    tops = {info.name.partition("/")[0] for info in members}
    has_file_at_top = any(not info.isdir() and "/" not in info.name for info in members)
    return tops.pop() if len(tops) == 1 and not has_file_at_top else ""
