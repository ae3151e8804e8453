"""`envgen diff`: two profiles, locks or images, package by package."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from envgen import progress
from envgen.api.session import Session
from envgen.errors import InputError, MachineError
from envgen.lock.changes import Change, changes
from envgen.lock.entry import Entry
from envgen.lock.file import read_lock, related_entries
from envgen.profile.load import find_profile, host_platform, load_profile
from envgen.resolve.entry import resolve
from envgen.resolve.update import fresh_entry
from envgen.store import Store

if TYPE_CHECKING:
    from envgen.inventory.contents import Versions


class Side(Struct, frozen=True):
    """A profile, a lock file or an image, and which of its entries is meant."""

    name: str
    route: str | None = None
    overrides: Mapping[str, str] = {}


def diff(old: Side | str, new: Side | str, *, offline: bool = False, store: Store | None = None) -> list[Change]:
    """What differs between two sides. Nothing is written: a profile with no current lock is resolved in memory."""
    before, after = (_contents(Side(one) if isinstance(one, str) else one, offline, store) for one in (old, new))
    if isinstance(before, Entry) and isinstance(after, Entry):
        return changes(before, after)
    one, other = (_versions(side) if isinstance(side, Entry) else side for side in (before, after))
    keys = sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))
    return [Change(*key, "image", one.get(key), other.get(key)) for key in keys]


def _versions(entry: Entry) -> Versions:
    """What the entry puts in an image, where later stages replace the base's packages."""
    packages = sorted((one for one in entry.packages if one.in_image), key=lambda one: one.stage != "base")
    return {(package.kind, package.name): package.version for package in packages}


def _contents(side: Side, offline: bool, store: Store | None) -> Entry | Versions:
    if side.name.endswith(".lock") or _looks_like_a_lock(side.name):
        return _chosen_entry(side)
    try:
        find_profile(side.name, Path())
    except InputError as no_profile:
        if side.name.endswith((".yaml", ".yml")):
            raise
        return _of_image(side.name, no_profile.fix, store)
    profile = load_profile(side.name, route=side.route, overrides=side.overrides)
    return Session(profile, offline=offline, store=store).run(_of_profile)


def _looks_like_a_lock(name: str) -> bool:
    """Such as a copy from `git show`, under whatever name."""
    if not os.path.isfile(name):
        return False
    with open(name, "rb") as stream:
        head = stream.read(200)
    return b'"format"' in head and b'"entries"' in head


def _of_profile(session: Session) -> Entry:
    if entry := fresh_entry(session):
        return entry
    progress.note(f"{session.profile.name} has no current lock, so it is resolved now; nothing is written")
    return resolve(session, list(related_entries(session.profile)), need_base=False)


def _chosen_entry(side: Side) -> Entry:
    """The entry that the flags ask for; where they leave a choice, the one that `build` would take."""
    sets = dict(side.overrides)
    platform, entries = sets.pop("platform", None), read_lock(Path(side.name)).entries
    fitting = [
        entry
        for entry in entries
        if (side.route or entry.route).lower() == entry.route
        and entry.platform.endswith(platform or "")
        and sets.items() <= entry.set.items()
    ]
    if not fitting:
        fix = f"it has: {'; '.join(map(_label, entries)) or 'nothing'}"
        raise InputError("has no entry for that --route, --platform and --set", where=side.name, fix=fix)
    chosen = min(fitting, key=lambda one: (len(one.set), one.route != "binary", one.platform != host_platform()))
    if len(fitting) > 1:
        progress.note(f"{side.name} has {len(fitting)} entries; comparing {_label(chosen)}")
    return chosen


def _label(entry: Entry) -> str:
    return ", ".join([entry.route, entry.platform, *(f"{name}={value}" for name, value in entry.set.items())])


def _of_image(name: str, hint: str | None, store: Store | None) -> Entry | Versions:
    from envgen.inventory.contents import carried_entry, installed, is_unchanged

    def work(session: Session) -> Entry | Versions:
        try:
            image = session.engine.inspect(name)
        except InputError:
            image = None
        except MachineError as error:
            raise MachineError(f"{name!r} is no profile or lock, and {error.cause}", fix=error.fix) from None
        if image is None:
            fix = hint if hint and hint.startswith("did you") else "check the name; `docker pull` an image first"
            raise InputError(f"there is no profile, lock or local image {name!r}", fix=fix)
        if is_unchanged(session, image) and (entry := carried_entry(session, image)):
            return entry
        return installed(session, image, name)

    return Session(store=store).run(work)
