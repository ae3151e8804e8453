"""The plan of an image as stages of instructions, which need no envgen to carry them out.

This is the one translation of the plan: the Dockerfile and the Apptainer definition only print it.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from envgen.image import layout, pip_build
from envgen.image.account import account_of
from envgen.image.layout import Setting
from envgen.image.plan import Plan, SourceBuild
from envgen.image.program import Program
from envgen.profile.keys import Link
from envgen.render import channels, data, quoting
from envgen.render.context import Context
from envgen.render.installs import Aside, Installs, index_options, installs
from envgen.render.instructions import (
    CopyIn,
    CopyKept,
    Instruction,
    Metadata,
    Remark,
    Script,
    SetDirectory,
    SetEnv,
    SetShell,
    Step,
)
from envgen.render.quoting import word
from envgen.render.sources import copy_source, get_source, source_note
from envgen.render.trees import build_tree, copy_unlocked
from envgen.text import shell
from envgen.text.urls import file_name

_HELPERS = "/usr/local/lib/envgen/"
_LOAD_HELPERS = [f". {_HELPERS}download.sh"]
_PIP_ARGUMENTS = Metadata("ARG", ["EXTRA_CA PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_TRUSTED_HOST"])


class RecipeStage(NamedTuple):
    """A FROM and what follows it."""

    name: str
    parent: str | None
    """None for the base image."""
    heading: str
    instructions: list[Instruction]


class Recipe(NamedTuple):
    """Everything that a Dockerfile or an Apptainer definition says."""

    base: str
    mirrors: dict[str, str]
    """The default of each variable that says where packages come from. It is empty for one that must be given."""
    stages: list[RecipeStage]
    context: Context
    """The files that it copies."""


def make_recipe(
    plan: Plan, public_channels: Collection[str], *, requirements_file: str = "/tmp/requirements.txt"
) -> Recipe:
    """`public_channels` are the names known to be on the public host. `requirements_file` is a shell word."""
    return _Translation(plan, public_channels, requirements_file).recipe()


class _Translation:
    """Makes the stages in order, and gathers the files that they copy in `context`."""

    def __init__(self, plan: Plan, public_channels: Collection[str], requirements_file: str) -> None:
        self.plan = plan
        self.requirements_file = requirements_file
        self.context = Context.of(plan)
        self.image = installs(plan, self.context, toolchain=False)
        self.toolchain = installs(plan, self.context, toolchain=True)
        has_conda = self.image.conda or self.toolchain.conda
        self.channel_urls = channels.channel_defaults(plan, public_channels) if has_conda else {}
        self.known_variables = None if plan.base else ["PATH"]

    def recipe(self) -> Recipe:
        plan = self.plan
        stages = [_stage("system", None, "The system: what the image and the toolchain share.", self._system())]
        asides = {aside.stage: aside for aside in self.toolchain.asides + self.image.asides + self.image.trees}.values()
        if plan.builds or asides or self.toolchain.apt or self.toolchain.conda:
            heading = "Compilers. Nothing in this stage reaches the image."
            stages.append(_stage("compilers", "system", heading, self._compilers()))
            for aside in asides:
                heading = f"{aside.title}, installed apart so that only the result reaches the image."
                stages.append(_stage(aside.stage, "compilers", heading, self._aside(aside)))
            heading = "The toolchain: where sources are built."
            stages.append(_stage("toolchain", "compilers", heading, self._pip(self.toolchain)))
        stages.append(_stage("packages", "system", "The image's packages.", self._pip(self.image)))
        for number, build in enumerate(plan.builds):
            heading = f"{build.name.lower()}, from source. What it keeps is gathered in {layout.KEPT}."
            instructions = self._source_build(build, earlier=plan.builds[:number])
            stages.append(_stage(_stage_name(build), "toolchain", heading, instructions))
        stages.append(_stage("final", "packages", "The image.", self._final()))
        base = plan.base.reference if plan.base else plan.profile.distribution.image
        return Recipe(base, self._mirrors(), stages, self.context)

    def _mirrors(self) -> dict[str, str]:
        mirrors = {}
        if timestamp := self.plan.debian_snapshot:
            snapshots = self.plan.profile.distribution.snapshots
            mirrors["DEBIAN_MIRROR"] = f"{snapshots}/debian/{timestamp}"
            mirrors["DEBIAN_SECURITY_MIRROR"] = f"{snapshots}/debian-security/{timestamp}"
        mirrors |= data.hub_default(self.plan)
        return mirrors | {channels.mirror_variable(name): url for name, url in self.channel_urls.items()}

    def _system(self) -> Iterator[Instruction]:
        if self.plan.base:
            yield Remark("The final stage gives up root again.")
            yield _lint_exception("DL3002")
            yield Metadata("USER", ["0:0"])
            yield SetShell(layout.PLAIN_SHELL)
        yield self._system_arguments()
        yield from channels.require_urls(name for name, url in self.channel_urls.items() if not url)
        yield CopyIn([self.context.add_script(name) for name in ("download.sh", "network-names.sh")], _HELPERS)
        yield Script([[command] for command in (*layout.ADD_USER, f"sh {_HELPERS}network-names.sh")])
        yield SetDirectory(layout.WORKSPACE)
        yield from _apt(self.image)
        yield from self._conda(self.image, first=True)
        yield from _set_env(self.plan.system_env, self.known_variables)

    def _compilers(self) -> Iterator[Instruction]:
        yield self._system_arguments()
        yield from _apt(self.toolchain)
        yield from self._conda(self.toolchain, first=False)
        yield Remark()
        yield CopyIn([self.context.add_script("build-env.sh")], layout.BUILD_ENV)
        yield from _set_env(self.plan.toolchain.env, self.known_variables)

    def _system_arguments(self) -> Instruction:
        names = ["EXTRA_CA"]
        if not self.plan.base:
            names += ["DEBIAN_MIRROR", "DEBIAN_SECURITY_MIRROR"]
        names += dict.fromkeys(map(channels.mirror_variable, self.channel_urls))
        return Metadata("ARG", [" ".join(names)])

    def _conda(self, lists: Installs, *, first: bool) -> Iterator[Instruction]:
        if not lists.conda:
            return
        plan, commands = self.plan, [_LOAD_HELPERS]
        if first and plan.base:
            commands.append([f"rm -rf {layout.PREFIX}"])
        commands.append([f"get_micromamba '{plan.profile.runs_on.micromamba}'"])
        if plan.locked:
            commands.append(["conda_install", *lists.conda])
        else:
            commands.append([channels.solving_command(plan.profile), *lists.conda])
        has_python = plan.python is not None if plan.locked else "pip" in lists.conda
        if first and has_python:
            commands.append(["link_python"])
        yield Remark()
        yield Remark(f"conda packages, in {layout.PREFIX}.")
        if copies := channels.local_copies(plan, lists.conda_packages, self.context):
            commands.append([f"rm -r {channels.LOCAL_CHANNELS}"])
            yield from copies
        yield Script(commands)

    def _pip(self, lists: Installs) -> Iterator[Instruction]:
        if lists is self.image and not self.plan.locked:
            yield from copy_unlocked(self.plan.profile, self.context)
        if lists.pip:
            yield _PIP_ARGUMENTS
            yield self._pip_install(lists.pip)
        for aside in lists.asides:
            yield CopyKept(aside.stage)

    def _pip_install(self, lines: Sequence[str]) -> Instruction:
        pinned = "--no-deps --force-reinstall --require-hashes " if self.plan.locked else ""
        install = f"python -m pip install --no-cache-dir {pinned}--requirement {self.requirements_file}"
        return Script([_LOAD_HELPERS, self._write_requirements(lines), [install], [f"rm {self.requirements_file}"]])

    def _write_requirements(self, lines: Sequence[str]) -> list[str]:
        return ["printf '%s\\n'", *index_options(self.plan.profile), *lines, f"> {self.requirements_file}"]

    def _aside(self, aside: Aside) -> Iterator[Instruction]:
        yield SetShell(shell.BASH)
        yield _PIP_ARGUMENTS
        if aside.tools:
            yield self._pip_install(aside.tools)
        for path in aside.local_tools:
            file = f"{layout.SOURCES}/tools/{file_name(path)}"
            yield CopyIn([self.context.add(path)], file)
            yield _lint_exception("DL3013,DL3059")
            yield Script([[f"python -m pip install --no-cache-dir --no-deps --force-reinstall {word(file)}"]])
        if aside.tree:
            yield from build_tree(aside.tree, self.plan, aside.env, self.context, _LOAD_HELPERS)
            return
        exports = [[line] for line in pip_build.exports(aside.env)]
        if aside.file:
            yield CopyIn([aside.copy], aside.file)
            yield _lint_exception("DL3013")
            yield Script([*exports, [f"{layout.PIP_INTO_KEPT} --no-build-isolation {word(aside.file)}"]])
        else:
            options = f"--no-build-isolation --no-binary :all: --require-hashes --requirement {self.requirements_file}"
            requirements = self._write_requirements([aside.requirement])
            yield Script([_LOAD_HELPERS, *exports, requirements, [layout.PIP_INTO_KEPT, options]])

    def _source_build(self, build: SourceBuild, earlier: Sequence[SourceBuild]) -> Iterator[Instruction]:
        yield SetShell(build.steps.shell)
        yield Metadata("ARG", ["EXTRA_CA JOBS"])
        for other in earlier:
            yield CopyKept(_stage_name(other))
        yield CopyIn([self.context.add_script("kept-links.sh")], _HELPERS)
        yield Script([*([[layout.LDCONFIG]] if earlier else []), [f"sh {_HELPERS}kept-links.sh note"]])
        for placed in build.sources:
            if note := source_note(placed):
                yield Remark(note)
        for placed in build.sources:
            yield from copy_source(placed, self.context)
        for file in build.files:
            yield CopyIn([self.context.add(file.origin)], file.to)
        if commands := [command for placed in build.sources for command in get_source(placed)]:
            yield Script([_LOAD_HELPERS, *commands])
        yield from _set_env(build.env, ())
        yield SetDirectory(build.steps.directory)
        *steps, gather = (Step(command, build.steps.shell) for command in build.steps.strict)
        yield from _in_a_row(steps, after_a_run=False)
        if steps:
            yield _lint_exception("DL3059,DL3013")
        yield gather
        yield _lint_exception("DL3059")
        yield Script([[f"sh {_HELPERS}kept-links.sh follow"]])

    def _final(self) -> Iterator[Instruction]:
        plan = self.plan
        if plan.profile.downloads or plan.profile.models:
            yield Metadata("ARG", [" ".join(["EXTRA_CA", *data.hub_default(plan)])])
        yield from data.get_models(plan, self.context, _LOAD_HELPERS)
        for build in plan.builds:
            yield CopyKept(_stage_name(build))
        yield from (CopyKept(aside.stage) for aside in self.image.trees)
        commands = [*([[layout.LDCONFIG]] if plan.builds else []), *([_link(link)] for link in plan.links)]
        if commands:
            if plan.models:
                yield _lint_exception("DL3059")
            yield Script(commands)
        for copy in plan.copies:
            if copy.is_download:
                yield _lint_exception("DL3059")
                yield Script([_LOAD_HELPERS, data.get_download(copy, plan)])
            else:
                yield CopyIn([self.context.add(copy.origin)], copy.to)
        yield from _set_env(plan.image.env, self.known_variables)
        if plan.run.written:
            yield Remark("A failure in any line or pipe fails the step.")
            yield SetShell(plan.run.shell)
            steps = [Step(command, plan.run.shell) for command in plan.run.strict]
            yield from _in_a_row(steps, after_a_run=bool(commands))
            yield SetShell(layout.PLAIN_SHELL)
        yield CopyIn([f"envgen/{name}" for name in plan.records], f"{layout.RECORDS}/")
        yield Remark("For login shells, and for a user whom the image does not know.")
        yield CopyIn([self.context.add_script("login.sh")], layout.LOGIN_SCRIPT)
        note_path = [f"""printf '%s\\n' "$PATH" > {layout.PATH_RECORD}"""]
        yield Script([note_path, *_make_workdir(plan), *_set_up_user(plan)])
        yield from _set_env(plan.defaults, self.known_variables)
        yield Metadata("LABEL", [f"{name}={quoting.literal(value)}" for name, value in plan.labels.items()])
        yield Metadata("USER", [plan.user])
        yield from _program(plan.program)


def _make_workdir(plan: Plan) -> Iterator[list[str]]:
    """WORKDIR would make one that only root can write to."""
    if plan.program.workdir != layout.WORKSPACE:
        path = word(plan.program.workdir)
        yield [f"{{ [ -d {path} ] || install -d -m 777 -o 1000 -g 1000 {path}; }}"]


def _set_up_user(plan: Plan) -> Iterator[list[str]]:
    """The parts of `user` are only letters, digits and . _ -, which need no quoting."""
    account = account_of(plan)
    if account is None:
        return
    for file, name in account.names.items():
        is_there = f"grep -q '^{name.replace('.', '[.]')}:' {file}"
        yield [f"{{ {is_there} || {{ echo 'the image has no {name} in {file}' >&2; exit 1; }}; }}"]
    for file, (number, line) in account.lines.items():
        yield [f"{{ grep -q '^[^:]*:[^:]*:{number}:' {file} || echo '{line}' >> {file}; }}"]
    if account.workdir:
        directory = word(f"{account.workdir}/")
        yield [f"find {directory} -maxdepth 0 ! -perm -o+w -exec chown {account.user} {{}} +"]


def _program(program: Program) -> Iterator[Instruction]:
    if program.workdir != layout.WORKSPACE:
        yield SetDirectory(program.workdir)
    if program.ports:
        yield Metadata("EXPOSE", [" ".join(program.ports)])
    if program.entrypoint is not None:
        yield Metadata("ENTRYPOINT", [quoting.array(program.entrypoint)])
    yield Metadata("CMD", [quoting.array(program.command)])


def _stage(name: str, parent: str | None, heading: str, instructions: Iterable[Instruction]) -> RecipeStage:
    return RecipeStage(name, parent, heading, list(instructions))


def _stage_name(build: SourceBuild) -> str:
    return f"build-{build.name.lower()}"


def _lint_exception(rules: str) -> Instruction:
    return Remark(f"hadolint ignore={rules}")


def _in_a_row(steps: Sequence[Step], *, after_a_run: bool) -> Iterator[Instruction]:
    """Each step is a layer of its own on purpose, which hadolint would warn of."""
    for number, step in enumerate(steps):
        if number or after_a_run:
            yield _lint_exception("DL3059")
        yield step


def _set_env(settings: Mapping[str, Setting], known: Iterable[str] | None) -> Iterator[Instruction]:
    if settings:
        yield SetEnv(quoting.assignments(settings, known))


def _apt(lists: Installs) -> Iterator[Instruction]:
    if not lists.apt:
        return
    yield Remark()
    yield Remark("Debian packages.")
    if not lists.apt_pinned:
        yield Remark("Those without a version are not in a lock.")
        yield _lint_exception("DL3008")
    install = ["apt-get install --yes --no-install-recommends --allow-downgrades", *lists.apt]
    floors = [[f"require_at_least {floor}"] for floor in lists.apt_floors]
    yield Script([_LOAD_HELPERS, ["apt-get update"], install, *floors, ["rm -rf /var/lib/apt/lists/*"]])


def _link(link: Link) -> str:
    return f"mkdir -p {word(posixpath.dirname(link.to))} && ln -sf {layout.shell_pattern(link.origin)} {word(link.to)}"
