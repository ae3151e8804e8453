"""Removing what later builds of a profile have superseded, so that editing it does not fill the disk.

Downloads are never removed here, since they may not be there to download again. That is for `cache prune`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from envgen.api.session import Session
from envgen.engine.client import Engine
from envgen.image.base import StoredImage
from envgen.inventory.variants import Attempt, Variant, all_variants, editing, variant_key
from envgen.store import Store

KEPT = 3
"""How many of a variant's latest builds stay, besides the one that has its tag."""

_STORE_PATH = re.compile(r"(blobs|locks|records/[a-z-]+)/[\w-]+(\.json)?")


def drop_superseded(session: Session, target: str = "final") -> None:
    """Remove the images of the variant's earlier builds, and mark their files for `empty_bin`."""
    store, engine = session.store, session.engine
    known = store.recall("variants", variant_key(session.profile, target), Variant)
    if not known or not known.attempts:
        return
    if known.attempts[-1].image is None:
        _remove_steps(engine, known.attempts[-1].stages, keep=KEPT)
    if not _superseded(known):
        return
    with editing(session, target) as variant:
        old = _superseded(variant)
        variants = all_variants(store) | {variant_key(session.profile, target): variant}
        alive = _attempts_apart_from(old, variants.values())
        stages = {stage for attempt in old for stage in attempt.stages}
        _remove_steps(engine, stages - {stage for attempt in alive for stage in attempt.stages}, keep=0)
        toolchain = next((attempt for attempt in reversed(variant.attempts) if attempt.compiled), None)
        for attempt in old:
            if attempt.image and not any(other.image == attempt.image for other in alive):
                engine.remove_image(attempt.image)  # never one with a name, a container or a child
                if engine.inspect(attempt.image):
                    continue
            if attempt is toolchain:  # its files stay, so that the next edit of a source build need not make them again
                attempt.image, attempt.stages = None, set()
            else:
                store.discard(attempt.files)
                variant.attempts = [other for other in variant.attempts if other is not attempt]


def empty_bin(store: Store) -> None:
    """Remove the discarded files that nothing has come to need again. While the store is in use, they can wait."""
    lists = list((store.root / "records/discarded").glob("*.json"))
    if not lists or not (hold := store.hold_if_idle()):
        return
    with closing(hold):
        needed = _needed(store)
        for record in lists:
            paths = set(store.recall("discarded", record.stem, list[str]) or ()) - needed
            # Records first: if this is interrupted, none is left that names a missing file.
            for path in sorted(filter(_STORE_PATH.fullmatch, paths), reverse=True):
                (store.root / path).unlink(missing_ok=True)
            record.unlink(missing_ok=True)


def _superseded(variant: Variant) -> list[Attempt]:
    earlier = variant.attempts[:-KEPT]
    return [attempt for attempt in earlier if attempt.image is None or attempt.image != variant.tagged]


def _attempts_apart_from(old: list[Attempt], variants: Iterable[Variant]) -> list[Attempt]:
    going = set(map(id, old))  # two attempts may be equal
    return [attempt for variant in variants for attempt in variant.attempts if id(attempt) not in going]


def _needed(store: Store) -> set[str]:
    def records(kind: str, shape: Any) -> list[Any]:
        found = (store.recall(kind, path.stem, shape) for path in (store.root / "records" / kind).glob("*.json"))
        return [record for record in found if record]

    blobs = [sha256 for inputs in records("bundles", list[str]) for sha256 in inputs]
    blobs += [layer.sha256 for base in records("bases", StoredImage) for layer in base.layers]
    blobs += [index["sha256"] for index in records("indexes", dict[str, Any])]
    attempts = [attempt for variant in all_variants(store).values() for attempt in variant.attempts]
    return {f"blobs/{sha256}" for sha256 in blobs}.union(*(attempt.files for attempt in attempts))


def _remove_steps(engine: Engine, stages: set[str], keep: int) -> None:
    """Remove the images that the builder made on `stages`, but for the `keep` latest results on each."""
    if not stages:
        return
    images = {image["Id"]: image for image in engine.api.images(all=True)}
    parents = {image.get("ParentId") for image in images.values()}
    results: dict[str, list[dict[str, Any]]] = {stage: [] for stage in stages}
    for image in (image for identity, image in images.items() if identity not in parents):
        bottom = image
        while bottom["Id"] not in stages and bottom.get("ParentId") in images:
            bottom = images[bottom["ParentId"]]
        results.get(bottom["Id"], []).append(image)
    for found in results.values():
        for image in sorted(found, key=lambda image: -image["Created"])[keep:]:
            engine.remove_image(image["Id"])  # the engine takes the steps below it along
