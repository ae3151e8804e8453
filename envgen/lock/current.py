"""The one rule for whether a profile's lock is current. It uses no network and imports no resolver."""

from __future__ import annotations

from typing import NamedTuple

from envgen.lock.file import matching_entries, own_entries, slot
from envgen.lock.model import Entry
from envgen.lock.pip_record import has_record, why_pip_is_stale
from envgen.profile.model import Profile
from envgen.store import Store


class LockState(NamedTuple):
    entry: Entry | None
    """The current entry, if there is one."""
    reason: str = ""
    """Otherwise why there is none, in a few words."""


def lock_state(profile: Profile, store: Store) -> LockState:
    reason, stale_by_record = None, False
    for entry in matching_entries(profile):
        # An entry that records less cannot overrule a nearer one that shows a change.
        if stale_by_record and not has_record(entry):
            continue
        stale = why_pip_is_stale(profile, entry, store)
        if not stale:
            return LockState(entry)
        reason = reason or stale
        stale_by_record |= has_record(entry)
    return LockState(None, reason or _why_none_matches(profile))


def _why_none_matches(profile: Profile) -> str:
    entries = own_entries(profile)
    if not entries:
        return "there is no lock"
    if (profile.route, profile.platform, profile.overrides) in map(slot, entries):
        return "the profile has changed"
    return "the lock has no entry for this route, platform and --set"
