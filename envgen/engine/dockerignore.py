"""The .dockerignore files that bear on one directory, matched by the Docker SDK."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from docker.utils.build import Pattern, PatternMatcher

from envgen.errors import InputError
from envgen.files.reading import UNDECODED, read_text, undecoded_error

_LIMIT = 1_000_000


class IgnoreFile:
    """One .dockerignore, asked about paths relative to `origin`, which is at or below the file's directory."""

    def __init__(self, path: Path, origin: Path) -> None:
        self._prefix = origin.relative_to(path.parent)
        lines = _patterns(path)
        self._matcher = PatternMatcher(lines)
        self._exceptions: list[Pattern] = [pattern for pattern in self._matcher.patterns if pattern.exclusion]
        if self._prefix.parts and self.ignores("") and not self.reaches_into(""):
            # The profile names the directory, so what leaves out all of it does not apply.
            self._matcher = PatternMatcher(list(filter(None, map(self._for_the_inside, lines))))

    def _for_the_inside(self, line: str) -> str | None:
        """Of the lines that match the directory itself, only one like `**/private*` says anything about its files."""
        if not _matches(PatternMatcher([line]), self._prefix):
            return line
        if line.startswith("**/") and line.strip("*/"):
            return f"{glob.escape(self._prefix.as_posix())}/{line}"
        return None

    def ignores(self, name: str) -> bool:
        return _matches(self._matcher, self._prefix / name)

    def reaches_into(self, directory: str) -> bool:
        """Whether a `!` line names something below an ignored directory."""
        below = f"{(self._prefix / directory).as_posix()}/"
        return any(pattern.cleaned_pattern.startswith(below) for pattern in self._exceptions)

    def lets_in(self, name: str) -> bool:
        """Whether a `!` line is about this very name, and not merely about its directory or about everything."""
        path = (self._prefix / name).as_posix()
        for pattern in self._exceptions:
            if pattern.match(path):
                last_part = pattern.dirs[-1]
                is_only_wildcards = not last_part.strip("*.")
                if not is_only_wildcards and fnmatch(path.rpartition("/")[2], last_part):
                    return True
        return False


def _matches(matcher: PatternMatcher, path: Path) -> bool:
    return matcher.matches(str(path))  # type: ignore[arg-type]  # it takes text, whatever its stub says


def _patterns(path: Path) -> Sequence[str]:
    """The lines of a .dockerignore that are not comments. One that could not match what it means to is refused."""
    patterns = []
    for number, line in enumerate(read_text(path, limit=_LIMIT).split("\n"), 1):
        pattern = line.strip()
        if not pattern or pattern.startswith("#"):
            continue
        if UNDECODED in pattern or "\0" in pattern:  # zeros are UTF-16 that was not recognised
            raise undecoded_error(path, number)
        try:
            _matches(PatternMatcher([pattern]), Path())
        except re.error as error:
            cause = f"{pattern!r} is not a pattern: {error.msg}"
            raise InputError(cause, where=f"{path}:{number}", fix="check its brackets") from None
        patterns.append(pattern)
    return patterns
