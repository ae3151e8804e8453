"""Which packages share a layer."""

from __future__ import annotations

from collections.abc import Sequence

from envgen.lock.entry import Package

Group = tuple[Package, ...]

_LARGE = 10_000_000  # bytes
_MOST_LARGE = 24  # of each kind in each stage; engines allow about 125 layers in all


def grouped(packages: Sequence[Package]) -> list[Group]:
    """Each large package alone, and then all the others."""
    large = sorted((one for one in packages if one.size >= _LARGE), key=lambda one: -one.size)[:_MOST_LARGE]
    rest = tuple(package for package in packages if package not in large)
    groups: list[Group] = [(package,) for package in large]
    return [*groups, rest] if rest else groups


def is_large(group: Group) -> bool:
    return len(group) == 1 and group[0].size >= _LARGE
