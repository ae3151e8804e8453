"""Layers between the store and the engine, as `docker save` archives that are streamed and never held whole."""

from __future__ import annotations

import gzip
import hashlib
import io
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import msgspec
import requests
from docker.errors import APIError

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.failures import StreamError, is_out_of_room, reason, successful
from envgen.errors import MachineError
from envgen.files.hashing import CHUNK, HashingWriter
from envgen.files.streams import ChunkReader, open_stream, tar_stream
from envgen.image.value import Image
from envgen.store import Store
from envgen.store.records import Layer
from envgen.tasks.stopping import finishing
from envgen.text.wording import short_id


def load_image(engine: Engine, store: Store, image: Image) -> str:
    """Give the engine an untagged image whose layers are in the store, sending only those it lacks. Returns its ID."""
    present = 0 if engine.facts.is_podman else _layers_present(engine, image)  # Podman says no only after the upload
    try:
        return _send(engine, store, image, present)
    except (APIError, StreamError) as error:
        # The containerd store wants every layer; so does any engine that has just lost one.
        if not present or is_out_of_room(error):
            raise
        progress.output(f"sending every layer, since the engine answered: {reason(error)}")
        return _send(engine, store, image, 0)


def _layers_present(engine: Engine, image: Image) -> int:
    """How many of the image's layers, from the bottom, some image of envgen's already has in that order."""
    return max((_shared_prefix_length(image.layers, stack) for stack in engine._own_stacks()), default=0)


def _shared_prefix_length(first: Sequence[str], second: Sequence[str]) -> int:
    length = 0
    for ours, theirs in zip(first, second, strict=False):
        if ours != theirs:
            break
        length += 1
    return length


def _send(engine: Engine, store: Store, image: Image, skip: int) -> str:
    config = image.config()
    digest = hashlib.sha256(config).hexdigest()
    manifest = [{"Config": f"{digest}.json", "RepoTags": [], "Layers": [f"{layer}.tar" for layer in image.layers]}]
    layers = {f"{layer}.tar": store.trusted(layer) for layer in image.layers[skip:]}
    files: dict[str, Path | bytes] = {"manifest.json": msgspec.json.encode(manifest), f"{digest}.json": config}
    size = sum(path.stat().st_size for path in layers.values())
    share = f"{len(image.layers) - skip} of {len(image.layers)} layers"
    progress.output(f"sending {share}: {'; '.join(image.history[skip:])}")
    with progress.task(f"load {share} into the engine", total=size) as advance:
        try:
            with finishing():  # once the engine has it all, the caller must learn the ID, to remove the image
                stream = engine._api.load_image(tar_stream({**files, **layers}, advance), quiet=True)
                replies = [successful(reply) for reply in stream or ()]
        except requests.ConnectionError:
            engine.ping()  # still there, so it hung up on the upload, which is how it reports a full disk
            fix = "check that its disk is not full: `docker system df`, `envgen cache prune`"
            raise MachineError("the engine broke off while it was loading the image", fix=fix) from None
    # Under the containerd store the ID is not the config's digest.
    named = re.search(r"sha256:[0-9a-f]{64}", " ".join(str(reply.get("stream", "")) for reply in replies))
    return named[0] if named else f"sha256:{digest}"


def save_layers(engine: Engine, store: Store, image: Image, history: str, *, skip: int = 0) -> list[Layer]:
    """Copy an image's layers, after the first `skip`, into the store as they are. Each gets the line `history`."""
    wanted = image.layers[skip:]
    missing = {sha256 for sha256 in wanted if not store.intact(sha256)}
    if missing:
        with open_stream(engine._api.get_image(image.id, CHUNK)) as archive, store.scratch() as directory:
            for member in archive:
                content = archive.extractfile(member) if member.isreg() else None
                if missing and content and (sha256 := _spool(content, directory / "layer")) in missing:
                    store.adopt(directory / "layer", sha256)
                    missing.remove(sha256)
    if missing:
        cause = f"the engine did not hand over every layer of the image {short_id(image.id)}"
        raise MachineError(cause, fix="pull or build it again")
    return [Layer(sha256, store.path(sha256).stat().st_size, history) for sha256 in wanted]


def _spool(content: IO[bytes], path: Path) -> str:
    """Engines differ in how they name and compress a saved layer, but its uncompressed hash is the same."""
    stream: Any = io.BufferedReader(ChunkReader(iter(lambda: content.read(CHUNK), b"")), CHUNK)
    magic = stream.peek(4)[:4]
    if magic[:2] == b"\x1f\x8b":
        stream = gzip.GzipFile(fileobj=stream)
    elif magic == b"\x28\xb5\x2f\xfd":
        import zstandard

        stream = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    with path.open("wb") as file:
        writer = HashingWriter(file)
        shutil.copyfileobj(stream, writer, CHUNK)
    return writer.sha256
