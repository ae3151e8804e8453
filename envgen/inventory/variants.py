"""A variant is one profile file with one route, platform and set of variables. Each keeps an image of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from docker.errors import APIError
from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.files.hashing import value_hash
from envgen.lock.file import lock_path
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.verify.report import Report
from envgen.verify.verdict import known_to_fail


class Attempt(Struct, kw_only=True):
    """One build of a variant, and what it used that can be made again."""

    image: str | None = None
    """None if a step failed."""
    files: set[str] = set()
    """Layers and records, as paths in the store."""
    stages: set[str] = set()
    """The images that steps ran on. Those of a failed build stay in the engine, for the next to go on from."""
    compiled: bool = False
    """Whether it needed the toolchain, whose layers are among `files` only then."""


class Variant(Struct, kw_only=True):
    profile: str
    tagged: str | None = None
    """The image that last got a tag."""
    attempts: list[Attempt] = []
    """The latest comes last."""


def variant_key(profile: Profile, target: str = "final") -> str:
    given = {name: value for name, value in profile.env.items() if profile.where("env", name).startswith("--set")}
    # A built-in profile with a lock in the working directory is that directory's.
    place = lock_path(profile) if profile.builtin and lock_path(profile).exists() else profile.path
    return value_hash(
        os.fsencode(os.path.realpath(place)), profile.route, profile.platform, profile.overrides, given, target
    )


def variant_tag(repository: str, key: str) -> str:
    """The name that keeps a variant's image while another variant has the usual one."""
    return f"envgen/{repository}:variant-{key[:12]}"


def all_variants(store: Store) -> dict[str, Variant]:
    keys = (path.stem for path in (store.root / "records/variants").glob("*.json"))
    return {key: variant for key in keys if (variant := store.recall("variants", key, Variant))}


@contextmanager
def editing(session: Session, target: str) -> Iterator[Variant]:
    """The record of the session's variant, which is saved after the block."""
    store, key = session.store, variant_key(session.profile, target)
    with store.exclusive(f"variant-{key}", "noting a build of the same profile"):
        variant = store.recall("variants", key, Variant) or Variant(profile=session.profile.path)
        yield variant
        store.remember("variants", key, variant)


def note_attempt(session: Session, attempt: Attempt, target: str = "final") -> None:
    """Make `attempt` the variant's latest. One that gave the same image before is merged into it."""
    known = session.store.recall("variants", variant_key(session.profile, target), Variant)
    if known and known.attempts and attempt.image == known.attempts[-1].image and not attempt.files:
        return
    with editing(session, target) as variant:
        for earlier in [one for one in variant.attempts if attempt.image and one.image == attempt.image]:
            attempt.files |= earlier.files
            attempt.compiled |= earlier.compiled
            variant.attempts.remove(earlier)
        variant.attempts.append(attempt)


def accept(session: Session, report: Report, tag: str, target: str = "final") -> Report:
    """Give the report's image the tag, unless it failed a check: now, or when it was last checked."""
    if not report.ok or report.image is None:
        return report
    if known_to_fail(session, report.image):
        progress.warn(f"this image failed a check when it was last verified, so {tag} stays where it was")
        return report
    _give_tag(session, report.image, tag, target)
    return replace(report, tag=tag)


def _give_tag(session: Session, image: str, tag: str, target: str) -> None:
    """Move `tag` to `image`. If that leaves another variant's image with no name, it gets one of its own."""
    engine, repository, key = session.engine, session.profile.repository, variant_key(session.profile, target)
    known, holder = session.store.recall("variants", key, Variant), engine.inspect(tag)
    if holder and holder["Id"] == image and known and known.tagged == image:
        return
    if holder and holder["Id"] != image and len(holder["RepoTags"]) == 1:
        for other, variant in all_variants(session.store).items():
            if other != key and variant.tagged == holder["Id"] and os.path.exists(variant.profile):
                engine.tag(holder["Id"], variant_tag(holder["Config"]["Labels"]["envgen.profile"], other))
    engine.tag(image, tag)
    with editing(session, target) as variant:
        variant.tagged = image
    if engine.inspect(variant_tag(repository, key)):
        with suppress(APIError):  # a container is using an earlier image of that name
            engine.api.remove_image(variant_tag(repository, key))
