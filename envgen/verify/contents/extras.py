"""The packages that a target has and a lock does not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from envgen.lock.entry import Entry, Kind, Package
from envgen.lock.file import lock_path
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name
from envgen.profile.unlocked import unlocked_steps
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.inventory import Distribution, Inventory
from envgen.verify.contents.lookup import distribution_names, find_conda_package
from envgen.verify.contents.pip import provided_names

SEEDED = frozenset({"pip", "setuptools", "wheel"})
"""What venv and virtualenv put into a new environment."""

_OF_DEBIAN = re.compile(r"/usr/(lib/(python[\d.]*|pypy\d*)/dist-packages|share)/")
_INSTALLS = re.compile(r"\b(install|develop|easy_install|dpkg)\b")


class Reference(NamedTuple):
    """An image that shows what the profile's image holds besides the lock's packages."""

    inventory: Inventory
    is_whole: bool
    """Whether it is the profile's own image. Otherwise it is only the base."""


ReadReference = Callable[[Inventory], Reference | None]
"""Finds a `Reference` for a target that has this inventory. That may start a container."""


class Extras(NamedTuple):
    found: list[Comparison]
    unlocked: list[str]
    """The names of those that come, or may come, from the profile's base or its own steps."""
    is_certain: bool
    """False if a step of the profile's may have installed one of `found` without naming it."""


def find_extras(
    profile: Profile, lock: Entry, inventory: Inventory, read_reference: ReadReference | None, *, is_image: bool
) -> Extras:
    """What the lock does not have, and the profile does not otherwise account for."""
    where = str(lock_path(profile))
    candidates = [
        Comparison(kind=kind, name=name, wanted=None, found=version, matches=False, where=where)
        for kind, name, version in sorted(_not_in_lock(profile, lock, inventory, is_image=is_image))
    ]
    has_steps = bool(unlocked_steps(profile))
    reference = read_reference(inventory) if candidates and read_reference else None
    is_whole = reference is not None and reference.is_whole
    steps = "" if is_whole else _what_steps_install(profile)

    def is_accounted_for(one: Comparison) -> bool:
        if reference and _has(reference.inventory, one.kind, one.name):
            return True
        if not reference and _may_be_of_base(lock, one.kind):
            return True
        return _is_named(one.name, steps)

    unlocked = [one for one in candidates if is_accounted_for(one)]
    found = [one for one in candidates if one not in unlocked]
    return Extras(found, [one.name for one in unlocked], is_certain=is_whole or not has_steps)


def _not_in_lock(
    profile: Profile, lock: Entry, inventory: Inventory, *, is_image: bool
) -> Iterator[tuple[Kind, str, str]]:
    """The kind, name and version of each. What the checks need may be there, since they are run there."""
    allowed = [package for package in lock.packages if package.in_image or package.stage == "checks"]
    conda_names = {package.name for package in allowed if package.kind == "conda"}
    pip_names = _distributions_of(allowed, inventory) | SEEDED | set(provided_names(profile))
    pip_names |= {pip_name(tree.name) for tree in lock.trees}
    # On the host, the conda environment that a virtual one was made from is not the install under test.
    own_conda = {name for name, record in inventory.conda.items() if is_image or record.prefix == inventory.prefix}

    for name in own_conda - conda_names:
        record = inventory.conda[name]
        stands_in = record.has_modules and not pip_names.isdisjoint(distribution_names(name, record))
        if not stands_in and find_conda_package(name, inventory):
            yield "conda", name, record.version

    def is_part_of_another(copy: Distribution) -> bool:
        """Whether it came in a package that is compared by itself."""
        of_debian = bool(inventory.debian and _OF_DEBIAN.match(copy.metadata))
        return copy.is_bundled or of_debian or copy.conda_package in own_conda or copy.conda_package in conda_names

    for name, copies in inventory.distributions.items():
        if name not in pip_names and not all(map(is_part_of_another, copies)):
            yield "pip", name, " and ".join(dict.fromkeys(copy.version for copy in copies))

    apt_names = {package.name for package in allowed if package.kind == "apt"}
    apt_names |= _smallest_system(profile, inventory, apt_names)
    for name, package in inventory.all_debian.items():
        if name not in apt_names:
            yield "apt", name, package.version


def _distributions_of(packages: list[Package], inventory: Inventory) -> set[str]:
    """What pip may call each of the packages, were it to install them in conda's place."""
    names = {pip_name(name) for package in packages for name in package.distributions}
    for package in packages:
        if package.kind == "conda":
            names.update(distribution_names(package.name, inventory.conda.get(package.name)))
    return names


def _smallest_system(profile: Profile, inventory: Inventory, locked: set[str]) -> set[str]:
    """What Debian requires and a Dockerfile downloads with, and all that those need.

    The standalone Dockerfile starts from an image that is not made from the lock, and so may have more of these.
    """
    if not inventory.debian:
        return set()
    from debian.deb822 import PkgRelation

    pending = [name for name, package in inventory.debian.items() if package.is_required]
    pending += profile.distribution.base_packages
    found: set[str] = set()
    while pending:
        package = inventory.debian.get(pending.pop())
        if not package or package.name in found:
            continue
        found.add(package.name)
        needs = ", ".join(filter(None, [package.pre_depends, package.depends]))
        for choices in PkgRelation.parse_relations(needs) if needs else ():
            installed = [choice["name"] for choice in choices if choice["name"] in inventory.debian]
            pending += [name for name in installed if name in locked][:1] or installed[:1]
    return found


def _has(inventory: Inventory, kind: Kind, name: str) -> bool:
    if kind == "apt":
        return name in inventory.all_debian
    return name in (inventory.conda if kind == "conda" else inventory.distributions)


def _may_be_of_base(lock: Entry, kind: Kind) -> bool:
    """A lock does not list a base's packages. But a Python that it puts on top of one has only the locked ones."""
    return lock.base is not None and (kind == "apt" or lock.python is None)


def _what_steps_install(profile: Profile) -> str:
    """The profile's words that may name a package which it installs by itself, with `-` for each `_` and `.`."""
    words = [step for step in profile.run if _INSTALLS.search(step)]
    for name, build in profile.builds.items():
        words += [name, *build.wheels, *build.keep]
    words += [copy.to for copy in profile.copy if "-packages/" in copy.to]
    return _plain(" ".join(words))


def _is_named(name: str, text: str) -> bool:
    """As a word of its own, or at the start of the name of a package's file."""
    return bool(re.search(rf"(?<![\w-]){re.escape(_plain(name))}(?=-[\d*]|[^\w-]|$)", text))


def _plain(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text.lower())
