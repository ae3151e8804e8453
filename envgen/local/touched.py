"""Whether an edited path bears on a profile's image or on its checks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from envgen.image.identity import image_files
from envgen.local.outputs import inputs_of
from envgen.local.selection import Selection
from envgen.profile.export import host_paths
from envgen.profile.keys import Profile

_IGNORE_FILES = (".dockerignore", ".gitignore")


def touching(profile: Profile, edited: Iterable[Path]) -> list[Path]:
    """Those of the absolute paths `edited`, which need not exist any more, that the profile reads or did read."""
    inputs = _Inputs(profile)
    return [path for path in edited if inputs.include(path)]


class _Inputs:
    """What one profile reads. Where that is in doubt, a path counts."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # A directory that is also read for something else may be filtered in another way there.
        others = _read_for_other_ends(profile)
        self._origins: dict[Path, list[str]] = {}
        for origin in filter(os.path.isdir, image_files(profile)):
            if _real(origin) not in others:
                self._origins.setdefault(_real(origin), []).append(origin)
        self._selected: dict[Path, set[Path]] = {}
        named = [*inputs_of(profile), *_mounted_for_checks(profile)]
        self._paths = {spelling for path in named for spelling in _spellings(path)}

    def include(self, path: Path) -> bool:
        if path.name in _IGNORE_FILES and any(_is_filtered_by(path, read) for read in self._paths):
            return True
        # A path above an input is a link or a submodule.
        if any(read.is_relative_to(path) for read in self._paths):
            return True
        return any(self._takes(read, path) for read in self._paths if path.is_relative_to(read))

    def _takes(self, directory: Path, path: Path) -> bool:
        """Whether a file in a directory is taken, and not left out by .dockerignore or as one of envgen's own."""
        if directory not in self._origins or not path.is_file():
            return True
        if directory not in self._selected:
            selections = [Selection(origin, self._profile) for origin in self._origins[directory]]
            self._selected[directory] = {directory / item.name for one in selections for item in one.items}
        return path in self._selected[directory]


def _read_for_other_ends(profile: Profile) -> set[Path]:
    only_others = replace(profile, copy=(), pip=())
    return set(map(_real, [*host_paths(only_others, find_links=True), *_mounted_for_checks(profile)]))


def _mounted_for_checks(profile: Profile) -> list[str]:
    return [str(mount.host_path) for mount in profile.mounted] if profile.checks else []


def _is_filtered_by(ignore_file: Path, read: Path) -> bool:
    return read.is_dir() and (read.is_relative_to(ignore_file.parent) or ignore_file.is_relative_to(read))


def _spellings(path: str) -> set[Path]:
    """Where it leads, and each link on the way there."""
    written = Path(os.path.abspath(path))
    links = [_real(step.parent) / step.name for step in (written, *written.parents) if step.is_symlink()]
    return {_real(path), *links}


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
