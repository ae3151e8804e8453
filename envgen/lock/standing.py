"""The one rule for whether a lock can be used as it stands. It needs no network, and writes nothing."""

from __future__ import annotations

from envgen.errors import InputError
from envgen.lock.file import current_entry, lock_path, own_entries
from envgen.lock.model import Entry
from envgen.profile.model import Profile
from envgen.store import Store


class StaleLockError(InputError):
    """The lock is missing, or does not hold what the profile now asks for."""

    def __init__(self, profile: Profile, state: str, fix: str = "run `envgen lock`, with the same --route and --set"):
        super().__init__(f"the lock {state}", where=lock_path(profile), fix=fix)
        self.state = state


def standing_entry(profile: Profile, store: Store, *, sources: bool = True) -> Entry:
    """The entry that matches the profile and its local files. It may leave something unresolved.

    Without `sources`, as for a toolchain, it does not matter what those are.
    """
    if (entry := current_entry(profile)) is None:
        raise StaleLockError(profile, "does not match the profile" if own_entries(profile) else "does not exist")
    if sources and entry.sources:
        _check_sources(profile, entry, store)
    return entry


def complete_entry(profile: Profile, store: Store, *, sources: bool = True) -> Entry:
    """The same, with nothing unresolved: what `lock --check` and `--locked` ask for."""
    entry = standing_entry(profile, store, sources=sources)
    if gaps := [gap for gap in entry.unresolved if sources or not gap.startswith("source")]:
        raise StaleLockError(profile, f"leaves {', '.join(gaps)} unresolved")
    return entry


def _check_sources(profile: Profile, entry: Entry, store: Store) -> None:
    from envgen.local.sources import check_stated_hash, source_hash

    for pin in entry.sources:
        locked = pin.sha256 or pin.commit
        found = source_hash(profile, pin.name, store) if profile.sources[pin.name].path else locked
        if found:
            check_stated_hash(profile, pin.name, found)
        if found != locked:
            raise StaleLockError(profile, f"has other bytes than source {pin.name}, which has changed")
