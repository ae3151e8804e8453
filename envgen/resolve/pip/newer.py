"""Whether an index has a newer release than a lock, and what keeps the lock from it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from envgen.errors import MachineError
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import CHECKS, Entry, Package
from envgen.lock.ordering import version_order
from envgen.profile.naming import command_for
from envgen.profile.requirement import requirements
from envgen.resolve.pip.locked_needs import interpreter_of
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.releases import by_version, is_prerelease, release_of
from envgen.tasks.few import gather_few


class HeldBack(NamedTuple):
    """A pip package of the image or its checks, and the `newest` release, which is later."""

    package: Package
    newest: str
    reason: str
    by_date: bool = False

    def __str__(self) -> str:
        return f"{self.package.name} is at {self.package.version}, although {self.newest} is out: {self.reason}"


def held_back(fetcher: Fetcher, entry: Entry, names: Iterable[str]) -> list[HeldBack]:
    """Those of `names` that are behind their index. An index that is out of reach shows nothing."""
    owners, wanted = Owners(fetcher), set(names)
    packages = [package for package in entry.select("pip", "image", CHECKS) if package.name in wanted]

    def look(package: Package) -> HeldBack | None:
        with suppress(MachineError):
            return _held_back(package, owners, entry)
        return None

    return list(filter(None, gather_few(look, packages)))


def _held_back(package: Package, owners: Owners, entry: Entry) -> HeldBack | None:
    profile = owners.profile
    lines = [wanted for wanted in profile.pip_requirements if wanted.name == package.name]
    home = None if any(wanted.location for wanted in lines) else owners.home(package.name)
    newer = {
        version: files
        for version, files in by_version(package.name, home.files if home else ()).items()
        if version_order(version) > version_order(package.version)
        if not is_prerelease(version) and not all(file.yanked for file in files)
    }
    if not newer:
        return None
    target = interpreter_of(entry, profile)
    releases = [release_of(package.name, version, files, target) for version, files in newer.items()]
    usable = [release for release in releases if release.wheels or release.sdists]
    if not usable:
        return HeldBack(package, releases[-1].version, f"no later release is for {target}")
    newest = usable[-1]
    for key in ("overrides", "pip", "check_packages", "constraints"):
        for wanted in filter(lines.__contains__, requirements(getattr(profile, key))):
            if wanted.applies_to(profile.runs_on, target.python) and not wanted.allows(newest.version):
                reason = f"{profile.where(key, wanted.text)} asks for {wanted.name}{wanted.bounds}"
                return HeldBack(package, newest.version, reason)
    if newest.is_later_than(entry.as_of):
        origin = f"as_of, at {profile.where('as_of')}," if entry.as_of == profile.as_of else "the lock's --as-of"
        reason = f"it came out on {newest.day}, and {origin} keeps packages to {entry.as_of}"
        return HeldBack(package, newest.version, reason, by_date=True)
    if not newest.wheels and not package.is_sdist:
        return HeldBack(package, newest.version, f"it has no wheel for {target}")
    if package.stage == CHECKS:
        return HeldBack(package, newest.version, "it does not fit the image's packages, or the other check packages")
    why = f"{command_for('tree', profile)} --why {package.name}"
    return HeldBack(package, newest.version, f"it does not fit the other packages (see `{why}`)")
