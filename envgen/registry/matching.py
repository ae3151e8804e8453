"""Finding the image in a registry that matches a profile's lock, and checking that it does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.registry import NoMatchError, Transport, digests_in
from envgen.fetch.cosign import Verifier
from envgen.image.identity import image_key
from envgen.image.manifest import note_pulled_digest
from envgen.image.value import INPUTS_LABEL, PROFILE_LABEL, Image
from envgen.inventory.carried import carried_entry, carried_settings
from envgen.inventory.lookup import ImageFinder
from envgen.inventory.variants import Builds
from envgen.local.files import LocalFiles
from envgen.local.sources import pin_local_source
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.request import source_pins
from envgen.profile.keys import Profile, Source
from envgen.profile.naming import command_for
from envgen.registry.address import Registry
from envgen.registry.carried_keys import MALFORMED
from envgen.registry.connection import Connection
from envgen.registry.named import NamedPuller
from envgen.registry.publication import Publication, open_key, read_publication, refused
from envgen.resolve.parents import parent_moves
from envgen.resolve.update import save_entry
from envgen.store import Store
from envgen.store.records import Attempt
from envgen.verify.report import Report


class Match(Struct, frozen=True):
    """An image that was pulled, and the verdict of whoever pushed it."""

    image: str
    reference: str
    digest: str | None
    published: Report | None


class Matcher:
    """Pulls the image of a profile, checks it, and holds it for a block to verify and tag.

    Where `entry` leaves something unresolved, or there is none, the image's own is written to the lock.
    """

    def __init__(
        self, profile: Profile, entry: Entry | None, files: LocalFiles, registry: Registry, store: Store, engine: Engine
    ) -> None:
        self._profile = profile
        self._entry = entry
        self._ours = with_local_pins(entry, profile, store) if entry else None
        self._files = files
        self._registry = registry
        self._store = store
        self._engine = engine

    @contextmanager
    def by_lock(self, connection: Connection, cosign: Verifier | None = None) -> Iterator[Match]:
        """The image that was published for the lock. With `cosign`, nothing of it is pulled unless it is signed."""
        profile, registry = self._profile, self._registry
        transport = connection.transport(profile.platform)
        publication = _publication(profile, self._ours, self._files, registry, transport)
        self._check_inputs(publication.entry, publication.inputs, "the latest")
        reference = exact = registry.image(profile, publication.inputs)
        if cosign:
            exact = str(registry.at(profile, publication.digest))
            cosign.verify(exact)
        kept = self._present_images()
        with transport.pulled(exact, keep=kept.__contains__) as image:
            # Labels and /etc/envgen prove nothing by themselves, since an image derived from ours inherits them.
            if image.fingerprint != publication.fingerprint or image.labels.get(INPUTS_LABEL) != publication.inputs:
                raise refused(reference, "it points at some other image than the one that was published for this lock")
            if cosign:  # the report is not signed, so it vouches for nothing
                self._check_label(image, publication.entry, "the signed image")
            kept.add(image.id)
            pulled_as = digests_in(image, exact)
            digest = publication.digest if publication.digest in pulled_as else next(iter(pulled_as), None)
            match = Match(image.id, reference, digest, publication.report)
            self._adopt(match, publication.entry, publication.inputs)
            yield match

    @contextmanager
    def by_digest(self, digest: str, puller: NamedPuller) -> Iterator[Match]:
        """That very image, or this platform's in that index. It needs no report, since it carries its lock."""
        profile = self._profile
        reference, kept = self._registry.at(profile, digest), self._present_images()
        with ExitStack() as held:
            try:
                pulling = puller.pulled(reference, profile.platform, kept.__contains__)
                image, own_digest, attached = held.enter_context(pulling)
            except NoMatchError as error:
                raise NoMatchError(error.cause, fix=_fix_for_name(profile, self._registry) or error.fix) from None
            theirs, inputs = carried_entry(image, self._store, self._engine), image.labels[INPUTS_LABEL]
            if theirs is None or theirs.slot != profile.slot or image.labels.get(PROFILE_LABEL) != profile.repository:
                raise self._no_match(f"{digest} is of another profile, route, platform or --set")
            if self._ours and not _agrees(theirs, self._ours):
                raise self._no_match(f"{digest} was built from another lock")
            self._check_inputs(theirs, inputs, digest)
            self._check_label(image, theirs, digest)
            match = Match(image.id, str(reference), own_digest, attached.verdict())
            kept.add(image.id)
            self._adopt(match, theirs, inputs)
            yield match

    def _present_images(self) -> set[str]:
        """A refused image goes, unless it was here before."""
        return {image.id for image in self._engine.images()}

    def _adopt(self, match: Match, theirs: Entry, inputs: str) -> None:
        """Note the image as the profile's, and its entry as the lock's."""
        profile, store, engine = self._profile, self._store, self._engine
        key = None if profile.unsupplied else inputs
        records = ImageFinder(profile, self._files, store, engine).remember(match.image, key=key)
        if match.digest:
            records.add(note_pulled_digest(match.image, match.digest, store))
        Builds(profile, store, engine).note(Attempt(image=match.image, files=records))
        if theirs != self._ours:
            progress.note(f"adopting the lock of {match.reference}")
        if theirs != self._entry:
            save_entry(profile, store, theirs, follows_parents=False)
            if behind := parent_moves(profile, theirs).reason:
                progress.warn(f"{match.reference} is out of date: {behind}; `{command_for('build', profile)}` follows")
        if match.published and not match.published.verified:
            progress.warn(f"{match.reference} was published as unverified")

    def _check_inputs(self, theirs: Entry, inputs: str, which: str) -> None:
        """An image that was not found by a complete lock must agree with what is known of the sources."""
        profile = self._profile
        known = self._ours.sources if self._ours else _local_pins(profile, self._store)
        published = {pin.name: pin.commit or pin.sha256 for pin in theirs.sources}
        resolved = [pin for pin in known if pin.resolved]
        differing = [pin.name for pin in resolved if published.get(pin.name) != (pin.commit or pin.sha256)]
        for pin in theirs.sources:
            if pin.sha256 and pin.name in profile.sources and profile.stated_hash(pin.name) not in (None, pin.sha256):
                differing.append(pin.name)
        if differing:
            raise self._no_match(f"{which} was built with another {', '.join(dict.fromkeys(differing))}")
        if not profile.unsupplied and image_key(profile, theirs, self._files.hash) != inputs:
            raise self._no_match(f"{which} was built from other inputs")

    def _check_label(self, image: Image, theirs: Entry, which: str) -> None:
        """The hash of its inputs must be ours. Of a supplied file that is not here, the image says what it was."""
        profile = self._profile
        if profile.unsupplied:
            try:
                carried = carried_settings(image, self._store, self._engine).get("sources", {})
                sources = msgspec.convert(carried, dict[str, Source])
            except MALFORMED:
                raise refused(which, "the profile in it cannot be read") from None
            given = {name: sources[name] for name in profile.unsupplied if name in sources}
            profile = replace(profile, sources=profile.sources | given)
        if image_key(profile, theirs, self._files.hash) != image.labels[INPUTS_LABEL]:
            raise self._no_match(f"{which} was built from other inputs")

    def _no_match(self, why: str) -> NoMatchError:
        return _no_match(self._profile, self._registry, why)


def _agrees(theirs: Entry, ours: Entry) -> bool:
    """Whether an image's entry has everything that the lock has resolved, apart from its sources."""
    if not ours.unresolved:
        return theirs == ours
    return ours.has_unresolved_base or (theirs.base, theirs.packages) == (ours.base, ours.packages)


def with_local_pins(entry: Entry, profile: Profile, store: Store) -> Entry:
    """`entry` with the sources on this machine as they are now. The others would take the network."""
    local = {pin.name: pin for pin in _local_pins(profile, store)}
    return replace(entry, sources=tuple(local.get(pin.name, pin) for pin in entry.sources))


def _local_pins(profile: Profile, store: Store) -> list[SourcePin]:
    return [pin_local_source(pin, profile, store) for pin in source_pins(profile) if profile.sources[pin.name].path]


def _publication(
    profile: Profile, ours: Entry | None, files: LocalFiles, registry: Registry, transport: Transport
) -> Publication:
    if ours and not ours.unresolved:
        key = image_key(profile, ours, files.hash)
    else:
        key = open_key(profile, ours if ours and not ours.has_unresolved_base else None, files)
    reference = registry.report(profile, key)
    try:
        with transport.pulled(reference) as carrier:
            publication = read_publication(carrier, reference, key)
    except NoMatchError:
        raise _no_match(profile, registry, f"there is no tag {reference}") from None
    if ours and not ours.unresolved and publication.entry != ours:
        raise refused(reference, "it is the report of another lock")
    return publication


def _no_match(profile: Profile, registry: Registry, why: str) -> NoMatchError:
    cause = f"{registry} has no image of {profile.name} that matches this profile and lock: {why}"
    fix = "build it, or have it pushed from the same profile, lock, --route and --set"
    return NoMatchError(cause, fix=_fix_for_name(profile, registry) or fix)


def _fix_for_name(profile: Profile, registry: Registry) -> str | None:
    shorter = registry.without_name(profile)
    return f"envgen adds the profile's name itself, so the registry is probably {shorter}" if shorter else None
