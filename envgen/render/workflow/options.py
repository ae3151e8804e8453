"""The options of a workflow, and what may be written into one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from envgen.errors import InputError, did_you_mean
from envgen.text.credentials import public

# Off the hour, when GitHub is busiest and delays or drops scheduled runs.
SCHEDULES = {"weekly": "23 4 * * 1", "daily": "23 4 * * *"}
EVENTS = ("push", "pull_request", "merge_group", *SCHEDULES)
SEVERITIES = ("negligible", "low", "medium", "high", "critical")
"""Grype's."""

USE_A_SECRET = "give the runner its login through a secret, in .netrc or git's configuration"

_DEFAULT_EVENTS = ("push", "pull_request", "weekly")


class WorkflowOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen ci`."""

    route: str | None = None
    all_routes: bool = False
    overrides: dict[str, str] = {}
    """By NAME for every job, or by JOB/NAME for those that JOB stands for in `exclude`."""
    exclude: Sequence[str] = ()
    """NAME or NAME:ROUTE, with * and ?."""
    on: Sequence[str] = ()
    branch: str | None = None
    """The only branch whose pushes start it."""
    install: str | None = None
    """What pip installs envgen from. Without it, the workflow reads the repository's variable ENVGEN_INSTALL."""
    registry: str | None = None
    """Without it, each profile's own; or else the repository's part of ghcr.io."""
    push: bool = True
    tag: str | None = None
    """A readable tag for what is pushed. It also publishes the files of the checks."""
    scan: bool = True
    fail_on: str | None = None
    """The lowest severity of an advisory with a fix that fails a job."""
    updates: bool = True
    """Whether a scheduled run proposes newer locks."""
    runner: str | None = None
    timeout: int | None = None
    """The minutes that an image's job may take."""
    require: Sequence[str] = ()
    free_disk: bool = False
    trust: bool = False
    """Whether a profile that was found in a directory may name the registry."""

    @property
    def shared_overrides(self) -> dict[str, str]:
        """Those that are for every job."""
        return {name: value for name, value in self.overrides.items() if "/" not in name}

    @property
    def events(self) -> list[str]:
        """`on`, as EVENTS spells them."""
        return list(dict.fromkeys(name.lower().replace("-", "_") for name in self.on or _DEFAULT_EVENTS))


def check_options(options: WorkflowOptions) -> None:
    """Refuse what cannot go into a workflow, and flags that contradict each other."""
    for name in options.events:
        _require_one_of(name, EVENTS, "event", "--on")
    if options.route and options.all_routes:
        raise InputError("--route names one route, and --all-routes all of them", fix="drop one of the two")
    if options.fail_on is not None:
        _require_one_of(options.fail_on.lower(), SEVERITIES, "severity", "--fail-on")
        if not options.scan:
            raise InputError("--fail-on needs the scan that --no-scan leaves out", fix="drop one of the two")
    if options.branch and "push" not in options.events:
        raise InputError(
            "limits the pushes that start the workflow, and none does", where="--branch", fix="add --on push"
        )
    if options.timeout is not None and options.timeout < 1:
        raise InputError(f"{options.timeout} is no time for a job", where="--timeout", fix="give 1 or more minutes")
    for flag, value in flags_of(options):
        literal(value or "", flag)


def _require_one_of(word: str, choices: Sequence[str], noun: str, flag: str) -> None:
    if word not in choices:
        fix = did_you_mean(word, choices) or f"use one of: {', '.join(choices)}"
        raise InputError(f"there is no {noun} {word!r}", where=flag, fix=fix)


def flags_of(options: WorkflowOptions) -> Iterator[tuple[str, str | None]]:
    """The options as a command line has them: each flag, and its value if it takes one."""
    single = {
        "--route": options.route,
        "--install": options.install,
        "--registry": options.registry,
        "--tag": options.tag,
        "--branch": options.branch,
        "--fail-on": options.fail_on,
        "--runner": options.runner,
        "--timeout": options.timeout,
    }
    yield from ((flag, str(value)) for flag, value in single.items() if value)
    switches = {
        "--all-routes": options.all_routes,
        "--no-push": not options.push,
        "--no-scan": not options.scan,
        "--no-updates": not options.updates,
        "--free-disk": options.free_disk,
        "--trust": options.trust,
    }
    yield from ((flag, None) for flag, is_given in switches.items() if is_given)
    repeated = {
        "--set": [f"{name}={value}" for name, value in options.overrides.items()],
        "--exclude": options.exclude,
        "--require": options.require,
        "--on": options.on,
    }
    yield from ((flag, value) for flag, values in repeated.items() for value in values)


def literal(text: str, where: str) -> str:
    """`text`, which must be safe to write into a workflow."""
    if public(text) != text:
        raise InputError("a login would be written into the workflow", where=where, fix=USE_A_SECRET)
    if "${{" in text or not text.isprintable():
        cause = "GitHub would evaluate ${{ in it" if "${{" in text else "it holds a line break or a control character"
        raise InputError(f"{text!r} cannot go into a workflow: {cause}", where=where, fix="leave that part out")
    return text
