"""Resolving Debian packages: the base, the profile's own, and the toolchain's."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Sequence

from envgen.debian.index import Deb, PackageIndex
from envgen.debian.solve import Relation, Unsatisfiable, solve
from envgen.debian.sources import Repository
from envgen.errors import InputError, did_you_mean
from envgen.fetch.debian_index import RepositoryIndex, read_repository
from envgen.fetch.debian_mirrors import debian_mirrors, host_mirrors
from envgen.fetch.failures import DownloadError, all_failed
from envgen.fetch.fetcher import Fetcher
from envgen.image.base import BaseImage
from envgen.lock.entry import Entry, Package
from envgen.profile.keys import Profile
from envgen.profile.specs import apt_name
from envgen.tasks.threads import gather, spawn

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
        index = _image_index(fetcher, base, refresh)
        installed = base.installed()
        snapshot = None
        for deb in installed:
            index.named[deb.name].insert(0, deb)
    else:
        index, snapshot = _debian_index(fetcher, previous.debian_snapshot if previous else None, refresh)
        installed = []
        stages = {"base": [*sorted(index.required), *profile.distribution.base_packages], **stages}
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
        place = f"the sources of {profile.base} have" if profile.base else f"{profile.distribution.title} has"
        raise InputError(f"{place} no package {name}", where=profile.where("apt", spec), fix=fix)
    return Relation(name, "=" if version else "", version)


def _package(deb: Deb, stage: str) -> Package:
    file, size, sha256 = (deb.fields[field] for field in ("Filename", "Size", "SHA256"))
    return Package(
        kind="apt", name=deb.name, version=deb.version, stage=stage, file=file, size=int(size), sha256=sha256
    )


def _debian_index(fetcher: Fetcher, snapshot: str | None, refresh: bool) -> tuple[PackageIndex, str]:
    """The distribution's index, and the timestamp of a snapshot that has its packages."""
    distribution = fetcher.profile.distribution
    moment = snapshot if snapshot and not refresh else datetime.datetime.now(datetime.timezone.utc).strftime(_STAMP)

    def read(archive: str, suite: str) -> RepositoryIndex:
        failures = []
        for url in debian_mirrors(archive, moment):
            try:
                return read_repository(Repository(url, suite, ("main",)), [distribution.keys()], fetcher, refresh)
            except DownloadError as error:
                failures.append(error)
        raise all_failed(f"cannot read the index of Debian's {suite}", failures)

    parts = gather([spawn(read, archive, suite) for archive, suites in distribution.suites.items() for suite in suites])
    if any(map(host_mirrors, distribution.suites)):
        moment = (max(part.released for part in parts) + _IMPORT_DELAY).strftime(_STAMP)
    return _joined(parts), moment


def _image_index(fetcher: Fetcher, base: BaseImage, refresh: bool) -> PackageIndex:
    if not base.repositories:
        fix = "use a Debian or Ubuntu image, or take the packages from conda"
        raise InputError(f"{base.pin.image} has no apt sources", where=fetcher.profile.where("base"), fix=fix)
    keys = base.keys()
    return _joined(gather([spawn(read_repository, one, keys, fetcher, refresh) for one in base.repositories]))


def _joined(parts: Iterable[RepositoryIndex]) -> PackageIndex:
    index = PackageIndex()
    for part in parts:
        for text in part.texts:
            index.add(text)
    return index
