"""What has changed in a git repository since some commit."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from envgen.files.git import ask_git

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "-z")


class FileChange(NamedTuple):
    """The paths of a file, from the top of the repository. A new file has no `old`, and a deleted one no `new`."""

    old: str | None
    new: str | None


def repository_top() -> Path:
    """That of the working directory; or the directory itself, if it lies in none."""
    here = Path.cwd().resolve()
    return next((directory for directory in (here, *here.parents) if (directory / ".git").exists()), here)


def earlier_commit(top: Path, name: str) -> str | None:
    """The commit that `name` stands for. None unless it is HEAD or leads to it."""
    commit = ask_git(top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").decode().strip()
    return commit if commit and ask_git(top, "merge-base", commit, "HEAD").decode().strip() == commit else None


def edited_paths(top: Path, commit: str) -> list[str] | None:
    """Every tracked path that has been edited since `commit`, even if it was put back. None if git cannot tell."""
    # The log has something for every commit, so that a failure of git's is not taken for "nothing has changed".
    now = ask_git(top, "diff", *_PLAIN_DIFF, "--no-renames", "--name-only", commit, "--")
    log = ("log", *_PLAIN_DIFF, "--no-renames", "--name-only", "--format=%x00", "--first-parent", "-m")
    between = ask_git(top, *log, f"{commit}..HEAD", "--")
    if not between and earlier_commit(top, "HEAD") != commit:
        return None
    return sorted({os.fsdecode(name.removeprefix(b"\n")) for name in (now + between).split(b"\0")} - {""})


def changed_files(top: Path, commit: str, pattern: str) -> list[FileChange]:
    """The tracked files that match `pattern`, and differ between `commit` and the working tree.

    Only an unchanged file counts as renamed, since git would take any two locks for versions of one.
    """
    listed = ask_git(top, "diff", *_PLAIN_DIFF, "--find-renames=100%", "--name-status", commit, "--", pattern)
    words = iter(map(os.fsdecode, listed.split(b"\0")[:-1]))
    found = []
    for status in words:
        old = next(words)
        new = next(words) if status.startswith("R") else old
        found.append(FileChange(None if status == "A" else old, None if status == "D" else new))
    return found


def content_at(top: Path, commit: str, path: str) -> bytes:
    return ask_git(top, "cat-file", "blob", f"{commit}:{path}")
