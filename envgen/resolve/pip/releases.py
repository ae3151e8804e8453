"""The versions of each project, each with those of its files that the interpreter can use."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envgen.fetch.indexes import Listed
from envgen.lock.entry import Package
from envgen.lock.ordering import parsed_version, version_order
from envgen.resolve.pip.interpreter import Interpreter
from envgen.resolve.pip.metadata import Metadata

_LOCKABLE = re.compile(r"\w[\w.+:~!-]*")


@dataclass(frozen=True, eq=False)
class Release:
    """One version of a project, from an index, a file that was named, a source tree or a conda package."""

    name: str
    version: str
    wheels: Sequence[Listed] = ()
    """Those that the interpreter can use, best first."""
    sdists: Sequence[Listed] = ()
    released: str | None = None
    """When its first file, for whatever Python, was uploaded."""
    yanked: bool = False
    named_by: str | None = None
    """The requirement that names it by its URL or path."""
    tree: Metadata | None = None
    """Of a directory or a git checkout."""
    conda: Package | None = None
    """The conda package that holds it."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def parsed(self) -> Version | None:
        """None for a legacy version, such as pytz's 2013d."""
        return parsed_version(self.version)

    @cached_property
    def order(self) -> tuple[Any, ...]:
        return version_order(self.version)

    @cached_property
    def is_prerelease(self) -> bool:
        return is_prerelease(self.version)

    @property
    def exactly(self) -> SpecifierSet:
        """The bounds that allow this version alone."""
        return SpecifierSet(f"=={self.version}" if self.parsed else f"==={self.version}")

    @property
    def pin(self) -> str:
        """The requirement that asks for it."""
        return self.named_by or f"{self.name}{self.exactly}"

    @property
    def is_named(self) -> bool:
        return self.named_by is not None

    @property
    def day(self) -> str | None:
        return self.released and self.released[:10]

    def is_later_than(self, as_of: str | None) -> bool:
        return bool(as_of and self.day and self.day > as_of)

    def is_version(self, version: str) -> bool:
        return self.order == version_order(version)

    def is_within(self, bounds: SpecifierSet) -> bool:
        if self.parsed is not None:
            return bounds.contains(self.parsed, prereleases=True)
        return all(one.operator == "===" and one.version.lower() == self.version.lower() for one in bounds)


@lru_cache(maxsize=65_536)
def is_prerelease(text: str) -> bool:
    parsed = parsed_version(text)
    return parsed is not None and parsed.is_prerelease


def normal_version(text: str) -> str:
    parsed = parsed_version(text)
    return text if parsed is None else str(parsed)


def by_version(name: str, files: Sequence[Listed]) -> dict[str, list[Listed]]:
    """The wheels and sdists among the files of a project, oldest version first. 1.0 and 1.0.0 are one version."""
    spellings: dict[str, list[Listed]] = {}
    for file in files:
        if version := file.version_of(name):
            spellings.setdefault(version, []).append(file)
    found: dict[str, list[Listed]] = {}
    names: dict[Version | str, str] = {}
    for version in sorted(filter(_LOCKABLE.fullmatch, spellings), key=version_order):
        usual = names.setdefault(parsed_version(version) or version, normal_version(version))
        found.setdefault(usual, []).extend(spellings[version])
    return found


def release_of(name: str, version: str, files: Sequence[Listed], target: Interpreter) -> Release:
    """It has neither wheels nor sdists if none of `files` is for `target`."""
    usable = [file for file in files if target.takes(file)]
    standing = [file for file in usable if not file.yanked]
    usable = standing or usable
    return Release(
        name,
        version,
        wheels=sorted((file for file in usable if file.is_wheel), key=lambda file: _wheel_order(file, target)),
        sdists=sorted((file for file in usable if not file.is_wheel), key=_sdist_order),
        released=min((file.uploaded for file in files if file.uploaded), default=None),
        yanked=bool(usable) and not standing,
    )


def _wheel_order(wheel: Listed, target: Interpreter) -> tuple[int, int, str]:
    parts = wheel.file.split("-")
    build = re.match(r"\d+", parts[2]) if len(parts) == 6 else None
    return target.rank(wheel.file) or 0, -int(build[0]) if build else 1, wheel.file


def _sdist_order(sdist: Listed) -> tuple[bool, str]:
    return not sdist.file.endswith(".tar.gz"), sdist.file
