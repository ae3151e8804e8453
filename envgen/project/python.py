"""Choosing a Python for requirements that do not name theirs: old pins have no wheels for a new one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from envgen.fetch.fetcher import Fetcher
from envgen.files.reading import read_text
from envgen.profile.document import MAX_BYTES, Text
from envgen.profile.requirement import Requirement, requirements
from envgen.project.draft import conversion
from envgen.resolve.pip.owners import Owners

_AT_ONCE = 8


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
    wanted = requirements(specs)
    owners = Owners(fetcher)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        asking = [
            pool.submit(copy_context().run, _pythons, one, owners) for one in wanted if not one.marker and not one.file
        ]
        answers = [future.result() for future in asking]
    answers += [{f"3.{tag[1]}"} for one in wanted if (tag := re.search(r"-cp3(\d+)-cp3", one.file or ""))]
    return max(conversion().pythons, key=lambda python: sum(python in answer for answer in answers))


def _pythons(wanted: Requirement, owners: Owners) -> set[str]:
    """Those for which the requirement has a wheel."""
    # The publisher's index, which `init` adds by itself, need not be within reach.
    home = owners.first_with(wanted.name, owners.indexes)
    # A build such as +cu118 may be on another index, but is made for the same Pythons.
    bounds = SpecifierSet(re.sub(r"\+[\w.]+", "", wanted.bounds))
    machine = owners.profile.runs_on.machine
    found = set()
    for file in home.files if home else ():
        with suppress(InvalidWheelFilename, InvalidVersion, InvalidSpecifier):
            _, version, _, tags = parse_wheel_filename(file.file)
            if not bounds.contains(version.public, prereleases=bool(bounds.prereleases)):
                continue
            allowed = SpecifierSet(file.requires_python or "")
            for tag in (tag for tag in tags if re.fullmatch(rf"any|manylinux.*{machine}", tag.platform)):
                found |= {
                    python
                    for python in conversion().pythons
                    if _runs(tag.interpreter, tag.abi, python) and f"{python}.99" in allowed
                }
    return found


def _runs(interpreter: str, abi: str, python: str) -> bool:
    if not (tag := re.fullmatch(r"(cp|py)3(\d*)", interpreter)):
        return False
    built, minor = int(tag[2] or 0), int(python.partition(".")[2])
    return built <= minor if tag[1] == "py" or abi == "abi3" else built == minor
