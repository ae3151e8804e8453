"""The conda packages in an image's files, in every environment."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import IO
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from envgen.inventory.installed.excerpts import Excerpts, Shorten, nothing, whole
from envgen.inventory.installed.values import Installed
from envgen.lock.entry import Word
from envgen.profile.requirement import pip_name

_RECORD = re.compile(r"(.*/)?conda-meta/[^/]+\.json")
_MODULE = re.compile(r"(?:.*/)?site-packages/([^/]+(?:/__init__)?\.py)")
_METADATA = re.compile(r"(?:lib/[^/]+/)?site-packages/([^/]+\.(?:dist-info|egg-info|egg))(?:/.*)?")
_LIBRARY = re.compile(r"lib/[^/]+\.so[.\d]*")
_SITE = re.compile(r"(|.*?/)(?:lib/[^/]+/)?site-packages/(.+)")


class _Record(Struct, frozen=True):
    """The fields that matter of a file in conda-meta."""

    name: Word
    version: Word
    build: str | None = None
    channel: str | None = None
    subdir: str | None = None
    fn: str | None = None
    files: tuple[str, ...] | None = None


def choose(path: str) -> Shorten | None:
    if path.endswith(".json") and _RECORD.fullmatch(path):
        return _telling_files
    return nothing if path.endswith(".py") and _MODULE.fullmatch(path) else None


def _telling_files(content: IO[bytes]) -> bytes:
    """The record, with only those files that show whether the package is still there. Empty if it is damaged."""
    try:
        record = msgspec.json.decode(whole(content), type=_Record)
    except (ValueError, RecursionError):
        return b""
    telling = (_METADATA, _MODULE, _LIBRARY)
    files = tuple(file for file in record.files or () if any(pattern.fullmatch(file) for pattern in telling))
    return msgspec.json.encode(replace(record, files=files))


class CondaPackages:
    """Those that are still there: conda's record stays behind when pip removes or replaces a package."""

    def __init__(self, files: Excerpts, distributions: Sequence[Installed]) -> None:
        self._modules = set(map(_place_of, filter(_MODULE.fullmatch, files)))
        self._distributions = {_place_of(one.record): one for one in distributions}
        self._names: dict[str, set[str]] = defaultdict(set)
        for (prefix, _), distribution in self._distributions.items():
            self._names[prefix].add(distribution.name)
        self.found: list[Installed] = []
        self.damaged: list[str] = []
        self.owned_metadata: set[str] = set()
        """The paths of the .dist-info and .egg-info that these packages installed."""
        for path in filter(_RECORD.fullmatch, files):
            if files[path]:
                self._add(path, msgspec.json.decode(files[path], type=_Record))
            else:
                self.damaged.append(path)

    def _add(self, path: str, record: _Record) -> None:
        prefix = path.rpartition("conda-meta/")[0]
        metadata = sorted({found[1] for found in map(_METADATA.fullmatch, record.files or ()) if found})
        own = [self._distributions[prefix, name] for name in metadata if (prefix, name) in self._distributions]
        if metadata and not own and self._is_gone(prefix, record, metadata):
            return
        self.owned_metadata.update(one.record for one in own)
        # A build that lost its version says 0.0.0.
        distributions = [(one.name, one.version if one.version.strip("0.") else record.version) for one in own]
        package = Installed(
            kind="conda",
            name=record.name.lower(),
            version=record.version,
            record=path,
            build=record.build or "",
            channel=_channel_name(record),
            subdir=record.subdir or "",
            extension=next((one for one in ("conda", "tar.bz2") if (record.fn or "").endswith(f".{one}")), ""),
            distributions=tuple(distributions),
        )
        self.found.append(package)

    def _is_gone(self, prefix: str, record: _Record, metadata: Sequence[str]) -> bool:
        """Of a package whose metadata is: someone may have deleted only that, and pip leaves a C library alone."""
        files = record.files or ()
        if any(map(_LIBRARY.fullmatch, files)):
            return False
        names = {pip_name(posixpath.splitext(name)[0].partition("-")[0]) for name in metadata}
        modules = {(prefix, found[1]) for found in map(_MODULE.fullmatch, files) if found}
        return bool(names & self._names[prefix]) or modules.isdisjoint(self._modules)


def _place_of(path: str) -> tuple[str, str]:
    """The prefix, with its slash, and the path within site-packages."""
    found = _SITE.fullmatch(path)
    return (found[1], found[2]) if found else (path, "")


def _channel_name(record: _Record) -> str:
    """A record has a channel's name or its URL, which may hold a login or a token."""
    try:
        path = urlsplit(record.channel or "").path
    except ValueError:
        return ""
    parts = [part for part in re.sub(r"(^|/)t/[^/]+", "", path).split("/") if part not in ("", record.subdir)]
    if "label" in parts[1:]:
        return "/".join(parts[parts.index("label", 1) - 1 :])
    return parts[-1] if parts else ""
