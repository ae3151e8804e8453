"""Which files of the store are envgen's, and which of those no tagged image needs.

Only files with the names that envgen gives count, since ENVGEN_CACHE_DIR may hold other things too.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envgen.engine.client import Engine, ListedImage
from envgen.fetch.sources import tree_key
from envgen.image import history
from envgen.image.value import ROLE_LABEL
from envgen.inventory.carried import carried_entry
from envgen.store import Store
from envgen.store.log import LOG_NAMES
from envgen.store.records import (
    KINDS,
    LAYERS,
    OWNED,
    PIP_METADATA,
    PIP_PAGES,
    TREES,
    VARIANTS,
    WHEEL_FILES,
    Keeping,
    image_record_key,
)

_HASH = "[0-9a-f]{64}"
_PIP_CACHE = (PIP_PAGES.name, PIP_METADATA.name, WHEEL_FILES.name)
_RETIRED_PIP_CACHE = "envgen-uv"  # where 0.1.0 kept index pages


class StoreFiles(Struct, frozen=True):
    """In the order to remove them in: if that is interrupted, no record is left that names a missing file."""

    records: list[Path]
    blobs: list[Path]
    downloads: list[Path]
    logs: list[Path]
    pip_cache: list[Path]

    def by_title(self) -> dict[str, list[Path]]:
        """Under the names that `cache info` gives them."""
        return {
            "inputs and layers": self.blobs,
            "records": self.records,
            "partial downloads": self.downloads,
            "logs": self.logs,
            "pip index cache": self.pip_cache,
        }

    def remove(self) -> None:
        for path in [*self.records, *self.blobs, *self.downloads, *self.logs]:
            path.unlink(missing_ok=True)
        for path in self.pip_cache:
            shutil.rmtree(path, ignore_errors=True)


def own_files(store: Store) -> StoreFiles:
    def named(directory: str, pattern: str) -> list[Path]:
        paths = store.root.glob(f"{directory}/*")
        return [path for path in paths if re.fullmatch(pattern, path.name) and path.is_file()]

    records = [path for kind in KINDS.keys() - _PIP_CACHE for path in named(f"records/{kind}", rf"{_HASH}\.json")]
    pip_cache = [store.root / name for name in (_RETIRED_PIP_CACHE, *(f"records/{kind}" for kind in _PIP_CACHE))]
    return StoreFiles(
        records=records + named("locks", f"(download|home|index|layers|lock|name|tree|variant)-{_HASH}"),
        blobs=named("blobs", _HASH),
        downloads=named("downloads", _HASH),
        logs=[path for path in (store.root / "logs").glob(LOG_NAMES) if path.is_file()],
        pip_cache=[path for path in pip_cache if path.is_dir() and not path.is_symlink()],
    )


def spare_files(store: Store, engine: Engine, images: Sequence[ListedImage] | None) -> StoreFiles:
    """Those that the tagged ones among `images` do not need. With no engine to ask, every blob may be needed."""
    files = own_files(store)
    if images is None:
        return replace(files, blobs=[], records=[])
    needed = {sha256 for image in images if image.tags for sha256 in _needs(image, store, engine)}
    needed.update(_compiled_for({image.id for image in images if image.tags}, store))
    needed |= {sha256 for sha256, keeping in store.kept_blobs().items() if keeping is Keeping.UNTIL_PRUNE_ALL}
    alive = needed | {image.id for image in images}
    return replace(
        files,
        blobs=[path for path in files.blobs if path.name not in needed],
        records=[path for path in files.records if not _lives_on(path, store, alive)],
    )


def all_but_ownership(store: Store, images: Sequence[ListedImage] | None) -> StoreFiles:
    """Every file, but for the records that say that one of `images`, which stay, is still envgen's."""
    files = own_files(store)
    owned = store.recall_all(OWNED)
    staying = owned.values() if images is None else [image.id for image in images]
    kept = {store.root / OWNED.path(image_record_key(image)) for image in staying}
    return replace(files, records=[path for path in files.records if path not in kept])


def _lives_on(record: Path, store: Store, alive: set[str]) -> bool:
    """The file of a lock, and a damaged record, do not."""
    kind = KINDS.get(record.parent.name)
    value = store.recall(kind, record.stem) if kind else None
    if kind is None or value is None:
        return False
    subjects = kind.lasts_with(record.stem, value)
    return subjects is not None and alive.issuperset(subjects)


def _needs(listed: ListedImage, store: Store, engine: Engine) -> Iterator[str]:
    """The blobs that make rebuilding an image quick, and those that make it possible with no network."""
    if ROLE_LABEL not in listed.labels or not (image := engine.image(listed.id)):
        return
    yield from image.layers
    if listed.labels[ROLE_LABEL] == "final" and (entry := carried_entry(image, store, engine)):
        yield from (package.sha256 for package in entry.packages)
        yield from filter(None, (pin.sha256 for pin in entry.sources))
        yield from entry.data_hashes
        commits = [pin.commit for pin in entry.sources] + [pin.commit for pin in entry.trees]
        for commit in filter(None, commits):
            yield from filter(None, (store.recall(TREES, tree_key(commit, submodules)) for submodules in (True, False)))


def _compiled_for(images: set[str], store: Store) -> Iterator[str]:
    """What source builds and sdists gave for these images, which is not always a layer of theirs."""
    by_these: set[str] = set()
    by_their_variants: set[str] = set()  # a build that reuses a layer does not note the wheels in it
    for variant in store.recall_all(VARIANTS).values():
        for attempt in variant.attempts:
            if attempt.image in images:
                by_these |= attempt.files
            if variant.tagged in images:
                by_their_variants |= attempt.files
    for key, layers in store.recall_all(LAYERS).items():
        if LAYERS.path(key) in by_these:
            yield from (layer.sha256 for layer in layers if layer.history.startswith(history.of_build("")))
        if LAYERS.path(key) in by_their_variants:
            yield from (layer.sha256 for layer in layers if layer.history.endswith(".whl"))


def size_of(paths: Iterable[Path]) -> int:
    size = 0
    for path in paths:
        with suppress(OSError):  # a build may be moving it
            size += size_of(path.iterdir()) if path.is_dir() and not path.is_symlink() else path.lstat().st_size
    return size
