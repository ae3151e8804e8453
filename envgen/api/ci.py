"""`envgen ci`: the jobs of a workflow, and its text."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from envgen import progress
from envgen.api.lists import Paths, listed
from envgen.data.devices import known_devices
from envgen.data.platforms import host_platform, platforms
from envgen.errors import InputError, did_you_mean
from envgen.local.history import repository_top
from envgen.local.outputs import refuse_inputs
from envgen.lock.file import own_entry, restricted_inputs
from envgen.profile import load_profile
from envgen.profile.keys import Profile
from envgen.profile.patterns import expand_profiles
from envgen.profile.trust import ADD_TRUST
from envgen.registry.address import checked_tags, require_registry
from envgen.render.workflow.jobs import Job
from envgen.render.workflow.options import USE_A_SECRET, WorkflowOptions, check_options, literal
from envgen.render.workflow.text import Origin, Workflow, render_workflow
from envgen.resolve.current import StaleLockError, require_current_entry
from envgen.store import Store

_JobKey = tuple[str, str]
"""A profile's path, and a route."""

_MINUTES = 120
_MINUTES_TO_COMPILE = 360  # all that GitHub's runners allow


def github_workflow(references: Paths, options: WorkflowOptions, path: Path | None = None) -> Workflow:
    """`envgen ci`. `path` is where it will be kept, for the comment that says how to write it again."""
    references = listed(references)
    choices = _chosen(references, options)
    if path:
        refuse_inputs(path, [choice.profile for choice in choices], filter(None, [options.install]))
    jobs = _jobs(choices, options)
    if not options.install:
        progress.warn(
            "envgen is on no package index, so the workflow installs it from the repository's variable ENVGEN_INSTALL;"
            " set that to what pip should install (a wheel, a path or git+URL), or write it in with --install"
        )
    directory = Path.cwd().resolve().relative_to(repository_top()).as_posix()
    runner = options.runner or _runner_like_this_machine([choice.profile for choice in choices])
    return render_workflow(jobs, options, Origin(list(map(_relative, references)), path, directory, runner))


def workflow_jobs(references: Paths, options: WorkflowOptions) -> tuple[Job, ...]:
    """The jobs that such a workflow has."""
    return _jobs(_chosen(listed(references), options), options)


def _relative(reference: str) -> str:
    """The workflow repeats its own command, in a checkout that lies elsewhere."""
    path = os.path.expanduser(reference)
    if not os.path.isabs(path):
        return reference
    directory, name = os.path.split(path)
    return f"./{Path(os.path.relpath(os.path.join(os.path.realpath(directory), name))).as_posix()}"


def _runner_like_this_machine(profiles: Sequence[Profile]) -> str:
    """A profile that leaves its platform open is for the machine that reads it, so that has to be of the same kind."""
    is_open = any(profile.platform == host_platform() and len(profile.platforms) != 1 for profile in profiles)
    runner = platforms()[host_platform() if is_open else "linux/amd64"].github_runner
    assert runner
    return runner


class _Choice(NamedTuple):
    """The profile of one job, and the --set values that are for that job alone."""

    profile: Profile
    own_overrides: dict[str, str]
    is_usual_route: bool


def _chosen(references: Sequence[str], options: WorkflowOptions) -> list[_Choice]:
    known_devices(options.require)
    check_options(options)
    shared = options.shared_overrides
    found: dict[_JobKey, Profile] = {}
    given_as: dict[str, str] = {}
    usual_routes: dict[str, str] = {}
    for reference in expand_profiles(references):
        first = load_profile(reference, route=options.route, overrides=shared)
        usual_routes[first.path] = "binary" if "binary" in first.routes else first.routes[0]
        for route in first.routes if options.all_routes else [first.route]:
            found[first.path, route] = load_profile(reference, route=route, overrides=shared)
            given_as[first.path] = reference
    left_out = {key for pattern in options.exclude for key in _matching(pattern, found, "--exclude")}
    kept = {key: profile for key, profile in found.items() if key not in left_out}
    if not 0 < len(kept) <= 256:
        raise InputError(
            f"that makes {len(kept)} jobs, and a matrix holds 1 to 256", fix="check the names and --exclude"
        )
    choices = []
    for (path, route), own in _own_overrides(kept, options).items():
        profile = load_profile(given_as[path], route=route, overrides=shared | own) if own else kept[path, route]
        choices.append(_Choice(profile, own, route == usual_routes[path]))
    return choices


def _own_overrides(jobs: Mapping[_JobKey, Profile], options: WorkflowOptions) -> dict[_JobKey, dict[str, str]]:
    """For each job, the values that `--set JOB/NAME=VALUE` gives it."""
    own: dict[_JobKey, dict[str, str]] = {key: {} for key in jobs}
    for written, value in options.overrides.items():
        pattern, slash, name = written.rpartition("/")
        if slash:
            for key in _matching(pattern, jobs, f"--set {written}"):
                own[key][name] = value
    return own


def _matching(pattern: str, jobs: Mapping[_JobKey, Profile], flag: str) -> list[_JobKey]:
    """The jobs that NAME or NAME:ROUTE stands for. There must be one."""
    name, _, route = pattern.lower().partition(":")
    matches = [
        key
        for key, profile in jobs.items()
        if fnmatchcase(profile.name.lower(), name) and fnmatchcase(profile.route, route or "*")
    ]
    if not matches:
        names = [text for one in jobs.values() for text in (one.name, f"{one.name}:{one.route}")]
        fix = did_you_mean(pattern, names) or "write NAME or NAME:ROUTE"
        raise InputError(f"{pattern!r} is none of the jobs", where=flag, fix=fix)
    return matches


def _jobs(choices: Sequence[_Choice], options: WorkflowOptions) -> tuple[Job, ...]:
    jobs = tuple(_job(choice, options) for choice in choices)
    if twice := next((job for job in jobs if sum(other.id == job.id for other in jobs) > 1), None):
        raise InputError(f"two profiles would both be the job {twice.id}", where=twice.profile, fix="rename one")
    return jobs


def _job(choice: _Choice, options: WorkflowOptions) -> Job:
    profile, own_overrides = choice.profile, choice.own_overrides
    leave_out = f"leave it out with --exclude {shlex.quote(f'{profile.name}:{profile.route}')}"
    if not profile.runs_on.github_runner:
        cause = f"the workflow's steps are for Linux, and this profile is for {profile.platform}"
        raise InputError(cause, where=profile.path, fix=leave_out)
    for name in profile.unsupplied:
        fix = f"say where a runner finds it with --set {name}=URL, or {leave_out}"
        raise InputError(f"{name} must be supplied by you", where=profile.where("sources", name), fix=fix)
    for name in (name for name in options.shared_overrides | own_overrides if name in profile.secret_vars):
        raise InputError("a credential would be written into the workflow", where=f"--set {name}", fix=USE_A_SECRET)
    restricted = restricted_inputs(profile)
    if restricted and options.push:
        progress.warn(f"{profile.name} is built but not pushed: {', '.join(restricted)} may not be redistributed")
    push = options.push and not restricted
    return Job(
        id=f"{profile.repository}-{profile.route}",
        profile=profile.name if profile.builtin else _in_repository(profile),
        route=profile.route,
        runner=options.runner or profile.runs_on.github_runner,
        minutes=options.timeout or (_MINUTES_TO_COMPILE if profile.builds else _MINUTES),
        locked=_is_locked(profile),
        push=push,
        cache=not restricted,
        registry=_registry(profile, options),
        tag=_tag(choice, options) if push else None,
        sets=tuple(f"{name}={value}" for name, value in own_overrides.items()),
    )


def _is_locked(profile: Profile) -> bool:
    """A lock that is only out of date still holds the job to itself, so that it fails until the lock is mended."""
    try:
        return not require_current_entry(profile, Store(), sources=False).unresolved
    except StaleLockError as error:
        stale = own_entry(profile)
        effect = "its job fails until you run `envgen lock`" if stale else "every run chooses its own versions"
        progress.warn(f"{profile.name} ({profile.route}) has no current lock (it {error.state}), so {effect}")
        return stale is not None and not stale.unresolved


def _in_repository(profile: Profile) -> str:
    """The profile's path from the top of the checkout, where the workflow's steps run."""
    top = repository_top()
    path = Path(profile.path).parent.resolve() / Path(profile.path).name
    if not path.is_relative_to(top):
        raise InputError(
            f"is outside {top}, so a runner would not have it", where=path, fix="move it into the repository"
        )
    return literal(f"./{path.relative_to(top).as_posix()}", profile.path)


def _registry(profile: Profile, options: WorkflowOptions) -> str | None:
    """The user's own configuration is left alone: a workflow is for everyone."""
    if options.registry:
        return str(require_registry(options.registry))
    if not profile.registry:
        return None
    if profile.may_be_anyones and not options.trust:  # not remembered, since the workflow repeats its own command
        cause = f"asks the workflow to log in to {profile.registry} with the repository's secrets"
        raise InputError(cause, where=profile.where("registry"), fix=f"{ADD_TRUST}; or choose one with --registry")
    try:
        return str(require_registry(profile.registry))
    except InputError as error:
        raise InputError(error.cause, where=profile.where("registry"), fix=error.fix) from None


def _tag(choice: _Choice, options: WorkflowOptions) -> str | None:
    """The routes of a profile share a repository, so all but the usual one add their name."""
    if not options.tag:
        return None
    route = re.sub(r"[^a-z0-9_.-]", "-", choice.profile.route)
    (tag,) = checked_tags([options.tag if choice.is_usual_route else f"{options.tag}-{route}"])
    return tag
