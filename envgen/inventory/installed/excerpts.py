"""Taking the few files that record packages out of an image of any size, and keeping only what matters of each."""

from __future__ import annotations

import io
import posixpath
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import IO, TYPE_CHECKING

from envgen.files.archives import plain_name, reading
from envgen.image.listing import FileSystem
from envgen.store import Store
from envgen.store.records import Layer
from envgen.tasks.stopping import checkpoint

if TYPE_CHECKING:
    from envgen.engine.containers import Container

LARGEST_RECORD = 256_000_000  # bytes
_MOST_LINKS = 8

Shorten = Callable[[IO[bytes]], bytes]
"""Reads what matters of a file."""
Choose = Callable[[str], Shorten | None]
"""Says how to read the file with a path. None for one that is not wanted."""
Excerpts = dict[str, bytes]
"""By path, with no leading slash."""


def whole(content: IO[bytes]) -> bytes:
    return content.read(LARGEST_RECORD)


def nothing(content: IO[bytes]) -> bytes:
    """For a file of which it only matters that it is there."""
    return b""


def from_container(container: Container, choose: Choose) -> Excerpts:
    """The engine sends the whole file system, which is read once as it passes."""
    found: Excerpts = {}
    links: dict[str, tuple[str, Shorten]] = {}
    with container.all_files() as tar:
        for info in _members(tar):
            path = _path(info.name)
            if not (shorten := choose(path)):
                continue
            if info.isreg() and (content := tar.extractfile(info)):
                found[path] = shorten(content)
            elif info.islnk():  # conda and uv link each file to its copy in their caches
                links[path] = (_path(info.linkname), shorten)
            elif info.issym():
                links[path] = (_path(posixpath.join("/", posixpath.dirname(path), info.linkname)), shorten)
    for path, (target, shorten) in links.items():
        for _ in range(_MOST_LINKS):
            target = links[target][0] if target in links else target
        if shorten is nothing:
            found[path] = b""
        elif target in found and choose(target) is shorten:
            found[path] = found[target]
        elif (linked := container.try_read(f"/{target}")) is not None:
            found[path] = shorten(io.BytesIO(linked))
    return found


def from_layers(layers: Sequence[Layer], store: Store, choose: Choose) -> Excerpts:
    """Of layers in the store, only the headers and the wanted files are read."""
    files = FileSystem(layers, store)
    found: Excerpts = {}
    wanted: dict[Layer, dict[str, list[tuple[str, Shorten]]]] = defaultdict(lambda: defaultdict(list))
    for path in files.paths:
        if not (shorten := choose(path)):
            continue
        real = files.resolve(path)
        if (layer := files.owner(real)) is None or files.paths[real].kind != "f":
            continue
        if shorten is nothing:
            found[path] = b""
        else:
            wanted[layer][real].append((path, shorten))
    for layer, by_real_path in wanted.items():
        blob = store.path(layer.sha256)
        with reading(blob), tarfile.open(blob, "r:", encoding="utf-8", errors="replace") as tar:
            for info in tar:
                checkpoint()
                for path, shorten in by_real_path.get(plain_name(info.name), ()):
                    if content := tar.extractfile(info):
                        found[path] = shorten(content)
    return found


def _path(name: str) -> str:
    """A name that is not UTF-8 could not be written to JSON."""
    return plain_name(name).encode(errors="surrogateescape").decode(errors="replace")


def _members(tar: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Iterating over a TarFile would keep every header."""
    while info := tar.next():
        yield info
        tar.members.clear()  # type: ignore[attr-defined]
