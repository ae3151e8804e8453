"""templates/Dockerfile.windows.j2: builds with PowerShell steps, in one stage. All of its quoting happens here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from envgen.data.paths import TEMPLATES
from envgen.errors import InputError, did_you_mean
from envgen.image import layout
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.request import source_pins
from envgen.profile.document import Text
from envgen.profile.keys import Profile
from envgen.profile.normalise import existing
from envgen.render.context import Context, record_files
from envgen.render.quoting import array, comment
from envgen.render.templates import fill
from envgen.text.urls import file_name

SOURCES = "C:\\src"
WHEELS = "C:\\wheels"

_HELPERS = "C:\\envgen\\windows.ps1"
_POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command")
_LINUX_ONLY = ("python", "apt", "conda", "pip", "constraints", "links")


@dataclass
class _Build:
    name: str
    directory: str
    env: list[str]
    steps: list[str]
    declares_jobs: bool
    notes: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    fetches: list[list[str]] = field(default_factory=list)


def windows_standalone(profile: Profile, entry: Entry | None) -> Context:
    check_windows_profile(profile)
    context = Context(profile, files={f"envgen/{name}": text for name, text in record_files(profile, entry).items()})
    context.files["envgen/windows.ps1"] = (TEMPLATES / "scripts/windows.ps1").read_bytes()
    pins = {pin.name: pin for pin in (entry.sources if entry else source_pins(profile))}
    context.dockerfile = fill(
        "Dockerfile.windows.j2",
        name=comment(profile.name),
        description=comment(profile.description),
        tag=profile.tag,
        base=entry.base.reference if entry and entry.base else profile.base,
        helpers=_copy("envgen/windows.ps1", _HELPERS),
        shell=array([*_POWERSHELL, f". {_HELPERS};"]),
        wheels=WHEELS,
        has_wheels=any(build.wheels for build in profile.builds.values()),
        toolchain_env=_assignments(profile.toolchain.env),
        toolchain_paths=_search_paths(profile.toolchain.paths),
        builds=[_build(profile, name, pins, context) for name in profile.builds],
        copies=[_copy(context.add(copy.origin), _target(copy.origin, copy.to)) for copy in profile.copy],
        env=_assignments(profile.env),
        paths=_search_paths(profile.paths),
        steps=[run_arguments(_checked(step)) for step in profile.run],
        labels=_assignments(layout.labels(profile)),
    )
    return context


def check_windows_profile(profile: Profile) -> None:
    """Refuse what a Windows Dockerfile would otherwise drop without a word."""
    if not profile.base:
        fix = "add one, such as `base: mcr.microsoft.com/windows/servercore:ltsc2019`"
        raise InputError("a Windows profile needs a `base`", where=profile.path, fix=fix)
    for key in _LINUX_ONLY:
        if getattr(profile, key) or getattr(profile.toolchain, key, None):
            fix = "install it in a step, with its installer under `sources`"
            raise InputError(f"`{key}` is for Linux profiles", where=profile.where(key), fix=fix)
    for name, build in profile.builds.items():
        where = profile.where("builds", name)
        if build.patches or build.keep:
            fix = "put patches under `files` and apply them in a step; whatever a step makes stays in the image"
            raise InputError("`patches` and `keep` are for Linux profiles", where=where, fix=fix)
        for source in set(build.sources) - set(profile.sources):
            fix = did_you_mean(source, profile.sources) or "add it under `sources`"
            raise InputError(f"there is no source {source!r}", where=where, fix=fix)
        for path in build.files:
            existing(Text(path, where))
    for copy in profile.copy:
        existing(Text(copy.origin, where := profile.where("copy", copy.to)))
        if not re.fullmatch(r'([A-Za-z]:)?[/\\][^\x00-\x1f"<>|?*:]*', copy.to):
            raise InputError(f"{copy.to!r} is not an absolute Windows path", where=where, fix="start it with C:\\")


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


def _directory(profile: Profile, source: str) -> str:
    return f"{SOURCES}\\{profile.sources[source].into or source}".replace("/", "\\")


def _build(profile: Profile, name: str, pins: dict[str, SourcePin], context: Context) -> _Build:
    """A source that several builds use is fetched for the first: `pins` loses it then."""
    build, sources = profile.builds[name], layout.build_sources(profile, name)
    gather = [f"Save-Wheels {quoted(WHEELS)} {_list(build.wheels)}"] if build.wheels else []
    memory = {"MB_PER_JOB": str(max(1, round(build.memory_per_job * 1000)))}
    parallel = any("Get-Jobs" in step for step in build.steps)
    result = _Build(
        name=comment(name),
        directory=_directory(profile, sources[0]) if sources else SOURCES,
        env=_assignments((memory if parallel else {}) | build.env),
        declares_jobs=parallel,
        steps=[run_arguments(_checked(step)) for step in [*build.steps, *gather]],
    )
    for source in sources:
        if source in pins:
            _add_source(result, profile, pins.pop(source), context)
    result.copies += [_copy(context.add(path), f"{SOURCES}\\files\\{file_name(path)}") for path in build.files]
    return result


def _add_source(build: _Build, profile: Profile, pin: SourcePin, context: Context) -> None:
    source, directory = profile.sources[pin.name], _directory(profile, pin.name)
    urls = _list(source.git + source.archive)
    if urls and not pin.resolved:
        build.notes.append(f"{pin.name} is not pinned yet: `envgen lock`, run where it can be reached, pins it.")
    if source.path and os.path.isdir(source.path):
        build.copies.append(_copy(context.add(source.path, source=True), directory))
        return
    unpack = source.unpack and not source.git and (layout.unpacks(pin.file) if pin.file else True)
    holder = f"{SOURCES}\\archives\\{pin.name}" if unpack else directory
    commands = []
    if source.git:
        revision, switch = quoted(pin.commit or source.reference), " -Submodules" if source.submodules else ""
        commands.append(f"Get-Repository {quoted(directory)} {revision} {urls}{switch}")
    elif source.archive:
        place = f"{holder}\\{pin.file or pin.name}"
        commands.append(
            f"Get-Download {quoted(place)} {quoted(pin.sha256 or profile.stated_hash(pin.name) or '')} {urls}"
        )
    elif source.path:
        build.copies.append(_copy(context.add(source.path), f"{holder}\\{file_name(source.path)}"))
    else:
        build.notes.append(f"Put this in the directory {pin.name}/ beside this file: {comment(source.supplied or '')}")
        build.copies.append(_copy(f"{pin.name}/", holder))
    if unpack:
        commands.append(f"Expand-Source {quoted(holder)} {quoted(directory)}")
    if commands:
        build.fetches.append(commands if all(map(_survives, commands)) else [run_arguments("; ".join(commands))])
