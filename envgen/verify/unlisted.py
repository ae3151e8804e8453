"""A module that a check lacked, and that is a file of the user's which its `files` does not list."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from envgen.profile.functions import function_in
from envgen.profile.keys import Check, Profile
from envgen.verify.report import UNLISTED_FILE, CheckResult


def with_unlisted_file(row: CheckResult, check: Check, profile: Profile) -> CheckResult:
    """`check` has its files where the user keeps them. The path is given as its profile would name it."""
    if not row.missing_module or not (check.script or check.reference):
        return row
    home = Path(profile.where("checks", check.script or check.op or "").rpartition(":")[0] or profile.path).parent
    functions = filter(None, map(function_in, (check.op, check.reference)))
    sent = [Path(path) for path in (check.script, *(one.path for one in functions), *check.files) if path]
    name = row.missing_module.partition(".")[0]
    if any(path.name in (name, f"{name}.py") for path in sent):  # what it lacks is a part of that
        return row
    folders = [folder for path in sent for folder in _import_roots(path)] + [home]
    found = next((path for folder in folders for path in _modules_named(name, folder)), None)
    if found is None:
        return row
    return replace(row, metrics=row.metrics | {UNLISTED_FILE: Path(os.path.relpath(found, home)).as_posix()})


def _import_roots(path: Path) -> Iterator[Path]:
    """Its own directory, and the one above each package that it is in."""
    yield path.parent
    for folder in path.parents:
        if not os.path.exists(folder / "__init__.py"):
            return
        yield folder.parent


def _modules_named(name: str, folder: Path) -> Iterator[Path]:
    """A package, a source file or an extension. A directory with no code in it only shares the name."""
    if any((folder / name).glob("*.py")):
        yield folder / name
    for pattern in (f"{name}.py", f"{name}.so", f"{name}.*.so"):
        yield from sorted(folder.glob(pattern))
