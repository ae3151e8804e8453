"""Keeping a profile's lock file current."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from envgen import progress
from envgen.errors import MachineError
from envgen.fetch.failures import WithdrawnError
from envgen.files.hashing import value_hash
from envgen.files.writing import write_atomic
from envgen.lock.changes import Change, changes
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, parent_locks, related_entries, stored_entries, unfinished_merge
from envgen.lock.format import lock_text
from envgen.lock.parent_record import record_of, records_in, with_records
from envgen.profile.keys import Profile
from envgen.resolve.current import lock_state
from envgen.resolve.entry import Resolver
from envgen.resolve.floors import warn_of_replaced_floors
from envgen.resolve.parents import parent_moves
from envgen.store import Store

T = TypeVar("T")


def next_entry(
    profile: Profile, store: Store, resolver: Resolver, *, as_of: str | None = None, upgrade: bool = False
) -> Entry:
    """The entry brought up to date, but not saved. Whatever cannot be reached from here is left unresolved."""
    _warn_of_unused_sources(profile)
    entry = None if upgrade else lock_state(profile, store).entry
    if upgrade:
        entry = resolver.resolve(list(related_entries(profile)), as_of=as_of, upgrade=True, need_base=False)
    elif entry is None or as_of not in (None, entry.as_of) or entry.has_unresolved_base:
        from envgen.resolve.following import following_entry

        entry = following_entry(profile, resolver, as_of=as_of, need_base=False)
    return resolver.pin_sources(entry, needed=False)


def complete_lock(profile: Profile, store: Store, resolver: Resolver, *, sources: bool = True) -> Entry:
    """An entry that can be built, made or completed now if need be. Without `sources`, those may stay unresolved."""
    _warn_of_unused_sources(profile)
    current = lock_state(profile, store).entry
    if current and not (current.has_unresolved_base and profile.runs_on.is_linux):
        entry = current
    else:
        from envgen.resolve.following import following_entry

        entry = following_entry(profile, resolver)
    try:
        if sources:
            entry = resolver.pin_sources(entry, needed=True)
    except MachineError:
        if entry != current:
            save_entry(profile, store, entry)  # so that a source that is out of reach does not lose the rest
        raise
    return entry if entry == current else save_entry(profile, store, entry)


def replacing_withdrawn(
    work: Callable[[Entry], T], entry: Entry, profile: Profile, store: Store, resolver: Resolver
) -> T:
    """Do `work` with `entry`. If Debian has withdrawn one of its packages, lock their successors and do it again."""
    try:
        return work(entry)
    except WithdrawnError as error:
        progress.warn(f"cannot download {error.file}, which Debian has withdrawn; resolving its packages again")
    successor = replace(resolver.resolve([entry], debian_moved=True), set=entry.set)
    return work(save_entry(profile, store, successor))


def save_entry(profile: Profile, store: Store, entry: Entry, *, follows_parents: bool = True) -> Entry:
    """Put `entry` in the profile's lock file, in place of the one for the same route, platform and variables.

    With `follows_parents` it was resolved against their locks as they are, so where it differs is recorded as meant.
    """
    warn_of_replaced_floors(profile, entry)
    path = lock_path(profile)
    with store.exclusive(f"lock-{value_hash(str(path))}", f"writing {path}"):
        entries, was_unmerged = stored_entries(profile), unfinished_merge(profile)
        stored = next((other for other in entries if other.slot == entry.slot), None)
        old = with_records(stored, {}) if stored else None
        if old == entry and path.exists() and not was_unmerged and not parent_moves(profile, entry).reason:
            return entry
        records = records_in(stored) if stored else {}
        if follows_parents:
            records = {parent.name: record_of(entry, parent.entry) for parent in parent_locks(profile)}
        others = [other for other in entries if other is not stored]
        write_atomic(path, lock_text([with_records(entry, records), *others]))
    moved = "".join(f"\n  {change}" for change in changes(old, entry)) if old else ""
    progress.note(f"{'merged' if was_unmerged else 'wrote'} {path}{moved}")
    return entry


def changes_since(old: Entry | None, entry: Entry) -> list[Change]:
    """With no `old`, everything in `entry` is new."""
    return changes(old or Entry(route=entry.route, platform=entry.platform, inputs=""), entry)


def unused_sources(profile: Profile) -> list[str]:
    """Such a source is fetched and locked, and none of it reaches the image."""
    return sorted(profile.sources.keys() - {name for build in profile.builds for name in profile.sources_of(build)})


def _warn_of_unused_sources(profile: Profile) -> None:
    on_route = f" on route {profile.route}" if len(profile.routes) > 1 else ""
    for name in unused_sources(profile):
        cause = f"no build uses the source {name}{on_route}, so it is not in the image"
        fix = "name it in a build's `sources`, or put a plain file under `copy`"
        progress.warn(f"{profile.where('sources', name)}: {cause}; {fix}")
