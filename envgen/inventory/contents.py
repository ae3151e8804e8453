"""What an image in the engine holds. No program of the image's is run."""

from __future__ import annotations

import json
import re
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from email.parser import BytesHeaderParser
from typing import Any

from docker.errors import NotFound

from envgen import progress
from envgen.api.session import Session
from envgen.debian.index import PackageIndex
from envgen.engine.steps import container_files, created
from envgen.engine.transfer import open_stream
from envgen.errors import InputError
from envgen.files.hashing import CHUNK
from envgen.image import layout
from envgen.lock.entry import Entry
from envgen.lock.file import MAX_BYTES, parse_lock
from envgen.profile.specs import pip_name

Versions = dict[tuple[str, str], str]
"""By kind and name."""

_DPKG = "var/lib/dpkg/status"
_CONDA = re.compile(r"(.*/)?conda-meta/[^/]+\.json")
_PIP = re.compile(r".*/(site|dist)-packages/[^/]+\.(dist-info/METADATA|egg-info(/PKG-INFO)?)")


def is_unchanged(session: Session, image: Mapping[str, Any]) -> bool:
    """Whether envgen wrote the image's last layer. One derived from it has the same lock, and may hold anything."""
    history = session.engine.api.history(image["Id"])
    return bool(history) and history[0].get("CreatedBy") == "envgen: the profile and its lock"


def carried_entry(session: Session, image: Mapping[str, Any]) -> Entry | None:
    """The lock entry in the image, if it has one."""
    text = (carried_file(session, image, "profile.lock") or b"").decode(errors="replace")
    with suppress(InputError):
        return next(iter(parse_lock(text, "profile.lock").entries), None)
    return None


def carried_file(session: Session, image: Mapping[str, Any], name: str) -> bytes | None:
    """The profile or the lock that envgen put in the image."""
    path, top = f"{layout.RECORDS}/{name}", (image["RootFS"].get("Layers") or [""])[-1].removeprefix("sha256:")
    with suppress(OSError, tarfile.TarError), tarfile.open(session.store.path(top), "r:") as tar:
        if content := _file_in(tar, path[1:]):  # much quicker than making a container
            return content
    with suppress(NotFound), created(session.engine, image["Id"]) as container:  # noqa: SIM117
        with container_files(session.engine, container, path) as tar:
            return _file_in(tar, name)
    return None


def _file_in(tar: tarfile.TarFile, name: str) -> bytes | None:
    for member in tar:
        if member.name == name and member.isreg() and (content := tar.extractfile(member)):
            return content.read(MAX_BYTES)
    return None


def installed(session: Session, image: Mapping[str, Any], label: str) -> Versions:
    """The packages that dpkg, conda and pip have recorded in the image's files."""
    files: dict[str, bytes] = {}
    with progress.task(f"read the packages in {label}"), created(session.engine, image["Id"]) as container:  # noqa: SIM117
        with open_stream(session.engine.api.export(container, CHUNK)) as tar:
            for member in tar:
                name = member.name.removeprefix("./")
                wanted = member.isreg() and (name == _DPKG or _CONDA.fullmatch(name) or _PIP.fullmatch(name))
                if wanted and (content := tar.extractfile(member)):
                    files[name] = content.read(MAX_BYTES)
    (status := PackageIndex()).add(files.get(_DPKG, b"").decode(errors="replace"))
    debs = [deb for named in status.named.values() for deb in named]
    found = [("apt", deb.name, deb.version) for deb in debs if deb.fields.get("Status", "").endswith(" installed")]
    of_conda: set[str] = set()
    for name in filter(_CONDA.fullmatch, files):
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(files[name])
            found.append(("conda", str(record["name"]), str(record["version"])))
            of_conda |= {name.rpartition("conda-meta/")[0] + file for file in record.get("files", ())}
    for name in filter(_PIP.fullmatch, files):
        # A distribution that conda or Debian installed has been counted already.
        if name not in of_conda and not name.startswith("usr/lib/python3/dist-packages/"):
            headers = BytesHeaderParser().parsebytes(files[name])
            if headers["Name"] and headers["Version"]:
                found.append(("pip", pip_name(str(headers["Name"])), str(headers["Version"])))
    versions: dict[tuple[str, str], set[str]] = {}
    for kind, name, version in found:
        versions.setdefault((kind, name), set()).add(version)
    return {key: ", ".join(sorted(each)) for key, each in versions.items()}
