"""The package lists of the standalone Dockerfile: pinned if there is a lock, and as the profile has them if not."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from envgen.files.hashing import file_hash
from envgen.lock.entry import Entry, Package
from envgen.lock.request import conda_specs, toolchain_apt
from envgen.lock.wheelhouse import wheelhouses
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import ALL
from envgen.profile.specs import pip_location, pip_name, split_hashes
from envgen.render.context import Context
from envgen.render.quoting import word
from envgen.text.urls import file_name, is_url

_CERTAIN_TOOLS = ("bzip2", "ca-certificates")  # to download at all, and to unpack micromamba


@dataclass
class Aside:
    """A pip package that is installed in a stage of its own, so that its file and its build tools are in no layer."""

    stage: str
    title: str
    tools: list[str] = field(default_factory=list)
    requirement: str = ""
    file: str = ""
    copy: str = ""


@dataclass
class Installs:
    """What one stage installs, as quoted words."""

    apt: list[str] = field(default_factory=list)
    """Several words to a line."""
    apt_pinned: bool = True
    conda: list[str] = field(default_factory=list)
    pip: list[str] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)


def installs(profile: Profile, entry: Entry | None, context: Context, *, toolchain: bool) -> Installs:
    specs = profile.toolchain.pip if toolchain else profile.pip
    locations = {pip_name(spec): location for spec in specs if (location := pip_location(spec))}
    found = Installs(apt_pinned=entry is not None)
    if entry is None:
        apt = toolchain_apt(profile) if toolchain else [*_CERTAIN_TOOLS, *profile.apt]
        found.conda = [word(spec) for spec in (profile.toolchain.conda if toolchain else conda_specs(profile))]
        found.pip = [word(line) for line in _unlocked_lines(profile, specs, toolchain=toolchain)]
    else:
        stages = ("toolchain",) if toolchain else ("base", "python", "image")
        apt = list(
            {one.name: f"{one.name}={one.version}" for stage in stages for one in entry.select("apt", stage)}.values()
        )
        found.conda = [word(f"{one.file}#{one.sha256}") for stage in stages for one in entry.select("conda", stage)]
        if profile.base and not toolchain and entry.select("conda"):
            apt, found.apt_pinned = (
                [*apt, *(tool for tool in _CERTAIN_TOOLS if not any(one.startswith(f"{tool}=") for one in apt))],
                False,
            )
        locations = _locked_locations(profile, [*specs, *profile.constraints], entry.select("pip", *stages))
        for package in entry.select("pip", *stages):
            location = locations.get(package.name)
            if package.is_sdist:
                tools = [word(_pinned(tool, None)) for tool in entry.select("pip", f"sdist:{package.name}")]
                requirement = word(_pinned(package, location)) if is_url(location or "any://") else ""
                found.asides.append(
                    Aside(f"pip-{package.name}", f"{package.name} {package.version}", tools, requirement)
                )
            elif is_url(location or "any://"):
                found.pip.append(word(_pinned(package, location)))
    for name, location in locations.items():
        if not is_url(location):
            aside = next((aside for aside in found.asides if aside.stage == f"pip-{name}"), None)
            if aside is None:
                found.asides.append(aside := Aside(f"pip-{name}", name))
            aside.copy, aside.file = context.add(location), f"/src/{file_name(location)}"
    found.apt = textwrap.wrap(" ".join(map(word, sorted(apt))), 108, break_long_words=False, break_on_hyphens=False)
    return found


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
    for spec in specs:
        if is_url(pip_location(spec) or "any://"):
            stated = [one for one in (*profile.pip_hashes, *profile.constraints) if pip_name(one) == pip_name(spec)]
            hashes = split_hashes(spec)[1] or [value for one in stated for value in split_hashes(one)[1]]
            lines.append(" --hash=".join([split_hashes(spec)[0], *hashes]))
    formats = [("--no-binary", name) for name in profile.no_binary]
    formats += [("--only-binary", name) for name in profile.only_binary]
    # pip lets :all: undo whatever came before it.
    options = [f"{flag} {name}" for flag, name in sorted(formats, key=lambda pair: pair[1] != ALL)]
    options += ["--pre"] if profile.prereleases else []
    options += ["--require-hashes"] if profile.require_hashes and not toolchain else []
    return options + lines if lines else []


def _locked_locations(profile: Profile, specs: Sequence[str], packages: Sequence[Package]) -> dict[str, str]:
    """The URL or path of each package that comes from no index."""
    named = list(filter(None, map(pip_location, specs)))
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
    requirement = f"{package.name} @ {location}" if location else f"{package.name}=={package.version}"
    return f"{requirement} --hash=sha256:{package.sha256}"
