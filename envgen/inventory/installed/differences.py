"""What differs between an image and another image or a lock entry."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from envgen.image import layout
from envgen.inventory.installed.locked import locked_contents
from envgen.inventory.installed.values import Contents, ImageContents, Installed, Provenance
from envgen.lock.changes import Change, changes
from envgen.lock.entry import BasePin, Entry

_PACKAGE_KINDS = ("apt", "conda", "pip")

_Copies = dict[tuple[str, str], list[Installed]]
"""By kind and name."""


class Holding(NamedTuple):
    """One side of a comparison."""

    contents: Contents
    entry: Entry | None
    """The lock entry that it is, or that it was built from and has not been changed since."""


def beside_lock(
    entry: Entry, image: ImageContents, read_base: Callable[[BasePin, str], Contents | None]
) -> tuple[Holding, Holding]:
    """A lock entry and an image, without what the entry does bring into an image but cannot list.

    That is its base's packages, what its builds make, and the version that a project's directory has by now.
    """
    found = [one for one in image.contents.packages if not one.is_bundled]
    made = image.provenance
    if made and (made.entry.base, made.entry.sources) != (entry.base, entry.sources):
        made = None
    is_all_locked = bool(made and made.is_all_locked)
    base = read_base(entry.base, entry.platform) if entry.base and not is_all_locked else None
    expected = locked_contents(entry, base)
    wanted = [one for one in expected.packages if not one.is_bundled]
    for tree in entry.trees:
        built = [one.version for one in found if one.origin and (one.kind, one.name) == ("pip", tree.name)]
        version = built[0] if built and tree.directory is not None else tree.version
        wanted.append(Installed(kind="pip", name=tree.name, version=version))
    if made and entry.base and is_all_locked:
        trees = {tree.name for tree in (*entry.trees, *made.entry.trees)}
        found = [one for one in found if one.locked or (one.origin and one.name in trees)]
        expected = replace(expected, unread=image.contents.unread)
    elif made:
        listed = {one.identity for one in wanted}
        found = [one for one in found if one.locked or one.identity in listed or not _is_own_work(one, made)]
    return (
        Holding(replace(expected, packages=tuple(wanted)), entry),
        Holding(replace(image.contents, packages=tuple(found)), image.entry),
    )


def _is_own_work(package: Installed, made: Provenance) -> bool:
    """Whether one of the profile's source builds made it, or the profile copied it in."""
    if package.kind == "pip" and package.origin.startswith(f"file://{layout.SOURCES}/") and made.entry.sources:
        return True
    if package.kind == "pip" and package.name in made.provided:
        return bool(package.origin) or made.is_as_built
    if package.kind == "apt" or not _is_among(package.record, made.own_paths):
        return False
    # Something may have been installed later into a directory that the profile fills as a whole.
    is_by_name = not _is_among(f"{posixpath.dirname(package.record)}/another-0.dist-info", made.own_paths)
    return is_by_name or made.is_all_locked


def _is_among(record: str, patterns: Sequence[str]) -> bool:
    """A profile may name site-packages by the link to it."""
    paths = [f"/{record}", re.sub(rf"{layout.PREFIX}/lib/[^/]+/site-packages", layout.SITE_PACKAGES, f"/{record}")]
    with_contents = [pattern.rstrip("/") + ending for pattern in patterns for ending in ("", "/*")]
    return any(fnmatchcase(path, pattern) for path in paths for pattern in with_contents)


def differences(old: Holding, new: Holding) -> list[Change]:
    """Sorted by kind, name and stage. Where both have a lock entry, what else that pins is compared too."""
    pinned = changes(old.entry, new.entry) if old.entry and new.entry else []
    of_files = {(one.kind, one.name): one for one in pinned if one.kind in _PACKAGE_KINDS and one.stage == "image"}
    found = [one for one in pinned if one.kind not in _PACKAGE_KINDS or one.stage != "image"]
    before, after = _by_name(old.contents), _by_name(new.contents)
    for key in before.keys() | after.keys():
        if change := _change(key, before.get(key, []), after.get(key, []), of_files.get(key)):
            found.append(change)
    found += _of_unread(old.contents, new.contents)
    return sorted(found, key=lambda change: (change.kind, change.name, change.stage))


def _by_name(contents: Contents) -> _Copies:
    copies: _Copies = defaultdict(list)
    for package in contents.packages:
        copies[package.kind, package.name].append(package)
    return copies


def _change(
    key: tuple[str, str], old: Sequence[Installed], new: Sequence[Installed], of_file: Change | None
) -> Change | None:
    """`of_file` is what the two locks say has changed. It counts only if both sides have what their lock says."""

    def differ(fact: Callable[[Installed], str]) -> bool:
        return sorted(map(fact, old)) != sorted(map(fact, new))

    def shown(fact: Callable[[Installed], str]) -> Change:
        return Change(*key, "image", *(", ".join(sorted(map(fact, copies))) or None for copies in (old, new)))

    if differ(lambda one: one.plain_version):
        return shown(lambda one: one.version)
    are_as_locked = all(one.locked or one.origin or not one.record for one in (*old, *new))
    if of_file and of_file.old and of_file.new and are_as_locked:
        return of_file
    if differ(lambda one: f"{one.plain_version}={one.build}"):
        return shown(lambda one: f"{one.version}={one.build}")
    return None


def _of_unread(old: Contents, new: Contents) -> Iterator[Change]:
    """Packages that cannot be listed do not pass for equal unless their records are."""
    for manager in old.unread.keys() | new.unread.keys():
        was, now = old.unread.get(manager), new.unread.get(manager)
        if was != now:
            yield Change(manager, "database", "image", was and was[:12], now and now[:12])
