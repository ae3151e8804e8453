"""The profile and the lock that envgen put in an image, and whether the image is still as they made it."""

from __future__ import annotations

import tarfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from envgen.engine.client import Engine
from envgen.engine.containers import created
from envgen.errors import InputError
from envgen.image import history, layout
from envgen.image.history import HISTORY_PREFIX
from envgen.image.value import INPUTS_LABEL, Image
from envgen.lock.entry import Entry
from envgen.lock.format import LARGEST_LOCK, parse_lock
from envgen.store import Store

_RECORDS_STEP = HISTORY_PREFIX + history.RECORDS


def is_as_built(image: Image, engine: Engine) -> bool:
    """Whether it is envgen's image itself, and not derived from it: from layers, or from the standalone Dockerfile."""
    if INPUTS_LABEL not in image.labels:
        return False
    last = _last_step(image, engine)
    if last == _RECORDS_STEP:
        return True
    return "LABEL" in last and f"{INPUTS_LABEL}={image.labels[INPUTS_LABEL]}" in last.replace('"', "")


def _last_step(image: Image, engine: Engine) -> str:
    steps = engine.history(image.id)
    return steps[-1] if steps else ""


def carried_settings(image: Image, store: Store, engine: Engine) -> dict[str, Any]:
    """The keys of the profile in the image."""
    settings = yaml.safe_load(carried_file(image, "profile.yaml", store, engine) or b"")
    return settings if isinstance(settings, dict) else {}


def carried_entry(image: Image, store: Store, engine: Engine) -> Entry | None:
    """The lock entry in the image, if it has one."""
    text = (carried_file(image, "profile.lock", store, engine) or b"").decode(errors="replace")
    with suppress(InputError):
        return next(iter(parse_lock(text, "profile.lock").entries), None)
    return None


def carried_file(image: Image, name: str, store: Store, engine: Engine) -> bytes | None:
    """The profile or the lock that envgen put in the image."""
    path = f"{layout.RECORDS}/{name}"
    if image.layers and (content := _from_layer(store.path(image.layers[-1]), path[1:])):
        return content  # much quicker than making a container
    with created(engine, image.id) as container:
        return container.read(path, LARGEST_LOCK)


def _from_layer(layer: Path, name: str) -> bytes | None:
    with suppress(OSError, KeyError, tarfile.TarError), tarfile.open(layer, "r:") as tar:
        member = tar.getmember(name)
        if member.isreg() and (content := tar.extractfile(member)):
            return content.read(LARGEST_LOCK)
    return None
