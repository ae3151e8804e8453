"""Where things are in an image, and its settings. Both ways of building take them from here."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from envgen.profile.keys import Build, Profile
from envgen.text import shell

PREFIX = "/opt/conda"
HOME = "/home/envgen"
WORKSPACE = "/workspace"
RECORDS = "/etc/envgen"
"""Holds profile.yaml and profile.lock."""
SOURCES = "/src"
KEPT = "/kept"
BUILD_ENV = "/usr/local/lib/envgen/build-env.sh"
USER = "1000:1000"
COMMAND = ("/bin/bash",)
PLAIN_SHELL = ("/bin/sh", "-c")
"""Docker's default. A profile's own commands never run under it: see `run_shell`."""
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

ADD_USER = (
    f"{{ grep -q '^[^:]*:[^:]*:1000:' /etc/passwd || echo 'envgen:*:1000:1000::{HOME}:/bin/bash' >> /etc/passwd; }}",
    "{ grep -q '^[^:]*:[^:]*:1000:' /etc/group || echo 'envgen:x:1000:' >> /etc/group; }",
    f"install -d -o 1000 -g 1000 {HOME} {WORKSPACE}",
)


class Setting(NamedTuple):
    """A variable's value. With `prepends`, whatever the variable held before follows it, after a colon."""

    text: str
    prepends: bool = False


def run_shell(profile: Profile) -> tuple[str, ...]:
    """What runs the profile's `run` steps."""
    return shell.ANY_SH if profile.base else shell.DEBIAN_SH


def system_env(has_conda: bool) -> dict[str, Setting]:
    conda = {"PATH": Setting(f"{PREFIX}/bin:{HOME}/.local/bin", prepends=True)} if has_conda else {}
    return conda | {"LANG": Setting("C.UTF-8")}


def profile_env(env: Mapping[str, str], paths: Mapping[str, tuple[str, ...]]) -> dict[str, Setting]:
    settings = {name: Setting(value) for name, value in env.items()}
    for name, directories in paths.items():
        if directories:
            settings[name] = Setting(":".join(filter(None, [*directories, env.get(name)])), prepends=name not in env)
    return settings


def toolchain_env(profile: Profile) -> dict[str, Setting]:
    return {"BASH_ENV": Setting(BUILD_ENV), **profile_env(profile.toolchain.env, profile.toolchain.paths)}


def build_env(build: Build) -> dict[str, Setting]:
    return profile_env({"MB_PER_JOB": str(max(1, round(build.memory_per_job * 1000))), **build.env}, {})


def applied(before: Mapping[str, str], *stages: Mapping[str, Setting]) -> dict[str, str]:
    """The variables after each of `stages`. A search path never gains an empty entry, which would mean `.`."""
    env = dict(before)
    for stage in stages:
        for name, setting in stage.items():
            env[name] = f"{setting.text}:{env[name]}" if setting.prepends and env.get(name) else setting.text
    return env


def labels(profile: Profile) -> dict[str, str]:
    base = {"org.opencontainers.image.base.name": profile.base} if profile.base else {}
    return {
        "org.opencontainers.image.title": profile.repository,
        "org.opencontainers.image.description": " ".join(profile.description.split()),
        **base,
        "envgen.image": "final",
        "envgen.profile": profile.repository,
        "envgen.route": profile.route,
    }


def build_sources(profile: Profile, name: str) -> tuple[str, ...]:
    return profile.builds[name].sources or ((name,) if name in profile.sources else ())


def source_directory(profile: Profile, source: str) -> str:
    return f"{SOURCES}/{profile.sources[source].into or source}"


def build_directory(profile: Profile, name: str) -> str:
    return next((source_directory(profile, source) for source in build_sources(profile, name)), SOURCES)


def patch_path(number: int) -> str:
    return f"{SOURCES}/patches/{number}.patch"


def build_steps(build: Build) -> list[str]:
    """Patch, build, and gather what is kept under KEPT."""
    patches = [f"patch -p1 --batch -i {patch_path(number)}" for number in range(1, len(build.patches) + 1)]
    gather = [f"mkdir -p {KEPT}"]
    if build.keep:
        # From /, because cp 9.1 looks for the parents of an absolute path in the current directory.
        gather.append(f"env -C / cp -a --parents {' '.join(map(shell_pattern, build.keep))} {KEPT}")
    if build.wheels:
        gather.append(f"{PIP_INTO_KEPT} --no-index {' '.join(map(shell_pattern, build.wheels))}")
    return [*patches, *build.steps, " && ".join(gather)]


PIP_INTO_KEPT = (
    f"python -m pip install --no-cache-dir --no-deps --ignore-installed --no-warn-script-location --root {KEPT}"
)


def shell_pattern(pattern: str) -> str:
    """`pattern` quoted for a shell, apart from its * and ?."""

    parts = [part if part in "*?" else shlex.quote(part) for part in re.split(r"([*?])", pattern) if part]
    return ("./" if pattern[:1] in "*?-" else "") + "".join(parts)


def unpacks(file: str) -> bool:
    """Whether a source with this file name is an archive that envgen unpacks."""
    return file.lower().endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz", ".zip"))
