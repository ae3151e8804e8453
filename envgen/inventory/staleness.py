"""Saying why an image is not the one of a profile as it now stands."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import yaml

from envgen.engine.client import Engine
from envgen.image.identity import image_files
from envgen.image.value import Image
from envgen.inventory.carried import carried_entry, carried_settings, is_as_built
from envgen.local.files import LocalFiles
from envgen.lock.changes import changes
from envgen.lock.entry import Entry
from envgen.profile.export import as_in_image, profile_yaml
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.store.records import COPIED, image_record_key
from envgen.text.urls import file_name


def changes_since(
    image: Image, profile: Profile, entry: Entry | None, files: LocalFiles, store: Store, engine: Engine
) -> list[str]:
    """A line for each thing that has changed since `image` was built. `entry` is the profile's current one."""
    if not is_as_built(image, engine):
        return ["it is not an image as envgen built it"]
    before = carried_settings(image, store, engine)
    now = yaml.safe_load(profile_yaml(as_in_image(profile), file_name))
    found = [_changed_key(key, before.get(key), now.get(key)) for key in _differing(before, now)]
    if entry and (earlier := carried_entry(image, store, engine)) and earlier != entry:
        found += [f"the lock: {change}" for change in changes(earlier, entry)] or ["the lock has changed"]
    digests = store.recall(COPIED, image_record_key(image.id))
    if digests is not None:
        found += _changed_files(digests, file_digests(profile, files))
    if found:
        return found
    if entry:
        return [f"something has changed in: {', '.join(map(os.path.relpath, image_files(profile)))}"]
    return ["it was built from another lock"]


def file_digests(profile: Profile, files: LocalFiles) -> dict[str, str]:
    """By the path from the profile, as text that JSON can hold."""
    home = os.path.dirname(profile.path)
    return {
        os.fsencode(os.path.relpath(path, home)).decode(errors="replace"): digest
        for origin in image_files(profile)
        for path, digest in files.digests(origin).items()
    }


def _changed_files(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for path in sorted(_differing(before, now)):
        if path not in now:
            yield f"{path} is gone"
        elif path not in before:
            yield f"{path} is new"
        else:
            yield f"{path} has changed"


def _differing(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [key for key in now | before if before.get(key) != now.get(key)]


def _changed_key(key: str, before: object, now: object) -> str:
    if isinstance(before, dict) or isinstance(now, dict):
        old, new = (table if isinstance(table, dict) else {} for table in (before, now))
        return f"`{key}` has changed: {', '.join(_differing(old, new))}"
    if key in ("apt", "conda", "pip", "constraints"):
        had, has = (specs if isinstance(specs, list) else [] for specs in (before, now))
        moves = [f"+{spec}" for spec in has if spec not in had] + [f"-{spec}" for spec in had if spec not in has]
        return f"`{key}` has changed: {' '.join(moves) or 'its order'}"
    return f"`{key}` has changed"
