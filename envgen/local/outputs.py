"""The files that envgen writes: knowing them by their content, and never writing one over an input."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from envgen.errors import InputError
from envgen.lock.file import lock_path, written_lock
from envgen.profile.export import host_paths, local_urls
from envgen.profile.keys import Profile

HEAD = 4096
"""How many bytes of a file say whose it is."""

RENDER_RECORD = "written.json"
"""In the directory `envgen` that `render -o` writes: the hash of each file that it wrote."""

RECIPE_SIGN = re.compile(rb"(?m)^# Written by envgen[.,] ")
"""In a Dockerfile, an Apptainer definition and a workflow."""

_SIGNS = {
    "a lock": rb'\W*"format": \d+,\s*"entries": \[\s*\{\s*"route": "[^"]*",\s*"platform": ',
    "a bundle": rb"bundle\.json\x00",
    "a JSON report": rb'\{"format":\d+,"profile":',
    "a JUnit report": rb'<\?xml [^>]*>\s*<testsuites name="envgen"',
    "an HTML report": rb'(?s:<!doctype html>.*<meta name="generator" content="envgen)',
    "an SBOM": rb'(?s:\{\s*"bomFormat": "CycloneDX".*?"tools": \{\s*"components": \[\s*\{[^{}]*"name": "envgen")',
    "a bake file": rb'\{\s*"variable": \{\s*"REGISTRY": \{\s*"default": "envgen"',
    "a dev container": rb'(?s:\{\s*"name":.*"workspaceFolder": "/workspace".*"userEnvProbe": "interactiveShell")',
}
_ANY_SIGN = re.compile(b"|".join(_SIGNS.values()))
_STDOUT_AND_ERR = (1, 2)
_PARTIAL = re.compile(r"\..+\.[0-9a-f]{8}\.partial")


def head_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEAD)


def is_own_file(head: bytes) -> bool:
    """Whether the file that starts with `head` is one that envgen wrote."""
    return bool(_ANY_SIGN.match(head) or (head.startswith(b"# ") and RECIPE_SIGN.search(head)))


def is_own_entry(path: Path) -> bool:
    """Whether it is a file that envgen is still writing, or the directory of a rendered Dockerfile's files."""
    return bool(_PARTIAL.fullmatch(path.name) or (path.name == "envgen" and (path / RENDER_RECORD).is_file()))


def is_receiving_output(status: os.stat_result) -> bool:
    """Whether this process prints into the file, as in `envgen verify --json > report.json`."""
    with suppress(OSError):
        return stat.S_ISREG(status.st_mode) and any(os.path.samestat(status, os.fstat(out)) for out in _STDOUT_AND_ERR)
    return False


def inputs_of(profile: Profile) -> list[str]:
    """Every file and directory that the profile is read from, or that it reads."""
    profiles = [profile.path, *profile.parents]
    locks = [str(lock_path(profile)), *(str(Path(path).with_suffix(".lock")) for path in profiles)]
    locks += [str(written_lock(Path(parent))) for parent in profile.parents]
    ignored = [str(Path(path).with_name(".dockerignore")) for path in profiles]
    return [*profiles, *locks, *ignored, *profile.included, *host_paths(profile, find_links=True), *local_urls(profile)]


def refuse_inputs(output: Path, profiles: Iterable[Profile], others: Iterable[str] = ()) -> None:
    """Stop if writing `output` would replace something that the command reads, under whatever name."""
    profiles = list(profiles)
    real = Path(os.path.realpath(output))
    read = [path for profile in profiles for path in inputs_of(profile)]
    mounted = [os.path.expanduser(mount.partition(":")[0]) for profile in profiles for mount in profile.mounts]
    for path in map(Path, [*read, *mounted, *others]):
        if _would_replace(real, path):
            cause = "is one of this command's inputs"
            if real != path.resolve():
                cause += f", through {path}"
            raise InputError(f"{cause}, so nothing was written", where=output, fix="name another file")


def _would_replace(output: Path, read: Path) -> bool:
    """Whether `output` is the file `read`, or a file of the user's in the directory `read`."""
    if read.is_dir():
        is_inside = output.is_file() and output.is_relative_to(read.resolve())
        return is_inside and output.stat().st_size > 0 and not is_own_file(head_of(output))
    return output == read.resolve() or (output.exists() and read.exists() and output.samefile(read))
