"""Where the files of an operator, of its reference and of their neighbours go in the image."""

from __future__ import annotations

import filecmp
import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from envgen.errors import InputError
from envgen.files.archives import TarEntry, directory, path_entries
from envgen.profile.functions import Function

_APART = "envgen-reference"
"""The directory for a reference whose file has the name of the operator's."""


@dataclass
class Code:
    """The user's files, side by side as a script's are. `where` is the check's place in the profile."""

    where: str
    places: dict[str, Path] = field(default_factory=dict)

    def add(self, path: Path) -> str:
        other = self.places.setdefault(path.name, path)
        if not _is_same(other, path):
            cause = f"two different files named {path.name} would be beside the operator"
            raise InputError(cause, where=self.where, fix="rename one, or list its directory in `files` instead")
        return path.name

    def add_function(self, function: Function, *, may_be_apart: bool = False) -> dict[str, str]:
        """What the probe finds it by. If a listed directory has its file, it is imported from there."""
        path = Path(function.path)
        place = self._place_in_directory(path)
        if not place and may_be_apart and not _is_same(self.places.get(path.name, path), path):
            place = f"{_APART}/{path.name}"
            self.places[place] = path
        return {"path": place or self.add(path), "name": function.name, "title": function.title}

    def entries(self, folder: str) -> Iterator[TarEntry]:
        yield directory(folder), None
        for place, path in self.places.items():
            if "/" in place:
                yield directory(f"{folder}/{_APART}"), None
            yield from path_entries(path, f"{folder}/{place}")

    def _place_in_directory(self, path: Path) -> str | None:
        """By its content, since a bundle, a pull and the store each keep a check's files apart."""
        for place, listed in self.places.items():
            for found in sorted(listed.rglob(glob.escape(path.name))) if listed.is_dir() else ():
                if not found.is_symlink() and _is_same(found, path):
                    return f"{place}/{found.relative_to(listed).as_posix()}"
        return None


def _is_same(one: Path, other: Path) -> bool:
    return one.samefile(other) or (one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False))
