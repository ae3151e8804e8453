"""templates/Dockerfile.j2, rendered two ways: standalone, and for one stage whose packages envgen has prepared."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from envgen.data.paths import TEMPLATES
from envgen.data.tables import load_table
from envgen.debian.sources import SNAPSHOTS
from envgen.fetch.settings import default_conda_channel
from envgen.image import layout
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.request import source_pins
from envgen.profile.keys import Link, Profile
from envgen.render import quoting
from envgen.render.context import Context, record_files
from envgen.render.installs import index_options, installs
from envgen.render.quoting import word
from envgen.render.templates import fill
from envgen.text import shell
from envgen.text.urls import file_name

DEFAULT_BASE = "debian:12-slim"


@dataclass
class _Stage:
    name: str
    copies: list[str]
    fetches: list[list[str]]
    """Commands, each as its lines."""
    notes: list[str]
    env: list[str]
    directory: str
    steps: list[str]


def prepared_dockerfile(image: str, runner: Sequence[str], steps: Sequence[str]) -> str:
    """The commands of one stage, on an image that has its packages, files and settings already."""
    return fill("Dockerfile.j2", prepared=image, steps=_run_lines(steps, runner))


def standalone(profile: Profile, entry: Entry | None) -> Context:
    """A Dockerfile that needs no envgen, and its files. Without an `entry`, nothing in it is pinned."""
    if profile.platform.startswith("windows/"):
        from envgen.render.windows import windows_standalone

        return windows_standalone(profile, entry)
    context = Context(profile, files={f"envgen/{name}": text for name, text in record_files(profile, entry).items()})
    pins = {pin.name: pin for pin in (entry.sources if entry else source_pins(profile))}
    base = entry.base.reference if entry and entry.base else profile.base or DEFAULT_BASE
    entry = None if entry and entry.base and not entry.base.layers else entry
    image, toolchain = (installs(profile, entry, context, toolchain=which) for which in (False, True))
    asides = list({aside.stage: aside for aside in toolchain.asides + image.asides}.values())
    needs_toolchain = bool(profile.builds or asides or toolchain.apt or toolchain.conda)
    for script in ("download.sh", *(["build-env.sh"] if needs_toolchain else [])):
        context.files[f"envgen/{script}"] = (TEMPLATES / "scripts" / script).read_bytes()
    known = None if profile.base else ["PATH"]
    snapshot = entry.debian_snapshot if entry else None
    has_conda = bool(image.conda or toolchain.conda)
    context.dockerfile = fill(
        "Dockerfile.j2",
        prepared=None,
        name=quoting.comment(profile.name),
        description=quoting.comment(profile.description),
        route=profile.route,
        platform=profile.platform,
        locked=entry is not None,
        base=base,
        custom_base=bool(profile.base),
        snapshots=[f"{SNAPSHOTS}/{archive}/{snapshot}" for archive in ("debian", "debian-security")]
        if snapshot
        else None,
        conda_channel=default_conda_channel() if has_conda else None,
        micromamba=load_table("micromamba", dict[str, str])[profile.platform] if has_conda else None,
        has_python=bool(entry.python) if entry else "pip" in image.conda,
        image=image,
        toolchain=toolchain if needs_toolchain else None,
        asides=asides,
        index_options=index_options(profile),
        system_env=quoting.assignments(layout.system_env(bool(image.conda)), known),
        toolchain_env=quoting.assignments(layout.toolchain_env(profile), known),
        builds=[_stage(profile, name, pins, context) for name in profile.builds],
        links=[_link(link) for link in profile.links],
        copies=[quoting.copy_arguments(context.add(copy.origin), copy.to) for copy in profile.copy],
        env=quoting.assignments(layout.profile_env(profile.env, profile.paths), known),
        steps=_run_lines(profile.run, layout.run_shell(profile)),
        run_shell=layout.run_shell(profile),
        build_shell=shell.BASH,
        records=[name for name in context.files if name.startswith("envgen/profile.")],
        labels=[f"{name}={quoting.literal(value)}" for name, value in layout.labels(profile).items()],
        layout=layout,
        quoting=quoting,
    )
    return context


def _run_lines(steps: Sequence[str], runner: Sequence[str]) -> list[str]:
    return [quoting.run_arguments(shell.strict(step), runner) for step in steps]


def _link(link: Link) -> str:
    return f"mkdir -p {word(posixpath.dirname(link.to))} && ln -sf {layout.shell_pattern(link.origin)} {word(link.to)}"


def _stage(profile: Profile, name: str, pins: dict[str, SourcePin], context: Context) -> _Stage:
    build = profile.builds[name]
    stage = _Stage(
        name=name.lower(),
        copies=[],
        fetches=[],
        notes=[],
        env=quoting.assignments(layout.build_env(build), ()),
        directory=layout.build_directory(profile, name),
        steps=_run_lines(layout.build_steps(build), shell.BASH),
    )
    for source in layout.build_sources(profile, name):
        _add_source(stage, profile, pins[source], context)
    placed = [(patch, layout.patch_path(number)) for number, patch in enumerate(build.patches, 1)]
    placed += [(file, f"{layout.SOURCES}/files/{file_name(file)}") for file in build.files]
    stage.copies += [quoting.copy_arguments(context.add(path), place) for path, place in placed]
    return stage


def _add_source(stage: _Stage, profile: Profile, pin: SourcePin, context: Context) -> None:
    source, directory = profile.sources[pin.name], layout.source_directory(profile, pin.name)
    stated = profile.stated_hash(pin.name)
    urls = [word(url) for url in source.git + source.archive]
    if urls and not pin.resolved:
        stage.notes.append(f"{pin.name} is not pinned yet: `envgen lock`, run where it can be reached, pins it.")
    if source.git:
        revision = pin.commit or source.reference
        stage.fetches.append([f"clone {directory} {revision} {'submodules' if source.submodules else 'alone'}", *urls])
        return
    if not urls and not source.path:
        stage.notes.append(
            f"Put this in the directory {pin.name}/ beside this file: {quoting.comment(source.supplied or '')}"
        )
        stage.copies.append(f"{pin.name}/ {directory}/")
        stage.fetches += [[f"check_hash {stated} {directory}/*"]] if stated else []
        return
    unpack = source.unpack and layout.unpacks(pin.file or "") and not os.path.isdir(source.path or "")
    place = f"{f'{layout.SOURCES}/archives' if unpack else directory}/{pin.file or pin.name}"
    if source.path and os.path.isdir(source.path):
        stage.copies.append(quoting.copy_arguments(context.add(source.path, source=True), directory))
        return
    if source.path:
        stage.copies.append(quoting.copy_arguments(context.add(source.path), place))
        stage.fetches += [[f"check_hash {stated} {word(place)}"]] if stated else []
    else:
        stage.fetches.append([f"download {word(place)} {word(pin.sha256 or stated or '')}", *urls])
    stage.fetches.append([f"unpack {word(place)} {directory}" if unpack else f"chmod 755 {word(place)}"])
