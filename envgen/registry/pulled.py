"""The images that were pulled by name. Their checks' files are kept, so that `verify` runs the very same ones again."""

from __future__ import annotations

from envgen.engine.client import Engine
from envgen.files.hashing import value_hash
from envgen.image.manifest import note_pulled_digest
from envgen.image.value import Image
from envgen.registry.address import Reference
from envgen.store import Store
from envgen.store.records import PULLED, PulledImage


class PulledName:
    """What the engine and the store have under one name."""

    def __init__(self, reference: Reference, store: Store, engine: Engine) -> None:
        self._reference = reference
        self._store = store
        self._engine = engine
        self._key = value_hash(str(reference))

    def image(self, platform: str | None) -> Image | None:
        """None if the engine has none, or only that of another platform. The registry is not asked."""
        image = self._engine.image(str(self._reference))
        # The engine knows an image by its own digest, and not by that of the index that it was in.
        if image is None and self._reference.digest and (record := self._store.recall(PULLED, self._key)):
            image = self._engine.image(record.image)
        return image if image and platform in (None, image.platform) else None

    def record(self, image: Image) -> PulledImage | None:
        """None if the image came in another way, as by `docker pull`, or if the store has lost its files."""
        record = self._store.recall(PULLED, self._key)
        if record and record.image == image.id and (not record.files or self._store.intact(record.files)):
            return record
        return None

    def files(self, record: PulledImage) -> bytes | None:
        return self._store.path(record.files).read_bytes() if record.files else None

    def remember(self, image: Image, digest: str | None, files: bytes | None) -> None:
        store, sha256 = self._store, None
        if files:
            with store.writer() as writer:
                writer.write(files)
            sha256 = writer.sha256
        store.remember(PULLED, self._key, PulledImage(image.id, digest, sha256))
        if digest:
            note_pulled_digest(image.id, digest, store)
