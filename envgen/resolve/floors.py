"""Saying when a child's own bounds have let a package in below its parent's floor, which may stand for a fix."""

from __future__ import annotations

import re
from contextlib import suppress

from envgen import progress
from envgen.lock.entry import Entry, Package
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name
from envgen.profile.specs import apt_name, conda_name

_FLOOR = re.compile(r">=?\s*([\w.:+~!-]+)")
_NAME_IN = {"apt": apt_name, "conda": conda_name, "pip": pip_name}


def warn_of_replaced_floors(profile: Profile, entry: Entry) -> None:
    installed: dict[tuple[str, str], Package] = {(one.kind, one.name): one for one in entry.installed}
    for text in profile.replaced_floors:
        kind, _, spec = text.partition(" ")
        package = installed.get((kind, _NAME_IN[kind](spec)))
        if package and _is_below(package, spec):
            cause = f"{profile.name} replaces {spec} with bounds of its own, and so has {package.version}"
            progress.warn(f"{profile.where('replaced_floors', text)}: {cause}")


def _is_below(package: Package, spec: str) -> bool:
    from rattler.exceptions import InvalidVersionError

    from envgen.lock.ordering import version_key

    floor = _FLOOR.search(spec)
    with suppress(ValueError, InvalidVersionError):  # no resolver has read the floor, so it may be no version
        return floor is not None and version_key(package.kind, package.version) < version_key(package.kind, floor[1])
    return False
