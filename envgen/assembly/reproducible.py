"""`build --check-reproducible`: naming the files in which two builds of one lock differ."""

from __future__ import annotations

import hashlib
import tarfile
from collections.abc import Iterator
from itertools import zip_longest

from envgen.engine.client import Engine
from envgen.engine.transfer import save_layers
from envgen.files.hashing import CHUNK
from envgen.image.history import HISTORY_PREFIX
from envgen.store import Store
from envgen.store.records import Layer
from envgen.verify.report import Difference

_ASPECTS = ("type", "content", "link target", "mode", "owner")


def differences(first: str, second: str, store: Store, engine: Engine) -> tuple[Difference, ...]:
    """What differs between two images, by ID. Nothing, if their layers and settings are equal."""
    if first == second:
        return ()
    ours, theirs = engine.existing_image(first), engine.existing_image(second)
    # The containerd store's IDs also cover compression.
    if ours.layers == theirs.layers and ours.settings == theirs.settings:
        return ()
    steps = [line.removeprefix(HISTORY_PREFIX) for line in engine.history(first)]
    our_layers, their_layers = (save_layers(engine, store, image, "") for image in (ours, theirs))
    found = [
        Difference(f"/{path}", how, step or "")
        for one, other, step in zip_longest(our_layers, their_layers, steps)
        if one != other
        for path, how in _compare(_files(one, store), _files(other, store))
    ]
    return tuple(found) or (Difference("", "the settings, or the order of files", ""),)


def _files(layer: Layer | None, store: Store) -> dict[str, tuple[object, ...]]:
    found: dict[str, tuple[object, ...]] = {}
    if layer:
        with tarfile.open(store.trusted(layer.sha256), encoding="utf-8", errors="replace") as tar:
            for info in tar:
                digest = hashlib.sha256()
                content = tar.extractfile(info) if info.isreg() else None
                while content and (chunk := content.read(CHUNK)):
                    digest.update(chunk)
                found[info.name] = (info.type, digest.digest(), info.linkname, info.mode, (info.uid, info.gid))
    return found


def _compare(first: dict[str, tuple[object, ...]], second: dict[str, tuple[object, ...]]) -> Iterator[tuple[str, str]]:
    for path in sorted(first.keys() | second.keys()):
        if path not in first or path not in second:
            yield path, f"only in the {'first' if path in first else 'second'} build"
        elif first[path] != second[path]:
            aspects = zip(_ASPECTS, first[path], second[path], strict=True)
            yield path, ", ".join(aspect for aspect, ours, theirs in aspects if ours != theirs)
