"""How a child's keys combine with its parent's."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from envgen.profile.document import Text
from envgen.profile.pip_rules import carried_over
from envgen.profile.requirement import pip_name, requirement
from envgen.profile.specs import apt_name, conda_name

Tree = dict[Any, Any]
"""A profile's keys before they become a Profile: dicts and lists of Text."""

INHERITED_HASH = "inherited sha256"
REPLACED_FLOORS = "replaced_floors"

_NAME_OF_ITEM: dict[str, Callable[[str], str]] = {
    "apt": apt_name,
    "conda": conda_name,
    "pip": pip_name,
    "check_packages": pip_name,
    "constraints": pip_name,
    "overrides": pip_name,
    "no_binary": pip_name,
    "only_binary": pip_name,
    "require_hashes": pip_name,
    "pip_hashes": pip_name,
    "trusted_hosts": str,
    "overruled_indexes": str,
    "included": str,
    "devices": str,
    "mounts": str,
    "ports": str,
    "find_links": str,
    "extra_index_urls": str,
}
"""The lists in which a child's item replaces the parent's of the same name."""

_KEEPS_BOUNDS = {"apt", "conda", "pip", "constraints", "check_packages"}
"""Those of them in which an item that says nothing of the version keeps the parent's."""

LOCATION_KEYS = ("archive", "git", "path")
"""The keys of a source that say where it is."""
REVISION_KEYS = ("tag", "branch", "commit")
"""The keys of a source that say what to check out."""


def merge(parent: Tree, child: Tree) -> Tree:
    """Packages replace those of the same name, steps and checks add up, and anything else in `child` wins."""
    child = dict(child)
    parent = _without(parent, set(map(pip_name, child.pop("without", []))))
    for key in sorted(child.keys() & parent.keys() & _KEEPS_BOUNDS):
        child[key] = _with_bounds_kept(key, parent[key], child[key])
        if floors := _floors_replaced(key, parent[key], child[key]):
            child[REPLACED_FLOORS] = [*child.get(REPLACED_FLOORS, []), *floors]
    merged: Tree = parent | carried_over(parent, child)
    for key, new in child.items():
        old = merged.pop(key, None)  # so that the key remembers the child's line
        merged[key] = new if old is None else _merge_key(key, old, new)
    return merged


def _without(tree: Tree, names: set[str]) -> Tree:
    """`tree` without the packages of these names, whichever installer they are for."""
    kept = {
        key: [spec for spec in tree[key] if pip_name(_NAME_OF_ITEM[key](spec)) not in names]
        for key in ("apt", "conda", "pip", "check_packages")
        if names and key in tree
    }
    return tree | kept


def _with_bounds_kept(key: str, old: list[Text], new: list[Text]) -> list[Text]:
    """The child's items, with the parent's in front of each bare name, or in its place if they say as much."""
    name_of = _NAME_OF_ITEM[key]
    bounded = {name_of(item) for item in new if _has_bounds(key, item)}
    if key == "constraints":
        own: dict[str, list[Text]] = {}
        for item in new:
            own.setdefault(name_of(item), []).append(item)
        bounded -= {name_of(item) for item in old if _is_floor_under(item, own.get(name_of(item), []))}
    inherited: dict[str, list[Text]] = {}
    for item in old:
        # A hashed requirement keeps its version in another way, under `pip_hashes`.
        if _has_bounds(key, item) and name_of(item) not in bounded and "--hash" not in item:
            inherited.setdefault(name_of(item), []).append(item)
    items: list[Text] = []
    for item in new:
        kept = inherited.pop(name_of(item), [])
        adds_nothing = _is_only_a_name(item) and any(";" not in other for other in kept)
        items += kept if adds_nothing else [*kept, item]
    return items


def _is_floor_under(item: Text, constraints: list[Text]) -> bool:
    """Whether it is a floor alone, and each of `constraints`, which are on its package, a ceiling above that."""
    floor = re.fullmatch(r">=([^,]+)", requirement(item).bounds)
    ceilings = map(requirement, constraints)
    return floor is not None and all(re.fullmatch(r"<[^,]+", one.bounds) and one.allows(floor[1]) for one in ceilings)


def _floors_replaced(key: str, old: list[Text], new: list[Text]) -> list[Text]:
    """The parent's items with a lower bound that the child's take the place of, each as KIND ITEM."""
    names, kept = set(map(_NAME_OF_ITEM[key], new)), set(new)
    kind = key if key in ("apt", "conda") else "pip"
    replaced = [item for item in old if _NAME_OF_ITEM[key](item) in names and item not in kept]
    return [item.saying(f"{kind} {item}") for item in replaced if ">" in item.partition(";")[0]]


def _has_bounds(key: str, spec: str) -> bool:
    """Whether it says which versions will do, or names the one file or repository that will."""
    if key in ("apt", "conda"):
        return not _is_only_a_name(spec.rpartition("::")[2])
    wanted = requirement(spec)
    return bool(wanted.bounds or wanted.location)


def _is_only_a_name(spec: str) -> bool:
    return re.fullmatch(r"[\w.+-]+", spec) is not None


def _merge_key(key: str, old: Any, new: Any) -> Any:
    if key in _NAME_OF_ITEM:
        name_of = _NAME_OF_ITEM[key]
        replaced = set(map(name_of, new))
        return [item for item in old if name_of(item) not in replaced] + new
    if key in ("run", "copy", "links", REPLACED_FLOORS):
        return old + new
    if key == "channels":
        return list(dict.fromkeys(new + old))
    if key == "checks":
        return _merge_checks(old, new)
    if key == "models":  # each keeps its place, and so its layer
        return list({model["repo"].lower(): model for model in old + new}.values())
    if key == "toolchain":
        return merge(old, new)
    if key == "paths":
        return old | {name: list(dict.fromkeys(first + old.get(name, []))) for name, first in new.items()}
    if key == "sources":
        return old | {name: _merge_source(old.get(name, {}), source) for name, source in new.items()}
    if key == "builds":
        return old | {name: _merge_build(old.get(name, {}), build) for name, build in new.items()}
    return old | new if isinstance(new, dict) else new


def _merge_checks(old: list[Tree], new: list[Tree]) -> list[Tree]:
    """A new check replaces an old one of the same name, or one that is the same in every key."""
    names = {check["name"] for check in new if "name" in check}
    repeated = set(map(repr, new))
    return [check for check in old if check.get("name") not in names and repr(check) not in repeated] + new


def _merge_source(old: Tree, new: Tree) -> Tree:
    """A revision belongs to the repository that it was written for, but a hash holds for any file in its place."""
    is_moved = any(key in new for key in LOCATION_KEYS)
    stale = {*LOCATION_KEYS, "sha256"} if is_moved else set()
    if any(key in new for key in REVISION_KEYS) or (is_moved and "git" not in new):
        stale.update(REVISION_KEYS)
    kept = {key: value for key, value in old.items() if key not in stale}
    if is_moved:
        kept |= inherited_hash(old)
    return kept | new


def inherited_hash(source: Tree) -> Tree:
    """What a source that is being moved passes on. `load_profile` takes it out again, into `inherited_hashes`."""
    stated = source.get("sha256") or source.get(INHERITED_HASH)
    return {INHERITED_HASH: stated} if stated else {}


def _merge_build(old: Tree, new: Tree) -> Tree:
    return old | new | {"env": old.get("env", {}) | new.get("env", {})}
