"""How layers get the files of locked packages, and name them in progress."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from envgen.lock.entry import Package
from envgen.text.wording import first_few

Fetch = Callable[[Iterable[Package]], list[Path]]
"""Gives the file of each package, downloading those that the store lacks."""

_MOST_NAMED = 4


def described(packages: Sequence[Package]) -> str:
    """Some packages of one kind in a few words."""
    if len(packages) == 1:
        return f"{packages[0].kind}: {packages[0].name} {packages[0].version}"
    largest_first = sorted(packages, key=lambda package: -package.size)
    return f"{packages[0].kind}: {first_few([package.name for package in largest_first], _MOST_NAMED)}"
