"""What an image holds, as far as its profile and lock tell. Nothing here resolves or downloads."""

from __future__ import annotations

import re

from msgspec import Struct

from envgen.doctor.facts import Needs, Release, covers, package_needs
from envgen.lock.entry import Entry
from envgen.lock.file import current_entry, related_entries
from envgen.profile.keys import Profile, Source
from envgen.profile.requirement import Requirement, pip_name, requirements
from envgen.profile.specs import conda_name, pypi_name
from envgen.text.urls import file_name


class Item(Struct, frozen=True):
    name: str
    version: str | None
    origin: str
    """pip, conda, or source for what a build provides; its version is then the tag or branch."""

    def __str__(self) -> str:
        if self.origin == "source":
            return f"this profile's build of {self.name}" + (f" ({self.version})" if self.version else "")
        return f"{self.name} {self.version}" if self.version else self.name

    @property
    def needs(self) -> Needs | None:
        return package_needs().get(self.name)

    @property
    def release(self) -> Release | None:
        if not (self.needs and self.version):
            return None
        return self.needs.release(self.version) or self.needs.release(self.version.removeprefix("v"))


class Contents(Struct, frozen=True):
    profile: Profile
    entry: Entry | None
    items: dict[str, Item]

    @property
    def known(self) -> list[Item]:
        """The packages that the tables have something to say of."""
        return [item for item in self.items.values() if item.needs]

    def needing(self, device: str) -> Item | None:
        """A package that does not even import without the device's driver: by the tables, or by its own checks."""
        for item in self.known:
            if device in (item.needs and item.needs.device, item.release and item.release.device):
                return item
        ops = [check for check in self.profile.checks if check.op]
        if ops and all(check.needs == device for check in ops):
            name = ops[0].framework or ""
            return self.items.get(name, Item(name, None, "pip"))
        return None

    def named_version(self, pattern: str, *, wanted: bool = True) -> str | None:
        """The version in the name of an installer or of the base image. With `wanted`, also of one not yet supplied."""
        names = [self.profile.base or ""]
        for source in self.profile.sources.values():
            names += map(file_name, [source.path or "", *source.archive])
            names += [source.supplied or ""] if wanted else []
        return next((found[1] for name in names if (found := re.search(pattern, name))), None)


def read_contents(profile: Profile) -> Contents:
    items = {item.name: item for item in _asked(profile)}
    entry = current_entry(profile) or next((one for one in related_entries(profile) if _agrees(one, profile)), None)
    for kind in ("conda", "pip"):  # pip's copy of a package replaces conda's
        for package in entry.select(kind) if entry else ():
            name = pypi_name(package.name)
            if package.in_image or name not in package_needs():
                items[name] = Item(name, package.version, kind)
    for name, build in profile.builds.items():
        sources = [profile.sources[one] for one in profile.sources_of(name) if one in profile.sources]
        revision = next(filter(None, map(_revision, sources)), None)
        items |= {pip_name(one): Item(pip_name(one), revision, "source") for one in build.provides}
    return Contents(profile, entry, items)


def _revision(source: Source) -> str | None:
    """The tag or branch; or the version in the name of a wheel that is, or is to be, supplied."""
    names = [*map(file_name, [source.path or "", *source.archive]), source.supplied or ""]
    wheel = next(filter(None, (re.search(r"\w-(\d[^-\s]*)-\S+\.whl", name) for name in names)), None)
    return source.tag or source.branch or (wheel[1] if wheel else None)


def _asked(profile: Profile) -> list[Item]:
    conda = [
        Item(pypi_name(conda_name(spec)), _conda_pin(spec), "conda") for spec in profile.toolchain.conda + profile.conda
    ]
    return conda + [Item(one.name, _pip_pin(one), "pip") for one in requirements(profile.pip)]


def _conda_pin(spec: str) -> str | None:
    found = re.match(r"[\w.-]+(?:\s*==?\s*|\s+)(\d+(?:\.\d+)*)", spec)
    return found[1] if found else None


def _pip_pin(wanted: Requirement) -> str | None:
    """Its one version, or the series in ==1.5.*."""
    series = re.search(r"==([\w.]+)\.\*", wanted.bounds)
    return wanted.version or (series[1] if series else None)


def _agrees(entry: Entry, profile: Profile) -> bool:
    """Whether an out-of-date or a parent's entry has versions that the next lock would keep."""
    if entry.route != profile.route or entry.set != profile.overrides or entry.as_of != profile.as_of:
        return False
    conda = {package.name: package.version for package in entry.select("conda")}
    for spec in [*profile.conda, *profile.toolchain.conda, f"python={profile.python}"]:
        if (pin := _conda_pin(spec)) and not covers(pin, conda.get(conda_name(spec), pin)):
            return False
    pip = {package.name: package.version for package in entry.select("pip", "image")}
    wanted = requirements(profile.pip + profile.constraints)
    return all(one.allows(pip[one.name]) for one in wanted if one.name in pip)
