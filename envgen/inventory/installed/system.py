"""The records of a Linux distribution: its name, and what dpkg or apk has installed."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from typing import IO

from envgen.debian.source_package import SourcePackage, stated_source
from envgen.files.hashing import CHUNK, value_hash
from envgen.inventory.installed.excerpts import Excerpts, Shorten, whole
from envgen.inventory.installed.values import Installed, System

_OS_RELEASE = ("etc/os-release", "usr/lib/os-release")
# Distroless images have a file for each package in status.d.
_DPKG_STATUS = re.compile(r"var/lib/dpkg/(status|status\.d/[^/]+(?<!\.md5sums))")
_DPKG_FILES = re.compile(r"var/lib/dpkg/(info/[^/]+\.list|status\.d/[^/]+\.md5sums)")
_APK = re.compile(r"(usr/)?lib/apk/db/installed")
_UNREAD = re.compile(
    r"""
      (?P<rpm>(var/lib|usr/share|usr/lib/sysimage)/rpm/(Packages(\.db)?|rpmdb\.sqlite(-wal)?)
              | var/lib/rpmmanifest/container-manifest-2)
    | (?P<pacman>var/lib/pacman/local/[^/]+/desc)
    | (?P<portage>var/db/pkg/[^/]+/[^/]+/CONTENTS)
    | (?P<nix>nix/var/nix/db/db\.sqlite)
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"\w\S*")
_METADATA = re.compile(rb"(?m)(?:^/|^[0-9a-f]{32} +)(.*?\.(?:dist|egg)-info)(?=/|$)")


def choose(path: str) -> Shorten | None:
    if not path.startswith(("etc/os-", "usr/lib/", "usr/share/rpm/", "var/", "lib/apk/", "nix/var/")):
        return None
    if path in _OS_RELEASE or _DPKG_STATUS.fullmatch(path) or _APK.fullmatch(path):
        return whole
    if _DPKG_FILES.fullmatch(path):
        return _python_metadata
    return _hash if _UNREAD.fullmatch(path) else None


def _python_metadata(content: IO[bytes]) -> bytes:
    """The .dist-info and .egg-info in a list of a package's files."""
    return b"\n".join(set(_METADATA.findall(whole(content))))


def _hash(content: IO[bytes]) -> bytes:
    digest = hashlib.sha256()
    while chunk := content.read(CHUNK):
        digest.update(chunk)
    return digest.hexdigest().encode()


def system_of(files: Excerpts) -> System | None:
    """A release that is still in the making has a code name and no number."""
    text = next((files[path] for path in _OS_RELEASE if path in files), b"").decode(errors="replace")
    values = {name: value.strip().strip("\"'") for name, value in re.findall(r"(?m)^(\w+)=(.*)", text)}
    if not values.get("ID"):
        return None
    return System(values["ID"].lower(), values.get("VERSION_ID") or values.get("VERSION_CODENAME", ""))


def dpkg_packages(files: Excerpts) -> Iterator[Installed]:
    """Those whose files are there, configured or not."""
    from envgen.debian.index import present_debs

    for path in filter(_DPKG_STATUS.fullmatch, files):
        for deb in present_debs(files[path]):
            if _NAME.fullmatch(deb.name):
                yield Installed(
                    kind="apt",
                    name=deb.name,
                    version=deb.version,
                    record=path,
                    architecture=deb.fields.get("Architecture", ""),
                    source=stated_source(deb.name, deb.version, deb.fields.get("Source")),
                )


def apk_packages(files: Excerpts) -> Iterator[Installed]:
    """Its database has a paragraph for each package, and a letter for each field."""
    for path in filter(_APK.fullmatch, files):
        for paragraph in files[path].decode(errors="replace").split("\n\n"):
            fields = dict(re.findall(r"(?m)^([PVAo]):(.+)", paragraph))
            if _NAME.fullmatch(fields.get("P", "")) and "V" in fields:
                yield Installed(
                    kind="apk",
                    name=fields["P"],
                    version=fields["V"],
                    record=path,
                    architecture=fields.get("A", ""),
                    source=SourcePackage(fields.get("o", fields["P"]), fields["V"]),
                )


def owned_metadata(files: Excerpts) -> set[str]:
    """The paths of the .dist-info and .egg-info that dpkg or apk installed."""
    owned: set[str] = set()
    for path in filter(_DPKG_FILES.fullmatch, files):
        owned.update(files[path].decode(errors="replace").splitlines())
    for path in filter(_APK.fullmatch, files):
        owned.update(re.findall(r"(?m)^F:(.*\.(?:dist|egg)-info)$", files[path].decode(errors="replace")))
    return owned


def unread_managers(files: Excerpts) -> dict[str, str]:
    """The other package managers that have records, each with a hash of those."""
    hashes: dict[str, list[str]] = {}
    for path in sorted(files):
        if found := _UNREAD.fullmatch(path):
            manager = next(name for name, matched in found.groupdict().items() if matched)
            hashes.setdefault(manager, []).append(files[path].decode())
    return {manager: value_hash(each) for manager, each in hashes.items()}
