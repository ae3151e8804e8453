"""`envgen sbom`."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envgen import progress
from envgen.api.arguments import ProfileLike, trusted_profile
from envgen.api.named_images import ImageToRead, image_name, with_images
from envgen.errors import EnvgenError, MachineError
from envgen.files.hashing import value_hash
from envgen.files.paths import StrPath
from envgen.files.writing import write_atomic
from envgen.inventory.installed.records import has_stored_base
from envgen.inventory.installed.values import Contents
from envgen.local.outputs import refuse_inputs
from envgen.lock.entry import Entry
from envgen.profile import Profile, load_profile
from envgen.reports.sbom import bill_of_image, bill_of_materials
from envgen.resolve.current import require_current_entry
from envgen.store import Store

if TYPE_CHECKING:
    from envgen.engine.client import Engine


def make_sbom(
    profile: ProfileLike,
    *,
    toolchain: bool = False,
    output: StrPath | None = None,
    platform: str | None = None,
    offline: bool = False,
) -> dict[str, Any]:
    """`envgen sbom`: a CycloneDX document, ready for `json.dump`. With `output`, it is written there too.

    `profile` may also be the name or ID of an image, which is then read. One in a registry is pulled for that time.
    """
    subject = profile if isinstance(profile, Profile) else _named(os.fspath(profile), platform)
    if isinstance(subject, ImageToRead):
        image = with_images(lambda images: images.read(subject), offline=offline)
        document = bill_of_image(image, toolchain=toolchain)
    else:
        document = _of_profile(subject, toolchain)
    if output:
        refuse_inputs(Path(output), [subject] if isinstance(subject, Profile) else [])
        write_atomic(Path(output), json.dumps(document, indent=2) + "\n")
    return document


def _named(name: str, platform: str | None) -> Profile | ImageToRead:
    return image_name(name, platform) or load_profile(name, overrides={"platform": platform} if platform else {})


def _of_profile(profile: Profile, toolchain: bool) -> dict[str, Any]:
    store = Store()
    entry = require_current_entry(profile, store)
    built = None
    if _lacks_base(entry, store):
        with suppress(MachineError):  # there may be no engine, and the list says what it then lacks
            built = with_images(lambda images: _of_its_image(profile, images.store, images.engine), offline=True)
    if profile.run and not built:
        progress.note(f"what the `run` steps install is in no lock; `envgen sbom {profile.tag}` lists that too")
    return bill_of_materials(profile, entry, toolchain=toolchain, store=store, built=built)


def sbom_to_attach(profile: Profile, entry: Entry, store: Store, engine: Engine) -> tuple[dict[str, Any], str]:
    """For `push`: the document, and a hash that is the same wherever the image is pushed from."""
    built = _of_its_image(profile, store, engine) if _lacks_base(entry, store) else None
    with progress.muted():
        from_the_lock_alone = bill_of_materials(profile, entry)
    return bill_of_materials(profile, entry, store=store, built=built), value_hash(from_the_lock_alone)


def _lacks_base(entry: Entry, store: Store) -> bool:
    """Whoever pulled an image has never had its base."""
    return bool(entry.base and entry.base.layers and not has_stored_base(entry.base, store))


def _of_its_image(profile: Profile, store: Store, engine: Engine) -> Contents | None:
    """None if the engine does not have it."""
    from envgen.inventory.installed.images import read_image
    from envgen.inventory.lookup import ImageFinder
    from envgen.local.files import local_files

    with suppress(EnvgenError), local_files(trusted_profile(profile, store), store) as files:
        built = ImageFinder(profile, files, store, engine).find()
        return read_image(profile.name, engine.existing_image(built.id), store, engine).contents
    return None
