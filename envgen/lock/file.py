"""A profile's lock files: where they lie, and which of their entries bear on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from envgen.data.paths import PROFILES
from envgen.files.reading import first_marker, read_text, refuse_undecoded
from envgen.lock.conflicts import MergedEntry, merged_entries
from envgen.lock.entry import Entry, Lock
from envgen.lock.format import LARGEST_LOCK, parse_lock
from envgen.lock.migration import without_credentials
from envgen.lock.parent_record import Records, records_in, with_records
from envgen.lock.request import inputs_hash
from envgen.profile.keys import Profile


def lock_path(profile: Profile) -> Path:
    """Where the profile's lock is written: beside it, or for a built-in profile in the working directory."""
    return Path(f"{profile.name}.lock").absolute() if profile.builtin else Path(profile.path).with_suffix(".lock")


def read_lock(path: Path) -> Lock:
    """A lock with git's conflict markers is refused."""
    return parse_lock(_text_of(path), path)


def _text_of(path: Path) -> str:
    text = read_text(path, limit=LARGEST_LOCK)
    refuse_undecoded(text, path)
    return text


def unfinished_merge(profile: Profile) -> int | None:
    """The line of the first conflict marker in the profile's lock, if it has one."""
    path = lock_path(profile)
    return first_marker(_text_of(path)) if path.exists() else None


def stored_entries(profile: Profile) -> list[Entry]:
    """The profile's entries as its file is to keep them; of an unfinished merge, with the choices of both sides.

    Those in the working directory replace the ones that ship with a built-in profile.
    """
    paths = dict.fromkeys([lock_path(profile), Path(profile.path).with_suffix(".lock")])
    entries: list[Entry] = []
    for path in filter(Path.exists, paths):
        text, taken = _text_of(path), [entry.slot for entry in entries]
        if first_marker(text):
            read: Iterable[Entry] = [merged.entry for merged in merged_entries(text, path)]
        else:
            read = parse_lock(text, path).entries
        migrated = (without_credentials(entry, profile) for entry in read)
        entries += [entry for entry in migrated if entry.slot not in taken]
    return entries


def own_entries(profile: Profile) -> list[Entry]:
    """The profile's entries as images are made from them: without their record of the parents' locks."""
    return [with_records(entry, {}) for entry in stored_entries(profile)]


def parent_records(profile: Profile, entry: Entry) -> Records:
    """What one of the profile's entries records of the parents' locks."""
    return next((records_in(stored) for stored in stored_entries(profile) if stored.slot == entry.slot), {})


def merge_of(profile: Profile, entry: Entry) -> MergedEntry:
    """How the two sides of an unfinished merge differ in one of the profile's entries. With none, in nothing."""
    path = lock_path(profile)
    merges = merged_entries(_text_of(path), path) if unfinished_merge(profile) else []
    return next((merged for merged in merges if merged.entry.slot == entry.slot), MergedEntry(entry, []))


def own_entry(profile: Profile) -> Entry | None:
    """The entry for the profile's route, platform and variables, whether or not it is current."""
    return next((entry for entry in own_entries(profile) if entry.slot == profile.slot), None)


def matching_entries(profile: Profile) -> list[Entry]:
    """The entries whose `inputs` are the profile's, nearest first. `lock_state` says whether one is current."""
    inputs = inputs_hash(profile)
    return [entry for entry in _nearest_first(profile, own_entries(profile)) if entry.inputs == inputs]


def current_entry(profile: Profile) -> Entry | None:
    """The nearest of `matching_entries`, whatever has become of pip's options and of local files."""
    return next(iter(matching_entries(profile)), None)


def restricted_inputs(profile: Profile) -> dict[str, str]:
    """What may not be passed on, with the `file:line` of each: what the profile marks so, and its gated models."""
    entries = own_entries(profile) if profile.models else []
    gated = {pin.repo for entry in entries for pin in entry.models if pin.gated}
    names = profile.restricted + [model.repo for model in profile.models if model.repo in gated]
    return {name: profile.where("sources" if name in profile.sources else "models", name) for name in names}


def related_entries(profile: Profile) -> Iterator[Entry]:
    """Entries whose choices a new one should keep where it can: the profile's own, and then its parents'."""
    yield from _nearest_first(profile, own_entries(profile))
    for parent in map(Path, profile.parents):
        paths = dict.fromkeys([written_lock(parent), parent.with_suffix(".lock")])
        for path in filter(Path.exists, paths):
            yield from _nearest_first(profile, read_lock(path).entries)


class ParentLock(NamedTuple):
    """The entry of a parent that a child follows."""

    name: str
    """What the child's record calls it."""
    profile: Path
    path: Path
    entry: Entry
    is_builtin: bool


def parent_locks(profile: Profile) -> list[ParentLock]:
    """Nearest first. The locks that ship with envgen are left out, so that a new envgen makes no lock stale."""
    found, seen = [], Counter[str]()
    for parent in map(Path, profile.parents):
        seen[parent.stem] += 1
        name = parent.stem if seen[parent.stem] == 1 else f"{parent.stem} {seen[parent.stem]}"
        path = written_lock(parent)
        if path.exists() and path != lock_path(profile):
            nearest = _nearest_first(profile, read_lock(path).entries)[:1]
            found += [ParentLock(name, parent, path, entry, parent.parent == PROFILES) for entry in nearest]
    return found


def written_lock(parent: Path) -> Path:
    """`lock_path`, for a parent's file."""
    beside = parent.with_suffix(".lock")
    return Path(beside.name).absolute() if parent.parent == PROFILES else beside


def _nearest_first(profile: Profile, entries: Iterable[Entry]) -> list[Entry]:
    """The entries for the profile's platform: its own route first, and then by how few variables differ."""

    def distance(entry: Entry) -> tuple[bool, int]:
        differing = entry.set.items() ^ profile.set_values.items()
        return entry.route != profile.route, len(differing)

    return sorted((entry for entry in entries if entry.platform == profile.platform), key=distance)
