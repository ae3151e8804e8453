"""The tree command."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.completion import complete_locked
from envgen.cli.options import Base, JsonFlag, Offline, Platform, ProfileNames, Route, Sets, Trust, open_profile
from envgen.cli.several import run_for_each
from envgen.progress import size_text
from envgen.terminal.output import print_json, print_table, printable
from envgen.text.wording import counted

if TYPE_CHECKING:
    from envgen.profile.keys import Profile
    from envgen.resolve.graph import PackageTree

_FOUNDATIONS = {"python": "Python and its libraries", "base": "the Debian system"}
_REPEATED = "(*)"


def tree(
    profiles: ProfileNames,
    why: Annotated[
        str | None,
        typer.Option(
            "--why", metavar="PACKAGE", help="Show only the ways to this package.", autocompletion=complete_locked
        ),
    ] = None,
    depth: Annotated[
        int | None, typer.Option("--depth", min=0, metavar="N", help="Show this many levels below the profile's own.")
    ] = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    offline: Offline = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what needs what in the lock, with the size of each download. Builds nothing.

    With several profiles or a pattern, --why ends with a table of the images that hold the package.
    """
    from envgen.api.tree import package_tree
    from envgen.profile.patterns import counts_as_several, expand_profiles

    names = expand_profiles(profiles)
    is_several = counts_as_several(profiles, names)
    trees: list[PackageTree] = []
    read: list[Profile] = []

    def show(name: str) -> int:
        loaded = open_profile(name, route, sets, base, platform, trust)
        found = package_tree(loaded, why=why, offline=offline, missing_ok=is_several)
        trees.append(found)
        read.append(loaded)
        if as_json:
            print_json(found)
        elif not is_several:
            print_tree(found, depth, is_whole=why is None)
        elif found.packages:
            print(printable(f"{found.profile}:"))
            print_tree(found, depth, is_whole=why is None)
            print(flush=True)
        return 0

    code = run_for_each(names, show, as_json, is_several=is_several)
    if why is not None and is_several and not as_json:
        _print_holders(why, trees, read, len(names))
    raise typer.Exit(code)


def _print_holders(package: str, trees: list[PackageTree], read: list[Profile], asked: int) -> None:
    """`trees` are of the profiles that could be `read`, out of `asked`."""
    from envgen.lock.file import own_entries
    from envgen.lock.lookup import name_like

    nodes = [(found.profile, found.packages[key]) for found in trees for key in found.found]
    if nodes:
        rows = [(profile, node.name, node.version, node.kind) for profile, node in nodes]
        print_table(("profile", "package", "version", "from"), rows)
    line = f"{package} is in {sum(bool(found.found) for found in trees)} of {counted(asked, 'image')}"
    if unread := asked - len(trees):
        line += f"; {unread} could not be read"
    if not nodes and (hint := name_like(package, [entry for profile in read for entry in own_entries(profile)])):
        line += f"; {hint}"
    print(printable(line))


def print_tree(found: PackageTree, depth: int | None, *, is_whole: bool) -> None:
    """A whole tree has one line each for Python and the Debian system, which nearly everything needs."""
    folded = {key for key, node in found.packages.items() if is_whole and node.stage in _FOUNDATIONS}
    drawing = _Drawing(found, folded, depth, has_totals=is_whole)
    for key in _roots(found, folded):
        drawing.draw(key)
    for stage, title in _FOUNDATIONS.items():
        if keys := [key for key in folded if found.packages[key].stage == stage]:
            kind, count = found.packages[keys[0]].kind, counted(len(keys), "package")
            python = found.packages.get("conda:python") if stage == "python" else None
            drawing.rows.append([title, python.version if python else "", kind, "", _size(found, keys), count])
    print_table(("package", "version", "from", "size", "in all" if is_whole else "", ""), drawing.rows)
    if drawing.has_repeats:
        print(f"{_REPEATED} what it needs is shown above")
    if is_whole:
        print(f"{counted(len(found.packages), 'package')}, {_size(found, found.packages)} to download")


def _roots(found: PackageTree, folded: set[str]) -> list[str]:
    """What the profile names; then what nothing needs; then one of each cycle that is still left out."""
    from envgen.resolve.graph import KINDS

    packages = found.packages
    roots = [key for key, node in packages.items() if node.asked_at and not (key in folded and node.name == "python")]
    roots.sort(key=lambda key: KINDS.index(packages[key].kind))
    reached = found.below(roots) | folded
    for key in sorted(packages.keys() - reached, key=lambda key: (bool(found.needed_by(key)), key)):
        if key not in reached:
            roots.append(key)
            reached |= found.below([key])
    return roots


def _size(found: PackageTree, keys: Iterable[str]) -> str:
    size = sum(found.packages[key].size for key in keys)
    return size_text(size) if size else "-"


class _Drawing:
    """The rows of a tree. What a package needs is drawn once, which also ends every cycle."""

    def __init__(self, found: PackageTree, folded: set[str], depth: int | None, *, has_totals: bool) -> None:
        self.rows: list[list[str]] = []
        self.has_repeats = False
        self._found = found
        self._folded = folded
        self._depth = depth
        self._has_totals = has_totals
        self._drawn: set[str] = set()
        is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        self._branch, self._last, self._trunk = ("├─ ", "└─ ", "│  ") if is_unicode else ("|- ", "`- ", "|  ")

    def draw(self, key: str, lead: str = "", indent: str = "", level: int = 0) -> None:
        node = self._found.packages[key]
        needs = [needed for needed in node.needs or () if needed not in self._folded]
        total = _size(self._found, self._found.below([key]) - self._folded) if needs and self._has_totals else ""
        is_repeat = bool(needs) and key in self._drawn
        self.has_repeats |= is_repeat
        name = f"{lead}{node.name} {_REPEATED}" if is_repeat else lead + node.name
        self.rows.append([name, node.version, node.kind, _size(self._found, [key]), total, self._remark(key, level)])
        if is_repeat or level == self._depth:
            return
        self._drawn.add(key)
        for needed in needs:
            branch, below = (self._last, "   ") if needed == needs[-1] else (self._branch, self._trunk)
            self.draw(needed, indent + branch, indent + below, level + 1)

    def _remark(self, key: str, level: int) -> str:
        node = self._found.packages[key]
        remarks = ["what it needs is not known"] if node.needs is None else []
        if level == 0 and node.asked_at:
            remarks.insert(0, node.asked_at.removeprefix(os.getcwd() + os.sep))
        elif level == 0 and node.stage in _FOUNDATIONS:
            remarks.insert(0, f"part of {_FOUNDATIONS[node.stage]}")
        elif level == 0:
            remarks.insert(0, "comes with Python" if key == "conda:pip" else "no package's metadata names it")
        return "; ".join(remarks)
