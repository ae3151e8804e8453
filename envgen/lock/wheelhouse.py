"""The wheels and sdists on this machine that a profile names: by path, or by a directory in `find_links`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from envgen.profile.keys import Profile
from envgen.profile.requirement import Requirement, distribution_of
from envgen.text.urls import is_url, path_of


def paths_in(wanted: Iterable[Requirement]) -> list[Path]:
    """The local files that requirements name."""
    return [one.path for one in wanted if one.path]


def local_path(place: str) -> Path | None:
    """The path that `place` is, or that it stands for as a file: URL."""
    if not is_url(place):
        return Path(place)
    return path_of(place) if place.startswith("file:") else None


def local_directory(place: str) -> Path | None:
    """The directory that an entry of `find_links` names, which need not exist. None for a page."""
    path = local_path(place)
    if path is None or path.suffix in (".html", ".htm") or os.path.isfile(path):
        return None
    return path


def wheelhouses(profile: Profile) -> list[Path]:
    """The directories in the profile's `find_links`."""
    return list(filter(None, map(local_directory, profile.find_links)))


def distributions_in(directory: Path) -> dict[str, list[Path]]:
    """The wheels and sdists in a directory, by project."""
    found: dict[str, list[Path]] = {}
    if not directory.is_dir():
        return found
    for path in sorted(directory.iterdir()):
        distribution = distribution_of(path.name)
        if distribution and path.is_file():
            project, _ = distribution
            found.setdefault(project, []).append(path)
    return found
