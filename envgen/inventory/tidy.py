"""Removing what later builds of a profile have superseded, so that editing it does not fill the disk.

Downloads are never removed here, since they may not be there to download again. That is for `cache prune`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from envgen.engine.client import Engine, ListedImage
from envgen.inventory.variants import Builds
from envgen.store import Store
from envgen.store.directory import blob_path
from envgen.store.records import DISCARDED, VARIANTS, Attempt, Variant

KEPT = 3
"""How many of a variant's latest builds stay, besides the one that has its tag."""

_STORE_PATH = re.compile(r"(blobs|locks|records/[a-z-]+)/[\w-]+(\.json)?")


def drop_superseded(builds: Builds, store: Store, engine: Engine) -> None:
    """Remove the images of the variant's earlier builds, and mark their files for `remove_discarded`."""
    known = builds.read()
    if not known.attempts:
        return
    if known.attempts[-1].image is None:
        _remove_steps(engine, known.attempts[-1].stages, keep=KEPT)
    if not _superseded(known):
        return
    with builds.editing() as variant:
        old = _superseded(variant)
        variants = store.recall_all(VARIANTS) | {builds.key: variant}
        alive = _attempts_apart_from(old, variants.values())
        stages = {stage for attempt in old for stage in attempt.stages}
        _remove_steps(engine, stages - {stage for attempt in alive for stage in attempt.stages}, keep=0)
        toolchain = next((attempt for attempt in reversed(variant.attempts) if attempt.compiled), None)
        for attempt in old:
            if attempt.image and not any(other.image == attempt.image for other in alive):
                engine.remove_if_unnamed(attempt.image)
                if engine.image(attempt.image):
                    continue
            if attempt is toolchain:  # its files stay, so that the next edit of a source build need not make them again
                attempt.image, attempt.stages = None, set()
            else:
                store.discard(attempt.files)
                variant.attempts = [other for other in variant.attempts if other is not attempt]


def remove_discarded(store: Store) -> None:
    """Remove the discarded files that nothing has come to need again. While the store is in use, they can wait."""
    discarded = store.recall_all(DISCARDED)
    if not discarded:
        return
    with closing(store):
        if not store.take_over_if_idle():
            return
        needed = _needed(store)
        for key, paths in discarded.items():
            # Records first: if this is interrupted, none is left that names a missing file.
            for path in sorted(filter(_STORE_PATH.fullmatch, set(paths) - needed), reverse=True):
                (store.root / path).unlink(missing_ok=True)
            (store.root / DISCARDED.path(key)).unlink(missing_ok=True)


def _superseded(variant: Variant) -> list[Attempt]:
    earlier = variant.attempts[:-KEPT]
    return [attempt for attempt in earlier if attempt.image is None or attempt.image != variant.tagged]


def _attempts_apart_from(old: list[Attempt], variants: Iterable[Variant]) -> list[Attempt]:
    going = set(map(id, old))  # two attempts may be equal
    return [attempt for variant in variants for attempt in variant.attempts if id(attempt) not in going]


def _needed(store: Store) -> set[str]:
    """The paths that the builds which are kept have used, and the blobs that outlast builds."""
    needed: set[str] = set()
    for variant in store.recall_all(VARIANTS).values():
        for attempt in variant.attempts:
            needed |= attempt.files
    return needed | set(map(blob_path, store.kept_blobs()))


def _remove_steps(engine: Engine, stages: set[str], keep: int) -> None:
    """Remove the images that the builder made on `stages`, but for the `keep` latest results on each."""
    if not stages:
        return
    images = {image.id: image for image in engine.images()}
    parents = {image.parent for image in images.values()}
    results: dict[str, list[ListedImage]] = defaultdict(list)
    for image in (image for image in images.values() if image.id not in parents):
        bottom = image
        while bottom.id not in stages and bottom.parent in images:
            bottom = images[bottom.parent]
        results[bottom.id].append(image)
    for stage in stages:
        for image in sorted(results[stage], key=lambda image: -image.created)[keep:]:
            engine.remove_if_unnamed(image.id)  # the engine takes the steps below it along
