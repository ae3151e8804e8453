"""Patterns such as 'tvm-*', which stand for several profiles."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from envgen.errors import InputError
from envgen.profile.finding import PROJECT_PROFILE, SUFFIXES, builtin_names
from envgen.profile.load import files_extended
from envgen.text.sorting import natural_key

_IMAGE_ON_IPV6 = re.compile(r"\s*(docker://)?\[[0-9A-Fa-f]*:[0-9A-Fa-f:]*\][:/]")


def expand_profiles(names: str | Iterable[str]) -> list[str]:
    """`names` with each pattern replaced by the built-in profiles, YAML files and projects that match it.

    Each comes once, and a parent before its children, since they follow its lock.
    """
    found: list[str] = []
    for name in [names] if isinstance(names, str) else names:
        is_pattern = re.search(r"[*?[]", name) and not os.path.exists(name) and not _IMAGE_ON_IPV6.match(name)
        found += _matching(name) if is_pattern else [name]
    unique = list(dict.fromkeys(found))
    return _parents_first(unique) if len(unique) > 1 else unique


def counts_as_several(arguments: Sequence[str], names: Sequence[str]) -> bool:
    """`names` are what `arguments` stand for. A pattern counts so even with one match, for the sake of scripts."""
    return len(names) > 1 or set(names) != set(arguments)


def _matching(pattern: str) -> list[str]:
    builtins = [] if "**" in pattern else fnmatch.filter(builtin_names(), pattern.lower())
    paths = glob.glob(os.path.expanduser(pattern), recursive=True)
    files = [path for path in paths if path.lower().endswith(SUFFIXES) and os.path.isfile(path)]
    projects = [path for path in paths if os.path.isfile(os.path.join(path, PROJECT_PROFILE))]
    if not builtins and not files and not projects:
        raise InputError(f"no profile matches {pattern!r}", fix="see `envgen list`, or give the paths of YAML files")
    # A project that matches is taken as one, and so needs --trust, even if its file matches too.
    of_projects = {os.path.join(path, PROJECT_PROFILE) for path in projects}
    paths = projects + [path for path in files if path not in of_projects]
    # A file named like a built-in match would be built to the same tag.
    paths = [path for path in paths if os.path.splitext(path)[0] not in builtins]
    return sorted(builtins, key=natural_key) + sorted(paths, key=natural_key)


def _parents_first(names: list[str]) -> list[str]:
    """The order is otherwise kept. One that does not load stays where it is, for the command to say why."""
    paths: dict[str, Path] = {}
    parents: dict[str, set[Path]] = {name: set() for name in names}
    for name in names:
        with suppress(InputError):
            paths[name], parents[name] = files_extended(name)
    ordered: list[str] = []
    for name in names:
        ancestors = [other for other in paths if paths[other] in parents[name]]
        ordered += [*sorted(ancestors, key=lambda other: len(parents[other])), name]
    return list(dict.fromkeys(ordered))
