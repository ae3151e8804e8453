"""An Apptainer definition, translated from the standalone Dockerfile so that the two cannot drift apart.

An Apptainer stage cannot start from another, so each one repeats the instructions of the stages below it.
"""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from envgen.errors import InputError
from envgen.image import layout
from envgen.profile.keys import Profile
from envgen.render.context import Context
from envgen.render.quoting import comment
from envgen.render.templates import fill
from envgen.text.shell import strict

STAGING = "/.envgen-files"
"""%files runs before %post, so files wait here for their turn among the commands."""

Instruction = tuple[str, str]

# What Apptainer would take for a build argument, a section or a stage, wherever it stands; and our own delimiter.
_SYNTAX = re.compile(r"\{\{|^\s*%|^bootstrap:|^END$", re.IGNORECASE | re.MULTILINE)
_OWN_STEP = ". /usr/local/lib/envgen/download.sh"


@dataclass
class _Stage:
    name: str
    files: list[str] = field(default_factory=list)
    """From the directory of the definition."""
    needs: list[str] = field(default_factory=list)
    """Earlier stages, whose results it copies."""
    commands: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)


def definition(context: Context) -> str:
    profile = context.profile
    _refuse_wrong_copies(context)
    defaults, recipes = _read(context.dockerfile)
    stages = [_translate(name, instructions) for name, instructions in recipes.items()]
    used = {"final", *(name for stage in stages for name in stage.needs)}
    return fill(
        "apptainer.def.j2",
        title=_remark(f"Profile {profile.name}, route {profile.route}, for {profile.platform}."),
        description=_remark(profile.description),
        name=profile.repository,
        # Apptainer refuses a name that has both a tag and a digest.
        base=re.sub(r":[\w.-]+@", "@", defaults.pop("BASE")),
        defaults={name: _word(value) for name, value in defaults.items()},
        stages=[stage for stage in stages if stage.name in used],
        labels={name: text for name, value in layout.labels(profile).items() if (text := _remark(value))},
        tests=list(_tests(profile)),
        staging=STAGING,
        layout=layout,
    )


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


def _read(dockerfile: str) -> tuple[dict[str, str], dict[str, list[Instruction]]]:
    """The arguments before the first stage, and each stage's instructions, those that it inherits included."""
    defaults: dict[str, str] = {}
    stages: dict[str, list[Instruction]] = {}
    current: list[Instruction] = []
    for keyword, text in re.findall(r"(?m)^([A-Z]+) ((?:.*\\\n)*.*)", re.sub(r"(?m)^#.*", "", dockerfile)):
        if keyword == "FROM":
            parent, _, name = text.split()
            current = stages[name] = list(stages.get(parent, []))
        elif stages:
            current.append((keyword, text))
        else:
            defaults.update([text.partition("=")[::2]])
    return defaults, stages


def _translate(name: str, instructions: Sequence[Instruction]) -> _Stage:
    stage, shell = _Stage(name), list(layout.PLAIN_SHELL)
    for keyword, text in instructions:
        if keyword == "RUN":
            stage.commands.append(_run(text, shell))
        elif keyword == "COPY":
            stage.commands += _copy(text, stage)
        elif keyword == "ENV":
            # A Dockerfile's double quotes are a shell's, but for the backtick.
            export = "export " + re.sub(r"\{(?=\{)", '{""', text.replace("`", r"\`"))
            stage.commands.append(export)
            stage.exports.append(export)
        elif keyword == "WORKDIR":
            stage.commands.append(f"mkdir -p {_word(text)} && cd {_word(text)}")
        elif keyword == "SHELL":
            shell = json.loads(text)
        elif keyword not in ("ARG", "LABEL", "USER", "CMD"):
            raise NotImplementedError(f"{keyword} has no translation for Apptainer")
    return stage


def _run(text: str, shell: Sequence[str]) -> str:
    if text.startswith("["):
        return _words(json.loads(text))
    if text.startswith(_OWN_STEP):  # /tmp is the host's during the build
        text = text.replace(" /tmp/requirements.txt", ' "$scratch/requirements.txt"')
    if _SYNTAX.search(text):
        return _words([*shell, text.replace("\\\n", "")])
    return f"step {_words(shell)} <<'END'\n{text}\nEND"


def _copy(text: str, stage: _Stage) -> list[str]:
    if earlier := re.fullmatch(rf"--from=(\S+) {layout.KEPT}/ /", text):
        stage.needs += [earlier[1]] if earlier[1] not in stage.needs else []
        return [f"extract / < {STAGING}/{earlier[1]}.tar"]
    *sources, destination = json.loads(text) if text.startswith("[") else text.split()
    stage.files += sorted({source.partition("/")[0] for source in sources} - {*stage.files})
    target = _word(re.sub(r"\\(.)", r"\1", destination))
    return [f"copy {STAGING}/{source} {target}" for source in sources]


def _tests(profile: Profile) -> Iterator[str]:
    """The checks that need neither envgen on the host nor a device."""
    for check in (check for check in profile.checks if not check.needs):
        if check.module:
            yield _words(["python", "-c", f"import {check.module}"])
        elif isinstance(check.command, str):
            yield _words([*layout.run_shell(profile), strict(check.command, check=True)])
        elif check.command:
            yield _words(check.command)


def _words(words: Sequence[str]) -> str:
    return " ".join(map(_word, words))


def _word(text: str) -> str:
    """One word for a shell, in which Apptainer sees none of its own syntax."""
    quoted = f"'{text}'" if text.startswith("%") and shlex.quote(text) == text else shlex.quote(text)
    return re.sub(r"\{(?=\{)", "{''", quoted).replace("\n", "'\"\n\"'")


def _remark(text: str) -> str:
    return re.sub(r"\{(?=\{)", "{ ", comment(text))
