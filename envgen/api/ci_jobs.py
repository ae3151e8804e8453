"""What the commands that a workflow runs on its own jobs share."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from envgen.profile import load_profile
from envgen.profile.keys import Profile
from envgen.render.workflow.jobs import Job


def overrides_of(job: Job, shared: Mapping[str, str]) -> dict[str, str]:
    """Every --set that the job's commands get."""
    own = (setting.partition("=") for setting in job.sets)
    return {**shared, **{name: value for name, _, value in own}}


def profile_of(job: Job, shared: Mapping[str, str], top: Path) -> Profile:
    """The profile as the job's commands load it. `top` is that of the repository."""
    reference = top / job.profile if job.profile.startswith("./") else job.profile
    return load_profile(reference, route=job.route, overrides=overrides_of(job, shared))


def from_top(path: Path, top: Path) -> str:
    """A path as the repository names it."""
    real = path.parent.resolve() / path.name
    return real.relative_to(top).as_posix() if real.is_relative_to(top) else str(path)
