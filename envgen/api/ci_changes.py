"""`envgen ci --since`: which of a workflow's jobs a change touches, and what it does to their packages."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from envgen.api.ci_jobs import from_top, profile_of
from envgen.data.paths import PROFILES
from envgen.errors import EnvgenError, InputError
from envgen.files.paths import StrPath
from envgen.files.reading import decode, read_bytes, tidy
from envgen.local.history import FileChange, changed_files, content_at, earlier_commit, edited_paths, repository_top
from envgen.local.touched import touching
from envgen.lock.differences import EntryChanges, entry_changes
from envgen.lock.entry import Entry
from envgen.lock.format import LARGEST_LOCK, parse_lock
from envgen.profile.finding import SUFFIXES
from envgen.render.workflow.jobs import Job
from envgen.text.wording import first_few

_SCANNER_SETTINGS = (".grype.yaml", ".grype.yml", ".grype")
_MOST_FILES_NAMED = 3
_LOCK_START = re.compile(r'\s*\{\s*"format": *\d+,\s*"entries"')


class Touched(Struct, frozen=True, kw_only=True):
    """What a change means for a workflow."""

    jobs: tuple[Job, ...]
    """Those that have to run."""
    reasons: dict[str, str] = {}
    """Why each has to, by its ID."""
    everything: str | None = None
    """Or the one reason why all have to."""
    locks: list[EntryChanges] | None = None
    """None if there is no commit to compare with."""
    unreadable: dict[str, str] = {}
    """What is wrong with each lock that could not be compared."""


def touched_jobs(
    jobs: Sequence[Job],
    since: str,
    *,
    overrides: Mapping[str, str] | None = None,
    install: str | None = None,
    workflow: StrPath | None = None,
) -> Touched:
    """`envgen ci --since`: the jobs that read a tracked file which has been edited since that commit.

    That is all of them if `since` is empty or does not lead to HEAD, and if the file is `workflow` or is part of the
    envgen that `install` names. `overrides` are the --set values that every job has.
    """
    top = repository_top()
    commit = earlier_commit(top, since) if since else None
    names = edited_paths(top, commit) if commit else None
    if commit is None or names is None:
        unknown = f"{since} is not in this branch's history" if since else "there is no commit to compare with"
        return Touched(jobs=tuple(jobs), everything=unknown)
    edited = [top / name for name in names]
    locks, unreadable = _lock_changes(top, commit)
    shared = _read_by_every_job(top, install, workflow)
    if common := [path for path in edited if any(map(path.is_relative_to, shared))]:
        return Touched(jobs=tuple(jobs), everything=_changed(common, top), locks=locks, unreadable=unreadable)
    reasons = {job.id: why for job in jobs if (why := _why_touched(job, overrides or {}, edited, top))}
    touched = tuple(job for job in jobs if job.id in reasons)
    return Touched(jobs=touched, reasons=reasons, locks=locks, unreadable=unreadable)


def _why_touched(job: Job, overrides: Mapping[str, str], edited: Sequence[Path], top: Path) -> str | None:
    """A profile that cannot be read is its own job's to fail on, so that the other jobs still run."""
    try:
        paths = touching(profile_of(job, overrides, top), edited)
    except (EnvgenError, OSError) as error:
        cause = error.cause if isinstance(error, EnvgenError) else error
        return f"{job.profile} cannot be read: {cause}"
    return _changed(paths, top) if paths else None


def _changed(paths: Sequence[Path], top: Path) -> str:
    return f"{first_few([from_top(path, top) for path in paths], _MOST_FILES_NAMED)} changed"


def _read_by_every_job(top: Path, install: str | None, workflow: StrPath | None) -> list[Path]:
    paths = [top / name for name in _SCANNER_SETTINGS]
    if workflow:
        paths.append(Path(workflow).resolve())
    if install:
        paths.append((top / _location(install)).resolve())
    return paths


def _location(install: str) -> str:
    """What pip is given, without a name, extras or `file:`. Another URL stays, and is no path in the repository."""
    location = re.sub(r"^[\w.-]+(\[[^]]*\])?\s*@\s*(?=file:)|\[[^]]*\]$", "", install.strip())
    return unquote(re.sub(r"^file:(//)?", "", location)) if location.startswith("file:") else location


def _lock_changes(top: Path, commit: str) -> tuple[list[EntryChanges], dict[str, str]]:
    found: list[EntryChanges] = []
    unreadable = {}
    for file in changed_files(top, commit, "*.lock"):
        name = file.new or file.old or ""
        try:
            found += entry_changes(name, *_both_versions(file, top, commit))
        except InputError as error:
            unreadable[name] = error.cause
    return found, unreadable


def _both_versions(file: FileChange, top: Path, commit: str) -> tuple[Sequence[Entry], Sequence[Entry]]:
    """A built-in profile that has no lock in the repository has the one that ships with it."""
    path = top / (file.new or file.old or "")
    shipped = PROFILES / path.name
    is_built_ins = path.parent == top and not any(path.with_suffix(suffix).exists() for suffix in SUFFIXES)
    absent = shipped.read_bytes() if is_built_ins and shipped.is_file() else b""
    old = content_at(top, commit, file.old) if file.old else absent
    new = read_bytes(path, limit=LARGEST_LOCK) if file.new else absent
    texts = [tidy(decode(content)) for content in (old, new)]
    if not any(map(_LOCK_START.match, texts)):  # Poetry's, Cargo's or another tool's
        return (), ()
    before, after = (parse_lock(text, path).entries if text else () for text in texts)
    return before, after
