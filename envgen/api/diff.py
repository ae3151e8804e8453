"""`envgen diff`: two profiles, locks or images, package by package."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from envgen import progress
from envgen.api.lock import with_resolver
from envgen.api.named_images import Images, ImageToRead, image_to_read, with_images
from envgen.data.platforms import host_platform
from envgen.errors import InputError
from envgen.files.paths import StrPath
from envgen.lock.changes import Change, changes
from envgen.lock.entry import BasePin, Entry
from envgen.lock.file import read_lock
from envgen.profile.keys import Profile
from envgen.profile.load import load_profile
from envgen.profile.trust import require_trust
from envgen.resolve.current import lock_state
from envgen.store import Store

if TYPE_CHECKING:
    from envgen.inventory.installed.values import Contents, ImageContents


class Side(Struct, frozen=True):
    """A profile, a lock file or an image, and which of its entries is meant."""

    name: str
    route: str | None = None
    overrides: Mapping[str, str] = {}


def diff_packages(old: StrPath | Side, new: StrPath | Side, *, offline: bool = False) -> list[Change]:
    """`envgen diff`: each side is a profile, a lock file or an image.

    Nothing is written: a profile with no current lock is resolved in memory. An image counts for what is installed in
    it, and one in a registry is pulled for as long as that is read.
    """
    sides = [side if isinstance(side, Side) else Side(os.fspath(side)) for side in (old, new)]
    before, after = (_entry_or_image(side, offline) for side in sides)
    if isinstance(before, Entry) and isinstance(after, Entry):
        return changes(before, after)
    return with_images(lambda images: _with_an_image(before, after, images), offline=offline)


def _entry_or_image(side: Side, offline: bool) -> Entry | ImageToRead:
    if side.name.endswith(".lock") or _looks_like_a_lock(side.name):
        return _chosen_entry(side)
    if image := image_to_read(side.name, side.overrides.get("platform"), "profile, lock"):
        return image
    return _of_profile(load_profile(side.name, route=side.route, overrides=side.overrides), offline)


def _with_an_image(old: Entry | ImageToRead, new: Entry | ImageToRead, images: Images) -> list[Change]:
    from envgen.inventory.installed.differences import Holding, beside_lock, differences
    from envgen.inventory.installed.gaps import gaps_in

    def read(name: ImageToRead) -> ImageContents:
        image = images.read(name)
        for gap in gaps_in(image.contents, image.name):
            progress.warn(gap)
        return image

    def read_base(pin: BasePin, platform: str) -> Contents | None:
        contents = images.base(pin, platform)
        if contents is None:
            progress.warn(f"the base {pin.reference} is not here, so its packages show as differences; pull it first")
        return contents

    before, after = (side if isinstance(side, Entry) else read(side) for side in (old, new))
    if isinstance(before, Entry):
        assert not isinstance(after, Entry)
        return differences(*beside_lock(before, after, read_base))
    if isinstance(after, Entry):
        return differences(*reversed(beside_lock(after, before, read_base)))
    return differences(Holding(before.contents, before.entry), Holding(after.contents, after.entry))


def _looks_like_a_lock(name: str) -> bool:
    """Such as a copy from `git show`, under whatever name."""
    if not os.path.isfile(name):
        return False
    with open(name, "rb") as stream:
        head = stream.read(200)
    return b'"format"' in head and b'"entries"' in head


def _of_profile(profile: Profile, offline: bool) -> Entry:
    store = Store()
    require_trust(profile, store)
    if entry := lock_state(profile, store).entry:
        return entry
    progress.note(f"{profile.name} has no current lock, so it is resolved now; nothing is written")
    from envgen.resolve.following import following_entry

    return with_resolver(partial(following_entry, profile, need_base=False), profile, store, offline=offline)


def _chosen_entry(side: Side) -> Entry:
    """The entry that the flags ask for; where they leave a choice, the one that `build` would take."""
    sets = dict(side.overrides)
    platform, entries = sets.pop("platform", None), read_lock(Path(side.name)).entries
    fitting = [
        entry
        for entry in entries
        if (side.route or entry.route).lower() == entry.route
        and entry.platform.endswith(platform or "")
        and sets.items() <= entry.set.items()
    ]
    if not fitting:
        fix = f"it has: {'; '.join(map(_label, entries)) or 'nothing'}"
        raise InputError("has no entry for that --route, --platform and --set", where=side.name, fix=fix)
    chosen = min(fitting, key=lambda one: (len(one.set), one.route != "binary", one.platform != host_platform()))
    if len(fitting) > 1:
        progress.note(f"{side.name} has {len(fitting)} entries; comparing {_label(chosen)}")
    return chosen


def _label(entry: Entry) -> str:
    return ", ".join([entry.route, entry.platform, *(f"{name}={value}" for name, value in entry.set.items())])
