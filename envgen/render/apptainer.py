"""An Apptainer definition: the same recipe as the standalone Dockerfile's, as shell commands.

An Apptainer stage cannot start from another, so each one repeats the instructions of the stages below it.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from envgen.errors import InputError
from envgen.image import layout
from envgen.image.plan import Plan
from envgen.profile.check_packages import may_be_of_check_packages
from envgen.profile.naming import portable_name
from envgen.render import quoting
from envgen.render.context import Context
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
from envgen.render.quoting import comment
from envgen.render.recipe import make_recipe
from envgen.render.templates import fill
from envgen.text.shell import strict

STAGING = "/.envgen-files"
"""%files runs before %post, so files wait here for their turn among the commands."""


# What Apptainer would take for a build argument, a section or a stage, wherever it stands; and our own delimiter.
_SYNTAX = re.compile(r"\{\{|^\s*%|^bootstrap:|^END$", re.IGNORECASE | re.MULTILINE)


@dataclass
class _Stage:
    """One stage of the definition, for the template."""

    name: str
    files: list[str] = field(default_factory=list)
    """From the directory of the definition."""
    needs: list[str] = field(default_factory=list)
    """Earlier stages, whose results it copies."""
    commands: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)


def definition(plan: Plan, public_channels: Collection[str]) -> Context:
    """The definition, and its files."""
    profile = plan.profile
    requirements_file = '"$scratch/requirements.txt"'  # /tmp is the host's during the build
    recipe = make_recipe(plan, public_channels, requirements_file=requirements_file)
    _refuse_wrong_copies(recipe.context)
    inherited: dict[str | None, list[Instruction]] = {None: []}
    for stage in recipe.stages:
        inherited[stage.name] = inherited[stage.parent] + stage.instructions
    stages = [_translate(stage.name, inherited[stage.name]) for stage in recipe.stages]
    used = {"final", *(name for stage in stages for name in stage.needs)}
    recipe.context.text = fill(
        "apptainer.def.j2",
        title=_remark(f"Profile {profile.name}, route {profile.route}, for {profile.platform}."),
        description=_remark(profile.description),
        name=profile.repository,
        typed=_remark(portable_name(profile)),
        base=re.sub(r":[\w.-]+@", "@", recipe.base),  # Apptainer refuses a name that has both a tag and a digest
        defaults={name: _word(url) for name, url in recipe.mirrors.items()},
        stages=[stage for stage in stages if stage.name in used],
        labels={name: text for name, value in plan.labels.items() if (text := _label(value))},
        tests=list(_tests(plan)),
        workdir=profile.workdir and _word(profile.workdir),
        entrypoint=_words(plan.program.entrypoint or ()),
        command=_words(plan.program.command),
        ports=" ".join(plan.program.ports),
        staging=STAGING,
        kept=layout.KEPT,
    )
    return recipe.context


def _refuse_wrong_copies(context: Context) -> None:
    """Under Apptainer, these would put less or more into the image than the profile says."""
    profile = context.profile
    for copy in profile.copy:
        if re.match(r"(/var)?/tmp(/|$)", copy.to):
            cause = f"while Apptainer builds, {copy.to} is on the host, so the copy would not be in the image"
            raise InputError(cause, where=profile.where("copy", copy.to), fix="copy it elsewhere, such as to /opt")
    for selection in context.selections().values():
        for link in (item for item in selection.items if item.target):
            reached = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.target))
            if reached.startswith("/") or reached.partition("/")[0] == "..":
                cause = "Apptainer would follow this link, and put the host's file into the image"
                fix = "list it in .dockerignore, and make the link with `links`"
                raise InputError(cause, where=selection.origin / link.name, fix=fix)


def _translate(name: str, instructions: Sequence[Instruction]) -> _Stage:
    stage = _Stage(name)
    shell: Sequence[str] = layout.PLAIN_SHELL
    for instruction in instructions:
        match instruction:
            case Script():
                stage.commands.append(_run(instruction.text, shell))
            case Step(command, own_shell):
                is_plain = quoting.is_plain_line(command)
                stage.commands.append(_run(command, own_shell) if is_plain else _words([*own_shell, command]))
            case CopyIn(sources, to):
                stage.files += sorted({source.partition("/")[0] for source in sources} - set(stage.files))
                stage.commands += [f"copy {STAGING}/{source} {_word(to)}" for source in sources]
            case CopyKept(earlier):
                if earlier not in stage.needs:
                    stage.needs.append(earlier)
                stage.commands.append(f"extract / < {STAGING}/{earlier}.tar")
            case SetEnv(assignments):
                stage.commands.append(_export(assignments))
                stage.exports.append(_export(assignments))
            case SetDirectory(path):
                stage.commands.append(f"mkdir -p {_word(path)} && cd {_word(path)}")
            case SetShell(words):
                shell = words
            case Remark() | Metadata():
                pass
            case _:
                raise NotImplementedError(f"{instruction} has no translation for Apptainer")
    return stage


def _run(text: str, shell: Sequence[str]) -> str:
    if _SYNTAX.search(text):
        return _words([*shell, text.replace("\\\n", "")])
    return f"step {_words(shell)} <<'END'\n{text}\nEND"


def _export(assignments: Sequence[str]) -> str:
    """A Dockerfile's double quotes are a shell's, but for the backtick."""
    text = quoting.continued(assignments).replace("`", r"\`")
    return "export " + re.sub(r"\{(?=\{)", '{""', text)


def _tests(plan: Plan) -> Iterator[str]:
    """The checks that need neither envgen on the host nor a device. Any command may need the check packages."""
    profile = plan.profile
    for check in (check for check in profile.checks if not check.needs):
        if profile.check_packages and (not check.module or may_be_of_check_packages(check.module, profile)):
            continue
        if check.module:
            yield _words(["python", "-c", f"import {check.module}"])
        elif isinstance(check.command, str):
            yield _words([*plan.run.shell, strict(check.command, check=True)])
        elif check.command:
            yield _words(check.command)


def _words(words: Sequence[str]) -> str:
    return " ".join(map(_word, words))


def _word(text: str) -> str:
    """One word for a shell, in which Apptainer sees none of its own syntax."""
    quoted = f"'{text}'" if text.startswith("%") and shlex.quote(text) == text else shlex.quote(text)
    return re.sub(r"\{(?=\{)", "{''", quoted).replace("\n", "'\"\n\"'")


def _label(text: str) -> str:
    """Apptainer has no quoting here: it drops the spaces around a value, and would take {{ for a build argument."""
    return re.sub(r"\{(?=\{)", "{ ", "".join(char if char.isprintable() else " " for char in text).strip())


def _remark(text: str) -> str:
    return re.sub(r"\{(?=\{)", "{ ", comment(text))
