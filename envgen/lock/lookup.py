"""Finding a package in a lock entry by the name that a user typed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from envgen.debian.source_package import source_in_path
from envgen.errors import InputError, did_you_mean
from envgen.lock.entry import Entry, ModelPin, Package, TreePin
from envgen.lock.file import lock_path
from envgen.profile.keys import Profile
from envgen.profile.naming import command_for
from envgen.profile.requirement import pip_name


class NotLockedError(InputError):
    """The lock has no package of that name."""

    def __init__(self, name: str, profile: Profile, entry: Entry) -> None:
        fix = did_you_mean(name, locked_names(entry)) or f"`{command_for('tree', profile)}` shows those that it has"
        super().__init__(f"the lock has no package {name}", where=lock_path(profile), fix=fix)
        self.name = name


def packages_named(name: str, entry: Entry) -> list[Package]:
    """Of any kind and stage. A conda package also answers to what pip calls it, and Debian's to its source's name."""
    typed = name.strip().lower()
    return [
        one
        for one in entry.packages
        if typed in (one.name, _source_of(one)) or _as_pip_name(typed) in one.distributions
    ]


def trees_named(name: str, entry: Entry) -> list[TreePin]:
    return [tree for tree in entry.trees if tree.name == _as_pip_name(name.strip())]


def models_named(name: str, entry: Entry) -> list[ModelPin]:
    return [model for model in entry.models if model.repo.lower() == name.strip().lower()]


def in_image_named(name: str, entry: Entry) -> list[tuple[str, str]]:
    """The kind and the own name of each package, tree or model of the image that answers to `name`."""
    found: list[tuple[str, str]] = [(one.kind, one.name) for one in packages_named(name, entry) if one.in_image]
    found += [("pip", tree.name) for tree in trees_named(name, entry)]
    return found + [("model", model.repo) for model in models_named(name, entry)]


def is_locked(name: str, entry: Entry) -> bool:
    """Whether a package of any stage, a tree or a model answers to `name`."""
    return bool(packages_named(name, entry) or trees_named(name, entry) or models_named(name, entry))


def locked_names(entry: Entry) -> list[str]:
    """Of all its packages, trees and models."""
    names = [package.name for package in entry.packages] + [tree.name for tree in entry.trees]
    return names + [model.repo for model in entry.models]


def name_like(name: str, entries: Iterable[Entry]) -> str | None:
    """A fix that offers the nearest name in any of these entries, if one is near."""
    return did_you_mean(name, {known for entry in entries for known in locked_names(entry)} - {name})


def refuse_unknown(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """For --upgrade-package over several locks: a misspelt name must not look like a family that needed no patch."""
    for name in names:
        if not any(is_locked(name, entry) for entry in entries):
            fix = name_like(name, entries) or "check the name and the pattern"
            which = "the one lock has no" if len(entries) == 1 else f"none of the {len(entries)} locks has a"
            raise InputError(f"{which} package {name}", where="-P", fix=fix)


def _source_of(package: Package) -> str | None:
    return source_in_path(package.file) if package.kind == "apt" else None


def _as_pip_name(name: str) -> str | None:
    """None for one such as g++, of which pip would see only the start."""
    return pip_name(name) if name.replace("-", "").replace("_", "").replace(".", "").isalnum() else None
