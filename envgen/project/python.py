"""Choosing a Python for requirements that do not name theirs: old pins have no wheels for a new one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from envgen.fetch.fetcher import Fetcher
from envgen.files.reading import read_text
from envgen.profile.document import MAX_BYTES, Text
from envgen.profile.requirement import Requirement, requirements
from envgen.project.draft import conversion
from envgen.resolve.pip.owners import Owners

_AT_ONCE = 8  # requests to the index
_CPYTHON_WHEEL = re.compile(r"-cp3(?P<minor>\d+)-cp3")


def stated_python(path: Path) -> Text | None:
    """The version in the header that pip-compile or uv wrote, or in a file that other tools keep beside this one."""
    patterns = {
        path: r"(?im)^#.*(?:pip-compile with python |--python-version[= ])(\d\.\d+)",
        path.with_name(".python-version"): r"\A\s*(\d\.\d+)",
        path.with_name("runtime.txt"): r"\A\s*python-(\d\.\d+)",
    }
    for file, pattern in patterns.items():
        if file.is_file() and (found := re.search(pattern, read_text(file, limit=MAX_BYTES))):
            return Text(found[1], str(file))
    return None


def python_with_wheels(specs: Sequence[str], fetcher: Fetcher) -> str:
    """The newest Python for which the most requirements have a Linux wheel."""
    everything = requirements(specs)
    from_index = [wanted for wanted in everything if not wanted.marker and not wanted.file]
    owners = Owners(fetcher)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        asking = [pool.submit(copy_context().run, _pythons, wanted, owners) for wanted in from_index]
        answers = [future.result() for future in asking]
    for wanted in everything:
        if wheel := _CPYTHON_WHEEL.search(wanted.file or ""):
            answers.append({f"3.{wheel['minor']}"})
    return max(conversion().pythons, key=lambda python: sum(python in answer for answer in answers))


def _pythons(wanted: Requirement, owners: Owners) -> set[str]:
    """The Pythons for which the requirement has a wheel."""
    # The publisher's index, which `init` adds by itself, need not be within reach.
    home = owners.first_with(wanted.name, owners.indexes)
    # A build such as +cu118 may be on another index, but is made for the same Pythons.
    bounds = SpecifierSet(re.sub(r"\+[\w.]+", "", wanted.bounds))
    machine = owners.profile.runs_on.machine
    found: set[str] = set()
    for file in home.files if home else ():
        with suppress(InvalidWheelFilename, InvalidVersion, InvalidSpecifier):
            _, version, _, tags = parse_wheel_filename(file.file)
            if not bounds.contains(version.public, prereleases=bool(bounds.prereleases)):
                continue
            allowed = SpecifierSet(file.requires_python or "")
            for python in conversion().pythons:
                last_patch = f"{python}.99"
                if last_patch in allowed and any(_runs_on(tag, python, machine) for tag in tags):
                    found.add(python)
    return found


def _runs_on(tag: Tag, python: str, machine: str) -> bool:
    """Whether a wheel with this tag installs on Linux, with a Python such as 3.8."""
    interpreter = re.fullmatch(r"(?P<kind>cp|py)3(?P<minor>\d*)", tag.interpreter)
    if not interpreter or not re.fullmatch(rf"any|manylinux.*{machine}", tag.platform):
        return False
    built_for = int(interpreter["minor"] or 0)
    minor = int(python.partition(".")[2])
    suits_later_ones = interpreter["kind"] == "py" or tag.abi == "abi3"
    return built_for <= minor if suits_later_ones else built_for == minor
