"""The images that may be pushed: one here that has been checked, or one that another machine has published."""

from __future__ import annotations

from typing import NamedTuple

from envgen import progress
from envgen.engine.client import Engine
from envgen.errors import MachineError
from envgen.fetch.registry import Manifest
from envgen.host.devices import DeviceChoice
from envgen.image.identity import image_key
from envgen.image.value import INPUTS_LABEL, Image
from envgen.inventory.lookup import ImageFinder
from envgen.local.files import local_files
from envgen.local.sources import require_supplied
from envgen.profile.keys import Profile
from envgen.registry.check_files import CheckFiles, files_to_publish
from envgen.registry.documents import described_image
from envgen.registry.publication import Publication, open_key
from envgen.registry.publisher import Publisher
from envgen.resolve.current import lock_state
from envgen.store import Store
from envgen.verify.verdict import verdict


class Candidate(NamedTuple):
    """An image that has been checked."""

    profile: Profile
    image: Image | Manifest
    """It is in the engine; or another machine has pushed it."""
    publication: Publication
    check_files: CheckFiles | None


class Candidates:
    """Finds the image of a profile as it now stands. `with_checks` allows publishing the files of its own checks."""

    def __init__(self, store: Store, engine: Engine, *, with_checks: bool) -> None:
        self._store = store
        self._engine = engine
        self._with_checks = with_checks

    def here(self, profile: Profile, devices: DeviceChoice, *, unverified: bool) -> Candidate:
        """The engine's, with its verdict. Without `unverified`, it is an error if none of its checks can run."""
        store, engine = self._store, self._engine
        require_supplied(profile)
        with local_files(profile, store) as files:
            image = ImageFinder(profile, files, store, engine).find()
            open_entries = [image.entry, None] if image.entry.sources else [None]
            keys = (image.key, *(open_key(profile, entry, files) for entry in open_entries))
            check_files = files_to_publish(profile, files, with_own=self._with_checks)
        report = verdict(profile, image.id, store, engine, devices, reuse=True)
        if (error := report.nothing_checked()) and not unverified:
            fix = "push it from a machine where they can run, or add --unverified to publish it as that"
            raise MachineError(f"{error.cause}; it was not pushed", fix=fix)
        if report.ok and not report.verified:
            progress.warn(f"no check of {profile.name} has passed, so it is published as unverified")
        built = engine.existing_image(image.id)
        publication = Publication(
            inputs=image.key, keys=keys, fingerprint=built.fingerprint, digest="", report=report, entry=image.entry
        )
        return Candidate(profile, built, publication, check_files)

    def published(self, profile: Profile, publisher: Publisher) -> Candidate | None:
        """The repository's, if it has one with a report to match."""
        if (entry := lock_state(profile, self._store).entry) is None:
            return None
        with local_files(profile, self._store) as files:
            key = image_key(profile, entry, files.hash)
            check_files = files_to_publish(profile, files, with_own=self._with_checks)
        publication, _ = publisher.published(key) or (None, None)
        manifest = publisher.repository.manifest(key)
        if publication is None or manifest is None or manifest.digest != publication.digest:
            return None
        image = described_image(publisher.repository, manifest)
        if image is None or image.labels.get(INPUTS_LABEL) != key:
            return None
        return Candidate(profile, manifest, publication, check_files)
