"""The YAML of a workflow."""

from __future__ import annotations

import difflib
import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from envgen.files.reading import read_text
from envgen.files.writing import write_atomic
from envgen.render.templates import fill
from envgen.render.workflow.jobs import Job, table_row, yaml_value
from envgen.render.workflow.logins import GITHUBS_REGISTRY, hosts_of, login_for
from envgen.render.workflow.options import SCHEDULES, WorkflowOptions, flags_of, literal
from envgen.render.workflow.pins import ACTIONS, GRYPE

_LARGEST = 10_000_000  # bytes
_WIDEST_COMMAND = 100  # columns
# ShellCheck takes these, in single quotes, for a mistake.
_MISREAD = re.compile(r"[$`\\~\u2018\u2019\u201c\u201d]")


class Origin(NamedTuple):
    """How `envgen ci` was called, besides its options."""

    references: Sequence[str]
    path: Path | None
    """Where the workflow will be kept."""
    directory: str
    """The working directory, from the top of the repository."""
    runner: str
    """For the jobs that only read the profiles: one that reads them as this machine does."""


class Workflow(Struct, frozen=True):
    """The YAML of a workflow, and its jobs."""

    text: str
    jobs: tuple[Job, ...]
    command: str = ""
    """The one that writes it."""

    def write(self, path: str | Path) -> None:
        write_atomic(Path(path), self.text)

    def is_written(self, path: str | Path) -> bool:
        """`envgen ci --check`: whether the file is this workflow."""
        return _text_at(path) == self.text

    def differences(self, path: str | Path) -> list[str]:
        """The lines that writing it would take out of the file (`-`) and put in (`+`)."""
        lines = difflib.unified_diff(_text_at(path).splitlines(), self.text.splitlines(), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]


def _text_at(path: str | Path) -> str:
    return read_text(Path(path), limit=_LARGEST) if os.path.exists(path) else ""


def _from_the_top(install: str | None, directory: str) -> str | None:
    """The steps run at the top of the repository, and the command may have been given in `directory` below it."""
    if install and directory != "." and not os.path.isabs(install) and os.path.exists(install):
        return f"./{posixpath.normpath(posixpath.join(directory, Path(install).as_posix()))}"
    return install


def render_workflow(jobs: tuple[Job, ...], options: WorkflowOptions, origin: Origin) -> Workflow:
    phrases = _command(options, origin)
    command = literal(" ".join(phrases), "the command")
    schedules = [SCHEDULES[event] for event in options.events if event in SCHEDULES]
    hosts = hosts_of(jobs)
    shared_sets = [f"{name}={value}" for name, value in options.shared_overrides.items()]
    minutes = {job.minutes for job in jobs}
    text = fill(
        "workflow/workflow.yml.j2",
        again=command,
        check_lines=_wrapped([*phrases, "--check"]),
        check_is_misread=bool(_MISREAD.search(command)),
        directory=literal(origin.directory, "the working directory") if origin.directory != "." else None,
        plain_runner=origin.runner,
        options=options,
        install=_from_the_top(options.install, origin.directory),
        schedules=schedules,
        updates=options.updates and bool(schedules),
        update_branch=_update_branch(origin.path),
        rows=[literal(table_row(job), job.profile) for job in jobs],
        minutes=min(minutes) if len(minutes) == 1 else _expression("matrix.minutes"),
        caches=any(job.cache for job in jobs),
        pushes=any(job.push for job in jobs),
        hosts=hosts,
        uses_ghcr=GITHUBS_REGISTRY in hosts,
        uses_secrets=any(host != GITHUBS_REGISTRY for host in hosts),
        reading=login_for(hosts, writing=False),
        writing=login_for(hosts, writing=True),
        shared_sets=shared_sets,
        shared_flags="".join(f' --set "$SET_{number}"' for number in range(1, len(shared_sets) + 1)),
        own_sets=max(len(job.sets) for job in jobs),
        require="".join(f" --require {shlex.quote(name)}" for name in options.require),
        actions=ACTIONS,
        grype=GRYPE,
        value=yaml_value,
        github=_expression,
    )
    return Workflow(text, jobs, command)


def _command(options: WorkflowOptions, origin: Origin) -> list[str]:
    """The command that writes the workflow, in pieces that belong on one line."""
    flags = list(flags_of(options))
    if origin.path:
        flags.append(("-o", Path(os.path.relpath(origin.path)).as_posix()))
    phrases = [shlex.join(filter(None, pair)) for pair in flags]
    return ["envgen ci", *map(shlex.quote, origin.references), *phrases]


def _wrapped(phrases: Sequence[str]) -> list[str]:
    """The lines of a shell command."""
    lines = [phrases[0]]
    for phrase in phrases[1:]:
        if len(lines[-1]) + len(phrase) < _WIDEST_COMMAND:
            lines[-1] += f" {phrase}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {phrase}")
    return lines


def _update_branch(path: Path | None) -> str:
    """Each workflow of a repository has one of its own."""
    name = re.sub(r"[^a-z0-9]+", "-", path.stem.lower()).strip("-") if path else ""
    return f"{name or 'envgen'}-lock-updates"


def _expression(text: str) -> str:
    return "${{ " + text + " }}"
