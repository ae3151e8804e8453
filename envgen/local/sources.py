"""Sources that are on this machine or must be supplied, and holding any source to the hash that the profile states."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec.structs import replace

from envgen.errors import InputError
from envgen.files.archives import TarWriter
from envgen.files.hashing import HashingWriter
from envgen.local.selection import Selection
from envgen.lock.entry import SourcePin
from envgen.profile.keys import Profile
from envgen.store import Store


def source_hash(profile: Profile, name: str, store: Store) -> str:
    """The hash that `add_source` would give, with nothing written."""
    path = profile.sources[name].path or ""
    if not os.path.isdir(path):
        return store.hash_of(Path(path))
    with open(os.devnull, "wb") as nowhere:
        writer = HashingWriter(nowhere)
        _write_tree(path, profile, writer)
    return writer.sha256


def add_source(profile: Profile, name: str, store: Store) -> str:
    """Copy a local file, or the tar of a directory, into the store. Gives the hash of the bytes that were copied."""
    path = profile.sources[name].path or ""
    if not os.path.isdir(path):
        return store.add(Path(path))
    with store.writer() as blob:
        _write_tree(path, profile, blob)
    return blob.sha256


def pin_local_source(pin: SourcePin, profile: Profile, store: Store) -> SourcePin:
    """`pin` with the hash that its file or directory has now."""
    return pinned_to(add_source(profile, pin.name, store), pin, profile, store)


def pinned_to(sha256: str, pin: SourcePin, profile: Profile, store: Store) -> SourcePin:
    """`pin` with a blob of the store, which must have any hash that the profile states."""
    check_stated_hash(profile, pin.name, sha256)
    return replace(pin, sha256=sha256, size=store.path(sha256).stat().st_size)


def _write_tree(path: str, profile: Profile, blob: HashingWriter) -> None:
    tar = TarWriter(blob)
    tar.add_all(Selection(path, profile, source=True).entries("tree"))
    tar.close()


def check_stated_hash(profile: Profile, name: str, found: str) -> None:
    """Refuse a source whose hash, or commit, is `found` unless that is what the profile states, if it states one."""
    source = profile.sources[name]
    stated = profile.stated_hash(name)
    if stated and stated != found and not (source.git and source.sha256):
        place = source.path or next(iter(source.archive + source.git), name)
        cause = f"source {name} must have the sha256 {stated}, but {place} has {found}"
        fix = f"get the right file; or, if you mean this one, state its hash: `sha256:`, or --set {name}=…#sha256=HASH"
        raise InputError(cause, where=profile.where("sources", name), fix=fix)


def require_supplied(profile: Profile) -> None:
    """Stop, before anything is downloaded, if a file that only the user can give is missing."""
    missing = {name: profile.sources[name].supplied for name in profile.unsupplied}
    if missing:
        cause = "\n  ".join(f"{name} must be supplied: {what}" for name, what in missing.items())
        fix = "add " + " ".join(f"--set {name}=PATH" for name in missing)
        raise InputError(cause, where=profile.where("sources", next(iter(missing))), fix=fix)
