"""A profile's Python and conda packages against what a target has."""

from __future__ import annotations

from collections.abc import Iterator

import rattler
from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError

from envgen.errors import InputError
from envgen.profile.keys import Profile
from envgen.profile.specs import conda_name, python_spec
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.inventory import Inventory
from envgen.verify.contents.lookup import Found, find_conda_package, listed


def compare_python(profile: Profile, inventory: Inventory) -> Iterator[Comparison]:
    if profile.python:
        copies = find_python(inventory)
        where = profile.where("python")
        yield _compare("Python", python_spec(profile.python), profile.python, copies, where, "is not on PATH")


def compare_conda(profile: Profile, inventory: Inventory) -> Iterator[Comparison]:
    for spec in profile.conda:
        name = conda_name(spec)
        where = profile.where("conda", spec)
        yield _compare(name, spec, spec, find_conda_package(name, inventory), where, conda_absence(inventory))


def find_python(inventory: Inventory) -> list[Found]:
    """The version is the interpreter's own word. conda's record adds the build, if it is of that version."""
    if not inventory.python:
        return []
    record = inventory.conda.get("python")
    return [Found(inventory.python, record if record and record.version == inventory.python else None)]


def conda_absence(inventory: Inventory) -> str:
    """What to say of a conda package that was not found."""
    return "is not installed" if inventory.conda else "is not installed, as far as can be seen with no conda-meta"


def is_same_version(first: str, second: str) -> bool:
    try:
        return bool(rattler.Version(first) == rattler.Version(second))
    except InvalidVersionError:
        return first == second


def _compare(name: str, text: str, wanted: str, copies: list[Found], where: str, absence: str) -> Comparison:
    """Hold `copies` to the conda spec `text`. `wanted` is how the profile words it."""
    try:
        spec = rattler.MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise InputError(f"{text!r} is not a conda package: {error}", where=where, fix="write NAME=VERSION") from None
    found = listed(copies)
    if found and _names_a_build(spec):
        found += f" (build {copies[0].record.build})" if copies[0].record else " (not a conda build)"
    matches = bool(copies) and all(_allows(spec, conda_name(text), copy) for copy in copies)
    return Comparison(
        kind="conda", name=name, wanted=wanted, found=found, matches=matches, where=where, absence=absence
    )


def _names_a_build(spec: rattler.MatchSpec) -> bool:
    return spec.build not in (None, "*") or spec.build_number is not None


def _allows(spec: rattler.MatchSpec, name: str, copy: Found) -> bool:
    if _names_a_build(spec) and not copy.record:
        return False
    if copy.shadow and spec.version not in (None, "*"):
        return False
    # Only these fields: where a package came from, and its file's hash, are not recorded by every installer.
    fields = {"version": spec.version, "build": spec.build, "build_number": spec.build_number}
    bounds = ",".join(f'{key}="{value}"' for key, value in fields.items() if value is not None)
    if not bounds:
        return True
    build = copy.record.build if copy.record else ""
    number = copy.record.build_number if copy.record else 0
    build_string = rattler.BuildString(build or "0")
    public_version = copy.version.partition("+")[0]  # pip's 1.5.0+cpu is conda's 1.5.0
    for version in (copy.version, public_version):
        try:
            record = rattler.PackageRecord(name, rattler.VersionWithSource(version), build_string, number, "noarch")
        except InvalidVersionError:
            continue
        if rattler.MatchSpec(f"{name}[{bounds}]").matches(record):
            return True
    return False
