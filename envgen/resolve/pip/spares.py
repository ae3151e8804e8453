"""Wheels for what the check packages take from conda in the image, and may not find in another install."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

from envgen.lock.channels import DEFAULT_CHANNEL
from envgen.profile.pip_loose import loose_requirement
from envgen.profile.requirement import pip_name
from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.releases import Release
from envgen.resolve.pip.solver import Answer

_WITH_EVERY_PYTHON = ("pip", "setuptools", "wheel", "packaging")


def spare_releases(for_checks: Answer, held: Mapping[str, Release], catalogue: Catalogue) -> dict[str, Release]:
    """`held` is all that the image's Python has. It needs no spare, so it is no error if an index has none."""
    spares = {}
    pending, seen = deque(for_checks.releases), set(for_checks.releases)
    while pending:
        name = pending.popleft()
        if name not in held or not _is_public_conda(held[name]):
            continue
        bounds = [need.bounds for need in for_checks.needs if need.name == name]
        fitting = (one for one in _not_newer(held[name], catalogue) if all(map(one.is_within, bounds)))
        if nearest := next(fitting, None):
            spares[name] = nearest
            # The solver does not look at what conda's packages need.
            needed = sorted(set(_needed_by(nearest, catalogue)) - seen)
            pending += needed
            seen.update(needed)
    return spares


def _is_public_conda(release: Release) -> bool:
    """On an index, the name of a package from one's own channel may be someone else's."""
    if release.conda is None:
        return False
    return release.conda.channel == DEFAULT_CHANNEL or release.name in _WITH_EVERY_PYTHON


def _not_newer(held: Release, catalogue: Catalogue) -> Iterator[Release]:
    """With only their wheels of pure Python. From conda's version down, so that a later release changes no lock."""
    for release in catalogue.releases(held.name):
        is_usable = release.order < held.order and not (release.yanked or release.is_prerelease)
        wheels = [wheel for wheel in release.wheels if wheel.file.endswith("-none-any.whl")]
        if wheels and (is_usable or release.order == held.order):
            yield replace(release, wheels=wheels, sdists=())


def _needed_by(release: Release, catalogue: Catalogue) -> Iterator[str]:
    for parsed in map(loose_requirement, catalogue.metadata(release, from_sdist=False).requires):
        if parsed and catalogue.target.holds(parsed.marker):
            yield pip_name(parsed.name)
