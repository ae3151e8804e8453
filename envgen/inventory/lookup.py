"""Finding the image that was made from a profile, its lock, its variables and its files as they now stand.

A tag is only a hint: it may be stale, or another variant's.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from envgen import progress
from envgen.engine.client import Engine
from envgen.errors import MachineError
from envgen.image.identity import image_key
from envgen.image.value import INPUTS_LABEL, PROFILE_LABEL, Image
from envgen.inventory.carried import carried_entry, carried_settings, is_as_built
from envgen.inventory.edits import edits_since, warn_of_compiled
from envgen.inventory.staleness import changes_since, file_digests
from envgen.inventory.variants import Builds
from envgen.local.files import LocalFiles, local_files
from envgen.lock.entry import Entry
from envgen.lock.file import own_entries
from envgen.profile.keys import Profile, Source
from envgen.resolve.current import StaleLockError, require_current_entry
from envgen.store import Store
from envgen.store.records import BUILT, CHECKED, COPIED, OWNED, image_record_key
from envgen.text.wording import first_few, short_id
from envgen.verify.verdict import known_to_fail

_MOST_CHANGES = 12


class NotBuiltError(MachineError):
    """The engine has no image of the profile as it now stands."""


class BuiltImage(NamedTuple):
    """The image of a profile, in the engine."""

    id: str
    tag: str | None
    key: str
    """The hash of its inputs."""
    entry: Entry


class ImageFinder:
    """Looks for the images of one profile, whose local files are as `files` has them."""

    def __init__(self, profile: Profile, files: LocalFiles, store: Store, engine: Engine) -> None:
        self._profile = profile
        self._files = files
        self._store = store
        self._engine = engine

    def find(self, *, with_edits: bool = False) -> BuiltImage:
        """The profile's image, however it got into the engine. If there is none, the error says what has changed.

        `with_edits`, the code of its editable projects may have changed since, as it is going to be mounted.
        """
        profile = self._profile
        entry, stale = None, None
        try:
            entry = require_current_entry(profile, self._store)
        except StaleLockError as error:
            stale = error
        if entry and (found := self._with_entry(entry)):
            return found
        if profile.unsupplied and (found := self._with_any_supplied_file()):
            return found
        if entry and with_edits and (found := self._before_edits(entry)):
            return found
        raise self._not_built(entry, stale)

    def reusable(self, entry: Entry, target: str = "final") -> str | None:
        """The image that this store records for these inputs, if the engine still has it."""
        image = self._store.recall(BUILT, image_key(self._profile, entry, self._files.hash, target))
        return image if image and self._engine.image(image) else None

    def remember(self, image: str, *, key: str | None) -> set[str]:
        """Note an image as envgen's; with a `key`, also as the one that is `reusable` for those inputs.

        Gives the paths in the store that are to last as long as the image does.
        """
        store, name = self._store, image_record_key(image)
        store.own_image(image)
        store.remember(COPIED, name, file_digests(self._profile, self._files))
        paths = {OWNED.path(name), COPIED.path(name), CHECKED.path(name)}
        if key:
            store.remember(BUILT, key, image)
            paths.add(BUILT.path(key))
        return paths

    def _with_entry(self, entry: Entry) -> BuiltImage | None:
        """An image that is derived from ours has the same labels, so a label counts only with the image's history."""
        key = image_key(self._profile, entry, self._files.hash)
        recorded = self._store.recall(BUILT, key)
        for image in self._candidates(f"{INPUTS_LABEL}={key}", recorded):
            if image.labels.get(INPUTS_LABEL) == key and (image.id == recorded or is_as_built(image, self._engine)):
                return self._built(image, key, entry)
        return None

    def _with_any_supplied_file(self) -> BuiltImage | None:
        """Whoever pulled the image need not have a file that must be supplied, so the lock says which one it was."""
        profile, store, engine = self._profile, self._store, self._engine
        entries = own_entries(profile)
        for image in self._candidates(f"{PROFILE_LABEL}={profile.repository}"):
            entry = carried_entry(image, store, engine) if is_as_built(image, engine) else None
            if entry is None or entry not in entries:
                continue
            theirs = carried_settings(image, store, engine).get("sources", {})
            given = {name: msgspec.convert(theirs[name], Source) for name in profile.unsupplied if name in theirs}
            key = image_key(replace(profile, sources=profile.sources | given), entry, self._files.hash)
            has_stated_hashes = all(profile.stated_hash(pin.name) in (None, pin.sha256) for pin in entry.sources)
            if key == image.labels[INPUTS_LABEL] and has_stated_hashes:
                return self._built(image, key, entry)
        return None

    def _before_edits(self, entry: Entry) -> BuiltImage | None:
        profile, store, engine = self._profile, self._store, self._engine
        latest = [Builds(profile, store, engine).read().tagged, profile.tag]
        for image in self._existing(latest) if any(tree.editable for tree in profile.directories) else ():
            edited = edits_since(image, profile, entry, self._files, store, engine)
            if edited is not None:
                warn_of_compiled(edited)
                return self._built(image, image.labels[INPUTS_LABEL], entry)
        return None

    def _built(self, image: Image, key: str, entry: Entry) -> BuiltImage:
        usual_first = sorted(image.tags, key=lambda tag: not tag.endswith(self._profile.tag))
        return BuiltImage(image.id, usual_first[0] if usual_first else None, key, entry)

    def _candidates(self, label: str, recorded: str | None = None) -> Iterator[Image]:
        """The likeliest first, since listing images is slow."""
        yield from self._existing([self._profile.tag, recorded])
        yield from self._existing(listed.id for listed in self._engine.images(label))

    def _existing(self, references: Iterable[str | None]) -> Iterator[Image]:
        for reference in references:
            if reference and (image := self._engine.image(reference)):
                yield image

    def _not_built(self, entry: Entry | None, stale: StaleLockError | None) -> NotBuiltError:
        profile = self._profile
        name = profile.name if profile.builtin else os.path.relpath(profile.path)
        cause = f"there is no image of {name} as it now stands"
        if stale:
            cause += f"; its lock {stale.state}"
        if nearest := self._nearest():
            found = changes_since(nearest, profile, entry, self._files, self._store, self._engine)
            listed = first_few(found, _MOST_CHANGES, "\n    ")
            cause += f"\n  {nearest.tags[0] if nearest.tags else short_id(nearest.id)} differs:\n    {listed}"
        words = [name, "--route", profile.route] if len(profile.routes) > 1 else [name]
        same = ", with the same --set" if profile.set_values or profile.set_variables else ""
        fix = f"run `envgen build {shlex.join(words)}`{same}; or give `run` or `verify` an --image"
        if nearest and profile.directories:
            fix += ". List what your code writes in .gitignore or .dockerignore, to keep it out of the image"
        return NotBuiltError(cause, fix=fix)

    def _nearest(self) -> Image | None:
        """The image that this variant last had, or else whichever has its tag."""
        attempts = Builds(self._profile, self._store, self._engine).read().attempts
        latest_first = [attempt.image for attempt in reversed(attempts)]
        return next(self._existing([*latest_first, self._profile.tag]), None)


def find_image(profile: Profile, store: Store, engine: Engine, *, with_edits: bool = False) -> BuiltImage:
    """`ImageFinder.find`, with the profile's local files as they are now."""
    with local_files(profile, store) as files:
        return ImageFinder(profile, files, store, engine).find(with_edits=with_edits)


def image_to_run(
    profile: Profile, reference: str | None, store: Store, engine: Engine, *, with_edits: bool = False
) -> str:
    """The ID of the image that is named, pulled if need be; or with no `reference`, that of the profile's own."""
    if reference:
        return (engine.image(reference) or engine.pull(reference)).id
    image = find_image(profile, store, engine, with_edits=with_edits).id
    if known_to_fail(image, store):
        progress.warn(f"the image of {profile.name} failed a check when it was last verified")
    return image
