"""A variant is one profile file with one route, platform and set of variables. Each keeps an image of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from envgen import progress
from envgen.engine.client import Engine
from envgen.files.hashing import value_hash
from envgen.image.value import PROFILE_LABEL, Image
from envgen.lock.file import lock_path
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.store.records import VARIANTS, Attempt, Variant
from envgen.verify.report import Report
from envgen.verify.verdict import known_to_fail


def variant_key(profile: Profile, target: str = "final") -> str:
    given = {name: profile.env[name] for name in profile.set_variables}
    # A built-in profile with a lock in the working directory is that directory's.
    place = lock_path(profile) if profile.builtin and lock_path(profile).exists() else profile.path
    return value_hash(os.fsencode(os.path.realpath(place)), *profile.slot, given, target)


def variant_tag(repository: str, key: str) -> str:
    """The name that keeps a variant's image while another variant has the usual one."""
    return f"envgen/{repository}:variant-{key[:12]}"


class Builds:
    """The builds of one variant, up to the stage `target`: which there have been, and which has the tag."""

    def __init__(self, profile: Profile, store: Store, engine: Engine, target: str = "final") -> None:
        self._profile = profile
        self._store = store
        self._engine = engine
        self._target = target

    @property
    def key(self) -> str:
        """It changes when a build writes the first lock of a built-in profile."""
        return variant_key(self._profile, self._target)

    def read(self) -> Variant:
        return self._store.recall(VARIANTS, self.key) or Variant(profile=self._profile.path)

    @contextmanager
    def editing(self) -> Iterator[Variant]:
        """The variant's record, which is saved after the block."""
        with self._store.exclusive(f"variant-{self.key}", "noting a build of the same profile"):
            variant = self.read()
            yield variant
            self._store.remember(VARIANTS, self.key, variant)

    def note(self, attempt: Attempt) -> None:
        """Make `attempt` the latest. One that gave the same image before is merged into it."""
        known = self.read().attempts
        if known and attempt.image == known[-1].image and not attempt.files:
            return
        with self.editing() as variant:
            for earlier in [one for one in variant.attempts if attempt.image and one.image == attempt.image]:
                attempt.files |= earlier.files
                attempt.compiled |= earlier.compiled
                variant.attempts.remove(earlier)
            variant.attempts.append(attempt)

    def accept(self, report: Report, tag: str) -> Report:
        """Give the report's image the tag, unless it failed a check: now, or when it was last checked."""
        if not report.ok or report.image is None:
            return report
        if known_to_fail(report.image, self._store):
            progress.warn(f"this image failed a check when it was last verified, so {tag} stays where it was")
            return report
        self._give_tag(report.image, tag)
        return replace(report, tag=tag)

    def _give_tag(self, image: str, tag: str) -> None:
        engine = self._engine
        holder = engine.image(tag)
        if holder and holder.id == image == self.read().tagged:
            return
        if holder and holder.id != image and len(holder.tags) == 1:
            self._name_for_other_variants(holder)
        engine.tag(image, tag)
        with self.editing() as variant:
            variant.tagged = image
        engine.remove(variant_tag(self._profile.repository, self.key))  # it stays if a container is using it

    def _name_for_other_variants(self, image: Image) -> None:
        """An image that is about to lose its only name gets one for each other variant that it is the latest of."""
        for key, variant in self._store.recall_all(VARIANTS).items():
            if key != self.key and variant.tagged == image.id and os.path.exists(variant.profile):
                self._engine.tag(image.id, variant_tag(image.labels[PROFILE_LABEL], key))
