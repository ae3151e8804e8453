"""Finding a package in an inventory, however it was installed: by pip, by conda or by the system."""

from __future__ import annotations

import re
from functools import cache

from msgspec import Struct

from envgen.data.tables import load_table
from envgen.profile.requirement import pip_name
from envgen.profile.specs import pypi_name
from envgen.verify.contents.inventory import CondaRecord, Distribution, Inventory

_UPSTREAM_VERSION = re.compile(r"(?:\d+:)?([^+~-]+)")  # the 1.2.13 of Debian's 1:1.2.13-1
_AFTER_PROJECT_NAME = re.compile(r"-\d|\.(?:dist|egg)-info")  # in numpy-1.18.5.dist-info or numpy.egg-info


class Names(Struct, frozen=True):
    """The part of data/packages.yaml that only this module needs."""

    conda_met_by: dict[str, tuple[str, ...]]
    unrelated_on_pypi: frozenset[str]


class Found(Struct, frozen=True):
    """An installed copy of a package."""

    version: str
    record: CondaRecord | None = None
    """The conda package that it came in."""
    requires: tuple[str, ...] = ()
    shadow: str = ""
    """A file that Python imports in its place, whose version nobody knows."""

    def __str__(self) -> str:
        return f"{self.version} behind {self.shadow}, which Python imports instead" if self.shadow else self.version


def listed(copies: list[Found]) -> str | None:
    """Their versions, for a message; None if there are no copies."""
    return " and ".join(dict.fromkeys(map(str, copies))) or None


def find_distribution(name: str, inventory: Inventory) -> list[Found]:
    """The copies that Python may import of what pip calls `name`."""
    if copies := inventory.distributions.get(name):
        return [Found(one.version, _owner(one, inventory), one.requires, one.shadow) for one in copies]
    # Some conda packages install modules and no metadata.
    records = [one for one in inventory.conda.values() if one.importable and not one.metadata]
    return [Found(one.version, one) for one in records if name in distribution_names(one.name, one)][:1]


def find_conda_package(name: str, inventory: Inventory) -> list[Found]:
    """The copies in use of what conda calls `name`. A record counts only while pip has not replaced or removed it."""
    record = inventory.conda.get(name)
    if record and record.has_files and not record.has_modules and not record.metadata:
        return [Found(record.version, record)]
    for distribution in distribution_names(name, record):
        if copies := find_distribution(distribution, inventory):
            return [_as_conda_names_it(copy, record) for copy in copies]
    if not record:
        return _from_debian(name, inventory)
    if record.metadata or (record.has_modules and not record.importable):
        return []  # its Python code is gone, or is another interpreter's
    base = f"{name}-base"  # where conda-forge puts the code of a package that has no files of its own
    if base in inventory.conda and not find_conda_package(base, inventory):
        return []
    return [Found(record.version, record)]


def _as_conda_names_it(copy: Found, record: CondaRecord | None) -> Found:
    """With the version and build of `record`, if conda installed `copy`."""
    return Found(record.version, record, shadow=copy.shadow) if record and copy.record else copy


def _from_debian(name: str, inventory: Inventory) -> list[Found]:
    """A program or a library of the same name; not Python code, which this interpreter would have shown."""
    package = inventory.debian.get(name)
    if not package or "python" in name or "python" in package.depends:
        return []
    upstream = _UPSTREAM_VERSION.match(package.version)
    return [Found(upstream[1])] if upstream else []


def _owner(distribution: Distribution, inventory: Inventory) -> CondaRecord | None:
    """The conda package that installed a distribution, if one did."""
    return next((record for record in inventory.conda.values() if record.installed(distribution)), None)


def distribution_names(name: str, record: CondaRecord | None) -> list[str]:
    """What pip may call the conda package `name`, likeliest first."""
    usual = []
    if name not in _names().unrelated_on_pypi:
        usual = [pypi_name(name), *_names().conda_met_by.get(name, ())]
    metadata = record.metadata if record else ()
    own = [pip_name(_AFTER_PROJECT_NAME.split(entry)[0]) for entry in metadata]
    confirmed = [one for one in usual if one in own]
    return confirmed or own + usual


@cache
def _names() -> Names:
    return load_table("packages", Names)
