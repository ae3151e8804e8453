"""What git knows of a directory on this machine, and which files of a project's directory are not the project."""

from __future__ import annotations

import os
import re
from pathlib import Path

from envgen.errors import MachineError
from envgen.files.git import ask_git

_LEFTOVER_NAMES = re.compile(r"\.(git|hg|svn|tox|nox|eggs|pixi|ipynb_checkpoints|\w+_cache)|.+\.(egg-info|pyc|swp)")
_BUILD_INPUTS = re.compile(r"(?i)(pyproject|setup|manifest|readme|licen[cs]e|changelog|version|requirements)[\w.-]*")
_DESCRIPTION = re.compile(r"\D*(?P<release>\d+(?:\.\d+)*)(?P<rest>.*)-(?P<distance>\d+)-g(?P<commit>[0-9a-f]+)")
DESCRIBE = ("describe", "--tags", "--long", "--abbrev=9", "--match=*[0-9]*")
"""The arguments of git whose output `version_from` takes."""


def ignored_by_git(directory: Path) -> set[str]:
    """The untracked files and directories that a .gitignore names. The user's own global patterns do not count."""
    options = ("--others", "--ignored", "--exclude-per-directory=.gitignore", "--directory", "-z")
    ignored = {name.rstrip("/") for name in _git(directory, "ls-files", *options).split("\0")} - {"", "."}
    tracked = _git(directory, "ls-files", "--stage", "-z")
    is_at_stake = os.path.isfile(directory / ".gitignore") and os.path.isfile(directory / ".git/HEAD")
    if is_at_stake and not _git(directory, "rev-parse", "--git-dir"):
        cause = "git cannot read this checkout, so it is not known which of its files .gitignore keeps out of the image"
        raise MachineError(cause, where=directory, fix="install git, or run `git status` there and do as it says")
    for submodule in re.findall(r"(?:^|\0)160000 [^\t]*\t([^\0]+)", tracked):
        if os.path.lexists(directory / submodule / ".git"):
            ignored.update(f"{submodule}/{name}" for name in ignored_by_git(directory / submodule))
    return ignored


def is_leftover(path: Path) -> bool:
    """Whether a tool put it in a project's directory: a history, a cache, an environment or an earlier build."""
    if _LEFTOVER_NAMES.fullmatch(path.name):
        return True
    if path.is_symlink() or not path.is_dir():
        return not (path.is_symlink() or path.is_file())  # such as a socket
    if path.name == "build":
        return any(name == "lib" or name.startswith(("lib.", "temp.", "bdist.")) for name in os.listdir(path))
    return os.path.isfile(path / "pyvenv.cfg") or os.path.isdir(path / "conda-meta")


def is_build_input(name: str) -> bool:
    """Whether builds commonly read the file, so that a .dockerignore written for another image does not apply to it."""
    return _BUILD_INPUTS.fullmatch(name) is not None


def checkout_version(directory: Path) -> str:
    return version_from(_git(directory, *DESCRIBE))


def version_from(description: str) -> str:
    """The version that setuptools-scm would give, from the nearest tag and the distance to it."""
    found = _DESCRIPTION.fullmatch(description.strip())
    if not found:
        return "0.1.dev1"
    stage = re.fullmatch(r"[.-]?((?:a|b|rc|post)\d+)", found["rest"])
    version = found["release"] + (stage[1] if stage else "")
    if found["distance"] == "0":
        return version
    following = re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), version)
    return f"{following}.dev{found['distance']}+g{found['commit']}"


def _git(directory: Path, *arguments: str) -> str:
    """Decoded as the names of files are, so that each name leads to its file."""
    return os.fsdecode(ask_git(directory, *arguments))
