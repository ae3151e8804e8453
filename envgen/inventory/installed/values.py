"""What an image holds, whether that was read from the image or from a lock."""

from __future__ import annotations

from typing import Literal, NamedTuple

from msgspec import Struct

from envgen.debian.source_package import SourcePackage
from envgen.lock.entry import Entry, Package
from envgen.profile.keys import Source


class System(NamedTuple):
    """A Linux distribution, as ID and VERSION_ID in its os-release."""

    vendor: str
    version: str


class Installed(Struct, frozen=True, kw_only=True):
    """One copy of one package."""

    kind: Literal["apt", "apk", "conda", "pip"]
    name: str
    version: str
    record: str = ""
    """The path of the file or directory that says so, from the image's root. Empty if only a lock does."""
    locked: Package | None = None
    """The file that it is installed from, where a lock vouches for that."""

    architecture: str = ""
    source: SourcePackage | None = None
    """Of apt and apk."""

    build: str = ""
    channel: str = ""
    subdir: str = ""
    extension: str = ""
    distributions: tuple[tuple[str, str], ...] = ()
    """Of conda: the name and version of each Python distribution in it."""

    origin: str = ""
    """Of pip: the URL that it was installed from, if that was not an index. It may hold a credential."""
    is_bundled: bool = False
    """Of pip: whether it came inside a vendor's apt or apk package."""

    @property
    def plain_version(self) -> str:
        """The same for every spelling of one version. A wheel's name and its metadata may differ in that."""
        if self.kind != "pip":
            return self.version
        from packaging.utils import canonicalize_version

        return canonicalize_version(self.version)

    @property
    def identity(self) -> tuple[str, str, str, str]:
        return self.kind, self.name, self.plain_version, self.build


class Contents(Struct, frozen=True, kw_only=True):
    """All the packages, in every environment."""

    system: System | None = None
    packages: tuple[Installed, ...] = ()
    unread: dict[str, str] = {}
    """The package managers whose records envgen cannot read, each with a hash of those records."""
    damaged: tuple[str, ...] = ()
    """The paths of records that name no package."""


class Provenance(Struct, frozen=True, kw_only=True):
    """What an image that envgen built says of its making. An image that is derived from it says the same."""

    entry: Entry
    is_as_built: bool
    has_run_steps: bool
    sources: dict[str, Source]
    restricted: tuple[str, ...]
    """The models that it marks as not to be passed on."""
    provided: tuple[str, ...]
    """The pip packages that its source builds make."""
    own_paths: tuple[str, ...]
    """Patterns for what its source builds keep, and for what it copies."""

    @property
    def is_all_locked(self) -> bool:
        """Whether all that it holds came from its lock, its base, its source builds and its copies."""
        return self.is_as_built and not self.has_run_steps


class ImageContents(Struct, frozen=True, kw_only=True):
    """An image that has been read."""

    name: str
    """As the user gave it."""
    id: str
    platform: str
    contents: Contents
    provenance: Provenance | None = None

    @property
    def entry(self) -> Entry | None:
        """Its lock entry, unless someone has changed the image since."""
        return self.provenance.entry if self.provenance and self.provenance.is_as_built else None
