"""A locked file keeps its hash: other bytes under its name are taken only when the user has asked for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from envgen.errors import InputError
from envgen.lock.entry import Entry, Package
from envgen.lock.file import lock_path
from envgen.lock.pip_record import LOCAL, emptied_wheelhouse
from envgen.profile.keys import Profile


def refuse_changed_files(
    profile: Profile,
    packages: Iterable[Package],
    related: Sequence[Entry],
    is_wanted: Callable[[Package, Entry], bool] = lambda package, entry: False,
) -> None:
    """`is_wanted` says whether the profile, unlike that earlier entry, asks for the package's new bytes."""
    locked = {(one.kind, one.file): (one, entry) for entry in reversed(related) for one in entry.packages}
    for package in packages:
        old, entry = locked.get((package.kind, package.file), (package, None))
        if entry and old.sha256 != package.sha256 and not is_wanted(package, entry):
            cause = f"{package.file} is locked with sha256 {old.sha256}, and is now served with {package.sha256}"
            fix = "find out why it changed; if you trust the new file, run `envgen lock --upgrade`"
            raise InputError(cause, where=lock_path(profile), fix=fix)


def refuse_stand_ins(profile: Profile, from_indexes: Iterable[Package], nearest: Entry) -> None:
    """Where a wheelhouse's files were left behind, an index's packages of those names must not take their place."""
    if not (directory := emptied_wheelhouse(profile, nearest)):
        return
    locked = {package.sha256 for package in nearest.packages}
    for package in from_indexes:
        if package.name in nearest.parts.get(LOCAL, "").split() and package.sha256 not in locked:
            cause = f"{package.name} was locked from a local file, and {directory} has no packages now"
            fix = f"put its files back; or run `envgen lock --upgrade` to take {package.file} from an index"
            raise InputError(cause, where=profile.where("find_links"), fix=fix)
