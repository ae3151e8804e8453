"""The layer with a profile's `links` and `copy` entries, placed as a Dockerfile's RUN ln and COPY would place them."""

from __future__ import annotations

import fnmatch
import posixpath
import tarfile
from collections.abc import Iterator, Sequence

from envgen.engine.transfer import Layer
from envgen.errors import InputError
from envgen.files.archives import Entry, TarWriter, directory, symlink
from envgen.image.listing import WHITEOUT, FileSystem, node_of
from envgen.layers.bytecode import PythonImage, is_module, with_bytecode
from envgen.layers.workshop import Workshop, time_above
from envgen.local.selection import Selection
from envgen.profile.keys import Copy, Link, Profile


def file_layers(shop: Workshop, below: Sequence[Layer], python: PythonImage) -> list[Layer]:
    profile = shop.profile

    def fill(tar: TarWriter) -> None:
        shop.files.set_aside(copy.origin for copy in profile.copy)
        files = FileSystem(below, shop.store)
        # Where two entries have one path the later must win, and a tar holds each path once: so look ahead.
        last = {info.name: n for n, (info, _) in enumerate(_entries(shop, files.copy()))}

        def winners() -> Iterator[Entry]:
            numbered = enumerate(_entries(shop, files.copy()))
            return (entry for n, entry in numbered if entry[0].isdir() or last[entry[0].name] == n)

        modules = (entry for entry in winners() if shop.entry.python and entry[1] and is_module(entry[0].name))
        with with_bytecode(shop, python, tar, lambda sources: sources.add_all(modules)):
            tar.add_all(winners())

    if not profile.links and not profile.copy:
        return []
    copies = [(shop.files.hash(copy.origin), copy.to) for copy in profile.copy]
    key = shop.key("copies", below, shop.entry.python, profile.links, copies)
    return shop.cached(key, lambda: [shop.write("links and copied files", fill, time_above(len(below)))])


def _entries(shop: Workshop, files: FileSystem) -> Iterator[Entry]:
    profile = shop.profile
    parts = [(link.to, "links", _links(link, files, profile)) for link in profile.links]
    parts += [(copy.to, "copy", _copies(copy, shop.files.selection(copy.origin), files)) for copy in profile.copy]
    for to, key, entries in parts:
        for info, content in entries:
            parent, name = posixpath.split(info.name.rstrip("/"))
            info.name = files.resolve(info.name) if info.isdir() else posixpath.join(files.resolve(parent), name)
            if name.startswith(WHITEOUT):
                cause = f"engines take a name like {name} for the deletion of a file"
                raise InputError(cause, where=profile.where(key, to), fix="rename it")
            for step in _directories(info.name if info.isdir() else posixpath.dirname(info.name), files):
                if not step.isdir():
                    cause = f"cannot put {to} under /{step.name}, which is a file in the image"
                    raise InputError(cause, where=profile.where(key, to), fix="choose another place")
                yield step, None
            if not info.isdir():
                if info.name in files.paths and files.paths[info.name].kind == "d":
                    cause = f"/{info.name} is a directory in the image"
                    raise InputError(cause, where=profile.where(key, to), fix="choose another name")
                files.paths[info.name] = node_of(info)
                yield info, content


def _directories(path: str, files: FileSystem) -> Iterator[tarfile.TarInfo]:
    """`path` and its parents. One that exists keeps its owner and mode, such as /tmp's."""
    parts = path.split("/") if path else []
    for name in ("/".join(parts[: depth + 1]) for depth in range(len(parts))):
        info = directory(name)
        node = files.paths.setdefault(name, node_of(info))
        info.mode, info.uid, info.gid = node.mode, node.uid, node.gid
        info.type = tarfile.DIRTYPE if node.kind == "d" else tarfile.REGTYPE
        yield info


def _links(link: Link, files: FileSystem, profile: Profile) -> Iterator[Entry]:
    parent, pattern = posixpath.split(link.origin.rstrip("/"))
    real, pattern = files.resolve(parent), pattern.replace("[", "[[]")
    names = [name for folder, _, name in (path.rpartition("/") for path in files.paths) if folder == real]
    names = sorted(
        name for name in names if fnmatch.fnmatchcase(name, pattern) and (name[0] != "." or pattern[0] == ".")
    )
    into = link.to.endswith("/") or files.is_directory(link.to)
    if not names or (len(names) > 1 and not into):
        cause = f"{len(names) or 'no'} files in the image match {link.origin}"
        fix = "end `to` with / to name a directory" if names else "check the path, or add the package that has it"
        raise InputError(cause, where=profile.where("links", link.origin), fix=fix)
    for name in names:
        yield symlink(posixpath.join(link.to, name) if into else link.to, posixpath.join(parent, name)), None


def _copies(copy: Copy, selection: Selection, files: FileSystem) -> Iterator[Entry]:
    into = not selection.is_directory and (copy.to.endswith("/") or files.is_directory(copy.to))
    yield from selection.entries(posixpath.join(copy.to, selection.origin.name) if into else copy.to)
