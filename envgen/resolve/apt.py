"""Resolving Debian packages: the base, the profile's own, and the toolchain's."""

from __future__ import annotations

import datetime
import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from envgen import progress
from envgen.debian.index import Deb, PackageIndex
from envgen.debian.preferences import Pin
from envgen.debian.relations import requested
from envgen.debian.solve import Unsatisfiable, solve
from envgen.debian.source_package import source_in_path
from envgen.errors import InputError
from envgen.fetch.debian_index import RepositoryIndex
from envgen.fetch.failures import DownloadError
from envgen.fetch.fetcher import Fetcher
from envgen.image.base import BaseImage
from envgen.lock.entry import Entry, Package
from envgen.profile.keys import Profile
from envgen.profile.specs import apt_floor
from envgen.resolve.apt_floors import UnmetFloorError, refuse_unmet_floors, warn_of_epochs
from envgen.tasks.threads import gather, spawn
from envgen.text.wording import first_few

_STAMP = "%Y%m%dT%H%M%SZ"
_IMPORT_DELAY = datetime.timedelta(hours=6)  # the snapshot service copies the archive four times a day
_MOST_REASONS = 12
_MOST_NAMED = 8
_MOST_NEAR_NAMES = 3


def resolve_apt(
    fetcher: Fetcher,
    toolchain: Sequence[str],
    base: BaseImage | None,
    previous: Entry | None,
    refresh: bool,
    inferred: Mapping[str, Sequence[str]],
) -> tuple[list[Package], str | None]:
    """The packages, and the timestamp of a Debian snapshot that holds them.

    `inferred` are those that pip's builds need, by stage. Their names are Debian 12's, which another base may lack.
    """
    try:
        return _resolve(fetcher, toolchain, base, previous, refresh, inferred)
    except UnmetFloorError:
        if refresh or fetcher.offline:
            raise
    # A floor is usually for a fix that is newer than the lock's snapshot, or than the store's copy of the index.
    return _resolve(fetcher, toolchain, base, previous, True, inferred)


def _resolve(
    fetcher: Fetcher,
    toolchain: Sequence[str],
    base: BaseImage | None,
    previous: Entry | None,
    refresh: bool,
    inferred: Mapping[str, Sequence[str]],
) -> tuple[list[Package], str | None]:
    old = previous.select("apt") if previous else []
    if base:
        index, snapshot = _image_index(fetcher, base, refresh), None
    else:
        index, snapshot = debian_index(fetcher, previous.debian_snapshot if previous else None, refresh)
    known = {*index.named, *index.providers}
    if unknown := [name for names in inferred.values() for name in names if name not in known]:
        progress.warn(f"pip's builds may need {', '.join(unknown)}, which the base does not have under that name")
    profile = replace(fetcher.profile, apt=(*fetcher.profile.apt, *filter(known.__contains__, inferred["image"])))
    toolchain = [*toolchain, *filter(known.__contains__, inferred["toolchain"])]
    if base:
        packages = choose_packages(index, profile, toolchain, base.installed(), old, fetcher.sources_of(base).sha256_of)
    else:
        packages = choose_packages(index, profile, toolchain, None, old)
    if previous and set(packages) <= set(old):
        snapshot = previous.debian_snapshot
    return packages, snapshot


def _stated_sha256(deb: Deb) -> str:
    return str(deb.fields["SHA256"])


def choose_packages(
    index: PackageIndex,
    profile: Profile,
    toolchain: Sequence[str],
    base: Sequence[Deb] | None,
    old: Sequence[Package],
    sha256_of: Callable[[Deb], str] = _stated_sha256,
) -> list[Package]:
    """What each stage adds. `base` is what the profile's base has, if it names one; `old` is an earlier lock's."""
    locked = _versions_to_keep(old, [*profile.apt, *toolchain])
    native = list(filter(index.is_native, base or ()))
    _refuse_foreign([*profile.apt, *toolchain], index.architecture, profile)
    _refuse_unknown([*profile.apt, *toolchain], index, native, profile)
    refuse_unmet_floors([*profile.apt, *toolchain], index, native, profile)
    try:
        if base is None:
            system, image = _on_own_base(index, profile, locked)
        else:
            system, image = native, _installing(index, profile.apt, native, locked)
            if removed := _removed(system, image):
                names = first_few([deb.name for deb in removed], _MOST_NAMED)
                progress.warn(f"the apt packages take the place of the base's {names}")
        tools = _installing(index, [*profile.apt, *toolchain], image, locked) if toolchain else image
    except Unsatisfiable as error:
        reasons = first_few(error.reasons, _MOST_REASONS, "\n  ")
        cause = f"the Debian packages cannot be installed together:\n  {reasons}"
        raise InputError(cause, where=profile.where("apt"), fix="drop one of them, or its version") from None
    warn_of_epochs([*profile.apt, *toolchain], tools, profile)
    stages = (("base", native, system), ("image", system, image), ("toolchain", image, tools))
    return [_package(deb, stage, sha256_of) for stage, before, after in stages for deb in after if deb not in before]


def _versions_to_keep(old: Sequence[Package], specs: Sequence[str]) -> dict[str, str]:
    """A floor that raises a package frees the others of its source: the fix for openssl is in libssl3.

    They keep their names, so that the solver keeps to the same alternatives.
    """
    floors = [requested(spec) for spec in specs if apt_floor(spec)]
    raised = [one for one in old if any(floor.name == one.name and not floor.allows(one.version) for floor in floors)]
    sources = {source_in_path(package.file) for package in raised} - {None}
    return {one.name: "" if source_in_path(one.file) in sources else one.version for one in old}


def _on_own_base(index: PackageIndex, profile: Profile, locked: Mapping[str, str]) -> tuple[list[Deb], list[Deb]]:
    """The packages of envgen's base, and all those of the image."""
    needed = [*sorted(index.required), *profile.distribution.base_packages]
    system = _installing(index, needed, [], locked)
    image = _installing(index, [*needed, *profile.apt], system, locked) if profile.apt else system
    if removed := _removed(system, image):
        # A lock cannot say that one of its packages is removed again, so what takes its place goes into the base.
        rivals = [deb.name for deb in image if any(deb.conflicts_with(other) for other in removed)]
        system = _installing(index, [*needed, *rivals], [], locked)
        image = _installing(index, [*(deb.name for deb in system), *profile.apt], system, locked)
    return system, image


def _installing(index: PackageIndex, specs: Sequence[str], system: list[Deb], locked: Mapping[str, str]) -> list[Deb]:
    """What `system` holds once it has `specs` too."""
    return list(solve(index, map(requested, specs), system, locked).values()) if specs else system


def _removed(before: Sequence[Deb], after: Sequence[Deb]) -> list[Deb]:
    names = {deb.name for deb in after}
    return [deb for deb in before if deb.name not in names]


def _refuse_foreign(specs: Sequence[str], architecture: str, profile: Profile) -> None:
    if foreign := [spec for spec in specs if not requested(spec).is_for(architecture)]:
        cause = f"the image takes packages for {architecture} alone, not {', '.join(foreign)}"
        fix = "use a package made for it, such as libc6-i386 or gcc-multilib, or a `base` that has the others"
        raise InputError(cause, where=profile.where("apt", foreign[0]), fix=fix)


def _refuse_unknown(specs: Sequence[str], index: PackageIndex, installed: Sequence[Deb], profile: Profile) -> None:
    """Name every package that is not to be had, each with the names that are near it."""
    known = {*index.named, *index.providers, *(deb.name for deb in installed)}
    unknown = {requested(spec).name: spec for spec in specs if requested(spec).name not in known}
    if not unknown:
        return
    fixes = []
    for name in unknown:
        near = _near_names(name, index)
        fix = f"did you mean {' or '.join(near)}?" if near else "look it up with `apt-cache search`"
        fixes.append(fix if len(unknown) == 1 else f"for {name}, {fix}")
    place = f"the sources of {profile.base} have" if profile.base else f"{profile.distribution.title} has"
    where = profile.where("apt", next(iter(unknown.values())))
    raise InputError(f"{place} no package {', '.join(unknown)}", where=where, fix="\n       ".join(fixes))


def _near_names(name: str, index: PackageIndex) -> list[str]:
    """The name with other numbers, as another release of Debian has it; or else the one that is spelt most alike."""

    def without_numbers(text: str) -> str:
        return re.sub(r"[-.]?\d[\d.]*(t64$)?", "", text)

    similar = [other for other in index.named if other[:1] == name[:1] or other[-4:] == name[-4:]]
    renumbered = [other for other in similar if without_numbers(other) == without_numbers(name)]
    if renumbered:
        return difflib.get_close_matches(name, renumbered, n=_MOST_NEAR_NAMES, cutoff=0)
    swapped = [other for other in similar if sorted(other) == sorted(name)]  # difflib rates these low
    return difflib.get_close_matches(name, swapped or similar, n=1)


def _package(deb: Deb, stage: str, sha256_of: Callable[[Deb], str]) -> Package:
    """What the lock says of `deb`. It is held to the lock's rules here, since a repository may list anything."""
    try:
        facts = {"file": deb.fields["Filename"].lstrip("/"), "size": deb.fields["Size"], "sha256": sha256_of(deb)}
        facts |= {"kind": "apt", "name": deb.name, "version": deb.version, "stage": stage}
        return msgspec.convert(facts, Package, strict=False)
    except (KeyError, msgspec.ValidationError):
        cause = f"lists {deb} with a name, a file or a size that a lock cannot hold"
        fix = "ask for another version, or add the file with `copy` and install it in a `run` step"
        raise DownloadError(cause, where=deb.origin.repository.root, fix=fix) from None


def debian_index(fetcher: Fetcher, snapshot: str | None, refresh: bool) -> tuple[PackageIndex, str]:
    """The distribution's index, and the timestamp of a snapshot that has its packages."""
    moment = snapshot if snapshot and not refresh else datetime.datetime.now(datetime.timezone.utc).strftime(_STAMP)
    suites = [(archive, suite) for archive, names in fetcher.profile.distribution.suites.items() for suite in names]
    read = gather([spawn(fetcher.debian.index, archive, suite, moment, refresh) for archive, suite in suites])
    parts = [part for part, _ in read]
    if any(is_mirrored for _, is_mirrored in read):
        moment = (max(part.released for part in parts) + _IMPORT_DELAY).strftime(_STAMP)
    return _joined(parts, fetcher.profile.runs_on.architecture), moment


def _image_index(fetcher: Fetcher, base: BaseImage, refresh: bool) -> PackageIndex:
    if not base.repositories:
        fix = "use a Debian or Ubuntu image, or take the packages from conda"
        raise InputError(f"{base.pin.image} has no apt sources", where=fetcher.profile.where("base"), fix=fix)
    sources, architecture = fetcher.sources_of(base), fetcher.profile.runs_on.architecture
    parts = gather([spawn(sources.index, repository, architecture, refresh) for repository in base.repositories])
    for repository, part in zip(base.repositories, parts, strict=True):
        if not part.lists:
            progress.warn(
                f"{repository.root} has no {' or '.join(repository.components) or 'packages'} for {architecture}"
            )
    return _joined(parts, architecture, base.pins())


def _joined(parts: Iterable[RepositoryIndex], architecture: str, pins: Sequence[Pin] = ()) -> PackageIndex:
    index = PackageIndex(architecture, pins)
    for part in parts:
        for text, origin in part.lists:
            index.add(text, origin)
    return index
