"""What an image holds, as far as its profile and lock tell. Nothing here resolves or downloads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from envgen.doctor.facts import Needs, Release, covers, package_needs
from envgen.lock.entry import Entry
from envgen.lock.file import current_entry, related_entries
from envgen.profile.keys import Profile, Source
from envgen.profile.pip_rules import overridden
from envgen.profile.requirement import Requirement, pip_name, requirements
from envgen.profile.specs import conda_name, pypi_name
from envgen.text.urls import file_name

_CONDA_PIN = re.compile(r"[\w.-]+(?:\s*==?\s*|\s+)(\d+(?:\.\d+)*)")  # name=1.2, name==1.2 or name 1.2
_WHEEL_VERSION = re.compile(r"\w-(\d[^-\s]*)-\S+\.whl")  # anywhere in a text, since `supplied` is a sentence


class Item(Struct, frozen=True):
    """One package of the image, by pip's name for it."""

    name: str
    version: str | None
    origin: Literal["pip", "conda", "source"]
    """`source` is for what a build provides; its version is then the tag or branch."""

    def __str__(self) -> str:
        if self.origin == "source":
            return f"this profile's build of {self.name}" + (f" ({self.version})" if self.version else "")
        return f"{self.name} {self.version}" if self.version else self.name

    def needs_device(self, device: str) -> bool:
        """Whether the tables say that the package, or this release of it, needs the device to import."""
        return any(row.device == device for row in (self.needs, self.release) if row)

    @property
    def needs(self) -> Needs | None:
        return package_needs().get(self.name)

    @property
    def release(self) -> Release | None:
        if not (self.needs and self.version):
            return None
        return self.needs.release(self.version) or self.needs.release(self.version.removeprefix("v"))


class Contents(Struct, frozen=True):
    """A profile, the lock entry that fits it if there is one, and its packages by name."""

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
            if item.needs_device(device):
                return item
        ops = [check for check in self.profile.checks if check.op and not check.reference]
        if ops and all(check.needs == device for check in ops):
            name = ops[0].framework or ""
            return self.items.get(name, Item(name, None, "pip"))
        return None

    def named_version(self, pattern: str, *, wanted: bool = True) -> str | None:
        """The version in the name of an installer or of the base image. With `wanted`, also of one not yet supplied."""
        names = [self.profile.base or ""]
        for source in self.profile.sources.values():
            names += map(file_name, [source.path or "", *source.archive])
            if wanted:
                names.append(source.supplied or "")
        return _first_match(pattern, names)


def read_contents(profile: Profile) -> Contents:
    """What the profile asks for, overridden by what its lock pins, and then by what its builds provide."""
    items = {item.name: item for item in _asked(profile)}
    entry = current_entry(profile) or next((one for one in related_entries(profile) if _agrees(one, profile)), None)
    if entry:
        items |= {item.name: item for item in _locked(entry)}
    for name, build in profile.builds.items():
        sources = [profile.sources[one] for one in profile.sources_of(name) if one in profile.sources]
        revision = next(filter(None, map(_revision, sources)), None)
        items |= {pip_name(one): Item(pip_name(one), revision, "source") for one in build.provides}
    return Contents(profile, entry, items)


def _revision(source: Source) -> str | None:
    """The tag or branch; or the version in the name of a wheel that is, or is to be, supplied."""
    names = [*map(file_name, [source.path or "", *source.archive]), source.supplied or ""]
    return source.tag or source.branch or _first_match(_WHEEL_VERSION, names)


def _first_match(pattern: str | re.Pattern[str], names: list[str]) -> str | None:
    """The pattern's group, from the first name that it is found in."""
    for name in names:
        if found := re.search(pattern, name):
            return found[1]
    return None


def _locked(entry: Entry) -> Iterator[Item]:
    for kind in ("conda", "pip"):  # pip's copy of a package replaces conda's
        for package in entry.select(kind):
            name = pypi_name(package.name)
            if package.in_image or name not in package_needs():
                yield Item(name, package.version, kind)


def _asked(profile: Profile) -> Iterator[Item]:
    for spec in profile.toolchain.conda + profile.conda:
        yield Item(pypi_name(conda_name(spec)), _conda_pin(spec), "conda")
    for wanted in requirements(overridden(profile.pip, profile.overrides)):
        yield Item(wanted.name, _pip_pin(wanted), "pip")


def _conda_pin(spec: str) -> str | None:
    found = _CONDA_PIN.match(spec)
    return found[1] if found else None


def _pip_pin(wanted: Requirement) -> str | None:
    """Its one version, or the series in ==1.5.*."""
    series = re.search(r"==([\w.]+)\.\*", wanted.bounds)
    return wanted.version or (series[1] if series else None)


def _agrees(entry: Entry, profile: Profile) -> bool:
    """Whether an out-of-date or a parent's entry has versions that the next lock would keep."""
    if entry.route != profile.route or entry.set != profile.set_values or entry.as_of != profile.as_of:
        return False
    conda = {package.name: package.version for package in entry.select("conda")}
    for spec in [*profile.conda, *profile.toolchain.conda, f"python={profile.python}"]:
        pin = _conda_pin(spec)
        if pin and not covers(pin, conda.get(conda_name(spec), pin)):
            return False
    pip = {package.name: package.version for package in entry.select("pip", "image")}
    wanted = requirements(overridden(profile.pip + profile.constraints, profile.overrides))
    return all(one.allows(pip[one.name]) for one in wanted if one.name in pip)
