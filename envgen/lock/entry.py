"""What a lock holds. It names no package index, so that it works behind any mirror."""

from __future__ import annotations

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from envgen.lock.channels import DEFAULT_CHANNEL
from envgen.profile.data import REPOSITORY, REVISION
from envgen.profile.keys import Record, Slot
from envgen.profile.specs import pypi_name

NEWEST_FORMAT = 4
"""The highest of any `added_in` below, and the newest that this envgen reads."""

# These reach paths and shell commands, so a lock from elsewhere is held to them when it is read.
Word = Annotated[str, Meta(pattern=r"\A\w[\w.+:~!-]*\Z")]
FileName = Annotated[str, Meta(pattern=r"\A(?!.*\.\./)[\w.][\w.+:~!%=/-]*\Z")]
Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Digest = Annotated[str, Meta(pattern=r"\Asha256:[0-9a-f]{64}\Z")]
Commit = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}\Z")]
MODEL_PATH = r"\A(?!(.*/)?(\.\.?(/|\Z)|\.wh\.))[^/\\\x00-\x1f]+(/[^/\\\x00-\x1f]+)*\Z"
"""A relative path with no . or .., and no name that marks a deleted file in a layer."""
Kind = Literal["apt", "conda", "pip"]
CHECKS = "checks"
"""The stage of the wheels that `check_packages` needs and the image does not have."""
SPARE = "spare"
"""The stage of the wheels of what they take from conda in the image. Only an install that lacks one gets it."""


class LockRecord(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a lock. A key that this envgen does not know may change what the lock means, so it is refused."""

    added_in: ClassVar[dict[str, int]] = {}
    """The format that added each key which format 1 does not have. Such a key has a default."""


class Package(LockRecord, frozen=True, kw_only=True):
    """One locked file of apt, conda or pip."""

    kind: Kind
    name: Word
    version: Word
    stage: Word
    """Where it is installed: `base`, `python` (the interpreter and its libraries) and `image` end up in the image;
    `toolchain` is for source builds, `sdist:NAME` for building one sdist, and `checks` and `spare` for the checks."""
    file: FileName
    size: int
    sha256: Sha256
    channel: FileName = DEFAULT_CHANNEL
    """Of a conda package: its channel, without a host."""
    provides: tuple[Word, ...] | None = None
    """The Python distributions that it gives, where its name would mislead."""

    added_in: ClassVar[dict[str, int]] = {"channel": 2, "provides": 2}

    @property
    def in_image(self) -> bool:
        return self.stage in ("base", "python", "image")

    @property
    def file_name(self) -> str:
        """`file` without the directory that it has in its repository."""
        return self.file.rpartition("/")[2]

    @property
    def subdir(self) -> str:
        """Of a conda package: its platform's directory in the channel."""
        return self.file.rpartition("/")[0]

    @property
    def build(self) -> str:
        """The build string of a conda package."""
        return re.sub(r"\.(conda|tar\.bz2)$", "", self.file).rpartition("-")[2]

    @property
    def is_python(self) -> bool:
        """Whether a conda package holds a Python distribution, which shows in its build string."""
        return self.kind == "conda" and re.match(r"(.*_)?(np\d+)?py", self.build) is not None

    @property
    def distributions(self) -> tuple[str, ...]:
        """What pip has once this is installed, by pip's names."""
        if self.provides is not None:
            return self.provides
        if self.kind == "pip":
            return (self.name,)
        return (pypi_name(self.name),) if self.is_python else ()

    @property
    def is_sdist(self) -> bool:
        return self.kind == "pip" and not self.file.endswith(".whl")


class SourcePin(LockRecord, frozen=True, kw_only=True):
    """What a source resolved to: the hash of a file, or a commit."""

    name: Word
    spec: str
    """A hash of what the profile says about the source."""
    file: str | None = None
    size: int = 0
    sha256: Sha256 | None = None
    commit: Commit | None = None

    @property
    def resolved(self) -> bool:
        return bool(self.sha256 or self.commit)


class TreePin(LockRecord, frozen=True, kw_only=True):
    """A pip package that is built from a directory or a git repository. Its tools are the stage `sdist:NAME`."""

    name: Word
    version: Word
    """As it was when the lock was made. A directory may have moved on."""
    editable: bool = False
    directory: Annotated[int, Meta(ge=0)] | None = None
    """Of a directory: its place among those under `pip`, from 0. Its code is no part of the lock."""
    declared: str = ""
    """Of a directory: a hash of what it says about its dependencies and its build."""
    git: Annotated[str, Meta(pattern=r"\Agit\+(https?|ssh|git|file)://\S+\Z")] | None = None
    """Of a repository: the location that was asked for, with no credential."""
    commit: Commit | None = None
    day: Annotated[str, Meta(pattern=r"\A\d{4}-(0[1-9]|1[0-2])-[0-3]\d\Z")] | None = None
    """Of the commit."""
    versioned_by_git: bool = False
    """Whether its build asks git for its version or its files."""

    def __post_init__(self) -> None:
        if (self.directory is None) == (self.git is None) or (self.git is None) != (self.commit is None):
            raise ValueError("a tree has either `directory`, or `git` and `commit`")


class DownloadPin(LockRecord, frozen=True, kw_only=True):
    """The file at a URL under `copy`."""

    url: str
    """With no credential."""
    size: int = 0
    """Unknown where the profile states the hash."""
    sha256: Sha256


class ModelFile(LockRecord, frozen=True, kw_only=True):
    """One file of a model."""

    path: Annotated[str, Meta(pattern=MODEL_PATH)]
    size: int
    sha256: Sha256


class ModelPin(LockRecord, frozen=True, kw_only=True):
    """What an entry of `models` resolved to. It names no hub."""

    repo: Annotated[str, Meta(pattern=rf"\A{REPOSITORY}\Z")]
    revision: Annotated[str, Meta(pattern=rf"\A{REVISION}\Z")] | None = None
    spec: str = ""
    """A hash of the patterns that chose its files, if any did."""
    commit: Commit
    gated: bool = False
    """Whether the hub gives it only to those who have accepted its terms."""
    license: str | None = None
    """As its card names it."""
    files: tuple[ModelFile, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


class BasePin(LockRecord, frozen=True, kw_only=True):
    """What the profile's `base` resolved to."""

    image: Annotated[str, Meta(pattern=r"\A\w[\w./:@-]*\Z")]
    digest: Digest | None = None
    """The registry's digest. An image that was never pushed has none."""
    layers: Sha256 | None = None
    """A hash of the image's layers and settings, the same on every engine. Without it the base is unresolved."""
    glibc: str | None = None

    @property
    def reference(self) -> str:
        return f"{self.image.partition('@')[0]}@{self.digest}" if self.digest else self.image


class Entry(LockRecord, frozen=True, kw_only=True):
    """The inputs for one route, platform and set of variables."""

    route: str
    platform: str
    set: dict[str, str] = {}
    inputs: str
    """A hash of everything in the profile that the entry was made from."""
    parts: dict[str, str] = {}
    """The same for each resolver, so that one whose question is unchanged is not asked again.

    The keys of pip_record.py are here too."""
    as_of: str | None = None
    debian_snapshot: Annotated[str, Meta(pattern=r"\A\d{8}T\d{6}Z\Z")] | None = None
    base: BasePin | None = None
    sdists_compile: bool = False
    build_apt: tuple[Word, ...] = ()
    """The Debian packages that pip's builds need besides the compilers."""
    runtime_apt: tuple[Word, ...] = ()
    """The Debian packages that what they build needs in the image."""
    check_packages: tuple[Word, ...] = ()
    """The projects under that key whose marker holds. The others in the stage `checks` are only their dependencies."""
    sources: tuple[SourcePin, ...] = ()
    trees: tuple[TreePin, ...] = ()
    downloads: tuple[DownloadPin, ...] = ()
    models: tuple[ModelPin, ...] = ()
    packages: tuple[Package, ...] = ()

    added_in: ClassVar[dict[str, int]] = {
        "build_apt": 2,
        "runtime_apt": 2,
        "trees": 2,
        "downloads": 3,
        "models": 3,
        "check_packages": 4,
    }

    @property
    def slot(self) -> Slot:
        return Slot(self.route, self.platform, self.set)

    @property
    def has_unresolved_base(self) -> bool:
        """Whether its base is not pinned. It then has no packages either, since those depend on what the base holds."""
        return self.base is not None and not self.base.layers

    @property
    def installed(self) -> list[Package]:
        """What the image ends up with. A later stage may upgrade a package of the base."""
        base_first = sorted(self.packages, key=lambda package: package.stage != "base")
        latest = {(package.kind, package.name): package for package in base_first if package.in_image}
        return list(latest.values())

    @property
    def data_hashes(self) -> list[str]:
        """Of its downloads, and of the files of its models."""
        return [pin.sha256 for pin in self.downloads] + [file.sha256 for pin in self.models for file in pin.files]

    def select(self, kind: Kind, *stages: str) -> list[Package]:
        """The packages of one kind in `stages`; in any stage, if none is given."""
        return [item for item in self.packages if item.kind == kind and (not stages or item.stage in stages)]

    @property
    def python(self) -> Package | None:
        return next((package for package in self.select("conda", "python") if package.name == "python"), None)

    @property
    def unresolved(self) -> list[str]:
        """What is not pinned yet."""
        base = [f"base {self.base.image}"] if self.base and self.has_unresolved_base else []
        return base + [f"source {source.name}" for source in self.sources if not source.resolved]


class Lock(LockRecord, frozen=True, kw_only=True):
    """A whole lock file."""

    format: int
    entries: tuple[Entry, ...]
