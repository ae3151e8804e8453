"""Sources that are on this machine, and holding any source to the hash that the profile states."""

from __future__ import annotations

import os
from pathlib import Path

from envgen.errors import InputError
from envgen.files.archives import TarWriter
from envgen.local.selection import Selection
from envgen.profile.keys import Profile
from envgen.store import BlobWriter, Store


def source_hash(profile: Profile, name: str, store: Store) -> str:
    """What `add_source` would give, with nothing written."""
    path = profile.sources[name].path or ""
    if not os.path.isdir(path):
        return store.hash_of(Path(path))
    with open(os.devnull, "wb") as nowhere:
        _write_tree(path, profile, writer := BlobWriter(nowhere))
    return writer.sha256


def add_source(profile: Profile, name: str, store: Store) -> str:
    """Copy a local file, or the tar of a directory, into the store. Gives the hash of the bytes that were copied."""
    path = profile.sources[name].path or ""
    if not os.path.isdir(path):
        return store.add(Path(path))
    with store.writer() as blob:
        _write_tree(path, profile, blob)
    return blob.sha256


def _write_tree(path: str, profile: Profile, blob: BlobWriter) -> None:
    tar = TarWriter(blob)
    tar.add_all(Selection(path, profile, source=True).entries("tree"))
    tar.close()


def check_stated_hash(profile: Profile, name: str, found: str) -> None:
    """Refuse a source whose hash, or commit, is `found` unless that is what the profile states, if it states one."""
    source, stated = profile.sources[name], profile.stated_hash(name)
    if stated and stated != found and not (source.git and source.sha256):
        place = source.path or next(iter(source.archive + source.git), name)
        cause = f"source {name} must have the sha256 {stated}, but {place} has {found}"
        fix = f"get the right file; or, if you mean this one, state its hash: `sha256:`, or --set {name}=…#sha256=HASH"
        raise InputError(cause, where=profile.where("sources", name), fix=fix)
