"""The jobs of a workflow, and the table of them that it holds."""

from __future__ import annotations

import json
import re

import msgspec
import yaml
from msgspec import Struct

from envgen.errors import InputError

_BARE = re.compile(r"(?!(true|false|null|yes|no|on|off|y|n)$)([a-z]|\./)[\w./-]*", re.IGNORECASE)


class Job(Struct, frozen=True, kw_only=True):
    """One image that a workflow builds: an entry of its matrix."""

    id: str
    profile: str
    """A built-in name, or a path from the top of the repository that starts with `./`."""
    route: str
    runner: str
    minutes: int
    locked: bool
    push: bool
    cache: bool
    """Whether GitHub may keep its store, which holds every source."""
    registry: str | None = None
    """Without it, the repository's part of ghcr.io, if the workflow pushes anything."""
    tag: str | None = None
    sets: tuple[str, ...] = ()
    """NAME=VALUE for each --set that not every job has."""


def table_row(job: Job) -> str:
    """The job as one line of YAML."""
    fields = {name: value for name, value in msgspec.structs.asdict(job).items() if value not in (None, ())}
    return "{" + ", ".join(f"{name}: {yaml_value(value)}" for name, value in fields.items()) + "}"


def read_table(text: str) -> tuple[Job, ...]:
    """The jobs in a YAML list of such lines."""
    try:
        return msgspec.convert(yaml.safe_load(text), tuple[Job, ...])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        cause = f"is not a workflow's table of jobs: {' '.join(str(error).split())}"
        raise InputError(cause, where="--jobs", fix="write the workflow again, with its second line") from None


def yaml_value(value: object) -> str:
    """A value in YAML. Text is bare only where no reader could take it for anything else."""
    return value if isinstance(value, str) and _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)
