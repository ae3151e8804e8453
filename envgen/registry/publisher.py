"""Publishing in one repository. Nothing that is there is written again, so tags may be immutable."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from envgen import progress
from envgen.assembly.digest import image_parts
from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError
from envgen.fetch.registry import Manifest, Repository
from envgen.fetch.registry_session import RefusedError
from envgen.image.manifest import MANIFEST_TYPE, image_manifest, known_digest
from envgen.image.value import Image
from envgen.registry.address import report_tag
from envgen.registry.check_files import CheckFiles
from envgen.registry.documents import described_image
from envgen.registry.publication import Publication, carrier_of, gist_of, read_publication
from envgen.registry.referrers import CHECKS_TYPE, Attachment, Referrers
from envgen.registry.upload import upload_blobs
from envgen.store import Store


class Publisher:
    """Writes images, what is attached to them, their reports and their tags."""

    def __init__(self, repository: Repository, store: Store, engine: Engine) -> None:
        self.repository = repository
        self.new: list[str] = []
        """What it has written that the repository did not have, by the names that `Pushed.new` has."""
        self._store = store
        self._engine = engine

    def image(self, image: Image, key: str) -> Manifest:
        """Publish an image of the engine's under `key`, the hash of its inputs. Gives what that tag then holds."""
        repository = self.repository
        present = repository.manifest(key)
        if present and present.digest == known_digest(image.id, self._store):
            progress.note(f"{repository} has this image already")
            return present
        with image_parts(image.id, self._store, self._engine) as parts:
            manifest = Manifest(MANIFEST_TYPE, parts.manifest)
            if present and present.digest == manifest.digest:
                return present
            upload_blobs(parts, repository, self._store)
        try:
            repository.put_manifest(key, manifest)
        except RefusedError as error:
            if present is None:
                raise
            theirs = described_image(repository, present)
            if theirs is None or theirs.fingerprint != image.fingerprint:
                cause = f"{error.cause}\n  the tag {key} holds another build of the same inputs"
                fix = "use that one, with `envgen pull`; `envgen build --check-reproducible` shows why builds differ"
                raise RegistryError(cause, fix=fix) from None
            progress.warn(f"{repository} has this image compressed in another way, and keeps it under that digest")
            return present
        self.new.append("image")
        return manifest

    def attach(
        self, subject: Manifest, attachments: Sequence[Attachment], check_files: CheckFiles | None, *, signing: bool
    ) -> str | None:
        """Gives the digest of the referrer with the checks' files. A registry that refuses these is only a warning."""
        try:
            referrers = Referrers(self.repository, subject.digest)
            checks = check_files.to_attach(referrers, signing=signing) if check_files else None
            attachments = [*attachments, *([checks] if checks else [])]
            self.new += [attachment.title for attachment in referrers.attach(subject, attachments)]
        except RefusedError as error:
            names = ", ".join(attachment.name for attachment in attachments)
            progress.warn(f"{error.cause}\n  what is attached to the image ({names}) is missing or out of date")
            return None
        latest = referrers.latest(CHECKS_TYPE) if checks else None
        return latest.digest if latest else None

    def reports(self, publication: Publication, platform: str) -> None:
        """Publish the report under each of its keys. One that differs only in its timings stays."""
        first, *others = publication.keys
        carrier = self._own_report(publication, first, platform)
        for key in others:
            if not self._moved(report_tag(key), carrier, "report"):
                progress.warn(f"{self.repository} lets no tag move, so pulling this image takes its complete lock")
                break

    def index(self, key: str, index: Manifest) -> None:
        """Publish an index of several platforms under `key`, the hash of their inputs."""
        self._point(key, index, "index")

    def tag(self, tag: str, manifest: Manifest) -> None:
        """Point a readable tag at an image or an index."""
        before = self.repository.manifest(tag)
        self._point(tag, manifest, f"tag {tag}")
        if before and before.digest != manifest.digest:
            progress.note(f"{self.repository}:{tag} has moved; it was {before.digest}")

    def _point(self, tag: str, manifest: Manifest, what: str) -> None:
        if not self._moved(tag, manifest, what):
            cause = f"{self.repository}:{tag} is another image, and the registry does not let that tag move"
            raise RegistryError(cause, fix="choose a new tag")

    def published(self, key: str) -> tuple[Publication, Manifest] | None:
        """The report of the inputs `key`, if the registry has a sound one, and the manifest that carries it."""
        tag = report_tag(key)
        manifest = self.repository.manifest(tag)
        carrier = described_image(self.repository, manifest) if manifest else None
        if manifest and carrier:
            with suppress(RegistryError):
                return read_publication(carrier, f"{self.repository}:{tag}", key), manifest
        return None

    def _own_report(self, publication: Publication, key: str, platform: str) -> Manifest:
        """Gives the report that is under the hash of the image's inputs in the end."""
        theirs, present = self.published(key) or (None, None)
        if theirs and present and _gist(theirs) == _gist(publication):
            return present
        config, layer = carrier_of(publication, platform)
        self.repository.put_blob(config)
        manifest = Manifest(MANIFEST_TYPE, image_manifest(config, [self.repository.put_blob(layer)]))
        if self._moved(report_tag(key), manifest, "report"):
            return manifest
        if theirs and present and theirs.fingerprint == publication.fingerprint:
            progress.warn(f"{self.repository} lets no tag move, so it keeps its first report, {theirs.report.state}")
            return present
        cause = f"{self.repository}:{report_tag(key)} is not this image's report, and the registry does not let it move"
        raise RegistryError(cause, fix="delete that tag, and push again")

    def _moved(self, tag: str, manifest: Manifest, what: str) -> bool:
        """Point a tag at a manifest. False if it points at another, and the registry will not have that changed."""
        present = self.repository.manifest(tag)
        if present is None or present.digest != manifest.digest:
            try:
                self.repository.put_manifest(tag, manifest)
            except RefusedError as error:  # registries differ in which status says that
                if present is None:
                    raise
                progress.output(error.cause)
                return False
            self.new.append(what)
        return True


def _gist(publication: Publication) -> object:
    return publication.digest, publication.fingerprint, publication.keys, gist_of(publication.report)
