"""Moving some packages of a lock entry to their newest versions, and the others only as far as that takes.

A resolver that is told to keep the others would rather leave a package where it is than move one of them. So it is
also asked with all of them free, which shows how far the package can go, and is then held to that version.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from envgen import progress
from envgen.errors import BuildError, InputError
from envgen.lock.changes import changes
from envgen.lock.entry import CHECKS, Entry, Kind, Package
from envgen.lock.lookup import NotLockedError, is_locked, models_named, packages_named, trees_named
from envgen.lock.ordering import is_newer
from envgen.profile.keys import Profile
from envgen.resolve.holding import holding
from envgen.resolve.repin import refuse_changed_files

Resolve = Callable[[Profile, Entry], Entry]
"""Gives an entry for a profile from fresh indexes, keeping what it can of an earlier one."""

_IN_ORDER_OF_RESOLVING: tuple[Kind, ...] = ("conda", "pip", "apt")
_NO_VERSION = "0.0.0.0.0.1"


def upgraded(profile: Profile, entry: Entry, names: Sequence[str], resolve: Resolve) -> Entry:
    """`entry` is current, and must have each of `names`. A repository or a model moves to its ref's commit of now."""
    for name in names:
        if not is_locked(name, entry):
            raise NotLockedError(name, profile, entry)
    packages = [package for name in names for package in packages_named(name, entry)]
    trees = {tree.name for name in names for tree in trees_named(name, entry)}
    new = entry
    if models := [model for name in names for model in models_named(name, entry)]:
        new = resolve(profile, replace(entry, models=tuple(one for one in entry.models if one not in models)))
    for kind in _IN_ORDER_OF_RESOLVING:
        wanted = {package.name for package in packages if package.kind == kind} | (trees if kind == "pip" else set())
        if wanted:
            new = _upgraded(profile, new, kind, wanted, resolve)
    refuse_changed_files(profile, new.select("conda"), [entry])
    return entry if not changes(entry, new) else new


def _upgraded(profile: Profile, entry: Entry, kind: Kind, names: Collection[str], resolve: Resolve) -> Entry:
    modest = resolve(profile, _freed(entry, kind, names))
    # Where the others have no better answer, the modest one stands.
    with progress.muted(), suppress(InputError, BuildError):
        others = {package.name for package in modest.select(kind)} - {"python"}
        free = resolve(profile, _freed(modest, kind, others | ({"python"} & set(names))))
        reached = _installed(modest, kind, names)
        further = {
            name: package
            for name, package in _installed(free, kind, reached).items()
            if package.version != reached[name].version and is_newer(package, reached[name])
        }
        if further:
            held = resolve(holding(profile, (reached | further).values()), _freed(modest, kind, names))
            return resolve(profile, _freed(held, kind, ()))
    return modest


def _installed(entry: Entry, kind: Kind, names: Collection[str]) -> dict[str, Package]:
    packages = [*entry.installed, *entry.select("pip", CHECKS)]
    return {one.name: one for one in packages if one.kind == kind and one.name in names}


def _freed(entry: Entry, kind: Kind, names: Collection[str]) -> Entry:
    """`entry` as an earlier choice that does not answer for `kind`, and has no version to keep for `names`.

    They stay in it, so that apt keeps to the same alternative and a wheel to its hash. conda keeps builds by file.
    """
    packages = []
    for package in entry.packages:
        if package.kind != kind or package.name not in names:
            packages.append(package)
        elif kind != "conda":
            packages.append(replace(package, version=_NO_VERSION))
    trees = tuple(tree for tree in entry.trees if kind != "pip" or tree.name not in names)
    parts = {key: value for key, value in entry.parts.items() if key != kind}
    return replace(entry, packages=tuple(packages), trees=trees, parts=parts)
