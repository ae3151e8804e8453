"""Every version that a lock puts in the image, against what a target has."""

from __future__ import annotations

from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from envgen.lock.entry import Entry, Package, TreePin
from envgen.lock.file import lock_path
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name, requirements
from envgen.profile.specs import conda_name
from envgen.verify.contents.apt import debian_absence
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.conda import conda_absence, find_python, is_same_version
from envgen.verify.contents.extras import SEEDED
from envgen.verify.contents.inventory import Inventory
from envgen.verify.contents.lookup import Found, find_conda_package, find_distribution, listed
from envgen.verify.contents.pip import needed_by, provided_names, python_absence

# wheel has needed packaging since 0.46.
_PIPS_OWN = SEEDED | {"packaging"}


class LockComparison(NamedTuple):
    compared: list[Comparison]
    libraries: list[str]
    """Left out: what conda's Python is built on, where the Python is another's."""
    tools: list[str]
    """Left out: pip and what conda installs with it, where the environment is not conda's."""


def compare_lock(profile: Profile, lock: Entry, inventory: Inventory, *, is_image: bool) -> LockComparison:
    result = LockComparison([], [], [])
    where = str(lock_path(profile))
    is_another_python = inventory.python is not None and "python" not in inventory.conda
    tools = _unneeded_tools(profile, lock, inventory)
    for package in _final_packages(profile, lock):
        if package.kind == "apt" and not is_image:
            continue
        if package.stage == "python" and package.name != "python" and is_another_python:
            result.libraries.append(package.name)
        elif package.kind == "conda" and package.name in tools:
            result.tools.append(package.name)
        else:
            result.compared.append(_compare(package, inventory, where))
    result.compared.extend(_compare_tree(tree, inventory, where) for tree in lock.trees)
    return result


def _unneeded_tools(profile: Profile, lock: Entry, inventory: Inventory) -> set[str]:
    """Every lock with a Python has conda's pip. A virtual environment has its own, or none, as uv makes it.

    One that the profile names, or that another locked package needs, is a package like any other.
    """
    python = inventory.conda.get("python")
    if inventory.python is None or (python and python.prefix == inventory.prefix):
        return set()
    others = {pip_name(name) for package in lock.installed for name in package.distributions} - _PIPS_OWN
    others |= {*(pip_name(tree.name) for tree in lock.trees), *provided_names(profile)}
    needed = {name for other in others for name in needed_by(other, inventory)}
    named = {*(wanted.name for wanted in requirements(profile.pip)), *map(conda_name, profile.conda)}
    return set(_PIPS_OWN - needed - named)


def _final_packages(profile: Profile, lock: Entry) -> list[Package]:
    """What the image ends up with, where wheels replace conda's copies."""
    wheels = {pip_name(one.name) for one in lock.installed if one.kind == "pip"} | set(provided_names(profile))
    wheels |= {tree.name for tree in lock.trees}
    return [one for one in lock.installed if one.kind != "conda" or wheels.isdisjoint(one.distributions)]


def _compare(package: Package, inventory: Inventory, where: str) -> Comparison:
    if package.kind == "apt":
        real = inventory.debian.get(package.name)
        copies = [Found(real.version)] if real else []
        absence = debian_absence(inventory)
    elif package.kind == "pip":
        copies = find_distribution(pip_name(package.name), inventory)
        absence = python_absence(inventory)
    elif package.name == "python":
        copies = find_python(inventory)
        absence = "is not on PATH"
    else:
        copies = find_conda_package(package.name, inventory)
        absence = conda_absence(inventory)
    return Comparison(
        kind=package.kind,
        name=package.name,
        wanted=package.version,
        found=listed(copies),
        matches=bool(copies) and all(_is_locked_version(package, copy) for copy in copies),
        where=where,
        absence=absence,
    )


def _compare_tree(tree: TreePin, inventory: Inventory, where: str) -> Comparison:
    """A directory may have moved on since it was locked, and a repository's tags may have."""
    copies = find_distribution(pip_name(tree.name), inventory)
    is_fixed = tree.git is not None and not tree.versioned_by_git
    return Comparison(
        kind="pip",
        name=pip_name(tree.name),
        wanted=tree.version,
        found=listed(copies),
        matches=bool(copies) and (not is_fixed or all(_is_same_release(tree.version, one.version) for one in copies)),
        where=where,
        absence=python_absence(inventory),
    )


def _is_same_release(first: str, second: str) -> bool:
    """A build may add its date or its device to the version."""
    try:
        return Version(Version(first).base_version) == Version(Version(second).base_version)
    except InvalidVersion:
        return first == second


def _is_locked_version(package: Package, copy: Found) -> bool:
    if copy.shadow:
        return False
    if package.kind == "conda":
        return is_same_version(package.version, copy.version)
    if package.kind == "pip":
        try:
            return Version(package.version) == Version(copy.version)
        except InvalidVersion:
            pass
    return package.version == copy.version
