"""What is attached to an image as OCI referrers: its SBOM, its verdict, and the files of its checks.

A registry without the referrers API has the list of them under a tag that is named for the image's digest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import msgspec

from envgen.engine.registry import RegistryError
from envgen.fetch.registry import Manifest, Repository
from envgen.image.manifest import MANIFEST_TYPE, blob_of, descriptor
from envgen.registry.documents import Descriptor, Document, index_of, parsed
from envgen.store.records import Blob

SBOM_TYPE = "application/vnd.cyclonedx+json"
VERDICT_TYPE = "application/vnd.envgen.verdict.v1+json"
CHECKS_TYPE = "application/vnd.envgen.checks.v1.tar"
LARGEST_ATTACHMENT = 100 * 10**6

_EMPTY_TYPE = "application/vnd.oci.empty.v1+json"
_CREATED = "org.opencontainers.image.created"
_TITLE = "org.opencontainers.image.title"
_GIST = "envgen.gist"
_UNDATED = datetime(1970, 1, 1, tzinfo=timezone.utc)
_LAST_YEAR = 9000  # later ones leave no room to count on from


class Attachment(NamedTuple):
    """One file to attach."""

    artifact_type: str
    name: str
    content: bytes | Callable[[], bytes]
    """What takes long to make is a function, which is called only if the file is to be sent."""
    gist: str
    """A hash of what matters in it. It is not attached if the latest of its type has the same."""

    def read(self) -> bytes:
        return self.content() if callable(self.content) else self.content

    @property
    def title(self) -> str:
        """What `push` calls it."""
        return {SBOM_TYPE: "sbom", VERDICT_TYPE: "verdict", CHECKS_TYPE: "checks"}[self.artifact_type]


class BrokenReferrerError(RegistryError):
    """The list of an image's referrers names one that has gone, or that is not the image's."""


class _RawIndex(msgspec.Struct):
    manifests: list[msgspec.Raw] | None = None


class Referrers:
    """Those of the manifest with this digest, as the registry listed them when this was made."""

    def __init__(self, repository: Repository, digest: str) -> None:
        self._repository = repository
        self._digest = digest
        self._tag = digest.replace(":", "-")
        pages = repository.referrers(digest)
        self._needs_tag = pages is None
        if pages is None:
            index = repository.manifest(self._tag)
            pages = [index.content] if index else []
        # Other tools' entries are written back as they came.
        self._raw = [entry for page in pages for entry in parsed(page, _RawIndex, repository).manifests or ()]

    @property
    def is_empty(self) -> bool:
        return not self._raw

    def has_own_referrers(self, referrer: Descriptor) -> bool:
        """Whether something is attached to one of these in turn, which only a signature is."""
        return not Referrers(self._repository, referrer.digest).is_empty

    def latest(self, artifact_type: str) -> Descriptor | None:
        listed = (parsed(bytes(entry), Descriptor, self._repository) for entry in self._raw)
        of_type = [entry for entry in listed if entry.artifact_type == artifact_type]
        return max(of_type, key=_created, default=None)

    def content(self, referrer: Descriptor) -> bytes:
        """The file that a referrer holds."""
        return self._repository.blob(self._file(referrer))

    def _file(self, referrer: Descriptor) -> Blob:
        repository = self._repository
        manifest = repository.manifest(referrer.digest)
        document = parsed(manifest.content, Document, repository) if manifest else Document()
        listed = f"{repository}@{referrer.digest} is listed as attached to the image"
        if not document.layers or document.layers[0].size > LARGEST_ATTACHMENT:
            raise BrokenReferrerError(f"{listed}, but is missing or too large", fix="have the image pushed again")
        # A signature covers the subject, and not the list.
        if document.subject is None or document.subject.digest != self._digest:
            fix = "something other than envgen has written that list; have the image pushed again"
            raise BrokenReferrerError(f"{listed}, but belongs to another", fix=fix)
        return document.layers[0].blob

    def attach(self, subject: Manifest, attachments: Sequence[Attachment]) -> list[Attachment]:
        """Make each the latest of its type. Gives those that were not that already.

        The tag is written once for all of them, since a registry may not let it be written again.
        """
        new = [attachment for attachment in attachments if not self.holding(attachment)]
        listed = [*self._raw, *(self._put(subject, attachment) for attachment in new)]
        if new and self._needs_tag:
            self._repository.put_manifest(self._tag, index_of(listed))
        self._raw = listed
        return new

    def holding(self, attachment: Attachment) -> bool:
        """Whether the latest of its type is this one."""
        latest = self.latest(attachment.artifact_type)
        if latest is None or latest.annotation(_GIST) != attachment.gist:
            return False
        if attachment.artifact_type != CHECKS_TYPE:
            return True
        # The checks' files may be signed next, so the annotation is not taken at its word.
        with suppress(BrokenReferrerError):
            return self._file(latest) == blob_of(attachment.read())
        return False

    def _put(self, subject: Manifest, attachment: Attachment) -> msgspec.Raw:
        """Gives its entry in the list."""
        repository = self._repository
        annotations = {_CREATED: self._next_date(attachment.artifact_type), _GIST: attachment.gist}
        about = {"artifactType": attachment.artifact_type, "annotations": annotations}
        layer = descriptor(attachment.artifact_type, repository.put_blob(attachment.read()))
        document = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": descriptor(_EMPTY_TYPE, repository.put_blob(b"{}")),
            "layers": [layer | {"annotations": {_TITLE: attachment.name}}],
            "subject": descriptor(subject.media_type, subject.blob),
            **about,
        }
        manifest = Manifest(MANIFEST_TYPE, msgspec.json.encode(document))
        repository.put_manifest(manifest.digest, manifest)
        return msgspec.Raw(msgspec.json.encode(descriptor(MANIFEST_TYPE, manifest.blob) | about))

    def _next_date(self, artifact_type: str) -> str:
        """Now; or just after the one that it supersedes, if this machine's clock or that one's was wrong."""
        date = datetime.now(timezone.utc)
        if latest := self.latest(artifact_type):
            date = max(date, _created(latest) + timedelta(microseconds=1))
        return date.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _created(referrer: Descriptor) -> datetime:
    """Other tools write their dates in any time zone. One that cannot be read counts as the oldest."""
    with suppress(msgspec.ValidationError):
        date = msgspec.convert(referrer.annotation(_CREATED), datetime)
        if date.tzinfo and _UNDATED.year <= date.year <= _LAST_YEAR:
            return date.astimezone(timezone.utc)
    return _UNDATED
