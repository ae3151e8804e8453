"""Giving the engine an image whose layers are in the store, and sending only those that it lacks.

Docker's two image stores read different archives, and differ in what may be left out of one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import requests
from docker.errors import APIError

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.failures import StreamError, is_out_of_room, reason, successful
from envgen.errors import MachineError
from envgen.files.hashing import value_hash
from envgen.files.streams import tar_stream
from envgen.image.manifest import MANIFEST_TYPE, PLAIN_LAYER_TYPE, blob_of, descriptor, image_index, image_manifest
from envgen.image.value import Image
from envgen.store import Store
from envgen.store.records import LOADED, Blob
from envgen.tasks.stopping import finishing

Archive = dict[str, Path | bytes]
"""The files of a tar, by name."""
Packer = Callable[[Image, Store, Collection[int]], Archive]
"""Makes an image's archive, with the layers at the given heights."""

_MOST_REMEMBERED = 200  # images
_UNPACKING_FAILED = re.compile(r"Error unpacking image \S+ (.*)")


def load_image(engine: Engine, store: Store, image: Image) -> str:
    """Give the engine the image, untagged. Returns its ID."""
    every = range(len(image.layers))
    if engine.facts.is_podman:  # it takes no archive that lacks a layer
        return _load(engine, store, image, _docker_archive, every)
    if not engine.facts.has_containerd_store:
        return _load_into_classic_store(engine, store, image)
    loaded = _load(engine, store, image, _oci_archive, _lacking_in_containerd(engine, store, image))
    _remember(engine, store, loaded, image.layers)
    return loaded


def load_blobs(engine: Engine, name: str, manifest: Mapping[str, object], blobs: Mapping[str, Path]) -> None:
    """Give the containerd store the compressed layers, by their digests, that it left out of its pull of `name`.

    `manifest` points at that image's manifest.
    """
    named = {**manifest, "annotations": {"io.containerd.image.name": name}}
    _send(engine, tar_stream(_oci_layout(named, blobs)))


def _load(engine: Engine, store: Store, image: Image, pack: Packer, heights: Sequence[int]) -> str:
    try:
        return _load_layers(engine, store, image, pack, heights)
    except (APIError, StreamError) as error:
        if len(heights) == len(image.layers) or is_out_of_room(error):
            raise
        # Somebody may just have removed the image that held the others.
        progress.output(f"sending every layer, since the engine answered: {reason(error)}")
        return _load_layers(engine, store, image, pack, range(len(image.layers)))


def _load_layers(engine: Engine, store: Store, image: Image, pack: Packer, heights: Sequence[int]) -> str:
    archive = pack(image, store, heights)
    size = sum(content.stat().st_size for content in archive.values() if isinstance(content, Path))
    share = f"{len(heights)} of {len(image.layers)} layers"
    lines = [line for height, line in enumerate(image.history) if height in heights]
    progress.output(f"sending {share}: {'; '.join(lines)}")
    with progress.task(f"load {share} into the engine", total=size) as advance:
        said = _send(engine, tar_stream(archive, advance))
    loaded = _id_of(image, said)
    if failure := _UNPACKING_FAILED.search(said):  # the engine calls that a success, and keeps the image
        engine.remove_if_unnamed(loaded)
        raise StreamError(f"it cannot unpack the image: {failure[1]}")
    return loaded


def _send(engine: Engine, chunks: Iterable[bytes]) -> str:
    """Upload an archive, and give what the engine said."""
    try:
        with finishing():  # once the engine has it all, the caller must learn the ID, to remove the image
            replies = [successful(reply) for reply in engine._api.load_image(chunks, quiet=True) or ()]
    except requests.ConnectionError:
        engine.ping()  # still there, so it hung up on the upload, which is how it reports a full disk
        fix = "check that its disk is not full: `docker system df`, `envgen cache prune`"
        raise MachineError("the engine broke off while it was loading the image", fix=fix) from None
    return "".join(str(reply.get("stream", "")) for reply in replies)


def _id_of(image: Image, said: str) -> str:
    """`said` is the engine's answer to the load. Under the containerd store the ID is not the config's digest."""
    named = re.search(r"sha256:[0-9a-f]{64}", said)
    return named[0] if named else blob_of(image.config()).digest


def _load_into_classic_store(engine: Engine, store: Store, image: Image) -> str:
    """It keeps a layer only on top of the same ones. Given no layers, it names the lowest that it needs.

    If it needs none, that has loaded the image, and nothing may come between that and the caller's learning its ID.
    """
    count = len(image.layers)
    try:
        return _id_of(image, _send(engine, tar_stream(_docker_archive(image, store, ()))))
    except (APIError, StreamError) as error:
        lowest = next((height for height in range(count) if _layer_file(image, height) in reason(error)), 0)
    return _load(engine, store, image, _docker_archive, range(lowest, count))


def _lacking_in_containerd(engine: Engine, store: Store, image: Image) -> list[int]:
    """It keeps a layer as it came, wherever that lay. One that it pulled is compressed, so only ours count."""
    lacking = set(image.layers)
    for earlier, layers in reversed((store.recall(LOADED, _engine_key(engine)) or {}).items()):
        if lacking.intersection(layers) and engine.image(earlier):
            lacking.difference_update(layers)
    return [height for height, layer in enumerate(image.layers) if layer in lacking]


def _remember(engine: Engine, store: Store, loaded: str, layers: tuple[str, ...]) -> None:
    key = _engine_key(engine)
    with store.exclusive(f"loaded-{key}", "noting an image"):
        known = store.recall(LOADED, key) or {}
        earlier = [(image, its_layers) for image, its_layers in known.items() if image != loaded]
        store.remember(LOADED, key, dict([*earlier[-_MOST_REMEMBERED:], (loaded, layers)]))


def _engine_key(engine: Engine) -> str:
    return value_hash(engine.facts.id)


def _docker_archive(image: Image, store: Store, heights: Collection[int]) -> Archive:
    """As `docker save` writes it."""
    config = image.config()
    config_file = f"{blob_of(config).digest.removeprefix('sha256:')}.json"
    layer_files = [_layer_file(image, height) for height in range(len(image.layers))]
    manifest = [{"Config": config_file, "RepoTags": [], "Layers": layer_files}]
    layers = {layer_files[height]: store.trusted(image.layers[height]) for height in heights}
    return {"manifest.json": msgspec.json.encode(manifest), config_file: config, **layers}


def _layer_file(image: Image, height: int) -> str:
    return f"{image.layers[height]}-{height}.tar"


def _oci_archive(image: Image, store: Store, heights: Collection[int]) -> Archive:
    """Its layers are not compressed."""
    config = image.config()
    layers = [Blob(f"sha256:{layer}", store.size(layer)) for layer in image.layers]
    manifest = image_manifest(config, layers, PLAIN_LAYER_TYPE)
    blobs: Archive = {blob_of(document).digest: document for document in (manifest, config)}
    for height in heights:
        blobs[layers[height].digest] = store.trusted(image.layers[height])
    return _oci_layout(descriptor(MANIFEST_TYPE, blob_of(manifest)), blobs)


def _oci_layout(manifest: Mapping[str, object], blobs: Mapping[str, Path | bytes]) -> Archive:
    """`manifest` points at the one image in it. `blobs` are by their digests."""
    files = {f"blobs/{digest.replace(':', '/')}": content for digest, content in blobs.items()}
    return {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}', "index.json": image_index([manifest]), **files}
