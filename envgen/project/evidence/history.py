"""The day on which a project was last worked on, from git."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from envgen.files.git import ask_git

_MOST_COMMITS = 300
_SECONDS = 20
_CODE = ("*.py", "*.pyx", "*.ipynb", ":(exclude)doc/*", ":(exclude)docs/*")
_BOT = re.compile(r"(?i)\[bot\]|dependabot|renovate|snyk|pyup|pre-commit|-bot\b")
_LONG_SILENCE = datetime.timedelta(days=365)
_SMALL_CHANGE = 2  # files
_REAL_HISTORY = 5  # files changed


class Change(NamedTuple):
    day: datetime.date
    files: list[str]


class LastChange(NamedTuple):
    day: datetime.date
    file: str
    is_shallow: bool
    """A shallow clone shows only its last commit, whatever that changed."""


def last_change(root: Path, dependency_files: Sequence[Path], *, with_code: bool = True) -> LastChange | None:
    """The last change that a person made to the dependency files or the code. None with no git or no such commit.

    A small edit of the code after a year of silence does not count: whoever made it hardly installed the project anew.
    """
    names = [path.as_posix() for path in dependency_files]
    log = ("log", f"-{_MOST_COMMITS}", "--no-merges", "--no-renames", "--name-only", "--relative")
    paths = [*(f":(literal){name}" for name in names), *(_CODE if with_code else ())]
    changes = sorted(_changes(_git(root, *log, "--format=%x00%at %an %ae", "--", *paths)), reverse=True)
    while len(changes) > 1 and _is_straggler(changes[0], changes[1:], names):
        del changes[0]
    if not changes:
        return None
    day, files = changes[0]
    file = next((name for name in names if name in files), files[0])
    is_shallow = len(changes) == 1 and _git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    return LastChange(min(day, datetime.datetime.now(datetime.timezone.utc).date()), file, is_shallow)


def _changes(log: str) -> Iterable[Change]:
    for commit in log.split("\0")[1:]:
        heading, *files = filter(None, commit.split("\n"))
        stamp, _, author = heading.partition(" ")
        if files and re.fullmatch(r"\d{10}", stamp) and not _BOT.search(author):
            yield Change(datetime.datetime.fromtimestamp(int(stamp), datetime.timezone.utc).date(), files)


def _is_straggler(change: Change, earlier: Sequence[Change], dependency_files: Sequence[str]) -> bool:
    is_much_more = sum(len(one.files) for one in earlier) > _REAL_HISTORY
    is_small = len(change.files) <= _SMALL_CHANGE and not set(change.files) & set(dependency_files)
    return is_small and is_much_more and change.day - earlier[0].day > _LONG_SILENCE


def _git(root: Path, *arguments: str) -> str:
    """Decoded as text that can be written into a profile."""
    return ask_git(root, *arguments, timeout=_SECONDS).decode(errors="replace")
