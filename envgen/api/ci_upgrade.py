"""`envgen ci --upgrade`: choosing every version afresh in the locks that a workflow's jobs are built from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from envgen.api.ci_jobs import from_top, overrides_of, profile_of
from envgen.api.lock import check_lock, lock_profile
from envgen.api.several import each_profile
from envgen.errors import EnvgenError
from envgen.files.writing import write_atomic
from envgen.local.history import repository_top
from envgen.lock.changes import changes
from envgen.lock.differences import EntryChanges, entry_changes
from envgen.lock.entry import Entry
from envgen.lock.file import current_entry, lock_path, own_entries, own_entry, parent_locks
from envgen.profile import load_profile
from envgen.profile.keys import Profile
from envgen.render.workflow.jobs import Job


class Upgraded(Struct, frozen=True, kw_only=True):
    """What upgrading the locks did."""

    locks: list[EntryChanges]
    failures: dict[str, EnvgenError]
    """By profile. Its entry stays as it was."""


def upgrade_locks(jobs: Sequence[Job], *, overrides: Mapping[str, str] | None = None) -> Upgraded:
    """`envgen ci --upgrade`: `lock --upgrade` for the entry of each job that has one, and first for its parents'.

    It goes on past a failure. `overrides` are the --set values that every job has.
    """
    top = repository_top()
    failures: dict[str, EnvgenError] = {}
    profiles: dict[str, Profile] = {}
    for job in jobs:
        try:
            profile = profile_of(job, overrides or {}, top)
            family = [*_locked_parents(profile, overrides_of(job, overrides or {}), top), profile]
            profiles |= {_title(one, top): one for one in family if _entry(one)}
        except EnvgenError as error:
            failures[job.id] = error
    by_lock = {lock_path(profile): profile for profile in profiles.values()}
    before = {path: own_entries(profile) for path, profile in by_lock.items()}
    parents_first = sorted(profiles, key=lambda title: len(profiles[title].parents))
    for title, result in each_profile(parents_first, lambda title: _upgrade(profiles[title])):
        if isinstance(result, EnvgenError):
            failures[title] = result
    locks = []
    for path, profile in by_lock.items():
        locks += entry_changes(from_top(path, top), before[path], own_entries(profile))
    return Upgraded(locks=locks, failures=failures)


def _entry(profile: Profile) -> Entry | None:
    """It may be that of another route or --set, where those ask for the same packages."""
    return own_entry(profile) or current_entry(profile)


def _upgrade(profile: Profile) -> None:
    """A current lock in which no package moves is left as it was, so that its image is not built again for nothing."""
    old, path = _entry(profile), lock_path(profile)
    assert old
    was_current = bool(check_lock(profile))
    saved = path.read_bytes() if path.exists() else None
    # A date from `lock --as-of` stays, or a stack of years ago would jump to today's.
    new = lock_profile(profile, as_of=None if profile.as_of else old.as_of, upgrade=True)
    if changes(old, new) or not was_current:
        return
    if saved is None:
        path.unlink(missing_ok=True)
    else:
        write_atomic(path, saved)


def _locked_parents(profile: Profile, overrides: Mapping[str, str], top: Path) -> Iterator[Profile]:
    """Its parents in the repository, each for the entry that it follows."""
    for parent in parent_locks(profile):
        if not parent.is_builtin and parent.profile.resolve().is_relative_to(top):
            entry = parent.entry
            sets = {name: value for name, value in overrides.items() if name.removeprefix("sources.") in entry.set}
            yield load_profile(parent.profile, route=entry.route, overrides=sets | {"platform": profile.platform})


def _title(profile: Profile, top: Path) -> str:
    """It tells one entry from any other."""
    name = profile.name if profile.builtin else from_top(Path(profile.path), top)
    variables = [f"{name}={value}" for name, value in profile.set_values.items()]
    return f"{name} ({', '.join([profile.route, profile.platform, *variables])})"
