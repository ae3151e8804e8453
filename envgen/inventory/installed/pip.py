"""The Python distributions in an image's files, in every environment, whichever tool installed them."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from envgen.inventory.installed.excerpts import Excerpts, Shorten, nothing
from envgen.inventory.installed.values import Installed
from envgen.profile.requirement import pip_name

SITES = ("site-packages", "dist-packages")

_METADATA = re.compile(r"(.+\.dist-info)/METADATA|(.+\.egg-info)(?:/PKG-INFO)?|(.+\.egg)/EGG-INFO/PKG-INFO")
_ZIPPED_EGG = re.compile(r".*/([^/-]+)-(\d[^/-]*)[^/]*\.egg")
_NAME = re.compile(r"[A-Za-z0-9][\w. -]*", re.ASCII)
_CACHE = re.compile(r"(^|/)(\.cache|archive-v\d+|virtualenv/wheel)/")  # of uv, pixi, Poetry and virtualenv
_UV_CACHE = re.compile(r"(^|/)archive-v\d+/")
_UNPACKED_BY_CONDA = "/info/index.json"
_LONGEST_HEAD = 1_000_000  # bytes


def choose(path: str) -> Shorten | None:
    if path.endswith((".dist-info/METADATA", ".egg-info", ".egg-info/PKG-INFO", ".egg/EGG-INFO/PKG-INFO")):
        return _name_and_version
    if path.endswith((".dist-info/INSTALLER", ".dist-info/direct_url.json", ".egg-link", _UNPACKED_BY_CONDA)):
        return _head
    return nothing if path.endswith((".dist-info/RECORD", ".egg")) else None


def _head(content: IO[bytes]) -> bytes:
    return content.read(_LONGEST_HEAD)


def _name_and_version(content: IO[bytes]) -> bytes:
    """With a newline between them. Empty unless the headers have both."""
    headers = re.split(rb"\r?\n\r?\n", _head(content).removeprefix(b"\xef\xbb\xbf"), maxsplit=1)[0]
    name, version = (re.search(rb"(?im)^%s:[ \t]*(\S.*?)\s*$" % key, headers) for key in (b"Name", b"Version"))
    return name[1] + b"\n" + version[1] if name and version else b""


def _is_unpacked_by_conda(path: str, text: bytes) -> bool:
    """Whether this is the index.json of a package in a cache, whose directory is called NAME-VERSION-BUILD."""
    if path.endswith(_UNPACKED_BY_CONDA):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            index = json.loads(text)
            folder = posixpath.basename(path.removesuffix(_UNPACKED_BY_CONDA))
            return folder.startswith(f"{index['name']}-{index['version']}-{index['build']}")
    return False


class Distributions:
    """What `pip list` would show in each environment, and in each directory that `pip install --target` filled."""

    def __init__(self, files: Excerpts) -> None:
        self._files = files
        self._linked = {self._target_of(path) for path in files if path.endswith(".egg-link")}
        unpacked = (path for path, text in files.items() if _is_unpacked_by_conda(path, text))
        self._conda_caches = tuple(f"{path.removesuffix(_UNPACKED_BY_CONDA)}/" for path in unpacked)
        self.damaged: list[str] = []
        """The paths of metadata that names no distribution."""
        self.found = list(self._read())

    def installer_of(self, distribution: Installed) -> str:
        return self._files.get(f"{distribution.record}/INSTALLER", b"").decode(errors="replace").strip()

    def _read(self) -> Iterator[Installed]:
        for path, text in self._files.items():
            if metadata := _METADATA.fullmatch(path):
                record = next(filter(None, metadata.groups()))
                name, _, version = text.decode(errors="replace").partition("\n")
            elif egg := _ZIPPED_EGG.fullmatch(path):
                record, name, version = path, egg[1], egg[2]
            else:
                continue
            if not self._is_installed(record):
                continue
            if _NAME.fullmatch(name):
                origin = self._origin_of(record)
                yield Installed(kind="pip", name=pip_name(name), version=version, record=record, origin=origin)
            else:
                self.damaged.append(path)

    def _is_installed(self, record: str) -> bool:
        """Not so a copy in a cache, one that another package vendors, or a project's own that nothing links to."""
        folder, name = posixpath.split(record)
        if name.startswith("~") or record.startswith(self._conda_caches):  # pip renames what it is removing to ~ame
            return False
        if posixpath.basename(folder) in SITES:
            # Poetry and pre-commit keep real environments in ~/.cache.
            return not _UV_CACHE.search(folder)
        if folder in self._linked:
            return True
        is_vendored = any(part in SITES for part in folder.split("/"))
        return f"{record}/RECORD" in self._files and not is_vendored and not _CACHE.search(record)

    def _target_of(self, egg_link: str) -> str:
        """The directory of a project that `setup.py develop` installed."""
        line = self._files[egg_link].decode(errors="replace").partition("\n")[0].strip()
        return posixpath.normpath(posixpath.join("/", posixpath.dirname(egg_link), line)).lstrip("/")

    def _origin_of(self, record: str) -> str:
        if (folder := posixpath.dirname(record)) in self._linked:
            return f"file:///{folder}"
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return str(json.loads(self._files[f"{record}/direct_url.json"])["url"])
        return ""
