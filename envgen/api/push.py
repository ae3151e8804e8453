"""`envgen push`: publish the image of a profile's lock, with its SBOM and its verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.api.lists import Names, listed
from envgen.api.sbom import sbom_gist, sbom_to_attach
from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError
from envgen.errors import InputError
from envgen.fetch.cosign import Signer
from envgen.fetch.registry import Manifest
from envgen.fetch.registry_session import UnreachableError
from envgen.files.hashing import value_hash
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.inventory.lookup import NotBuiltError
from envgen.lock.file import restricted_inputs
from envgen.profile.keys import Profile
from envgen.registry.address import checked_tags, require_registry
from envgen.registry.candidates import Candidate, Candidates
from envgen.registry.connection import Connection
from envgen.registry.documents import platform_index
from envgen.registry.publication import Publication, gist_of
from envgen.registry.publisher import Publisher
from envgen.registry.referrers import SBOM_TYPE, VERDICT_TYPE, Attachment
from envgen.registry.through_engine import EnginePusher
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.verify.report import Report

T = TypeVar("T")


class Pushed(Struct, frozen=True, kw_only=True):
    """The image that `push` published."""

    report: Report
    reference: str | None = None
    """The image's name in the registry. None if it failed a check, and so was not pushed."""
    digest: str | None = None
    tags: tuple[str, ...] = ()
    """Its readable names there."""
    new: tuple[str, ...] | None = ()
    """What the registry did not have: `image`, `sbom`, `verdict`, `checks`, `signature`, `report` and each `tag TAG`.

    None if the engine pushed it, which does not say.
    """


class PushedIndex(Struct, frozen=True, kw_only=True):
    """The index that `push` made of several platforms."""

    images: dict[str, Pushed]
    """By platform."""
    reference: str | None = None
    """The index's name in the registry. None if an image failed a check, and so nothing was pushed."""
    digest: str | None = None
    tags: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    """As `Pushed.new`, for all the images together; and `index`."""


def push_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    tags: Names = (),
    with_checks: bool = False,
    sign: StrPath | None = None,
    unverified: bool = False,
    allow_restricted: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
) -> Pushed:
    """`envgen push`: publish the image of the profile as it now stands. It is checked unless its verdict still holds.

    An image that fails a check is not pushed, and the result then has no `reference`. `sign` is a private key of
    cosign's. The files of the profile's own checks are published only with `tags` or `with_checks`.
    """
    options = _Options(checked_tags(listed(tags)), with_checks, sign, unverified, allow_restricted, devices)
    push = _Push([profile], registry, options)
    return push.supervised(push.one_image)


def push_index(
    profiles: Sequence[ProfileLike],
    registry: str | None = None,
    *,
    tags: Names = (),
    with_checks: bool = False,
    sign: StrPath | None = None,
    unverified: bool = False,
    allow_restricted: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
) -> PushedIndex:
    """`envgen push` with several platforms: publish each one's image, and one index of them, which gets the `tags`.

    `profiles` is one profile, loaded for each platform. An image that is not here may have been pushed from elsewhere.
    """
    options = _Options(checked_tags(listed(tags)), with_checks, sign, unverified, allow_restricted, devices)
    push = _Push(profiles, registry, options)
    names, platforms = {one.repository for one in push.profiles}, {one.platform for one in push.profiles}
    if len(names) != 1 or len(platforms) != len(profiles):
        raise InputError("an index holds one profile, with one image for each platform", fix="name each platform once")
    if not all(one.runs_on.is_linux for one in push.profiles):
        raise InputError("an index holds only Linux images", where="--platform", fix="push the Windows image by itself")
    return push.supervised(push.index)


class _Options(NamedTuple):
    tags: tuple[str, ...]
    with_checks: bool
    sign: StrPath | None
    unverified: bool
    allow_restricted: bool
    devices: DeviceChoice


class _Sent(NamedTuple):
    """An image that the registry has, and that nobody's `pull` finds until its report is there too."""

    profile: Profile
    manifest: Manifest
    publication: Publication
    to_sign: list[str]
    """The digests of the image, and of what will be run with it."""
    new: tuple[str, ...]


class _Push:
    """One run of the command."""

    def __init__(self, profiles: Sequence[ProfileLike], registry: str | None, options: _Options) -> None:
        self.store, self.engine = Store(), Engine()
        self.profiles = [trusted_profile(profile, self.store) for profile in profiles]
        self.registry = require_registry(registry, self.profiles[0])
        self.options = options
        self.connection = Connection(self.registry.host, self.store, self.engine)
        self.candidates = Candidates(self.store, self.engine, with_checks=options.with_checks or bool(options.tags))
        self.through_engine = EnginePusher(self.registry, self.connection, self.store, self.engine)
        if shorter := self.registry.without_name(self.profiles[0]):
            repository = self.registry.repository(self.profiles[0])
            progress.note(f"the profile's name is added, which makes {repository}; for one less, use {shorter}")
        for profile in self.profiles:
            if (restricted := restricted_inputs(profile)) and not options.allow_restricted:
                cause = f"the licence of {', '.join(restricted)} may not let you pass it on, so nothing was pushed"
                fix = f"if {self.registry} is private and the licence allows that, add --allow-restricted"
                raise InputError(cause, where=next(iter(restricted.values())), fix=fix)

    def supervised(self, work: Callable[[], T]) -> T:
        return supervise(work, self.store, self.engine, self.connection)

    def one_image(self) -> Pushed:
        self.store.block_pruning()
        signer, tags = self._signer(), self.options.tags
        candidate = self._here(self.profiles[0])
        if not candidate.publication.report.ok:
            return Pushed(report=candidate.publication.report)
        if not candidate.profile.runs_on.is_linux:  # only the engine can read a Windows image's layers
            return self._tagged(self.through_engine.push(candidate, tags), None)
        try:
            publisher = self._publisher()
        except UnreachableError as error:
            if signer:
                raise
            return self._tagged(self.through_engine.push_instead(candidate, tags, error), None)
        sent = self._send(candidate, publisher)
        self._sign(signer, sent.to_sign, publisher)
        publisher.reports(sent.publication, sent.profile.platform)
        for tag in tags:
            publisher.tag(tag, sent.manifest)
        return self._tagged(sent.publication, _new_in(publisher))

    def index(self) -> PushedIndex:
        self.store.block_pruning()
        signer, publisher = self._signer(), self._publisher()
        found = [self._here_or_published(profile, publisher, signer) for profile in self.profiles]
        if not all(one.publication.report.ok for one in found):
            return PushedIndex(images={one.profile.platform: Pushed(report=one.publication.report) for one in found})
        images = [self._send(one, publisher) for one in found]
        index = platform_index({one.profile.platform: one.manifest for one in images})
        key = value_hash("index", sorted(one.publication.inputs for one in images))
        publisher.index(key, index)
        self._sign(signer, [*(digest for one in images for digest in one.to_sign), index.digest], publisher)
        for one in images:
            publisher.reports(one.publication, one.profile.platform)
        for tag in self.options.tags:
            publisher.tag(tag, index)
        return PushedIndex(
            images={one.profile.platform: replace(self._pushed(one.publication), new=one.new) for one in images},
            reference=self._reference(key),
            digest=index.digest,
            tags=tuple(map(self._reference, self.options.tags)),
            new=_new_in(publisher),
        )

    def _publisher(self) -> Publisher:
        repository = self.connection.repository(self.registry.repository(self.profiles[0]), writing=True)
        return Publisher(repository, self.store, self.engine)

    def _signer(self) -> Signer | None:
        if self.options.sign is not None and not self.profiles[0].runs_on.is_linux:
            raise InputError("only Linux images are signed", where="--sign", fix="push it, and run `cosign sign`")
        return self.connection.signer(self.options.sign)

    def _sign(self, signer: Signer | None, digests: Sequence[str], publisher: Publisher) -> None:
        if signer:
            with progress.task("sign with cosign"):
                for digest in digests:
                    if signer.sign(str(self.registry.at(self.profiles[0], digest))):
                        publisher.new.append("signature")

    def _here(self, profile: Profile) -> Candidate:
        return self.candidates.here(profile, self.options.devices, unverified=self.options.unverified)

    def _here_or_published(self, profile: Profile, publisher: Publisher, signer: Signer | None) -> Candidate:
        """Each platform may have been built, checked and pushed by a machine of its own."""
        try:
            return self._here(profile)
        except NotBuiltError as error:
            if (found := self.candidates.published(profile, publisher)) is None:
                fix = f"build it with --platform {profile.platform}, or push that from another machine first"
                raise NotBuiltError(f"{profile.platform}: {error.cause}", fix=fix) from None
        # Or whoever can write to the repository could have any image signed.
        if signer and not signer.has_signed(str(self.registry.at(profile, found.publication.digest))):
            cause = f"the registry's image for {profile.platform} is not signed with this key, so the index is not"
            raise RegistryError(cause, fix="push that platform with --sign from the machine that built it")
        progress.note(f"{profile.platform} is not built here, so the registry's image goes into the index")
        return found

    def _send(self, candidate: Candidate, publisher: Publisher) -> _Sent:
        profile, image, earlier = candidate.profile, candidate.image, len(publisher.new)
        manifest = image if isinstance(image, Manifest) else publisher.image(image, candidate.publication.inputs)
        publication = candidate.publication.with_digest(manifest.digest)
        report = publication.report
        sbom = partial(sbom_to_attach, profile, publication.entry, self.store, self.engine)
        attachments = [
            Attachment(SBOM_TYPE, "sbom.cdx.json", sbom, sbom_gist(profile, publication.entry)),
            Attachment(VERDICT_TYPE, "verdict.json", msgspec.json.encode(report), gist_of(report)),
        ]
        checks = publisher.attach(manifest, attachments, candidate.check_files, signing=self.options.sign is not None)
        to_sign = [manifest.digest, *([checks] if checks else [])]
        return _Sent(profile, manifest, publication, to_sign, tuple(publisher.new[earlier:]))

    def _reference(self, tag: str) -> str:
        return self.registry.image(self.profiles[0], tag)

    def _pushed(self, publication: Publication) -> Pushed:
        reference = self._reference(publication.inputs)
        return Pushed(report=publication.report, reference=reference, digest=publication.digest)

    def _tagged(self, publication: Publication, new: tuple[str, ...] | None) -> Pushed:
        return replace(self._pushed(publication), tags=tuple(map(self._reference, self.options.tags)), new=new)


def _new_in(publisher: Publisher) -> tuple[str, ...]:
    return tuple(dict.fromkeys(publisher.new))
