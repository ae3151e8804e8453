"""The one rule for whether a profile's lock is current. It uses no network and imports no resolver."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from envgen.errors import InputError
from envgen.local.trees import why_trees_are_stale
from envgen.lock.damage import apt_damage, conda_damage, data_damage, pip_damage
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, matching_entries, own_entries, unfinished_merge
from envgen.lock.pip_record import has_record, why_pip_is_stale
from envgen.profile.keys import Profile
from envgen.profile.naming import command_for
from envgen.resolve.parents import parent_moves
from envgen.store import Store


class LockState(NamedTuple):
    """Whether a profile has a current entry."""

    entry: Entry | None
    """The current entry, if there is one."""
    reason: str = ""
    """Otherwise why there is none, as words that follow "the lock"."""

    def __bool__(self) -> bool:
        return not self.reason


class StaleLockError(InputError):
    """The lock is missing, or does not hold what the profile now asks for."""

    def __init__(self, profile: Profile, state: str, *, entry: Entry | None = None, fix: str | None = None) -> None:
        """`state` is the words that follow "the lock"; `entry`, one that matches but is incomplete."""
        fix = fix or f"run `{command_for('lock', profile)}`, with the same --route and --set"
        super().__init__(f"the lock {state}", where=lock_path(profile), fix=fix)
        self.state = state
        self.entry = entry


def lock_state(profile: Profile, store: Store, *, parents: bool = True) -> LockState:
    """Whether the packages are current. Local sources are left to `require_current_entry`.

    Without `parents`, it does not matter whether their locks have moved.
    """
    if line := unfinished_merge(profile):
        return LockState(None, f"holds an unfinished merge, from line {line}")
    reason, stale_by_record = None, False
    for entry in matching_entries(profile):
        # An entry that records less cannot overrule a nearer one that shows a change.
        if stale_by_record and not has_record(entry):
            continue
        stale = _damage(profile, entry) or why_pip_is_stale(profile, entry, store)
        stale = stale or why_trees_are_stale(profile, entry)
        if parents and not stale:
            stale = parent_moves(profile, entry).reason
        if not stale:
            return LockState(entry)
        reason = reason or f"is out of date: {stale}"
        stale_by_record |= has_record(entry)
    return LockState(None, reason or _why_none_matches(profile))


def _damage(profile: Profile, entry: Entry) -> str | None:
    if entry.has_unresolved_base or not profile.runs_on.is_linux:  # such an entry has no packages
        return data_damage(profile, entry)
    of_packages = apt_damage(profile, entry) or conda_damage(profile, entry) or pip_damage(profile, entry)
    return of_packages or data_damage(profile, entry)


def _why_none_matches(profile: Profile) -> str:
    entries = own_entries(profile)
    if not entries:
        return "does not exist"
    if any(entry.slot == profile.slot for entry in entries):
        return "does not match the profile"
    return "does not match the profile: it has no entry for this route, platform and --set"


def require_current_entry(profile: Profile, store: Store, *, sources: bool = True) -> Entry:
    """The entry that matches the profile and its local files. It may leave something unresolved.

    Without `sources`, as for a toolchain, it does not matter what those are.
    """
    entry, reason = lock_state(profile, store)
    if entry is None:
        raise StaleLockError(profile, reason)
    if sources and entry.sources:
        _check_sources(profile, entry, store)
    return entry


def require_complete_entry(profile: Profile, store: Store, *, sources: bool = True) -> Entry:
    """The same, with nothing unresolved: what `lock --check` and `--locked` ask for."""
    entry = require_current_entry(profile, store, sources=sources)
    if gaps := (entry if sources else replace(entry, sources=())).unresolved:
        raise StaleLockError(profile, f"leaves {', '.join(gaps)} unresolved", entry=entry)
    return entry


def require_locked_entry(profile: Profile, store: Store, *, sources: bool = True) -> Entry:
    """`require_complete_entry` for a command that was given --locked."""
    try:
        return require_complete_entry(profile, store, sources=sources)
    except StaleLockError as error:
        fix = f"run `{command_for('lock', profile)}`, or drop --locked"
        raise StaleLockError(profile, f"{error.state}, and --locked is set", fix=fix) from None


def checked_state(profile: Profile, store: Store, as_of: str | None = None) -> LockState:
    """`lock --check`: why `--locked` would refuse the lock. An entry that is only incomplete is given too."""
    try:
        entry = require_complete_entry(profile, store)
    except StaleLockError as error:
        return LockState(error.entry, error.state)
    return LockState(entry) if as_of in (None, entry.as_of) else LockState(None, f"is not as of {as_of}")


def _check_sources(profile: Profile, entry: Entry, store: Store) -> None:
    from envgen.local.sources import check_stated_hash, source_hash

    for pin in entry.sources:
        locked = pin.sha256 or pin.commit
        found = source_hash(profile, pin.name, store) if profile.sources[pin.name].path else locked
        if found:
            check_stated_hash(profile, pin.name, found)
        if found != locked:
            raise StaleLockError(profile, f"is out of date: source {pin.name} has changed")
