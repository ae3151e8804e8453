"""`envgen bundle create`: fetch every input of a lock entry, and write them out with the profile."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.bundle.format import BLOBS, WORK, Manifest, stored_inputs, writing
from envgen.errors import InputError
from envgen.fetch.fetcher import GoneError
from envgen.fetch.sources import fetch_source, require_supplied
from envgen.files.archives import directory, path_entries
from envgen.image.base import StoredImage
from envgen.local.files import say_left_out
from envgen.local.outputs import refuse_inputs
from envgen.local.selection import Selection
from envgen.lock.entry import Entry
from envgen.lock.file import lock_text
from envgen.profile.export import host_paths, profile_yaml
from envgen.profile.keys import Profile
from envgen.resolve.update import entry_for_build, follow_debian
from envgen.store import Store
from envgen.tasks.threads import gather, spawn


class CreatedBundle(Struct, frozen=True, kw_only=True):
    profile: str
    bundle: str
    size: int
    inputs: int


def create_bundle(
    profile: Profile, output: Path, *, locked: bool = False, offline: bool = False, store: Store | None = None
) -> CreatedBundle:
    """Write everything that building the profile takes to `output`. The lock is completed first, as `build` does."""
    if not profile.platform.startswith("linux/"):
        raise InputError("a Windows image downloads inside its build, so it cannot be bundled", where=profile.path)
    if output.is_dir() or not output.absolute().parent.is_dir():
        cause = "is a directory" if output.is_dir() else "is in a directory that does not exist"
        raise InputError(cause, where=output, fix=f"name a file, such as {profile.name}.bundle")
    require_supplied(profile)
    refuse_inputs(output, [profile])
    return Session(profile, offline=offline, store=store).run(lambda session: _create(session, output, locked))


def _create(session: Session, output: Path, locked: bool) -> CreatedBundle:
    session.hold_store()
    profile, store, entry = session.profile, session.store, entry_for_build(session, locked=locked)
    try:
        manifest = _fetch(session, entry)
    except GoneError as error:
        if locked:
            raise
        progress.warn(f"{error.cause.splitlines()[0]}, which Debian has withdrawn; resolving its packages again")
        manifest = _fetch(session, entry := follow_debian(session, entry))
    for name in (name for name, source in profile.sources.items() if not source.redistributable):
        progress.warn(f"the bundle holds {name}, whose licence may not allow you to redistribute it")
    blobs, paths = [store.trusted(one) for one in stored_inputs(profile, entry, manifest)], host_paths(profile)
    selections = {path: Selection(path, profile, source=_only_a_source(profile, path)) for path in paths}
    say_left_out(selections.values())
    yaml, lock, local = manifest.files
    places: dict[str, str] = {}

    def relocate(path: str) -> str:
        """Each keeps its name, which is part of the image's identity."""
        return places.setdefault(path, f"{local}/{len(places) + 1}/{Path(path).name}")

    size = sum(map(os.path.getsize, blobs)) + sum(map(os.path.getsize, paths))
    with writing(output, manifest, size) as tar:
        tar.add_bytes(f"{WORK}/{yaml}", profile_yaml(profile, relocate).encode())
        tar.add_bytes(f"{WORK}/{lock}", lock_text([entry]).encode())
        for path, place in places.items():
            if path in paths:
                tar.add_all(selections[path].entries(f"{WORK}/{place}"))
            else:
                tar.add(directory(f"{WORK}/{place}"))
        for blob in blobs:
            tar.add_all(path_entries(blob, f"{BLOBS}/{blob.name}"))
    count = len(blobs) + len(paths)
    return CreatedBundle(profile=profile.name, bundle=str(output), size=output.stat().st_size, inputs=count)


def _only_a_source(profile: Profile, path: str) -> bool:
    """Less is left out of a source than of a directory that is copied."""
    return path not in host_paths(replace(profile, sources={}))


def _fetch(session: Session, entry: Entry) -> Manifest:
    profile, fetcher = session.profile, session.fetcher
    base = session.base_image(entry.base) if entry.base else None  # first: its apt sources say where packages are
    pins = [pin for pin in entry.sources if not profile.sources[pin.name].path]
    pending = [spawn(fetch_source, pin, fetcher) for pin in pins]
    fetcher.packages({package.sha256: package for package in entry.packages}.values(), entry.debian_snapshot)
    trees = {pin.name: path.name for pin, path in zip(pins, gather(pending), strict=True) if pin.commit}
    return Manifest(name=profile.name, trees=trees, base=StoredImage(base.settings, base.layers) if base else None)
