"""`envgen sbom`."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envgen import progress
from envgen.api.arguments import ProfileLike, trusted_profile
from envgen.api.named_images import ImageToRead, image_to_read, with_images
from envgen.errors import EnvgenError, MachineError
from envgen.files.hashing import value_hash
from envgen.files.paths import StrPath
from envgen.files.writing import write_atomic
from envgen.inventory.installed.records import has_stored_base
from envgen.inventory.installed.values import ImageContents
from envgen.local.outputs import refuse_inputs
from envgen.lock.entry import Entry
from envgen.profile import Profile, load_profile
from envgen.profile.unlocked import unlocked_steps
from envgen.reports.sbom import bill_of_image, bill_of_materials
from envgen.resolve.current import require_current_entry
from envgen.store import Store

if TYPE_CHECKING:
    from envgen.engine.client import Engine


def make_sbom(
    profile: ProfileLike,
    *,
    installed: bool = False,
    toolchain: bool = False,
    output: StrPath | None = None,
    platform: str | None = None,
    offline: bool = False,
) -> dict[str, Any]:
    """`envgen sbom`: a CycloneDX document, ready for `json.dump`. With `output`, it is written there too.

    `profile` may also be the name or ID of an image, which is then read. One in a registry is pulled for that time.
    With `installed`, the profile's own image is read in place of its lock.
    """
    subject = profile if isinstance(profile, Profile) else _named(os.fspath(profile), platform)
    if isinstance(subject, ImageToRead):
        image = with_images(lambda images: images.read(subject), offline=offline)
        document = bill_of_image(image, toolchain=toolchain)
    elif installed:
        image = with_images(lambda images: _read_its_image(subject, images.store, images.engine), offline=True)
        document = bill_of_image(image, toolchain=toolchain)
    else:
        document = _of_profile(subject, toolchain)
    if output:
        refuse_inputs(Path(output), [subject] if isinstance(subject, Profile) else [])
        write_atomic(Path(output), json.dumps(document, indent=2) + "\n")
    return document


def _named(name: str, platform: str | None) -> Profile | ImageToRead:
    return image_to_read(name, platform) or load_profile(name, overrides={"platform": platform} if platform else {})


def _of_profile(profile: Profile, toolchain: bool) -> dict[str, Any]:
    store = Store()
    entry = require_current_entry(profile, store)
    built = None
    if _lacks_base(entry, store):
        with suppress(MachineError):  # there may be no engine, and the list says what it then lacks
            image = with_images(lambda images: _its_image(profile, images.store, images.engine), offline=True)
            built = image.contents if image else None
    if (steps := unlocked_steps(profile)) and not built:
        keys = ", ".join(f"`{key}`" for key in steps)
        progress.note(f"what comes from {keys} is in no lock; --installed lists that too")
    return bill_of_materials(profile, entry, toolchain=toolchain, store=store, built=built)


def sbom_gist(profile: Profile, entry: Entry) -> str:
    """For `push`: a hash of its SBOM that is the same wherever the image is pushed from, and reads no image."""
    with progress.muted():
        return value_hash(bill_of_materials(profile, entry))


def sbom_to_attach(profile: Profile, entry: Entry, store: Store, engine: Engine) -> bytes:
    """For `push`: the lock's list; or the image's, where steps may have installed more."""
    installs_more = bool(unlocked_steps(profile))
    image = _its_image(profile, store, engine) if installs_more or _lacks_base(entry, store) else None
    if image and installs_more:
        document = bill_of_image(image)
    else:
        document = bill_of_materials(profile, entry, store=store, built=image.contents if image else None)
    return f"{json.dumps(document, indent=2)}\n".encode()


def _lacks_base(entry: Entry, store: Store) -> bool:
    """Whoever pulled an image has never had its base."""
    return bool(entry.base and entry.base.layers and not has_stored_base(entry.base, store))


def _its_image(profile: Profile, store: Store, engine: Engine) -> ImageContents | None:
    """None if the engine does not have it."""
    with suppress(EnvgenError):
        return _read_its_image(profile, store, engine)
    return None


def _read_its_image(profile: Profile, store: Store, engine: Engine) -> ImageContents:
    from envgen.inventory.installed.images import read_image
    from envgen.inventory.lookup import find_image

    built = find_image(trusted_profile(profile, store), store, engine)
    return read_image(profile.name, engine.existing_image(built.id), store, engine)
