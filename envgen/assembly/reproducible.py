"""`build --check-reproducible`: make the image a second time from nothing, and name the files that differ."""

from __future__ import annotations

import hashlib
import tarfile
from collections.abc import Callable, Iterator
from itertools import zip_longest

from envgen import progress
from envgen.api.session import Session
from envgen.engine.transfer import Layer, save_layers
from envgen.files.hashing import CHUNK
from envgen.store import Store
from envgen.verify.report import Difference

_ASPECTS = ("type", "content", "link target", "mode", "owner")


def differences(session: Session, image: str, again: Callable[[], str]) -> tuple[Difference, ...]:
    """What differs between `image` and the one that `again` makes. Nothing, if their layers and settings are equal."""
    engine, store = session.engine, session.store
    progress.note("building again from nothing, to compare")
    other = again()
    if other == image:
        return ()
    try:
        first, second = (save_layers(engine, store, one, 0, "a layer") for one in (image, other))
        steps = [entry["CreatedBy"].removeprefix("envgen: ") for entry in reversed(engine.api.history(image))]
        found = [
            Difference(f"/{path}", how, step or "")
            for one, two, step in zip_longest(first, second, steps)
            if one != two
            for path, how in _compare(_files(one, store), _files(two, store))
        ]
        settings = [(engine.inspect(one) or {}).get("Config") for one in (image, other)]
        same = first == second and settings[0] == settings[1]  # the containerd store's IDs also cover compression
        return tuple(found) or (() if same else (Difference("", "the settings, or the order of files", ""),))
    finally:
        engine.remove_image(other)


def _files(layer: Layer | None, store: Store) -> dict[str, tuple[object, ...]]:
    found: dict[str, tuple[object, ...]] = {}
    if layer:
        with tarfile.open(store.trusted(layer.sha256), encoding="utf-8", errors="replace") as tar:
            for info in tar:
                digest, content = hashlib.sha256(), tar.extractfile(info) if info.isreg() else None
                while content and (chunk := content.read(CHUNK)):
                    digest.update(chunk)
                found[info.name] = (info.type, digest.digest(), info.linkname, info.mode, (info.uid, info.gid))
    return found


def _compare(first: dict[str, tuple[object, ...]], second: dict[str, tuple[object, ...]]) -> Iterator[tuple[str, str]]:
    for path in sorted(first.keys() | second.keys()):
        if path not in first or path not in second:
            yield path, f"only in the {'first' if path in first else 'second'} build"
        elif first[path] != second[path]:
            yield (
                path,
                ", ".join(name for name, a, b in zip(_ASPECTS, first[path], second[path], strict=True) if a != b),
            )
