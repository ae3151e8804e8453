"""A profile's pip packages, constraints and built wheels against what an interpreter has."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from envgen.errors import InputError
from envgen.local.trees import name_of_tree
from envgen.lock.file import current_entry
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import overridden
from envgen.profile.requirement import Requirement as Wanted
from envgen.profile.requirement import pip_name
from envgen.profile.requirement import requirement as parse_requirement
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.inventory import Inventory
from envgen.verify.contents.lookup import Found, find_distribution, listed


def provided_names(profile: Profile) -> list[str]:
    """The pip packages that the profile's source builds make."""
    return [pip_name(name) for name in profile.provided]


def python_absence(inventory: Inventory) -> str:
    """What to say of a pip package that was not found."""
    return "is not installed" if inventory.python else "is not installed (there is no Python on PATH)"


def compare_pip(profile: Profile, inventory: Inventory) -> Iterator[Comparison]:
    """A source tree has to be there, in any version. One whose name only its build could tell is not compared."""
    provided = [*provided_names(profile), *map(pip_name, profile.overrides)]  # no extra has a say in these
    asked = overridden(profile.pip, profile.overrides)
    bounds = overridden(profile.constraints + profile.overrides, profile.overrides)
    bounds = [spec for spec in bounds if spec not in asked]
    for key, specs in (("pip", asked), ("constraints", bounds)):
        for spec in specs:
            where = profile.where("overrides" if spec in profile.overrides else key, spec)
            tree = parse_requirement(spec)
            requirement = _of_tree(tree, profile) if tree.is_source_tree else _parse(spec, where)
            if not requirement or not _applies(requirement, "", inventory):
                continue
            if key == "pip":
                yield _compare(requirement, where, inventory)
                yield from _compare_extras(requirement, where, inventory, provided, seen=set())
            elif find_distribution(pip_name(spec), inventory):  # a constraint binds only what is installed
                yield _compare(requirement, where, inventory)
    for build_name, build in profile.builds.items():
        for name in build.provides:
            yield _compare(Requirement(pip_name(name)), profile.where("builds", build_name), inventory)


def _of_tree(tree: Wanted, profile: Profile) -> Requirement | None:
    name = name_of_tree(tree, profile, current_entry(profile))
    return Requirement(name + tree.extras + (f"; {tree.marker}" if tree.marker else "")) if name else None


def _parse(spec: str, where: str) -> Requirement:
    """A wheel or an sdist that is given by URL or path asks for the version in its file's name."""
    wanted = parse_requirement(spec)
    text = wanted.bare
    if wanted.file:
        text = text.replace(f"@ {wanted.location}", _pin_of(wanted.file), 1)
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a pip requirement", where=where, fix="write NAME @ URL") from None


def _pin_of(file: str) -> str:
    """==VERSION for the name of a wheel or an sdist; nothing if the name is neither."""
    try:
        parts = parse_wheel_filename(file) if file.endswith(".whl") else parse_sdist_filename(file)
    except ValueError:
        return ""
    return f"=={parts[1]}"


def _applies(requirement: Requirement, extra: str, inventory: Inventory) -> bool:
    """Whether its marker holds for the target. With no Python to ask, or a marker that means nothing, it does."""
    if not requirement.marker or not inventory.markers:
        return True
    try:
        return requirement.marker.evaluate({**inventory.markers, "extra": extra})
    except (InvalidVersion, UndefinedComparison, UndefinedEnvironmentName):
        return True


def _compare(requirement: Requirement, where: str, inventory: Inventory, reason: str = "") -> Comparison:
    name = pip_name(requirement.name)
    copies = find_distribution(name, inventory)
    return Comparison(
        kind="pip",
        name=name,
        wanted=f"{name}{requirement.specifier}{reason}",
        found=listed(copies),
        matches=bool(copies) and all(_allows(requirement.specifier, copy) for copy in copies),
        where=where,
        absence=python_absence(inventory),
    )


def _allows(bounds: SpecifierSet, copy: Found) -> bool:
    """A conda package's own version counts too: the metadata inside some has a suffix, or says 0.0.0."""
    if not bounds:
        return True
    versions = [copy.version, copy.record.version] if copy.record else [copy.version]
    return not copy.shadow and any(_within(bounds, version) for version in versions)


def _within(bounds: SpecifierSet, version: str) -> bool:
    try:
        return bounds.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return all(bound.operator == "===" and bound.version == version for bound in bounds)


def _compare_extras(
    requirement: Requirement, where: str, inventory: Inventory, provided: list[str], seen: set[tuple[str, str]]
) -> Iterator[Comparison]:
    """What the installed copy says that each of the requirement's extras adds."""
    name = pip_name(requirement.name)
    for extra in sorted(map(pip_name, requirement.extras)):
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        for needed in _requirements_of(name, inventory):
            if _applies(needed, extra, inventory) and not _applies(needed, "", inventory):
                if pip_name(needed.name) in provided:
                    needed.specifier = SpecifierSet()  # a source build stands in for any version
                yield _compare(needed, where, inventory, f" for {name}[{extra}]")
                yield from _compare_extras(needed, where, inventory, provided, seen)


def needed_by(name: str, inventory: Inventory) -> list[str]:
    """The names of what the installed copy of a distribution needs, without any extra."""
    return [pip_name(one.name) for one in _requirements_of(name, inventory) if _applies(one, "", inventory)]


def _requirements_of(name: str, inventory: Inventory) -> Iterator[Requirement]:
    for copy in find_distribution(name, inventory):
        for text in copy.requires:
            try:
                yield Requirement(text)
            except InvalidRequirement:
                yield from _without_bounds(text)


def _without_bounds(text: str) -> Iterator[Requirement]:
    """Old metadata has bounds that no longer parse, such as >=1.5.*. The package is still needed."""
    _, separator, marker = text.partition(";")
    try:
        yield Requirement(pip_name(text) + separator + marker)
    except InvalidRequirement:
        return
