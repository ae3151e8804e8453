"""What needs what in an image, as a value."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

KINDS = ("pip", "conda", "apt", "model")
"""In the order that they are shown."""


class Node(Struct, frozen=True, kw_only=True):
    """One package of an image."""

    kind: str
    """One of KINDS."""
    name: str
    version: str
    stage: str
    """`base` for the Debian system, `python` for the interpreter and its libraries, and otherwise `image`."""
    size: int = 0
    """Of its download, in bytes. A directory or a repository has none."""
    needs: tuple[str, ...] | None = ()
    """The keys of the packages that it needs. None if its metadata could not be had."""
    asked_at: str | None = None
    """The `file:line` that names it, if the profile does."""


def key_of(kind: str, name: str) -> str:
    return f"{kind}:{name}"


class PackageTree(Struct, frozen=True):
    """The packages of a profile's image, by KIND:NAME. Their `needs` may go round in cycles."""

    profile: str
    packages: dict[str, Node]
    found: tuple[str, ...] = ()
    """With --why: the keys of the packages that answer to that name."""

    def needed_by(self, key: str) -> list[str]:
        """The packages that need this one directly."""
        return [other for other, node in self.packages.items() if key in (node.needs or ())]

    def below(self, keys: Iterable[str]) -> set[str]:
        """These packages and all that they need."""
        return _reached(keys, lambda key: self.packages[key].needs or ())

    def leading_to(self, keys: Iterable[str]) -> PackageTree:
        """The part of it that lies on a way to one of these packages."""
        found = tuple(dict.fromkeys(filter(self.packages.__contains__, keys)))
        kept = _reached(found, self.needed_by)
        packages = {
            key: replace(node, needs=tuple(filter(kept.__contains__, node.needs)) if node.needs else node.needs)
            for key, node in self.packages.items()
            if key in kept
        }
        return PackageTree(self.profile, packages, found)


def _reached(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(starts)
    while pending:
        key = pending.pop()
        if key not in found:
            found.add(key)
            pending += neighbours(key)
    return found
