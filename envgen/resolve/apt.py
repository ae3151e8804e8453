"""Resolving Debian packages: the base, the profile's own, and the toolchain's."""

from __future__ import annotations

import datetime
from collections.abc import Sequence

from envgen.debian.index import ARCHIVE_KEYS, Deb, PackageIndex, read_repository
from envgen.debian.solve import Relation, Unsatisfiable, solve
from envgen.debian.sources import SUITES, Repository, debian_mirrors, host_mirrors
from envgen.errors import InputError, did_you_mean
from envgen.fetch.download import all_failed
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.http import DownloadError
from envgen.image.base import BaseImage
from envgen.lock.entry import Entry, Package
from envgen.profile.keys import Profile
from envgen.profile.specs import apt_name
from envgen.tasks.threads import gather, spawn

# With Debian's required packages, these make what debian:12-slim holds, plus what downloads need.
BASE_EXTRAS = ("apt", "bzip2", "ca-certificates", "usr-is-merged")

_STAMP = "%Y%m%dT%H%M%SZ"
_IMPORT_DELAY = datetime.timedelta(hours=6)  # the snapshot service copies the archive four times a day


def resolve_apt(
    fetcher: Fetcher, toolchain: Sequence[str], base: BaseImage | None, previous: Entry | None, refresh: bool
) -> tuple[list[Package], str | None]:
    """The packages, and the timestamp of a Debian snapshot that holds them."""
    profile = fetcher.profile
    old = previous.select("apt") if previous else []
    preferred = {package.name: package.version for package in old}
    stages = {"image": profile.apt, "toolchain": toolchain}
    if base:
        index, installed, snapshot = _image_index(fetcher, base, refresh), base.installed(), None
        for deb in installed:
            index.named[deb.name].insert(0, deb)
    else:
        index, snapshot = _debian_index(fetcher, previous.debian_snapshot if previous else None, refresh)
        installed, stages = [], {"base": [*sorted(index.required), *BASE_EXTRAS], **stages}
    packages: list[Package] = []
    asked: list[Relation] = []
    for stage, specs in stages.items():
        if specs:
            asked += [_relation(spec, index, profile) for spec in specs]
            try:
                chosen = solve(index, asked, installed, preferred)
            except Unsatisfiable as error:
                cause = f"the Debian packages cannot be installed together:\n  {error}"
                raise InputError(cause, where=profile.where("apt"), fix="drop one of them, or its version") from None
            before = {(deb.name, deb.version) for deb in installed}
            packages += [_package(deb, stage) for deb in chosen.values() if (deb.name, deb.version) not in before]
            installed = list(chosen.values())
    if previous and set(packages) <= set(old):
        snapshot = previous.debian_snapshot
    return packages, snapshot


def _relation(spec: str, index: PackageIndex, profile: Profile) -> Relation:
    name, version = apt_name(spec), spec.partition("=")[2]
    if name not in index.named and name not in index.providers:
        similar = [other for other in index.named if other[:1] == name[:1] or other[-4:] == name[-4:]]
        fix = did_you_mean(name, similar) or "look it up with `apt-cache search`"
        place = f"the sources of {profile.base} have" if profile.base else "Debian 12 has"
        raise InputError(f"{place} no package {name}", where=profile.where("apt", spec), fix=fix)
    return Relation(name, "=" if version else "", version)


def _package(deb: Deb, stage: str) -> Package:
    file, size, sha256 = (deb.fields[field] for field in ("Filename", "Size", "SHA256"))
    return Package(
        kind="apt", name=deb.name, version=deb.version, stage=stage, file=file, size=int(size), sha256=sha256
    )


def _debian_index(fetcher: Fetcher, snapshot: str | None, refresh: bool) -> tuple[PackageIndex, str]:
    moment = snapshot if snapshot and not refresh else datetime.datetime.now(datetime.timezone.utc).strftime(_STAMP)
    keys, architecture = [ARCHIVE_KEYS.read_bytes()], fetcher.profile.platform.partition("/")[2]

    def read(archive: str, suite: str) -> tuple[list[str], datetime.datetime]:
        failures = []
        for url in debian_mirrors(archive, moment):
            try:
                repository = Repository(url, suite, ("main",))
                return read_repository(repository, architecture, keys, fetcher.downloader, fetcher.http("apt"), refresh)
            except DownloadError as error:
                failures.append(error)
        raise all_failed(f"cannot read the index of Debian's {suite}", failures)

    results = gather([spawn(read, archive, suite) for archive, suites in SUITES.items() for suite in suites])
    index = PackageIndex()
    for text in (text for texts, _ in results for text in texts):
        index.add(text)
    if not any(map(host_mirrors, SUITES)):
        return index, moment
    return index, (max(date for _, date in results) + _IMPORT_DELAY).strftime(_STAMP)


def _image_index(fetcher: Fetcher, base: BaseImage, refresh: bool) -> PackageIndex:
    if not (repositories := base.repositories()):
        fix = "use a Debian or Ubuntu image, or take the packages from conda"
        raise InputError(f"{base.pin.image} has no apt sources", where=fetcher.profile.where("base"), fix=fix)
    architecture, keys, http = fetcher.profile.platform.partition("/")[2], base.keys(), fetcher.http("apt")
    reads = [spawn(read_repository, one, architecture, keys, fetcher.downloader, http, refresh) for one in repositories]
    index = PackageIndex()
    for text in (text for texts, _ in gather(reads) for text in texts):
        index.add(text)
    return index
