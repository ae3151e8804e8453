"""How a child's keys combine with its parent's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from envgen.profile.pip_rules import carried_over
from envgen.profile.requirement import pip_name
from envgen.profile.specs import apt_name, conda_name

Tree = dict[Any, Any]

INHERITED_HASH = "inherited sha256"

_NAMED: dict[str, Callable[[str], str]] = {
    "apt": apt_name,
    "conda": conda_name,
    "pip": pip_name,
    "constraints": pip_name,
    "no_binary": pip_name,
    "only_binary": pip_name,
    "require_hashes": pip_name,
    "pip_hashes": pip_name,
    "trusted_hosts": str,
    "overruled_indexes": str,
    "included": str,
    "devices": str,
    "mounts": str,
    "find_links": str,
    "extra_index_urls": str,
}
_LOCATIONS = ("archive", "git", "path")
_REVISIONS = ("tag", "branch", "commit")


def merge(parent: Tree, child: Tree) -> Tree:
    """Packages replace those of the same name, steps and checks add up, and anything else in `child` wins."""
    merged: Tree = parent | carried_over(parent, child)
    for key, value in child.items():
        old = merged.pop(key, None)  # so that the key remembers the child's line
        if old is None:
            merged[key] = value
        elif key in _NAMED:
            names = set(map(_NAMED[key], value))
            merged[key] = [item for item in old if _NAMED[key](item) not in names] + value
        elif key in ("run", "copy", "links"):
            merged[key] = old + value
        elif key == "checks":
            names, same = {check["name"] for check in value if "name" in check}, set(map(repr, value))
            merged[key] = [check for check in old if check.get("name") not in names and repr(check) not in same] + value
        elif key == "paths":
            merged[key] = old | {name: list(dict.fromkeys(dirs + old.get(name, []))) for name, dirs in value.items()}
        elif key == "toolchain":
            merged[key] = merge(old, value)
        elif key == "sources":
            merged[key] = old | {name: _source(old.get(name, {}), source) for name, source in value.items()}
        elif key == "builds":
            merged[key] = old | {name: _build(old.get(name, {}), build) for name, build in value.items()}
        else:
            merged[key] = old | value if isinstance(value, dict) else value
    return merged


def _source(old: Tree, new: Tree) -> Tree:
    """A revision belongs to the repository that it was written for, but a hash holds for any file in its place."""
    stale: list[str] = []
    inherited: Tree = {}
    if any(key in new for key in _LOCATIONS):
        stale += [*_LOCATIONS, "sha256", *(() if "git" in new else _REVISIONS)]
        inherited = inherited_hash(old)
    if any(key in new for key in _REVISIONS):
        stale += _REVISIONS
    return {key: value for key, value in old.items() if key not in stale} | inherited | new


def inherited_hash(source: Tree) -> Tree:
    """What a source that is being moved passes on. `load_profile` takes it out again, into `inherited_hashes`."""
    stated = source.get("sha256") or source.get(INHERITED_HASH)
    return {INHERITED_HASH: stated} if stated else {}


def _build(old: Tree, new: Tree) -> Tree:
    return old | new | {"env": old.get("env", {}) | new.get("env", {})}
