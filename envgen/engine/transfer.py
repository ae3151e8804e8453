"""Layers between the store and the engine, as `docker save` archives that are streamed and never held whole."""

from __future__ import annotations

import gzip
import hashlib
import io
import re
import shutil
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec
import requests
from docker.errors import APIError

from envgen import progress
from envgen.engine.client import MADE_BY, TOO_DEEP, Engine, StreamError, reason, successful
from envgen.errors import MachineError
from envgen.files.archives import regular
from envgen.files.hashing import CHUNK
from envgen.store import Store
from envgen.tasks.stopping import checkpoint, finishing


class Layer(msgspec.Struct, frozen=True):
    """An uncompressed tar in the store. Its hash is also what the engine calls its diff ID."""

    sha256: str
    size: int
    comment: str


def tar_stream(files: Mapping[str, Path | bytes], advance: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
    """A tar of `files`, in pieces."""
    sent = 0
    for name, content in files.items():
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield regular(name, size).tobuf(encoding="utf-8")
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
            while chunk := stream.read(CHUNK):
                checkpoint()
                yield chunk
                advance(sent := sent + len(chunk))
        if size % 512:
            yield bytes(-size % 512)
    yield bytes(1024)


class ChunkReader(io.RawIOBase):
    """The SDK's iterators of bytes, as a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = iter(chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        checkpoint()
        self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def open_stream(chunks: Iterable[bytes]) -> tarfile.TarFile:
    return tarfile.open(fileobj=io.BufferedReader(ChunkReader(chunks), CHUNK), mode="r|", encoding="utf-8")


def load_image(
    engine: Engine, store: Store, layers: Sequence[Layer], platform: str, settings: Mapping[str, Any], created: str
) -> str:
    """Give the engine an untagged image, sending only the layers that it lacks. Returns its ID."""
    system, architecture = platform.split("/")
    config = {
        "architecture": architecture,
        "os": system,
        "created": created,
        "config": settings,
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer.sha256}" for layer in layers]},
        "history": [{"created": created, "created_by": f"envgen: {layer.comment}"} for layer in layers],
    }
    text = msgspec.json.encode(config, order="sorted")
    image = _send_missing(engine, store, text, layers)
    # The engine keeps a stage all the same while it has the image of a step on it, from which a build can go on.
    return engine.temporary(image) if settings.get("Labels", {}).get(MADE_BY) == "stage" else image


def _send_missing(engine: Engine, store: Store, config: bytes, layers: Sequence[Layer]) -> str:
    known = 0 if engine.is_podman else _layers_present(engine, layers)  # Podman says no only after the upload
    try:
        return _send(engine, store, config, layers, known)
    except (APIError, StreamError) as error:
        # The containerd store wants every layer; so does any engine that has just lost one.
        if not known or "no space left" in reason(error) or TOO_DEEP in reason(error):
            raise
        progress.output(f"sending every layer, since the engine answered: {reason(error)}")
        return _send(engine, store, config, layers, 0)


def _layers_present(engine: Engine, layers: Sequence[Layer]) -> int:
    """How many of `layers`, from the bottom, some image of envgen's already has in that order."""
    best = 0
    for theirs in engine.layer_stacks():
        same = [f"sha256:{ours.sha256}" == other for ours, other in zip(layers, theirs, strict=False)]
        best = max(best, [*same, False].index(False))
    return best


def _send(engine: Engine, store: Store, config: bytes, layers: Sequence[Layer], skip: int) -> str:
    digest = hashlib.sha256(config).hexdigest()
    manifest = [{"Config": f"{digest}.json", "RepoTags": [], "Layers": [f"{layer.sha256}.tar" for layer in layers]}]
    files: dict[str, Path | bytes] = {"manifest.json": msgspec.json.encode(manifest), f"{digest}.json": config}
    files |= {f"{layer.sha256}.tar": store.trusted(layer.sha256) for layer in layers[skip:]}
    size, what = sum(layer.size for layer in layers[skip:]), "; ".join(layer.comment for layer in layers[skip:])
    progress.output(f"sending {len(layers) - skip} of {len(layers)} layers: {what}")
    with progress.task(f"load {len(layers) - skip} of {len(layers)} layers into the engine", total=size) as advance:
        try:
            with finishing():  # once the engine has it all, the caller must learn the ID, to remove the image
                replies = list(map(successful, engine.api.load_image(tar_stream(files, advance), quiet=True) or ()))
        except requests.ConnectionError:
            engine.ping()  # still there, so it hung up on the upload, which is how it reports a full disk
            fix = "check that its disk is not full: `docker system df`, `envgen cache prune`"
            raise MachineError("the engine broke off while it was loading the image", fix=fix) from None
    # Under the containerd store the ID is not the config's digest.
    named = re.search(r"sha256:[0-9a-f]{64}", " ".join(str(reply.get("stream", "")) for reply in replies))
    return named[0] if named else f"sha256:{digest}"


def save_layers(engine: Engine, store: Store, image: str, skip: int, comment: str) -> list[Layer]:
    """Copy an image's layers, after the first `skip`, into the store as they are."""
    wanted = [diff.removeprefix("sha256:") for diff in engine.api.inspect_image(image)["RootFS"]["Layers"][skip:]]
    missing = {sha256 for sha256 in wanted if not store.intact(sha256)}
    if missing:
        with open_stream(engine.api.get_image(image, CHUNK)) as archive, store.scratch() as directory:
            for member in archive:
                content = archive.extractfile(member) if member.isreg() else None
                if missing and content and (sha256 := _spool(content, directory / "layer")) in missing:
                    store.adopt(directory / "layer", sha256)
                    missing.remove(sha256)
    if missing:
        raise MachineError(f"the engine did not hand over every layer of {comment}", fix="pull or build it again")
    return [Layer(sha256, store.path(sha256).stat().st_size, comment) for sha256 in wanted]


def _spool(content: IO[bytes], path: Path) -> str:
    """Engines differ in how they name and compress a saved layer, but its uncompressed hash is the same."""
    from envgen.store import BlobWriter

    stream: Any = io.BufferedReader(ChunkReader(iter(lambda: content.read(CHUNK), b"")), CHUNK)
    magic = stream.peek(4)[:4]
    if magic[:2] == b"\x1f\x8b":
        stream = gzip.GzipFile(fileobj=stream)
    elif magic == b"\x28\xb5\x2f\xfd":
        import zstandard

        stream = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    with path.open("wb") as file:
        shutil.copyfileobj(stream, writer := BlobWriter(file), CHUNK)
    return writer.sha256
