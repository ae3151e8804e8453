"""Every kind of record in the store: what it says, and how long it lasts.

These are stored formats. A record that no longer decodes counts as absent, so a kind that changes its meaning needs a
new name.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")
Other = TypeVar("Other")

_INDEX_LIFE = 24 * 3600  # seconds


class Layer(Struct, frozen=True):
    """An uncompressed tar in the store. Its hash is also what the engine calls its diff ID."""

    sha256: str
    size: int
    history: str = field(name="comment")
    """Its line in the history of an image, from image/history.py. For a file that `LayerCache` keeps, its name."""


class StoredImage(Struct, frozen=True):
    """A base image, as the store and a bundle keep it."""

    settings: dict[str, Any]
    layers: tuple[Layer, ...]


class Blob(Struct, frozen=True):
    """Some bytes, as a registry knows them."""

    digest: str
    """With its `sha256:`."""
    size: int


class ImageDigest(Struct, frozen=True):
    """The digest of an image's manifest."""

    digest: str
    config: str | None = None
    """The config that the manifest names, byte for byte. None if the image was pulled."""


class PulledImage(Struct, frozen=True):
    """An image that was pulled by name."""

    image: str
    digest: str | None
    files: str | None
    """The blob with the files of its checks, if any came."""


class IndexCopy(Struct, frozen=True):
    """The latest download of a package index."""

    sha256: str
    fetched: float
    validators: dict[str, str]
    """The headers that ask the server whether it has changed."""


class Attempt(Struct, kw_only=True):
    """One build of a variant, and what it used that can be made again."""

    image: str | None = None
    """None if a step failed."""
    files: set[str] = set()
    """Layers and records, as paths in the store."""
    stages: set[str] = set()
    """The images that steps ran on. Those of a failed build stay in the engine, for the next to go on from."""
    compiled: bool = False
    """Whether it needed the toolchain, whose layers are among `files` only then."""


class Variant(Struct, kw_only=True):
    """The builds of one profile file with one route, platform and set of variables."""

    profile: str
    tagged: str | None = None
    """The image that last got a tag."""
    attempts: list[Attempt] = []
    """The latest comes last."""


class FurnishedHome(Struct, frozen=True):
    """What has been put into the volume of a project's home."""

    volume: str
    """Tells the volume from an earlier one of the same name."""
    image: str
    """The image whose own home was copied in."""
    directories: frozenset[str]
    """Those that were made as places for mounts."""
    helpers: str
    """A hash of envgen's own files, and of the volume that they were put into."""
    accounts: dict[str, bytes]
    """That image's /etc/passwd and /etc/group, which are slow to ask the engine for."""


class Keeping(Enum):
    """How long a record keeps its blobs in the store although no image needs them."""

    UNTIL_PRUNE = auto()
    UNTIL_PRUNE_ALL = auto()


class RecordKind(Struct, Generic[T], frozen=True):
    """A directory of records, each a value of `shape` under a key."""

    name: str
    shape: type[T]
    lasts_with: Callable[[str, T], Sequence[str] | None] = lambda key, value: None
    """Its life: the blobs and images without which `cache prune` removes it. None if that removes it in any case."""
    keeps_blobs: Callable[[T], Keeping] | None = None
    """For a record that its blobs are kept for, and not the other way round: for how long."""

    def path(self, key: str) -> str:
        """Relative to the store."""
        return f"records/{self.name}/{key}.json"

    def shaped(self, shape: type[Other]) -> RecordKind[Other]:
        """The same records as values of `shape`, for a kind whose shape belongs to a higher package."""
        return RecordKind(self.name, shape)


KINDS: dict[str, RecordKind[Any]] = {}


def _declared(kind: RecordKind[T]) -> RecordKind[T]:
    KINDS[kind.name] = kind
    return kind


def image_record_key(image: str) -> str:
    """The key of the records that are about the image with this ID."""
    return image.removeprefix("sha256:")


def _always(key: str, value: object) -> list[str]:
    return []


def _the_image_of_its_key(key: str, value: object) -> list[str]:
    return [f"sha256:{key}"]


def _the_blob_of_its_key(key: str, value: object) -> list[str]:
    return [key]


def _what_it_names(key: str, name: str) -> list[str]:
    return [name]


def _its_layers(key: str, layers: Sequence[Layer]) -> list[str]:
    return [layer.sha256 for layer in layers]


def _its_tagged_image(key: str, variant: Variant) -> list[str] | None:
    return [variant.tagged] if variant.tagged else None


def _while_recent(index: IndexCopy) -> Keeping:
    return Keeping.UNTIL_PRUNE_ALL if time.time() - index.fetched < _INDEX_LIFE else Keeping.UNTIL_PRUNE


def _its_image_and_files(key: str, pulled: PulledImage) -> list[str]:
    return [pulled.image, pulled.files] if pulled.files else [pulled.image]


LAYERS = _declared(RecordKind("layers", list[Layer], _its_layers))
"""What was made from some inputs, by their hash."""

LISTINGS = _declared(RecordKind("listings", object, _the_blob_of_its_key))
"""The paths in a layer."""

COMPRESSED = _declared(RecordKind("compressed", Blob, _the_blob_of_its_key))
"""What a layer is once it is compressed for a registry."""

UPLOADED = _declared(RecordKind("uploaded", dict[str, str], _the_blob_of_its_key))
"""For each registry, a repository that a layer has been pushed to."""

BINARIES = _declared(RecordKind("binaries", object, _the_blob_of_its_key))
"""The shared libraries in a wheel or a conda package, and what each needs."""

BASES = _declared(
    RecordKind("bases", StoredImage, lambda key, base: _its_layers(key, base.layers), lambda base: Keeping.UNTIL_PRUNE)
)
"""A profile's base image, by the hash that its lock has."""

BUILT = _declared(RecordKind("built", str, _what_it_names))
"""The image that `build` reuses, by the hash of its inputs."""

OWNED = _declared(RecordKind("owned", str, _what_it_names))
"""An image that envgen put in the engine. It removes no other."""

LOADED = _declared(RecordKind("loaded", dict[str, tuple[str, ...]], _always))
"""The layers of the images that were last loaded into an engine's containerd store, by the hash of the engine's ID."""

CHECKED = _declared(RecordKind("checked", object, _the_image_of_its_key))
"""The latest verdict on an image."""

DIGESTS = _declared(RecordKind("digests", ImageDigest, _the_image_of_its_key))
"""The digest of an image in the engine."""

PULLED = _declared(RecordKind("pulled", PulledImage, _its_image_and_files, lambda pulled: Keeping.UNTIL_PRUNE_ALL))
"""What a pull by name gave, by the hash of that name."""

COPIED = _declared(RecordKind("copied", dict[str, str], _the_image_of_its_key))
"""A hash of each local file that went into an image, to say later which has changed."""

VARIANTS = _declared(RecordKind("variants", Variant, _its_tagged_image))
"""The latest builds of a variant."""

INDEXES = _declared(RecordKind("indexes", IndexCopy, lambda key, index: [index.sha256], _while_recent))
"""A package index, by the hash of its URL."""

PIP_PAGES = _declared(RecordKind("pip-pages", object))
"""What a page of a pip index lists, by the hash of its URL."""

PIP_METADATA = _declared(RecordKind("pip-metadata", object))
"""What a wheel on an index requires, by the hash of its URL and contents."""

WHEEL_FILES = _declared(RecordKind("wheel-files", dict[str, int]))
"""The CRC of each file that such a wheel installs."""

CONDA_CONTENTS = _declared(RecordKind("conda-contents", object, _the_blob_of_its_key))
"""The Python distributions in a conda package, by its hash."""

TREES = _declared(RecordKind("trees", str, _what_it_names))
"""The tar of a git commit that was cloned here."""

BUNDLED_TREES = _declared(RecordKind("bundled-trees", str, _what_it_names))
"""The tar that a bundle gave for a git commit."""

BUNDLES = _declared(
    RecordKind("bundles", list[str], lambda key, inputs: inputs, lambda inputs: Keeping.UNTIL_PRUNE_ALL)
)
"""The inputs that the latest `bundle load` of a profile brought."""

HASHES = _declared(RecordKind("hashes", str, _always))
"""The hash of a large file of the user's, by its path, size and times."""

TRUSTED = _declared(RecordKind("trusted", bool, _always))
"""That --trust was given for a stranger's profile, by its content."""

HOMES = _declared(RecordKind("homes", FurnishedHome, lambda key, home: [home.image]))
"""A project's home, by the hash in its volume's name."""

DEFAULTS = _declared(RecordKind("defaults", str))
"""A default of a library that is slow to import."""

DISCARDED = _declared(RecordKind("discarded", list[str]))
"""Paths in the store that are to be removed once no process is using it."""

# Nothing reads these any more. They are declared so that `cache prune` frees those that 0.1.0 left.
for _retired in ("images", "templates", "verdicts"):
    _declared(RecordKind(_retired, object))
