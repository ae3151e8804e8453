"""What an image in the engine holds. No program of the image's is run."""

from __future__ import annotations

import json
import re
import tarfile
from collections import defaultdict
from contextlib import suppress
from email.parser import BytesHeaderParser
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
from envgen.profile.requirement import pip_name
from envgen.store import Store

Versions = dict[tuple[str, str], str]
"""By kind and name."""

_RECORDS_STEP = HISTORY_PREFIX + history.RECORDS
_DPKG = "var/lib/dpkg/status"
_CONDA = re.compile(r"(.*/)?conda-meta/[^/]+\.json")
_PIP = re.compile(r".*/(site|dist)-packages/[^/]+\.(dist-info/METADATA|egg-info(/PKG-INFO)?)")


def ends_with_records(image: Image, engine: Engine) -> bool:
    """Whether envgen wrote the image's last layer. One derived from it has the same lock, and may hold anything."""
    return _last_step(image, engine) == _RECORDS_STEP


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


def installed_versions(image: Image, engine: Engine) -> Versions:
    """The packages that dpkg, conda and pip have recorded in the image's files."""
    from envgen.debian.index import installed_debs

    files = _package_records(image, engine)
    versions: dict[tuple[str, str], set[str]] = defaultdict(set)
    for deb in installed_debs(files.get(_DPKG, b"")):
        versions["apt", deb.name].add(deb.version)
    files_of_conda: set[str] = set()
    for path in filter(_CONDA.fullmatch, files):
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(files[path])
            name, version = str(record["name"]), str(record["version"])
            versions["conda", name].add(version)
            prefix = path.rpartition("conda-meta/")[0]
            files_of_conda.update(prefix + file for file in record.get("files", ()))
    for path in filter(_PIP.fullmatch, files):
        # A distribution that conda or Debian installed has been counted already.
        if path not in files_of_conda and not path.startswith("usr/lib/python3/dist-packages/"):
            headers = BytesHeaderParser().parsebytes(files[path])
            if headers["Name"] and headers["Version"]:
                versions["pip", pip_name(str(headers["Name"]))].add(str(headers["Version"]))
    return {key: ", ".join(sorted(each)) for key, each in versions.items()}


def _package_records(image: Image, engine: Engine) -> dict[str, bytes]:
    files = {}
    with created(engine, image.id) as container, container.all_files() as tar:
        for member in tar:
            name = member.name.removeprefix("./")
            is_record = name == _DPKG or _CONDA.fullmatch(name) or _PIP.fullmatch(name)
            if is_record and member.isreg() and (content := tar.extractfile(member)):
                files[name] = content.read(LARGEST_LOCK)
    return files
