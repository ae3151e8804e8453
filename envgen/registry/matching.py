"""Finding the image in a registry that matches a profile's lock, and checking that it does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.registry import NoMatchError, Transport
from envgen.image.identity import image_key
from envgen.image.value import INPUTS_LABEL
from envgen.inventory.lookup import ImageFinder
from envgen.inventory.variants import Builds
from envgen.local.files import LocalFiles
from envgen.local.sources import pin_local_source
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.request import source_pins
from envgen.profile.keys import Profile
from envgen.registry.address import Registry
from envgen.registry.publication import Publication, open_key, read_publication, refused
from envgen.resolve.update import save_entry
from envgen.store import Store
from envgen.store.records import Attempt
from envgen.verify.report import Report


class Match(Struct, frozen=True):
    """An image that was pulled, and the verdict of whoever pushed it."""

    image: str
    reference: str
    published: Report


@contextmanager
def matching_image(
    profile: Profile, entry: Entry | None, files: LocalFiles, registry: Registry, store: Store, engine: Engine
) -> Iterator[Match]:
    """The registry's image for `entry`, pulled and checked, for the block to verify and tag.

    Where `entry` leaves something unresolved, or there is none, the image's own is written to the lock.
    """
    transport = Transport(engine, store, registry.host, profile.platform)
    ours = with_local_pins(entry, profile, store) if entry else None
    publication = _publication(profile, ours, files, registry, transport)
    _check_inputs(publication, profile, ours.sources if ours else _local_pins(profile, store), files, registry)
    theirs, reference = publication.entry, registry.image(profile, publication.inputs)
    kept = {image.id for image in engine.images()}  # a refused image goes, unless it was here before
    with transport.pulled(reference, keep=lambda image: image in kept) as image:
        # Labels and /etc/envgen prove nothing by themselves, since an image derived from ours inherits them.
        if image.fingerprint != publication.fingerprint or image.labels.get(INPUTS_LABEL) != publication.inputs:
            raise refused(reference, "it points at some other image than the one that was published for this lock")
        kept.add(image.id)
        key = None if profile.unsupplied else publication.inputs
        records = ImageFinder(profile, files, store, engine).remember(image.id, key=key)
        Builds(profile, store, engine).note(Attempt(image=image.id, files=records))
        if theirs != ours:
            progress.note(f"adopting the lock of {reference}")
        if theirs != entry:
            save_entry(profile, store, theirs)
        if not publication.report.verified:
            progress.warn(f"{reference} was published as unverified")
        yield Match(image.id, reference, publication.report)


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


def _check_inputs(
    publication: Publication, profile: Profile, known: Sequence[SourcePin], files: LocalFiles, registry: Registry
) -> None:
    """An image that was found by an incomplete lock must agree with what is `known` of the sources."""
    theirs = publication.entry
    published = {pin.name: pin.commit or pin.sha256 for pin in theirs.sources}
    differing = [pin.name for pin in known if pin.resolved and published.get(pin.name) != (pin.commit or pin.sha256)]
    for pin in theirs.sources:
        if pin.sha256 and pin.name in profile.sources and profile.stated_hash(pin.name) not in (None, pin.sha256):
            differing.append(pin.name)
    if differing:
        raise _no_match(profile, registry, f"the latest was built with another {', '.join(dict.fromkeys(differing))}")
    if not profile.unsupplied and image_key(profile, theirs, files.hash) != publication.inputs:
        raise _no_match(profile, registry, "the latest was built from other inputs")


def _no_match(profile: Profile, registry: Registry, why: str) -> NoMatchError:
    cause = f"{registry} has no image of {profile.name} that matches this profile and lock: {why}"
    return NoMatchError(cause, fix="build it, or have it pushed from the same profile, lock, --route and --set")
