"""templates/Dockerfile.windows.j2: builds with PowerShell steps, in one stage. All of its quoting happens here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from envgen.image import layout
from envgen.image.plan import PlacedSource, Plan, SourceBuild
from envgen.profile.keys import Build, Copy, Profile
from envgen.render.context import Context
from envgen.render.quoting import array, comment
from envgen.render.sources import source_note
from envgen.render.templates import fill
from envgen.text.urls import file_name

SOURCES = "C:\\src"
WHEELS = "C:\\wheels"

_HELPERS = "C:\\envgen\\windows.ps1"
_POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command")


@dataclass
class _Build:
    """One source build, as lines for the template."""

    name: str
    directory: str
    env: list[str]
    steps: list[str]
    declares_jobs: bool
    notes: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    fetches: list[list[str]] = field(default_factory=list)


def windows_standalone(plan: Plan) -> Context:
    profile, context = plan.profile, Context.of(plan)
    helpers = context.add_script("windows.ps1")
    fetched: set[str] = set()
    context.text = fill(
        "Dockerfile.windows.j2",
        name=comment(profile.name),
        description=comment(profile.description),
        tag=profile.tag,
        base=plan.base and plan.base.reference,
        helpers=_copy(helpers, _HELPERS),
        shell=array([*_POWERSHELL, f". {_HELPERS};"]),
        wheels=WHEELS,
        has_wheels=any(build.wheels for build in profile.builds.values()),
        toolchain_env=_assignments(profile.toolchain.env),
        toolchain_paths=_search_paths(profile.toolchain.paths),
        builds=[_build(planned, profile.builds[planned.name], fetched, context) for planned in plan.builds],
        copies=[_copy_instruction(copy, plan, context) for copy in plan.copies],
        env=_assignments(profile.env),
        paths=_search_paths(profile.paths),
        steps=[run_arguments(_checked(step)) for step in plan.run.written],
        labels=_assignments(plan.labels),
        program=list(_program(profile)),
    )
    return context


def _copy_instruction(copy: Copy, plan: Plan, context: Context) -> str:
    target = _target(copy.origin, copy.to)
    if not copy.is_download:
        return f"COPY {_copy(context.add(copy.origin), target)}"
    command = f"Get-Download {quoted(target)} {quoted(plan.hash_of(copy) or '')} {quoted(copy.origin)}"
    return f"RUN {run_arguments(command)}"


def _program(profile: Profile) -> Iterator[str]:
    """A line is PowerShell's, which takes further arguments as more of it."""
    entrypoint, command = profile.entrypoint, profile.cmd
    if profile.workdir:
        yield f'WORKDIR "{_escaped(profile.workdir)}"'
    if profile.user:
        yield f'USER "{_escaped(profile.user)}"'
    if profile.ports:
        yield f"EXPOSE {' '.join(profile.ports)}"
    if entrypoint is not None:
        yield f"ENTRYPOINT {array([*_POWERSHELL, entrypoint] if isinstance(entrypoint, str) else entrypoint)}"
    if isinstance(command, str):
        command = _arguments(command) if entrypoint else (*_POWERSHELL, command)
    if command is not None:
        yield f"CMD {array(command)}"


def _arguments(line: str) -> tuple[str, ...]:
    """Its words, as Windows parts them: at spaces outside double quotes."""
    return tuple(word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|\S)+', line))


def quoted(text: str) -> str:
    """A PowerShell string in which nothing expands. PowerShell takes typographic quotes for plain ones."""
    return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", text) + "'"


def run_arguments(command: str) -> str:
    """The command as it is, where Docker and Windows' command line would leave it alone; otherwise in JSON."""
    if _survives(command) and command == command.strip() and not command.startswith(("[", "-", "#")):
        return command
    return array([*_POWERSHELL, f". {_HELPERS}; {command}"])


def _checked(step: str) -> str:
    """A step that may have several statements, so that the failure of any stops it."""
    if "\n" not in step.strip() and ";" not in step:
        return step
    return f". Invoke-Step {{ {step}\n}}" if "\n" in step or "#" in step else f". Invoke-Step {{ {step} }}"


def _survives(command: str) -> bool:
    """Shell form reaches PowerShell as separate words, so double quotes and runs of spaces would be lost."""
    return command.isascii() and command.isprintable() and not re.search('"|  |<<|`$', command)


def _list(texts: Iterable[str]) -> str:
    return ", ".join(map(quoted, texts))


def _escaped(text: str) -> str:
    return re.sub('(["$`])', r"`\1", text)


def _assignments(values: Mapping[str, str]) -> list[str]:
    return [f'{name}="{_escaped(value)}"' for name, value in values.items()]


def _search_paths(paths: Mapping[str, tuple[str, ...]]) -> list[str]:
    return [run_arguments(f"Add-SearchPath {quoted(name)} {_list(places)}") for name, places in paths.items() if places]


def _copy(origin: str, destination: str) -> str:
    if re.fullmatch(r"[\w.:/\\+-]+", destination, re.ASCII):
        return f"{origin} {destination}"
    return array([origin, _escaped(destination).replace("'", "`'")])


def _target(origin: str, to: str) -> str:
    return to + file_name(origin) if to.endswith(("/", "\\")) and not os.path.isdir(origin) else to


def _directory(placed: PlacedSource) -> str:
    return SOURCES + placed.directory.removeprefix(layout.SOURCES).replace("/", "\\")


def _build(planned: SourceBuild, build: Build, fetched: set[str], context: Context) -> _Build:
    """The plan's own steps are bash, so these come from `build`. A source that is in `fetched` is there already."""
    gather = [f"Save-Wheels {quoted(WHEELS)} {_list(build.wheels)}"] if build.wheels else []
    is_parallel = any("Get-Jobs" in step for step in build.steps)
    env = {name: setting.text for name, setting in planned.env.items()} if is_parallel else build.env
    result = _Build(
        name=comment(planned.name),
        directory=_directory(planned.sources[0]) if planned.sources else SOURCES,
        env=_assignments(env),
        declares_jobs=is_parallel,
        steps=[run_arguments(_checked(step)) for step in [*build.steps, *gather]],
    )
    for placed in planned.sources:
        if placed.pin.name not in fetched:
            fetched.add(placed.pin.name)
            _add_source(result, placed, context)
    result.copies += [_copy(context.add(path), f"{SOURCES}\\files\\{file_name(path)}") for path in build.files]
    return result


def _add_source(build: _Build, placed: PlacedSource, context: Context) -> None:
    source = placed.source
    pin = placed.pin
    directory = _directory(placed)
    urls = _list(source.git + source.archive)
    if note := source_note(placed):
        build.notes.append(note)
    if source.path and placed.form == "directory":
        build.copies.append(_copy(context.add(source.path, source=True), directory))
        return
    unpack = placed.form == "archive" or (placed.form == "missing" and source.unpack)
    holder = f"{SOURCES}\\archives\\{pin.name}" if unpack else directory
    commands = []
    if source.git:
        revision = quoted(pin.commit or source.reference)
        switch = " -Submodules" if source.submodules else ""
        commands.append(f"Get-Repository {quoted(directory)} {revision} {urls}{switch}")
    elif source.archive:
        place = f"{holder}\\{placed.file}"
        commands.append(f"Get-Download {quoted(place)} {quoted(pin.sha256 or placed.stated_hash or '')} {urls}")
    elif source.path:
        build.copies.append(_copy(context.add(source.path), f"{holder}\\{file_name(source.path)}"))
    else:
        build.copies.append(_copy(f"{pin.name}/", holder))
    if unpack:
        commands.append(f"Expand-Source {quoted(holder)} {quoted(directory)}")
    if commands:
        build.fetches.append(commands if all(map(_survives, commands)) else [run_arguments("; ".join(commands))])
