"""Running a pip package's own build: in a container with no network, from locked inputs."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from envgen import progress
from envgen.data.paths import TEMPLATES
from envgen.engine.steps import JOB
from envgen.errors import BuildError
from envgen.files.archives import TarEntry, TarWriter
from envgen.files.hashing import value_hash
from envgen.image import layout, pip_build
from envgen.image.plan import Plan
from envgen.image.wheel_files import Wheel, opened_wheel
from envgen.layers.build_failure import build_failure
from envgen.layers.jobs import Jobs
from envgen.profile.requirement import pip_name
from envgen.store.records import Layer


class PipJob(Struct, frozen=True, kw_only=True):
    """One run of a package's build."""

    mode: Literal["wheel", "editable", "describe"]
    name: str
    version: str = ""
    entries: Callable[[str], Iterable[TarEntry]]
    """Gives the source's files, below the directory that it is given."""
    subdirectory: str = ""
    git_version: str | None = None
    env: Mapping[str, str] = {}

    @property
    def title(self) -> str:
        if self.mode == "describe":
            return f"ask the build of {self.name} what it needs"
        return f"build a wheel of {self.name} {self.version}"


@cache
def _scripts() -> dict[str, bytes]:
    return {name: (TEMPLATES / "scripts/pip" / name).read_bytes() for name in pip_build.SCRIPTS}


def job_key(job: PipJob) -> str:
    """A hash of how the job is run. Its source and its tools are not in it."""
    return value_hash(_scripts(), _script(job, []), job.env)


def run_pip_job(
    job: PipJob, tools: Sequence[Wheel], below: Sequence[Layer], plan: Plan, jobs: Jobs, directory: Path
) -> Path:
    """Gives the one file that it makes, in `directory`. `tools` are installed on top of the layers `below`."""
    assert plan.python
    names = {pip_name(tool.name.partition("-")[0]) for tool in tools}
    replaced = [one.file_name for one in plan.packages if one.kind == "conda" and names & set(one.distributions)]
    env = layout.applied(jobs.env, plan.toolchain.env)
    with progress.task(job.title):
        with (directory / "files.tar").open("wb") as stream:
            tar = TarWriter(stream)
            for tool in tools:
                with opened_wheel(tool, plan.python) as opened:
                    opened.write(tar)
                    opened.write_record(tar, {})
            tar.add_all(job.entries(layout.tree_directory(job.name)[1:]))
            tar.close()
        inputs: dict[str, Path | bytes] = {"files.tar": directory / "files.tar", **_scripts()}
        try:
            with jobs.script(below, job.title, _script(job, replaced), inputs, env=env, shell="/bin/bash") as container:
                (made,) = container.copy_out(f"{JOB}/out", directory)
        except BuildError as error:
            raise build_failure(error, job.name, job.version, _where(job.name, plan)) from None
    return made


def _script(job: PipJob, replaced: Sequence[str]) -> str:
    """`replaced` are the files of the conda packages that make way for tools."""
    lines = [shlex.join(["python", "-S", f"{JOB}/envgen_remove.py", *replaced])] if replaced else []
    lines += pip_build.exports(job.env)
    lines += [f"tar --extract --file {JOB}/files.tar --directory / --keep-directory-symlink --no-overwrite-dir"]
    lines += pip_build.commands(JOB, job.mode, job.name, job.subdirectory, job.git_version, f"{JOB}/out")
    return "\n".join(lines)


def _where(name: str, plan: Plan) -> str:
    lines = [spec for spec in plan.profile.pip if pip_name(spec) == name]
    lines += [tree.spec for tree in plan.trees if tree.pin.name == name]
    return plan.profile.where("pip", lines[0] if lines else "")
