"""A GitHub workflow that builds, verifies and pushes profiles, one job for each."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from envgen import progress
from envgen.api.many import expand_profiles
from envgen.api.push import restricted_sources
from envgen.errors import InputError, did_you_mean
from envgen.local.outputs import refuse_inputs
from envgen.lock.file import own_entries, slot
from envgen.profile import Profile, load_profile
from envgen.registry.address import require_registry
from envgen.render.templates import fill
from envgen.resolve.current import StaleLockError, standing_entry
from envgen.store import Store
from envgen.text.credentials import public

RUNNERS = {"linux/amd64": "ubuntu-24.04", "linux/arm64": "ubuntu-24.04-arm"}
# Off the hour, when GitHub is busiest and delays or drops scheduled runs.
SCHEDULES = {"weekly": "23 4 * * 1", "daily": "23 4 * * *"}
EVENTS = ("push", "pull_request", *SCHEDULES)

_USE_A_SECRET = "give the runner its login through a secret, in .netrc or git's configuration"


class WorkflowOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen ci`."""

    route: str | None = None
    all_routes: bool = False
    overrides: dict[str, str] = {}
    exclude: Sequence[str] = ()
    """NAME or NAME:ROUTE, with * and ?."""
    on: Sequence[str] = ()
    install: str | None = None
    """What pip installs envgen from. Without it, the workflow reads the repository's variable ENVGEN_INSTALL."""
    registry: str | None = None
    """Without it, the repository's own part of ghcr.io."""
    push: bool = True
    runner: str | None = None
    require: Sequence[str] = ()


class Job(Struct, frozen=True, kw_only=True):
    id: str
    profile: str
    route: str
    runner: str
    locked: bool
    push: bool
    cache: bool
    """Whether GitHub may keep its store, which holds every source."""


class Workflow(Struct, frozen=True):
    text: str
    jobs: tuple[Job, ...]


def github_workflow(references: Sequence[str], options: WorkflowOptions, path: Path | None = None) -> Workflow:
    """`path` is where it will be kept, for the comment that says how to write it again."""
    events = _events(options.on)
    host, registry = _registry(options.registry)
    for flag, value in _flags(options):
        _plain(value or "", flag)
    profiles = _chosen(references, options)
    if path:
        refuse_inputs(path, profiles, filter(None, [options.install]))
    jobs = tuple(_job(profile, options) for profile in profiles)
    if twice := next((job for job in jobs if sum(other.id == job.id for other in jobs) > 1), None):
        raise InputError(f"two profiles would both be the job {twice.id}", where=twice.profile, fix="rename one")
    if not options.install:
        progress.warn(
            "envgen is on no package index, so the workflow installs it from the repository's variable ENVGEN_INSTALL;"
            " set that to what pip should install (a wheel, a path or git+URL), or write it in with --install"
        )
    words = [*references, *(word for pair in _flags(options) for word in pair if word)]
    again = shlex.join(["envgen", "ci", *words, *(["-o", Path(os.path.relpath(path)).as_posix()] if path else [])])
    text = fill(
        "workflow.yml.j2",
        again=_plain(again, "the command"),
        events=[event for event in events if event not in SCHEDULES],
        schedules=[SCHEDULES[event] for event in events if event in SCHEDULES],
        jobs=jobs,
        install=options.install,
        caches=any(job.cache for job in jobs),
        restricts=not all(job.cache for job in jobs),
        pushes=any(job.push for job in jobs),
        host=host,
        registry=registry,
        sets=[f"{name}={value}" for name, value in options.overrides.items()],
        require="".join(f" --require {shlex.quote(name)}" for name in options.require),
        scalar=_scalar,
    )
    return Workflow(text, jobs)


def _chosen(references: Sequence[str], options: WorkflowOptions) -> list[Profile]:
    if options.route and options.all_routes:
        raise InputError("--route names one route, and --all-routes all of them", fix="drop one of the two")
    found: dict[tuple[str, str], Profile] = {}
    for reference in expand_profiles(references):
        first = load_profile(reference, route=options.route, overrides=options.overrides)
        for route in first.routes if options.all_routes else [first.route]:
            found[first.path, route] = load_profile(reference, route=route, overrides=options.overrides)
    kept = dict(found)
    for pattern in options.exclude:
        name, _, route = pattern.lower().partition(":")
        matches = [
            key
            for key, profile in found.items()
            if fnmatchcase(profile.name.lower(), name) and fnmatchcase(profile.route, route or "*")
        ]
        if not matches:
            names = [text for one in found.values() for text in (one.name, f"{one.name}:{one.route}")]
            fix = did_you_mean(pattern, names) or "write NAME or NAME:ROUTE"
            raise InputError(f"{pattern!r} is none of the jobs", where="--exclude", fix=fix)
        kept = {key: profile for key, profile in kept.items() if key not in matches}
    if not 0 < len(kept) <= 256:
        raise InputError(
            f"that makes {len(kept)} jobs, and a matrix holds 1 to 256", fix="check the names and --exclude"
        )
    return list(kept.values())


def _job(profile: Profile, options: WorkflowOptions) -> Job:
    leave_out = f"leave it out with --exclude {shlex.quote(f'{profile.name}:{profile.route}')}"
    if profile.platform not in RUNNERS:
        cause = f"the workflow's steps are for Linux, and this profile is for {profile.platform}"
        raise InputError(cause, where=profile.path, fix=leave_out)
    for name in profile.unsupplied:
        fix = f"say where a runner finds it with --set {name}=URL, or {leave_out}"
        raise InputError(f"{name} must be supplied by you", where=profile.where("sources", name), fix=fix)
    for name in (name for name in options.overrides if name in profile.secret_vars):
        raise InputError("a credential would be written into the workflow", where=f"--set {name}", fix=_USE_A_SECRET)
    restricted = restricted_sources(profile)
    if restricted and options.push:
        progress.warn(f"{profile.name} is built but not pushed: {', '.join(restricted)} may not be redistributed")
    return Job(
        id=f"{profile.repository}-{profile.route}",
        profile=profile.name if profile.builtin else _in_repository(profile),
        route=profile.route,
        runner=options.runner or RUNNERS[profile.platform],
        locked=_is_locked(profile),
        push=options.push and not restricted,
        cache=not restricted,
    )


def _is_locked(profile: Profile) -> bool:
    """A lock that is only out of date still holds the job to itself, so that it fails until the lock is mended."""
    try:
        return not standing_entry(profile, Store(), sources=False).unresolved
    except StaleLockError as error:
        wanted = (profile.route, profile.platform, profile.overrides)
        stale = next((entry for entry in own_entries(profile) if slot(entry) == wanted), None)
        effect = "its job fails until you run `envgen lock`" if stale else "every run chooses its own versions"
        progress.warn(f"{profile.name} ({profile.route}) has no current lock (it {error.state}), so {effect}")
        return stale is not None and not stale.unresolved


def _in_repository(profile: Profile) -> str:
    """The profile's path from the top of the checkout, where the workflow's steps run."""
    here, path = Path.cwd().resolve(), Path(profile.path).parent.resolve() / Path(profile.path).name
    top = next((directory for directory in (here, *here.parents) if (directory / ".git").exists()), here)
    if not path.is_relative_to(top):
        raise InputError(
            f"is outside {top}, so a runner would not have it", where=path, fix="move it into the repository"
        )
    return _plain(f"./{path.relative_to(top).as_posix()}", profile.path)


def _events(names: Sequence[str]) -> list[str]:
    wanted = [name.lower().replace("-", "_") for name in names] or ["push", "pull_request"]
    for name in (name for name in wanted if name not in EVENTS):
        fix = did_you_mean(name, EVENTS) or f"use any of: {', '.join(EVENTS)}"
        raise InputError(f"there is no event {name!r}", where="--on", fix=fix)
    return list(dict.fromkeys(wanted))


def _registry(given: str | None) -> tuple[str, str | None]:
    """Its host and its whole name. The user's own configuration is left alone: a workflow is for everyone."""
    if not given:
        return "ghcr.io", None
    registry = require_registry(given)
    return registry.host, str(registry)


def _flags(options: WorkflowOptions) -> Iterator[tuple[str, str | None]]:
    named = {"--route": options.route, "--install": options.install, "--registry": options.registry}
    yield from ((flag, value) for flag, value in (named | {"--runner": options.runner}).items() if value)
    yield from (
        (flag, None) for flag, on in (("--all-routes", options.all_routes), ("--no-push", not options.push)) if on
    )
    yield from (("--set", f"{name}={value}") for name, value in options.overrides.items())
    repeated = {"--exclude": options.exclude, "--require": options.require, "--on": options.on}
    yield from ((flag, value) for flag, values in repeated.items() for value in values)


def _plain(text: str, where: str) -> str:
    if public(text) != text:
        raise InputError("a login would be written into the workflow", where=where, fix=_USE_A_SECRET)
    if "${{" in text or not text.isprintable():
        cause = "GitHub would evaluate ${{ in it" if "${{" in text else "it holds a line break or a control character"
        raise InputError(f"{text!r} cannot go into a workflow: {cause}", where=where, fix="leave that part out")
    return text


def _scalar(value: str | bool) -> str:
    """A YAML value, bare where no reader could take it for anything but text."""
    bare = isinstance(value, str) and re.fullmatch(r"(?i)(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w./-]*", value)
    return str(value) if bare else json.dumps(value, ensure_ascii=False)
