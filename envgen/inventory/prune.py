"""`envgen cache`: what the store and the engine hold for envgen, and freeing what is no longer needed.

Only files with the names that envgen gives are touched, and only images that this store records as its own.
"""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError
from msgspec import Struct

from envgen import progress
from envgen.api.session import Session
from envgen.assembly.log import LOG_NAMES
from envgen.engine.client import MADE_BY, reason
from envgen.engine.transfer import Layer
from envgen.errors import MachineError
from envgen.files.hashing import value_hash
from envgen.image.base import StoredImage
from envgen.inventory.contents import carried_entry
from envgen.inventory.variants import Variant, all_variants, variant_tag
from envgen.store import Store

INDEX_LIFE = 24 * 3600

_HASH = "[0-9a-f]{64}"
_UV = "envgen-uv"
_OWN_NAME = re.compile(r"(localhost/|docker\.io/(library/)?)?(envgen/[^/]+|envgen-base):[^/]+")
_RECORDS = (
    *("bases", "built", "bundled-trees", "bundles", "checked", "copied", "defaults", "discarded", "hashes", "images"),
    *("indexes", "layers", "listings", "owned", "templates", "trees", "trusted", "variants", "verdicts"),
)
"""Nothing reads "images" and "verdicts". They are here so that `prune` frees those of an earlier release."""


class Usage(Struct, frozen=True):
    count: int = 0
    size: int = 0


class Image(Struct, frozen=True):
    id: str
    tags: tuple[str, ...]
    size: int
    """With the layers that it shares with other images."""


class CacheInfo(Struct, frozen=True, kw_only=True):
    store: str
    size: int
    parts: dict[str, Usage]
    images: tuple[Image, ...] | None
    """None if there is no engine to ask."""
    reclaimable: int
    """The bytes in the store that `prune_cache` would free."""


class Pruned(Struct, frozen=True, kw_only=True):
    dry_run: bool
    freed: int
    """Bytes in the store. The engine does not say what removing an image frees."""
    parts: dict[str, Usage]
    images: tuple[Image, ...]


class _Index(Struct):
    sha256: str
    fetched: float


def cache_info(store: Store | None = None) -> CacheInfo:
    def work(session: Session) -> CacheInfo:
        files, images = _files(session.store), _images(session)
        parts, spare = _usage(files), _usage(_spare(session, files, images))
        own = None if images is None else tuple(_image(one) for one in images if _is_own(session.store, one))
        root = str(session.store.root)
        return CacheInfo(store=root, size=_total(parts), parts=parts, images=own, reclaimable=_total(spare))

    return Session(store=store).run(work)


def prune_cache(*, everything: bool = False, dry_run: bool = False, store: Store | None = None) -> Pruned:
    """Free what no tagged image needs in order to run or be rebuilt; or `everything` of envgen's.

    It first waits for the builds that are using the store, and holds back new ones until it is done.
    """

    def work(session: Session) -> Pruned:
        if dry_run:
            return _prune(session, everything, dry_run)
        with closing(session.store.hold(alone=True)):
            with suppress(MachineError):  # that there is no engine is said below
                session.engine.sweep()
                session.engine.layer_stacks()  # which removes the temporary images of dead processes
            return _prune(session, everything, dry_run)

    return Session(store=store).run(work)


def _prune(session: Session, everything: bool, dry_run: bool) -> Pruned:
    images = _images(session)
    doomed = [] if images is None else _doomed_images(session, images, everything)
    if doomed and not dry_run:
        doomed = [image for image in doomed if _remove(session, image)]
        images = _images(session)
    elif images:
        images = [image for image in images if image not in doomed]
    files = _files(session.store)
    if everything:
        # An image that stays, because it is in use or has a name of the user's, is still envgen's.
        spare = {part: [path for path in paths if not _owns(path, images)] for part, paths in files.items()}
    else:
        spare = _spare(session, files, images)
    parts = _usage(spare)
    # Records first: if this is interrupted, none is left that names a missing file.
    for part in () if dry_run else sorted(spare, key=lambda part: part != "records"):
        for path in spare[part]:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    return Pruned(dry_run=dry_run, freed=_total(parts), parts=parts, images=tuple(map(_image, doomed)))


def _files(store: Store) -> dict[str, list[Path]]:
    """Everything of envgen's in the store, by kind."""

    def named(directory: str, pattern: str) -> list[Path]:
        paths = (store.root / directory).glob("*")
        return [path for path in paths if re.fullmatch(pattern, path.name) and path.is_file()]

    records = [path for kind in _RECORDS for path in named(f"records/{kind}", rf"{_HASH}\.json")]
    return {
        "inputs and layers": named("blobs", _HASH),
        "records": records + named("locks", f"(download|index|layers|name|tree|variant)-{_HASH}"),
        "partial downloads": named("downloads", _HASH),
        "logs": [path for path in (store.root / "logs").glob(LOG_NAMES) if path.is_file()],
        "pip index cache": [path for path in [store.root / _UV] if path.is_dir() and not path.is_symlink()],
    }


def _spare(
    session: Session, files: dict[str, list[Path]], images: list[dict[str, Any]] | None
) -> dict[str, list[Path]]:
    """The files that the tagged ones among `images` do not need. With no engine to ask, every blob may be needed."""
    if images is None:
        return {**files, "inputs and layers": [], "records": []}
    store, records = session.store, files["records"]
    needed = {sha256 for image in images if _tags(image) for sha256 in _needs(session, image)}
    for path in records:
        if path.parent.name == "bundles":
            needed.update(store.recall("bundles", path.stem, list[str]) or ())
        elif path.parent.name == "indexes":
            index = store.recall("indexes", path.stem, _Index)
            needed.update([index.sha256] if index and time.time() - index.fetched < INDEX_LIFE else ())
    blobs = [path for path in files["inputs and layers"] if path.name not in needed]
    alive = needed | {image["Id"] for image in images}
    stale = [path for path in records if (names := _names(store, path)) is None or not alive.issuperset(names)]
    return {**files, "inputs and layers": blobs, "records": stale}


def _names(store: Store, path: Path) -> list[str] | None:
    """The blobs and images that a record speaks of. None if it is of no further use."""
    match kind := path.parent.name:
        case "layers":
            layers = store.recall(kind, path.stem, list[Layer])
            return None if layers is None else [layer.sha256 for layer in layers]
        case "bases":
            base = store.recall(kind, path.stem, StoredImage)
            return [layer.sha256 for layer in base.layers] if base else None
        case "indexes":
            index = store.recall(kind, path.stem, _Index)
            return [index.sha256] if index else None
        case "checked" | "copied":
            return [f"sha256:{path.stem}"]
        case "built" | "owned" | "trees" | "bundled-trees":
            name = store.recall(kind, path.stem, str)
            return [name] if name else None
        case "variants":
            variant = store.recall(kind, path.stem, Variant)
            return [variant.tagged] if variant and variant.tagged else None
        case "listings":
            return [path.stem]
        case "bundles" | "hashes" | "trusted":
            return []
    return None


def _needs(session: Session, listed: dict[str, Any]) -> Iterator[str]:
    """The blobs that make rebuilding an image quick, and those that make it possible with no network."""
    store, labels = session.store, listed.get("Labels") or {}
    if MADE_BY not in labels or not (image := session.engine.inspect(listed["Id"])):
        return
    yield from (layer.removeprefix("sha256:") for layer in image["RootFS"].get("Layers") or ())
    if labels[MADE_BY] == "final" and (entry := carried_entry(session, image)):
        yield from (package.sha256 for package in entry.packages)
        for pin in entry.sources:
            trees = (store.recall("trees", value_hash(pin.commit, submodules), str) for submodules in (True, False))
            yield from filter(None, [pin.sha256, *trees])


def _images(session: Session) -> list[dict[str, Any]] | None:
    try:
        engine = session.engine
    except MachineError as error:
        progress.warn(f"images are left out: {error.cause}")
        return None
    return list(engine.api.images(all=True))


def _doomed_images(session: Session, images: list[dict[str, Any]], everything: bool) -> list[dict[str, Any]]:
    """Children come before their parents. An image stays if it has a user's name, container or child."""
    used = {container["ImageID"] for container in session.engine.api.containers(all=True)}
    children: dict[str, list[dict[str, Any]]] = {}
    for image in images:
        children.setdefault(image.get("ParentId") or "", []).append(image)
    doomed: dict[str, dict[str, Any]] = {}
    orphans = [key for key, variant in all_variants(session.store).items() if not Path(variant.profile).exists()]
    orphan_tags = tuple(variant_tag("", key).rpartition("/")[2] for key in orphans)

    def visit(image: dict[str, Any], leftovers: bool) -> bool:
        """Whether the image can go. Below a stage, untagged children are the steps of a build that failed."""
        own = _is_own(session.store, image)
        if not own and not leftovers:
            return False
        stage = (image.get("Labels") or {}).get(MADE_BY) == "stage"
        free = all([visit(child, stage) for child in children.get(image["Id"], ())])  # noqa: C419
        spare = [tag for tag in _tags(image) if _OWN_NAME.fullmatch(tag) and (everything or tag.endswith(orphan_tags))]
        named = [tag for tag in _tags(image) if not own or tag not in spare]
        if free and not named and image["Id"] not in used:
            doomed[image["Id"]] = image
        return image["Id"] in doomed

    for image in images:
        visit(image, False)
    return list(doomed.values())


def _remove(session: Session, image: dict[str, Any]) -> bool:
    """Never by force, so the engine has the last word on what is in use."""
    try:
        for name in _tags(image) or [image["Id"]]:
            if session.engine.inspect(name):  # it may have gone with its child
                session.engine.api.remove_image(name)
    except APIError as error:
        progress.warn(f"{image['Id'].removeprefix('sha256:')[:12]} stays: {reason(error)}")
        return False
    return True


def _is_own(store: Store, image: dict[str, Any]) -> bool:
    """By the store's record and not by a label, which any image made from ours inherits."""
    return store.recall("owned", image["Id"].removeprefix("sha256:"), str) is not None


def _owns(path: Path, images: list[dict[str, Any]] | None) -> bool:
    return path.parent.name == "owned" and (images is None or any(one["Id"].endswith(path.stem) for one in images))


def _tags(image: dict[str, Any]) -> list[str]:
    return [tag for tag in image.get("RepoTags") or () if tag != "<none>:<none>"]


def _image(image: dict[str, Any]) -> Image:
    return Image(image["Id"], tuple(_tags(image)), image.get("Size", 0))


def _usage(files: dict[str, list[Path]]) -> dict[str, Usage]:
    return {part: Usage(len(paths), _size(paths)) for part, paths in files.items()}


def _size(paths: Iterable[Path]) -> int:
    size = 0
    for path in paths:
        with suppress(OSError):  # a build may be moving it
            size += _size(path.iterdir()) if path.is_dir() and not path.is_symlink() else path.lstat().st_size
    return size


def _total(parts: dict[str, Usage]) -> int:
    return sum(usage.size for usage in parts.values())
