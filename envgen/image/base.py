"""A base image that a profile names, as it lies in the store: its files, its packages and its apt sources."""

from __future__ import annotations

import re
import tarfile
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envgen.debian.sources import Repository, parse_sources
from envgen.image.listing import FileSystem
from envgen.lock.entry import BasePin
from envgen.store import Store
from envgen.store.records import StoredImage

if TYPE_CHECKING:
    from envgen.debian.index import Deb

_OLDEST_GLIBC = "2.17"


class BaseImage:
    """A stored base image. `pin` is what the lock has of it, with its C library filled in."""

    def __init__(self, stored: StoredImage, pin: BasePin, store: Store) -> None:
        self._store = store
        self.settings = stored.settings
        self.layers = stored.layers
        self.pin = pin if pin.glibc else replace(pin, glibc=self._glibc())

    @property
    def env(self) -> dict[str, str]:
        return dict(item.partition("=")[::2] for item in self.settings.get("Env", []))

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
        from envgen.debian.index import installed_debs

        return installed_debs(b"".join(self.read("var/lib/dpkg/status").values()))

    @cached_property
    def repositories(self) -> list[Repository]:
        files = self.read(r"etc/apt/sources\.list(\.d/[^/]+\.(list|sources))?")
        return [found for name, text in files.items() for found in parse_sources(name, text.decode(errors="replace"))]

    def keys(self) -> list[bytes]:
        files = self.read(r"(etc/apt/(trusted\.gpg\.d/|keyrings/)?|usr/share/keyrings/)[^/]+\.(gpg|pgp|asc)")
        return [key for name, key in files.items() if "removed" not in name]

    def _glibc(self) -> str:
        versions = [deb.version for deb in self.installed() if deb.name == "libc6"]
        versions += [found[1] for path in self.files.paths if (found := re.search(r"/libc-(2\.\d+)\.so$", path))]
        return next((found[0] for version in versions if (found := re.search(r"2\.\d+", version))), _OLDEST_GLIBC)


ReadBase = Callable[[BasePin], BaseImage]
"""Gives the image that a pin names; for one that is unresolved, the image that now has that name."""
