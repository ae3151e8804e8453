"""The package lists of a recipe: pinned if there is a lock, and as the profile has them if not."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envgen.data.builds import build_facts
from envgen.files.hashing import file_hash
from envgen.image import layout
from envgen.image.plan import Packages, PlacedTree, Plan, Stage
from envgen.lock.entry import Package
from envgen.lock.wheelhouse import wheelhouses
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import ALL, overridden
from envgen.profile.requirement import Requirement, requirements
from envgen.profile.specs import apt_floor, apt_name
from envgen.render.channels import pinned_package, unpinned_package
from envgen.render.context import Context
from envgen.render.quoting import word
from envgen.render.trees import unlocked_place
from envgen.text.urls import file_name, is_url

_WIDTH = 108
_DOWNLOAD_TOOLS = ("bzip2", "ca-certificates")  # to download at all, and to unpack micromamba


class Aside(Struct):
    """A pip package that is installed in a stage of its own, so that its file and its build tools are in no layer."""

    stage: str
    title: str
    tools: list[str] = []
    local_tools: list[str] = []
    """The paths of those that are files on this machine."""
    requirement: str = ""
    file: str = ""
    copy: str = ""
    tree: PlacedTree | None = None
    env: dict[str, str] = {}
    """Variables for its build."""


class Installs(Struct):
    """What one stage installs, as quoted words."""

    apt: list[str] = []
    """Several words to a line."""
    apt_pinned: bool = True
    apt_floors: list[str] = []
    """Where there is no lock: each a package's name and its least version. apt-get cannot be asked for those."""
    conda: list[str] = []
    conda_packages: list[Package] = []
    """Those of `conda`, if there is a lock."""
    pip: list[str] = []
    asides: list[Aside] = []
    trees: list[Aside] = []
    """The directories and repositories, which come after everything else."""


def installs(plan: Plan, context: Context, *, toolchain: bool) -> Installs:
    """What the toolchain installs, or else the image. Local files are added to `context`."""
    stage = plan.toolchain if toolchain else plan.image
    if plan.locked:
        found, locations = _locked(plan, stage, with_system=not toolchain)
    else:
        found, locations = _unlocked(plan.profile, stage, toolchain=toolchain)
    for name, location in locations.items():
        if is_url(location):
            continue
        aside = next((aside for aside in found.asides if aside.stage == f"pip-{name}"), None)
        if aside is None:
            aside = Aside(f"pip-{name}", name)
            found.asides.append(aside)
        aside.copy = context.add(location)
        aside.file = f"{layout.SOURCES}/{file_name(location)}"
    return found


def _locked(plan: Plan, stage: Stage, *, with_system: bool) -> tuple[Installs, dict[str, str]]:
    """Also gives the URL or path of each pip package that comes from no index."""
    system = plan.system if with_system else Packages()
    conda = [*system.conda, *stage.packages.conda]
    apt = {package.name: f"{package.name}={package.version}" for package in [*system.apt, *stage.packages.apt]}
    # Only a Dockerfile needs these on the profile's own base, so no lock has them.
    needs_tools = with_system and plan.base is not None and any(one.kind == "conda" for one in plan.packages)
    tools = {name: name for name in _DOWNLOAD_TOOLS if needs_tools}
    found = Installs(
        apt=_wrapped((tools | apt).values()),
        apt_pinned=not needs_tools,
        conda=[pinned_package(package) for package in conda],
        conda_packages=conda,
    )
    specs = [*stage.specs.pip, *plan.profile.constraints, *plan.profile.overrides]
    locations = _locked_locations(plan.profile, specs, stage.packages.pip)
    for package in stage.packages.pip:
        location = locations.get(package.name)
        is_downloaded = location is None or is_url(location)
        line = word(_pinned(package, location)) if is_downloaded else ""
        if package.is_sdist:
            found.asides.append(replace(_built_aside(plan, package.name, package.version), requirement=line))
        elif is_downloaded:
            found.pip.append(line)
    for tree in plan.trees if with_system else ():
        found.trees.append(replace(_built_aside(plan, tree.pin.name, tree.pin.version), tree=tree))
    return found, locations


def _built_aside(plan: Plan, name: str, version: str) -> Aside:
    tools = plan.sdist_tools[name]
    places = _locked_locations(plan.profile, [*plan.profile.pip, *plan.profile.toolchain.pip], tools)
    local = {place for place in places.values() if not is_url(place)}
    lines = [_pinned(tool, places.get(tool.name)) for tool in tools if places.get(tool.name) not in local]
    conda = {package.name for package in plan.packages if package.kind == "conda" and package.in_image}
    env = build_facts(name, version, conda).env
    return Aside(f"pip-{name}", f"{name} {version}", [word(line) for line in lines], sorted(local), env=env)


def _unlocked(profile: Profile, stage: Stage, *, toolchain: bool) -> tuple[Installs, dict[str, str]]:
    git = ["git"] if any(tree.repository for tree in profile.trees) else []
    apt = {apt_name(spec) if apt_floor(spec) else spec for spec in stage.specs.apt}
    found = Installs(
        apt=_wrapped(apt if toolchain else {*_DOWNLOAD_TOOLS, *git, *apt}),
        apt_pinned=False,
        apt_floors=[f"{word(apt_name(spec))} {word(apt_floor(spec))}" for spec in stage.specs.apt if apt_floor(spec)],
        conda=[unpinned_package(spec, profile) for spec in stage.specs.conda],
        pip=[word(line) for line in _unlocked_lines(profile, stage.specs.pip, toolchain=toolchain)],
    )
    return found, {one.name: one.location for one in requirements(stage.specs.pip) if one.file and one.location}


def _wrapped(specs: Iterable[str]) -> list[str]:
    words = " ".join(map(word, sorted(specs)))
    return textwrap.wrap(words, _WIDTH, break_long_words=False, break_on_hyphens=False)


def index_options(profile: Profile) -> list[str]:
    """Lines for a requirements file. With every file pinned by hash, the order of the indexes does not matter."""
    if profile.no_index:
        lines = ["--no-index"]
    else:
        extra = dict.fromkeys([*profile.pip_index.values(), *profile.extra_index_urls])
        lines = [f"--index-url {profile.index_url}"] if profile.index_url else []
        lines += [f"--extra-index-url {url}" for url in extra]
    lines += [f"--find-links {url}" for url in profile.find_links if is_url(url)]
    lines += [f"--trusted-host {host}" for host in profile.trusted_hosts]
    return [word(line) for line in lines]


def _unlocked_lines(profile: Profile, specs: Sequence[str], *, toolchain: bool) -> list[str]:
    """The requirements, after the options that a lock would have settled. With any hash, pip wants them all."""
    lines = []
    stated = requirements([*profile.pip_hashes, *profile.constraints])
    for wanted in requirements(overridden(specs, profile.overrides)):
        if wanted.is_source_tree:
            lines.append(_unlocked_tree(wanted, profile))
        elif not wanted.path:
            hashes = wanted.hashes or [value for one in stated if one.name == wanted.name for value in one.hashes]
            lines.append(" --hash=".join([wanted.bare, *hashes]))
    formats = [("--no-binary", name) for name in profile.no_binary]
    formats += [("--only-binary", name) for name in profile.only_binary]
    # pip lets :all: undo whatever came before it.
    options = [f"{flag} {name}" for flag, name in sorted(formats, key=lambda pair: pair[1] != ALL)]
    options += ["--pre"] if profile.prereleases else []
    options += ["--require-hashes"] if profile.require_hashes and not toolchain else []
    return options + lines if lines else []


def _unlocked_tree(wanted: Requirement, profile: Profile) -> str:
    """In the spelling that every pip takes."""
    if wanted.directory:
        place = unlocked_place(wanted, profile) + wanted.extras
    else:
        egg = f"{'&' if '#' in str(wanted.location) else '#'}egg={wanted.name}{wanted.extras}"
        place = f"{wanted.location}{egg if wanted.is_named else ''}"
    return ("-e " if wanted.editable else "") + place + (f" ; {wanted.marker}" if wanted.marker else "")


def _locked_locations(profile: Profile, specs: Sequence[str], packages: Sequence[Package]) -> dict[str, str]:
    """The URL or path of each package that comes from no index."""
    named = [one.location for one in requirements(specs) if one.file and one.location]
    found = {}
    for package in packages:
        in_wheelhouses = [str(directory / package.file) for directory in wheelhouses(profile)]
        for location in (*named, *filter(os.path.isfile, in_wheelhouses)):
            if file_name(location) == package.file and (is_url(location) or _is_file_of(package, Path(location))):
                found[package.name] = location
                break
    return found


def _is_file_of(package: Package, path: Path) -> bool:
    return path.is_file() and file_hash(path) == package.sha256


def _pinned(package: Package, location: str | None) -> str:
    pin = f"{package.name} @ {location}" if location else f"{package.name}=={package.version}"
    return f"{pin} --hash=sha256:{package.sha256}"
