"""`envgen push`: publish the image of a profile's lock, with its SBOM and its verdict."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.api.lists import Names, listed
from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError
from envgen.errors import InputError, MachineError
from envgen.fetch.cosign import Signer
from envgen.fetch.registry import Manifest
from envgen.fetch.registry_session import UnreachableError
from envgen.files.hashing import value_hash
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.image.identity import image_key
from envgen.image.value import INPUTS_LABEL, Image
from envgen.inventory.lookup import ImageFinder, NotBuiltError
from envgen.local.files import LocalFiles, local_files
from envgen.local.sources import require_supplied
from envgen.lock.file import restricted_inputs
from envgen.profile.keys import Profile
from envgen.registry.address import checked_tags, require_registry
from envgen.registry.checks import checks_attachment
from envgen.registry.connection import Connection
from envgen.registry.documents import described_image, platform_index
from envgen.registry.publication import Publication, gist_of, load_publication, open_key
from envgen.registry.publisher import Publisher
from envgen.registry.referrers import CHECKS_TYPE, SBOM_TYPE, VERDICT_TYPE, Attachment
from envgen.reports.sbom import bill_of_materials
from envgen.resolve.current import lock_state
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.verify.report import Report
from envgen.verify.verdict import verdict

T = TypeVar("T")


class Pushed(Struct, frozen=True, kw_only=True):
    """The image that `push` published."""

    report: Report
    reference: str | None = None
    """The image's name in the registry. None if it failed a check, and so was not pushed."""
    digest: str | None = None
    tags: tuple[str, ...] = ()
    """Its readable names there."""


class PushedIndex(Struct, frozen=True, kw_only=True):
    """The index that `push` made of several platforms."""

    images: dict[str, Pushed]
    """By platform."""
    reference: str | None = None
    """The index's name in the registry. None if an image failed a check, and so nothing was pushed."""
    digest: str | None = None
    tags: tuple[str, ...] = ()


def push_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    tags: Names = (),
    sign: StrPath | None = None,
    unverified: bool = False,
    allow_restricted: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
) -> Pushed:
    """`envgen push`: publish the image of the profile as it now stands. It is checked unless its verdict still holds.

    An image that fails a check is not pushed, and the result then has no `reference`. `sign` is a private key of
    cosign's.
    """
    push = _Push([profile], registry, _Options(checked_tags(listed(tags)), sign, unverified, allow_restricted, devices))
    return push.supervised(push.one_image)


def push_index(
    profiles: Sequence[ProfileLike],
    registry: str | None = None,
    *,
    tags: Names = (),
    sign: StrPath | None = None,
    unverified: bool = False,
    allow_restricted: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
) -> PushedIndex:
    """`envgen push` with several platforms: publish each one's image, and one index of them, which gets the `tags`.

    `profiles` is one profile, loaded for each platform. An image that is not here may have been pushed from elsewhere.
    """
    push = _Push(profiles, registry, _Options(checked_tags(listed(tags)), sign, unverified, allow_restricted, devices))
    names, platforms = {one.repository for one in push.profiles}, {one.platform for one in push.profiles}
    if len(names) != 1 or len(platforms) != len(profiles):
        raise InputError("an index holds one profile, with one image for each platform", fix="name each platform once")
    if not all(one.runs_on.is_linux for one in push.profiles):
        raise InputError("an index holds only Linux images", where="--platform", fix="push the Windows image by itself")
    return push.supervised(push.index)


class _Options(NamedTuple):
    tags: tuple[str, ...]
    sign: StrPath | None
    unverified: bool
    allow_restricted: bool
    devices: DeviceChoice


class _Candidate(NamedTuple):
    """An image that has been checked."""

    profile: Profile
    image: Image | Manifest
    """It is in the engine; or another machine has pushed it."""
    publication: Publication
    check_files: Attachment | None


class _Sent(NamedTuple):
    """An image that the registry has, and that nobody's `pull` finds until its report is there too."""

    profile: Profile
    manifest: Manifest
    publication: Publication
    to_sign: list[str]
    """The digests of the image, and of what will be run with it."""


class _Push:
    """One run of the command."""

    def __init__(self, profiles: Sequence[ProfileLike], registry: str | None, options: _Options) -> None:
        self.store, self.engine = Store(), Engine()
        self.profiles = [trusted_profile(profile, self.store) for profile in profiles]
        self.registry = require_registry(registry, self.profiles[0])
        self.options = options
        self.connection = Connection(self.registry.host, self.store, self.engine)
        for profile in self.profiles:
            if (restricted := restricted_inputs(profile)) and not options.allow_restricted:
                cause = f"the licence of {', '.join(restricted)} may not let you pass it on, so nothing was pushed"
                fix = f"if {self.registry} is private and the licence allows that, add --allow-restricted"
                raise InputError(cause, where=next(iter(restricted.values())), fix=fix)

    def supervised(self, work: Callable[[], T]) -> T:
        return supervise(work, self.store, self.engine, self.connection)

    def one_image(self) -> Pushed:
        self.store.block_pruning()
        signer = self._signer()
        candidate = self._checked(self.profiles[0])
        if not candidate.publication.report.ok:
            return Pushed(report=candidate.publication.report)
        if not candidate.profile.runs_on.is_linux:  # only the engine can read a Windows image's layers
            return self._through_engine(candidate)
        try:
            publisher = self._publisher()
        except UnreachableError as error:
            if signer:
                raise
            return self._instead_through_engine(candidate, error)
        sent = self._send(candidate, publisher)
        self._sign(signer, sent.to_sign)
        publisher.reports(sent.publication, sent.profile.platform)
        return replace(self._pushed(sent.profile, sent.publication), tags=self._tag(sent.manifest, publisher))

    def index(self) -> PushedIndex:
        self.store.block_pruning()
        signer, publisher = self._signer(), self._publisher()
        found = [self._here_or_published(profile, publisher, signer) for profile in self.profiles]
        if not all(one.publication.report.ok for one in found):
            return PushedIndex(images={one.profile.platform: Pushed(report=one.publication.report) for one in found})
        images = [self._send(one, publisher) for one in found]
        index = platform_index({one.profile.platform: one.manifest for one in images})
        key = value_hash("index", sorted(one.publication.inputs for one in images))
        publisher.tag(key, index)
        self._sign(signer, [*(digest for one in images for digest in one.to_sign), index.digest])
        for one in images:
            publisher.reports(one.publication, one.profile.platform)
        return PushedIndex(
            images={one.profile.platform: self._pushed(one.profile, one.publication) for one in images},
            reference=self.registry.image(self.profiles[0], key),
            digest=index.digest,
            tags=self._tag(index, publisher),
        )

    def _publisher(self) -> Publisher:
        repository = self.connection.repository(self.registry.repository(self.profiles[0]), writing=True)
        return Publisher(repository, self.store, self.engine)

    def _signer(self) -> Signer | None:
        if self.options.sign is not None and not self.profiles[0].runs_on.is_linux:
            raise InputError("only Linux images are signed", where="--sign", fix="push it, and run `cosign sign`")
        return self.connection.signer(self.options.sign)

    def _sign(self, signer: Signer | None, digests: Sequence[str]) -> None:
        if signer:
            with progress.task("sign with cosign"):
                for digest in digests:
                    signer.sign(str(self.registry.at(self.profiles[0], digest)))

    def _checked(self, profile: Profile) -> _Candidate:
        store, engine = self.store, self.engine
        require_supplied(profile)
        with local_files(profile, store) as files:
            image = ImageFinder(profile, files, store, engine).find()
            open_entries = [image.entry, None] if image.entry.sources else [None]
            keys = (image.key, *(open_key(profile, entry, files) for entry in open_entries))
            check_files = self._check_files(profile, files)
        report = verdict(profile, image.id, store, engine, self.options.devices, reuse=True)
        if (error := report.nothing_checked()) and not self.options.unverified:
            fix = "push it from a machine where they can run, or add --unverified to publish it as that"
            raise MachineError(f"{error.cause}; it was not pushed", fix=fix)
        if report.ok and not report.verified:
            progress.warn(f"no check of {profile.name} has passed, so it is published as unverified")
        built = engine.existing_image(image.id)
        publication = Publication(
            inputs=image.key, keys=keys, fingerprint=built.fingerprint, digest="", report=report, entry=image.entry
        )
        return _Candidate(profile, built, publication, check_files)

    def _here_or_published(self, profile: Profile, publisher: Publisher, signer: Signer | None) -> _Candidate:
        """Each platform may have been built, checked and pushed by a machine of its own."""
        try:
            return self._checked(profile)
        except NotBuiltError as error:
            if (found := self._published(profile, publisher)) is None:
                fix = f"build it with --platform {profile.platform}, or push that from another machine first"
                raise NotBuiltError(f"{profile.platform}: {error.cause}", fix=fix) from None
        # Or whoever can write to the repository could have any image signed.
        if signer and not signer.has_signed(str(self.registry.at(profile, found.publication.digest))):
            cause = f"the registry's image for {profile.platform} is not signed with this key, so the index is not"
            raise RegistryError(cause, fix="push that platform with --sign from the machine that built it")
        progress.note(f"{profile.platform} is not built here, so the registry's image goes into the index")
        return found

    def _published(self, profile: Profile, publisher: Publisher) -> _Candidate | None:
        if (entry := lock_state(profile, self.store).entry) is None:
            return None
        with local_files(profile, self.store) as files:
            key, check_files = image_key(profile, entry, files.hash), self._check_files(profile, files)
        publication, _ = publisher.published(key) or (None, None)
        manifest = publisher.repository.manifest(key)
        if publication is None or manifest is None or manifest.digest != publication.digest:
            return None
        image = described_image(publisher.repository, manifest)
        if image is None or image.labels.get(INPUTS_LABEL) != key:
            return None
        return _Candidate(profile, manifest, publication, check_files)

    def _check_files(self, profile: Profile, files: LocalFiles) -> Attachment | None:
        """Only for a pull by name, since a check's data may not be meant for everyone who gets the image."""
        return checks_attachment(profile, files) if self.options.tags else None

    def _send(self, candidate: _Candidate, publisher: Publisher) -> _Sent:
        profile, image = candidate.profile, candidate.image
        manifest = image if isinstance(image, Manifest) else publisher.image(image, candidate.publication.inputs)
        publication = _with_digest(candidate.publication, manifest.digest)
        report, sbom = publication.report, bill_of_materials(profile, publication.entry)
        attachments = [
            Attachment(SBOM_TYPE, "sbom.cdx.json", f"{json.dumps(sbom, indent=2)}\n".encode(), value_hash(sbom)),
            Attachment(VERDICT_TYPE, "verdict.json", msgspec.json.encode(report), gist_of(report)),
            *([candidate.check_files] if candidate.check_files else []),
        ]
        checks = publisher.attach(manifest, attachments).get(CHECKS_TYPE)
        return _Sent(profile, manifest, publication, [manifest.digest, *([checks] if checks else [])])

    def _tag(self, manifest: Manifest, publisher: Publisher) -> tuple[str, ...]:
        for tag in self.options.tags:
            publisher.tag(tag, manifest)
        return self._tag_references()

    def _tag_references(self) -> tuple[str, ...]:
        return tuple(self.registry.image(self.profiles[0], tag) for tag in self.options.tags)

    def _pushed(self, profile: Profile, publication: Publication) -> Pushed:
        reference, report = self.registry.image(profile, publication.inputs), publication.report
        return Pushed(report=replace(report, digest=publication.digest), reference=reference, digest=publication.digest)

    def _instead_through_engine(self, candidate: _Candidate, unreachable: UnreachableError) -> Pushed:
        """A remote engine, or one with a proxy or keys of its own, may reach what this machine cannot."""
        progress.note(f"{unreachable.cause}; trying through the engine")
        try:
            pushed = self._through_engine(candidate)
        except RegistryError as error:
            fix = "; or ".join(filter(None, dict.fromkeys([unreachable.fix, error.fix])))
            raise RegistryError(f"{unreachable.cause}\n  nor could the engine: {error.cause}", fix=fix) from None
        progress.warn(
            f"only the engine reaches {self.registry.host}, and it compresses in its own way: "
            "the image has another digest there, and no SBOM or verdict is attached"
        )
        return pushed

    def _through_engine(self, candidate: _Candidate) -> Pushed:
        profile, engine, registry = candidate.profile, self.engine, self.registry
        assert isinstance(candidate.image, Image)
        transport = self.connection.transport(profile.platform)
        references = [registry.image(profile, candidate.publication.inputs), *self._tag_references()]
        publication = _with_digest(candidate.publication, transport.push(candidate.image.id, references, keep=True))
        carrier = engine.temporary(load_publication(publication, profile.platform, self.store, engine))
        transport.push(carrier, [registry.report(profile, key) for key in publication.keys], keep=False)
        return replace(self._pushed(profile, publication), tags=self._tag_references())


def _with_digest(publication: Publication, digest: str) -> Publication:
    return replace(publication, digest=digest, report=replace(publication.report, digest=digest))
