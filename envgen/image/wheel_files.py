"""The files of a wheel, placed as pip places them, straight from the zip into a tar.

PyPA's installer makes the launchers. Its own placing is stricter than pip's, and refuses wheels that are in use.
"""

from __future__ import annotations

import base64
import copy
import csv
import hashlib
import io
import posixpath
import re
import stat
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from installer.scripts import Script
from isal import igzip_lib, isal_zlib

from envgen.errors import InputError
from envgen.files.archives import TarWriter, check_size, reading, regular, safe_name
from envgen.files.hashing import CHUNK
from envgen.files.streams import ChunkReader
from envgen.image import interpreter, layout
from envgen.lock.entry import Package
from envgen.profile.requirement import pip_name

_ROOT = layout.PREFIX[1:]
INTERPRETER = f"{layout.PREFIX}/bin/python"
_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)\s*(\[.*\])?")
_WRAPPER_SUFFIX = re.compile(r"(\.exe|-script\.py|\.pya)$", re.IGNORECASE)


class Wheel(NamedTuple):
    """A wheel in the store."""

    name: str
    """Of its file."""
    path: Path
    """Where its bytes are."""
    metadata: Mapping[str, bytes] = {}
    """Files to add to its .dist-info, such as direct_url.json."""


class _File(NamedTuple):
    """A file to install."""

    member: zipfile.ZipInfo | None
    """Where it comes from, unless it is generated."""
    content: bytes | None
    """None if it is the member's, unchanged."""
    mode: int


@contextmanager
def opened_wheel(wheel: Wheel, python: Package) -> Iterator[OpenWheel]:
    with reading(wheel.name):
        archive = zipfile.ZipFile(wheel.path)
    with archive:
        with reading(wheel.name):
            opened = OpenWheel(archive, wheel, python)
        yield opened


class OpenWheel:
    """What `pip install` makes of a wheel. Paths are those in a layer."""

    def __init__(self, archive: zipfile.ZipFile, wheel: Wheel, python: Package) -> None:
        self._archive = archive
        self._label = wheel.name
        self._site = f"{_ROOT}/{interpreter.site_packages(python)}"
        project = pip_name(wheel.name.partition("-")[0])
        self._schemes = {
            "purelib": self._site,
            "platlib": self._site,
            "scripts": f"{_ROOT}/bin",
            "headers": f"{_ROOT}/{interpreter.headers(python)}/{project}",
            "data": _ROOT,
        }
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_size(sum(member.file_size for member in members), len(members), wheel.name)
        self._info = self._dist_info(project)
        self._record = f"{self._site}/{self._info}/RECORD"
        self._check_version()
        commands = self._commands()
        self._files = dict(self._placed(members, commands))
        for name, target in _for_this_python(commands, python).items():
            self._files[f"{_ROOT}/bin/{safe_name(name, wheel.name)}"] = _File(None, self._launcher(name, target), 0o755)
        for name, content in {"INSTALLER": b"envgen\n", **wheel.metadata}.items():
            self._files[f"{self._site}/{self._info}/{name}"] = _File(None, content, 0o644)
        self._files.pop(self._record, None)

    @property
    def metadata(self) -> str:
        """The text of its METADATA file."""
        return self._text("METADATA")

    @property
    def modules(self) -> set[str]:
        """The top-level names that it gives Python to import."""
        inside = [path.removeprefix(f"{self._site}/") for path in self._files if path.startswith(f"{self._site}/")]
        return {re.split(r"[/.]", path)[0] for path in inside if path.endswith((".py", ".pyc", ".so"))}

    def checksums(self) -> dict[str, int]:
        """The CRC of each file."""
        return {
            path: file.member.CRC if file.member else isal_zlib.crc32(file.content or b"")
            for path, file in self._files.items()
        }

    def write(self, tar: TarWriter, wanted: Callable[[str], bool] = bool) -> None:
        """Write the files that are `wanted`, apart from RECORD."""
        with reading(self._label):
            for path, file in self._files.items():
                if not wanted(path):
                    continue
                if file.member and file.content is None:
                    with self._opened(file.member) as stream:
                        tar.add(regular(path, file.member.file_size, file.mode), stream)
                else:
                    tar.add_bytes(path, file.content or b"", file.mode)

    def write_record(self, tar: TarWriter, bytecode: Mapping[str, str]) -> None:
        """`bytecode` has the .pyc file of each module. As with pip, an unchanged file keeps the wheel's hash."""
        stated = {row[0]: [*row[1:], "", ""][:2] for row in csv.reader(self._text("RECORD").splitlines()) if row}
        rows = {self._record: ["", ""]}
        for path, file in self._files.items():
            if file.content is not None:
                digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")
                rows[path] = [f"sha256={digest}", str(len(file.content))]
            elif file.member:
                rows[path] = stated.get(file.member.filename, ["", ""])
        rows |= {bytecode[path]: ["", ""] for path in self._files if path in bytecode}
        text = io.StringIO()
        csv.writer(text).writerows(sorted([self._from_site(path), *facts] for path, facts in rows.items()))
        tar.add_bytes(self._record, text.getvalue().encode())

    def _from_site(self, path: str) -> str:
        inside = path.removeprefix(f"{self._site}/")
        return inside if inside != path else posixpath.relpath(f"/{path}", f"/{self._site}")

    def _placed(self, members: list[zipfile.ZipInfo], commands: Mapping[str, str]) -> Iterator[tuple[str, _File]]:
        """Of two files with one path, the later wins."""
        for member in sorted(members, key=lambda member: _is_data(member.filename)):
            name = safe_name(member.filename, self._label)
            unix_mode = member.external_attr >> 16
            file = _File(member, None, 0o755 if stat.S_ISREG(unix_mode) and unix_mode & 0o111 else 0o644)
            if not _is_data(name):
                yield f"{self._site}/{name}", file
                continue
            scheme, _, path = name.partition("/")[2].partition("/")
            if scheme not in self._schemes or not path:
                raise self._invalid(f"{name} is in none of the directories {', '.join(self._schemes)}")
            if scheme == "scripts":
                if _WRAPPER_SUFFIX.sub("", posixpath.basename(path)) in commands:
                    continue  # setuptools' own launcher
                # A wheel that was packed on Windows has no modes, and pip would leave its scripts unable to run.
                file = _File(member, self._with_interpreter(member), 0o755)
            yield f"{self._schemes[scheme]}/{path}", file

    def _with_interpreter(self, script: zipfile.ZipInfo) -> bytes | None:
        """A script that starts with #!python, with the image's interpreter in its place."""
        with self._archive.open(script) as stream:
            if stream.read(len(b"#!python")) != b"#!python":
                return None
            stream.readline()
            return f"#!{INTERPRETER}\n".encode() + stream.read()

    def _commands(self) -> dict[str, str]:
        """What each of its commands calls. Of two entry points with one name, the later wins."""
        from importlib.metadata import Distribution

        text = self._text("entry_points.txt")

        class EntryPoints(Distribution):
            def read_text(self, filename: str) -> str:
                return text

            def locate_file(self, path: object) -> Path:
                raise NotImplementedError

        try:
            found = EntryPoints().entry_points if text else ()
        except (TypeError, ValueError):
            raise self._invalid("entry_points.txt has a line that is not NAME = MODULE:FUNCTION") from None
        return {
            one.name: one.value for group in ("console_scripts", "gui_scripts") for one in found if one.group == group
        }

    def _launcher(self, name: str, target: str) -> bytes:
        parts = _ENTRY_POINT.fullmatch(target)
        if not parts or not name.strip("./"):
            raise self._invalid(f"the entry point `{name} = {target}` is not NAME = MODULE:FUNCTION")
        return Script(name, parts[1], parts[2], "console").generate(INTERPRETER, "posix")[1]

    def _dist_info(self, project: str) -> str:
        tops = {name.partition("/")[0] for name in self._archive.namelist()}
        found = sorted(top for top in tops if top.endswith(".dist-info"))
        if len(found) != 1 or not re.sub(r"[-_.]+", "-", found[0]).lower().startswith(project):
            raise self._invalid(
                f"it needs one .dist-info directory, for {project}, and has {', '.join(found) or 'none'}"
            )
        return found[0]

    def _check_version(self) -> None:
        if not re.search(r"(?mi)^Wheel-Version:\s*[01]\b", self._text("WHEEL")):
            raise self._invalid(f"{self._info}/WHEEL does not say Wheel-Version: 1.0")

    def _text(self, name: str) -> str:
        """A file of its .dist-info. One that is missing is empty."""
        try:
            return self._archive.read(f"{self._info}/{name}").decode("utf-8-sig", errors="replace")
        except KeyError:
            return ""

    def _opened(self, member: zipfile.ZipInfo) -> IO[bytes]:
        is_large = member.file_size > CHUNK and member.compress_type == zipfile.ZIP_DEFLATED
        return _inflated(self._archive, member) if is_large else self._archive.open(member)

    def _invalid(self, why: str) -> InputError:
        return InputError(f"is not a valid wheel: {why}", where=self._label, fix="choose another version")


def _is_data(name: str) -> bool:
    """pip goes by the ending alone, however the project and its version are spelt."""
    return name.partition("/")[0].endswith(".data")


def _for_this_python(commands: Mapping[str, str], python: Package) -> dict[str, str]:
    """The wheels of pip and setuptools name their commands for the Python that built them."""
    found = dict(commands)
    series = interpreter.series(python)
    for name, versioned in (("pip", [f"pip{series[0]}", f"pip{series}"]), ("easy_install", [f"easy_install-{series}"])):
        if name in found:
            found = {other: target for other, target in found.items() if not re.fullmatch(rf"{name}-?[\d.]+", other)}
            found |= dict.fromkeys(versioned, found[name])
    return found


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
