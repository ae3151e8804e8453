"""A base image that the profile names: pinned, kept in the store, and read for its packages and apt sources."""

from __future__ import annotations

import re
import tarfile
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from envgen.debian.index import Deb, PackageIndex
from envgen.debian.sources import Repository, parse_sources
from envgen.engine.transfer import Layer, save_layers
from envgen.errors import InputError, MachineError
from envgen.files.hashing import value_hash
from envgen.image.listing import FileSystem
from envgen.lock.entry import BasePin

if TYPE_CHECKING:
    from envgen.api.session import Session

_SETTINGS = ("Env", "Entrypoint", "Cmd", "Labels", "ExposedPorts", "Volumes", "StopSignal")
_OLDEST_GLIBC = "2.17"


class StoredImage(msgspec.Struct, frozen=True):
    """The store record, of kind "bases", for the `layers` hash of a BasePin."""

    settings: dict[str, Any]
    layers: tuple[Layer, ...]


class BaseImage:
    def __init__(self, session: Session, pin: BasePin) -> None:
        """The image that `pin` names. If that is unresolved, the engine's or the registry's image of that name."""
        self._store = store = session.store
        stored = store.recall("bases", pin.layers, StoredImage) if pin.layers else None
        if stored is None or not all(store.has(layer.sha256) for layer in stored.layers):
            stored, pin = _import(session, pin)
        self.settings, self.layers, self.pin = stored.settings, stored.layers, pin
        if pin.glibc is None:
            self.pin = msgspec.structs.replace(pin, glibc=self._glibc())

    @cached_property
    def files(self) -> FileSystem:
        return FileSystem(self.layers, self._store)

    def read(self, pattern: str) -> dict[str, bytes]:
        """The files whose paths match a regular expression."""
        found = {}
        for path in filter(re.compile(pattern).fullmatch, sorted(self.files.paths)):
            real = self.files.resolve(path)
            if (layer := self.files.owner(real)) is not None:
                with tarfile.open(self._store.trusted(layer.sha256)) as tar:
                    member = next(member for member in tar if member.name.removeprefix("./") == real)
                    if content := tar.extractfile(member):
                        found[path] = content.read()
        return found

    def installed(self) -> list[Deb]:
        status = PackageIndex()
        status.add(b"".join(self.read("var/lib/dpkg/status").values()).decode(errors="replace"))
        return [debs[0] for debs in status.named.values() if debs[0].fields.get("Status", "").endswith(" installed")]

    @cached_property
    def _repositories(self) -> list[Repository]:
        files = self.read(r"etc/apt/sources\.list(\.d/[^/]+\.(list|sources))?")
        return [found for name, text in files.items() for found in parse_sources(name, text.decode(errors="replace"))]

    def repositories(self) -> list[Repository]:
        return self._repositories

    def keys(self) -> list[bytes]:
        files = self.read(r"(etc/apt/(trusted\.gpg\.d/|keyrings/)?|usr/share/keyrings/)[^/]+\.(gpg|pgp|asc)")
        return [key for name, key in files.items() if "removed" not in name]

    def _glibc(self) -> str:
        versions = [deb.version for deb in self.installed() if deb.name == "libc6"]
        versions += [found[1] for path in self.files.paths if (found := re.search(r"/libc-(2\.\d+)\.so$", path))]
        return next((found[0] for version in versions if (found := re.search(r"2\.\d+", version))), _OLDEST_GLIBC)


def _import(session: Session, pin: BasePin) -> tuple[StoredImage, BasePin]:
    engine, profile = session.engine, session.profile
    found = engine.inspect(pin.reference)
    if pin.digest and not found and (local := engine.inspect(pin.image)) and base_identity(local) == pin.layers:
        found = local
    if not found:
        if session.offline:
            raise MachineError(f"the base {pin.image} is not here, and --offline is set", fix="`docker load` it")
        found = engine.pull(pin.reference, profile.platform)
    if f"{found['Os']}/{found['Architecture']}" != profile.platform:
        cause = f"{pin.image} is for {found['Os']}/{found['Architecture']}, and the profile for {profile.platform}"
        raise InputError(cause, where=profile.where("base"), fix="pull the image for that platform")
    if pin.layers not in (None, identity := base_identity(found)):
        fix = "get the locked image back, or accept this one with `envgen lock --upgrade`"
        raise MachineError(f"{pin.image} is no longer the image that the lock names", fix=fix)
    settings = {key: found["Config"][key] for key in _SETTINGS if found["Config"].get(key)}
    stored = StoredImage(settings, tuple(save_layers(engine, session.store, found["Id"], 0, pin.image)))
    session.store.remember("bases", identity, stored)
    repository = re.sub(r"(:[\w.-]+)?(@.*)?$", "", pin.image).removeprefix("docker.io/").removeprefix("library/")
    digests = [
        one.partition("@")[2] for one in found.get("RepoDigests") or () if one.partition("@")[0].endswith(repository)
    ]
    return stored, pin if pin.layers else BasePin(image=pin.image, digest=min(digests, default=None), layers=identity)


def base_identity(inspected: dict[str, Any]) -> str:
    return value_hash(inspected["RootFS"]["Layers"], [inspected["Config"].get(key) or None for key in _SETTINGS])
