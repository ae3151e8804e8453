"""Finding the image that was made from a profile, its lock, its variables and its files as they now stand.

A tag is only a hint: it may be stale, or another variant's.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.errors import MachineError
from envgen.image.identity import INPUTS_LABEL, image_files, image_key
from envgen.inventory.contents import carried_entry, carried_file, is_unchanged
from envgen.inventory.variants import Variant, variant_key
from envgen.local.files import LocalFiles, local_files
from envgen.lock.changes import changes
from envgen.lock.entry import Entry
from envgen.lock.file import own_entries
from envgen.profile.export import as_in_image, profile_yaml
from envgen.profile.keys import Profile, Source
from envgen.resolve.current import StaleLockError, standing_entry
from envgen.text.urls import file_name
from envgen.text.wording import first_few
from envgen.verify.verdict import known_to_fail

Inspected = Mapping[str, Any]

_MOST_CHANGES = 12


class NotBuiltError(MachineError):
    """The engine has no image of the profile as it now stands."""


class BuiltImage(NamedTuple):
    id: str
    tag: str | None
    key: str
    """The hash of its inputs."""
    entry: Entry


def find_image(session: Session, files: LocalFiles | None = None) -> BuiltImage:
    """The profile's image, however it got into the engine. If there is none, the error says what has changed."""
    profile = session.profile
    if files is None:
        with local_files(profile, session.store) as files:
            return find_image(session, files)
    entry, stale = None, None
    try:
        entry = standing_entry(profile, session.store)
    except StaleLockError as error:
        stale = error
    if entry and (image := _with_key(session, key := image_key(profile, entry, files))):
        return _built(profile, image, key, entry)
    if profile.unsupplied and (found := _with_any_supplied_file(session, files)):
        return found
    raise _not_built(session, files, entry, stale)


def image_to_run(session: Session, reference: str | None) -> str:
    """The ID of the image that is named, pulled if need be; or with no `reference`, that of the profile's own."""
    if reference:
        return str((session.engine.inspect(reference) or session.engine.pull(reference))["Id"])
    image = find_image(session).id
    if known_to_fail(session, image):
        progress.warn(f"the image of {session.profile.name} failed a check when it was last verified")
    return image


def remember_image(session: Session, image: str, files: LocalFiles, *, key: str | None) -> set[str]:
    """Note an image as envgen's; with a `key`, also as the one that `build` reuses for those inputs.

    Gives the paths in the store that are to last as long as the image does.
    """
    store, short = session.store, image.removeprefix("sha256:")
    store.own_image(image)
    store.remember("copied", short, _digests(session.profile, files))
    paths = {f"records/{kind}/{short}.json" for kind in ("owned", "copied", "checked")}
    if key:
        store.remember("built", key, image)
        paths.add(f"records/built/{key}.json")
    return paths


def _built(profile: Profile, image: Inspected, key: str, entry: Entry) -> BuiltImage:
    tags = sorted(image.get("RepoTags") or (), key=lambda tag: not tag.endswith(profile.tag))
    return BuiltImage(image["Id"], next(iter(tags), None), key, entry)


def _with_key(session: Session, key: str) -> Inspected | None:
    """An image that is derived from ours has the same labels, so a label counts only with the image's history."""
    recorded = session.store.recall("built", key, str)
    for image in _candidates(session, f"{INPUTS_LABEL}={key}", recorded):
        if _label(image) == key and (image["Id"] == recorded or _is_original(session, image)):
            return image
    return None


def _candidates(session: Session, label: str, recorded: str | None = None) -> Iterator[Inspected]:
    """The likeliest first, since listing images is slow."""
    yield from _existing(session, [session.profile.tag, recorded])
    yield from _existing(session, session.engine.api.images(quiet=True, all=True, filters={"label": label}))


def _existing(session: Session, references: Iterable[str | None]) -> Iterator[Inspected]:
    for reference in references:
        if reference and (image := session.engine.inspect(reference)):
            yield image


def _label(image: Inspected) -> str | None:
    labels: dict[str, str] = image["Config"].get("Labels") or {}
    return labels.get(INPUTS_LABEL)


def _is_original(session: Session, image: Inspected) -> bool:
    """Whether its last step is envgen's: the layer with the lock, or the label that ends a Dockerfile's build."""
    if is_unchanged(session, image):
        return True
    history = session.engine.api.history(image["Id"])
    last = history[0].get("CreatedBy", "") if history else ""
    return "LABEL" in last and f"{INPUTS_LABEL}={_label(image)}" in last.replace('"', "")


def _with_any_supplied_file(session: Session, files: LocalFiles) -> BuiltImage | None:
    """Whoever pulled the image need not have a file that must be supplied, so the lock says which one it was."""
    profile, entries = session.profile, own_entries(session.profile)
    for image in _candidates(session, f"envgen.profile={profile.repository}"):
        entry = carried_entry(session, image) if _label(image) and _is_original(session, image) else None
        if entry is None or entry not in entries:
            continue
        theirs = _carried_settings(session, image).get("sources", {})
        given = {name: msgspec.convert(theirs[name], Source) for name in profile.unsupplied if name in theirs}
        key = image_key(replace(profile, sources=profile.sources | given), entry, files)
        if key == _label(image) and all(profile.stated_hash(pin.name) in (None, pin.sha256) for pin in entry.sources):
            return _built(profile, image, key, entry)
    return None


def _not_built(session: Session, files: LocalFiles, entry: Entry | None, stale: StaleLockError | None) -> MachineError:
    profile = session.profile
    name = profile.name if profile.builtin else os.path.relpath(profile.path)
    cause = f"there is no image of {name} as it now stands"
    if stale:
        cause += f"; its lock {stale.state}"
    if nearest := _nearest(session):
        listed = first_few(list(_changes(session, nearest, files, entry)), _MOST_CHANGES, "\n    ")
        title = next(iter(nearest.get("RepoTags") or ()), nearest["Id"].removeprefix("sha256:")[:12])
        cause += f"\n  {title} differs:\n    {listed}"
    words = [name, *(["--route", profile.route] if len(profile.routes) > 1 else [])]
    was_set = profile.overrides or any(place.startswith("--set") for place in profile.places.values())
    same = ", with the same --set" if was_set else ""
    return NotBuiltError(cause, fix=f"run `envgen build {shlex.join(words)}`{same}; or name an image with --image")


def _nearest(session: Session) -> Inspected | None:
    """The image that this variant last had, or else whichever has its tag."""
    variant = session.store.recall("variants", variant_key(session.profile), Variant)
    images = [attempt.image for attempt in reversed(variant.attempts)] if variant else []
    return next(_existing(session, [*images, session.profile.tag]), None)


def _changes(session: Session, image: Inspected, files: LocalFiles, entry: Entry | None) -> Iterator[str]:
    profile = session.profile
    if not _label(image) or not _is_original(session, image):
        yield "it is not an image as envgen built it"
        return
    before, now = _carried_settings(session, image), yaml.safe_load(profile_yaml(as_in_image(profile), file_name))
    found = [_changed_key(key, before.get(key), now.get(key)) for key in _differing(before, now)]
    if entry and (earlier := carried_entry(session, image)) and earlier != entry:
        found += [f"the lock: {change}" for change in changes(earlier, entry)] or ["the lock has changed"]
    digests = session.store.recall("copied", image["Id"].removeprefix("sha256:"), dict[str, str])
    if digests is not None:
        current = _digests(profile, files)
        for path in sorted(_differing(digests, current)):
            how = "is gone" if path not in current else "has changed" if path in digests else "is new"
            found.append(f"{path} {how}")
    if not found and entry:
        found.append(f"something has changed in: {', '.join(map(os.path.relpath, image_files(profile)))}")
    yield from found or ["it was built from another lock"]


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


def _carried_settings(session: Session, image: Inspected) -> dict[str, Any]:
    settings = yaml.safe_load(carried_file(session, image, "profile.yaml") or b"")
    return settings if isinstance(settings, dict) else {}


def _digests(profile: Profile, files: LocalFiles) -> dict[str, str]:
    """By the path from the profile, as text that JSON can hold."""
    home = os.path.dirname(profile.path)
    return {
        os.fsencode(os.path.relpath(path, home)).decode(errors="replace"): digest
        for origin in image_files(profile)
        for path, digest in files.digests(origin).items()
    }
