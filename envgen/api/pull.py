"""`envgen pull`: find the image that matches a profile's lock, check that it does, and verify it here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.build import check_tag
from envgen.api.session import Session
from envgen.engine.registry import NoMatchError, Transport
from envgen.errors import InputError
from envgen.fetch.sources import pin_source
from envgen.image.identity import INPUTS_LABEL, image_key
from envgen.inventory.lookup import remember_image
from envgen.inventory.tidy import drop_superseded
from envgen.inventory.variants import Attempt, accept, note_attempt
from envgen.local.files import LocalFiles, local_files
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.file import lock_path, own_entries, slot
from envgen.lock.request import source_pins
from envgen.profile.keys import Profile
from envgen.registry.address import Registry, require_registry
from envgen.registry.publication import Publication, fingerprint, open_key, read_publication, refused
from envgen.resolve.update import fresh_entry, save_entry
from envgen.store import Store
from envgen.verify.report import Report, make_report
from envgen.verify.verdict import DeviceChoice, verdict


class Pulled(Struct, frozen=True, kw_only=True):
    report: Report
    """The verdict on this machine."""
    reference: str
    published: Report
    """The verdict of whoever pushed it."""


class Match(Struct, frozen=True):
    image: str
    reference: str
    published: Report


def pull_profile(
    profile: Profile,
    registry: str | None = None,
    *,
    tag: str | None = None,
    locked: bool = False,
    verify: bool = True,
    devices: DeviceChoice | None = None,
    store: Store | None = None,
) -> Pulled:
    """Fetch the profile's image and judge it. It gets its tag unless a check failed."""
    source = require_registry(registry)
    check_tag(tag)

    def work(session: Session) -> Pulled:
        session.hold_store()
        session.engine.sweep()
        entry = _known_entry(session, locked)
        with local_files(profile, session.store) as files, matching_image(session, source, entry, files) as match:
            if verify:
                report = verdict(session, match.image, devices or DeviceChoice(), reuse=False)
            else:
                report = make_report(profile.name, match.image, ())
            report = accept(session, report, tag or profile.tag)
        drop_superseded(session)
        return Pulled(report=report, reference=match.reference, published=match.published)

    return Session(profile, offline=True, store=store).run(work)


@contextmanager
def matching_image(session: Session, registry: Registry, entry: Entry | None, files: LocalFiles) -> Iterator[Match]:
    """The registry's image for `entry`, pulled and checked, for the block to verify and tag.

    Where `entry` leaves something unresolved, or there is none, the image's own is written to the lock.
    """
    profile, transport = session.profile, Transport(session, registry)
    ours = entry and _with_local_pins(session, entry)
    publication = _find(session, transport, ours, files)
    theirs, reference = publication.entry, registry.image(profile, publication.inputs)
    kept = set(session.engine.api.images(quiet=True, all=True))  # a refused image goes, unless it was here before
    with transport.pulled(reference, keep=kept.__contains__) as found:
        # Labels and /etc/envgen prove nothing by themselves, since an image derived from ours inherits them.
        labels = found["Config"].get("Labels") or {}
        if fingerprint(found) != publication.fingerprint or labels.get(INPUTS_LABEL) != publication.inputs:
            raise refused(reference, "it points at some other image than the one that was published for this lock")
        kept.add(image := found["Id"])
        records = remember_image(session, image, files, key=None if profile.unsupplied else publication.inputs)
        note_attempt(session, Attempt(image=image, files=records))
        if theirs != ours:
            progress.note(f"adopting the lock of {reference}")
        if theirs != entry:
            save_entry(session, theirs)
        if not publication.report.verified:
            progress.warn(f"{reference} was published as unverified")
        yield Match(image, reference, publication.report)


def _known_entry(session: Session, locked: bool) -> Entry | None:
    profile, entry = session.profile, fresh_entry(session)
    wanted = (profile.route, profile.platform, profile.overrides)
    if entry is None and any(slot(other) == wanted for other in own_entries(profile)):
        raise InputError("the lock does not match the profile", where=lock_path(profile), fix="run `envgen lock`")
    if locked and (entry is None or entry.unresolved or _with_local_pins(session, entry) != entry):
        state = f"leaves {', '.join(entry.unresolved)} unresolved" if entry and entry.unresolved else ""
        cause = f"the lock {state or 'does not cover this build'}, and --locked is set"
        raise InputError(cause, where=lock_path(profile), fix="drop --locked, to adopt the image's own lock")
    return entry


def _find(session: Session, transport: Transport, ours: Entry | None, files: LocalFiles) -> Publication:
    profile, registry = session.profile, transport.registry
    if ours and not ours.unresolved:
        key = image_key(profile, ours, files)
    else:  # a base that is unresolved leaves the packages unresolved too
        key = open_key(profile, ours if ours and (not ours.base or ours.base.layers) else None, files)
    reference = registry.report(profile, key)
    fix = "build it, or have it pushed from the same profile, lock, --route and --set"
    absent = f"{registry} has no image of {profile.name} that matches this profile and lock"
    try:
        with transport.pulled(reference) as found:
            publication = read_publication(found, reference, key)
    except NoMatchError:
        raise NoMatchError(f"{absent}: there is no tag {reference}", fix=fix) from None
    theirs = publication.entry
    if ours and not ours.unresolved and theirs != ours:
        raise refused(reference, "it is the report of another lock")
    pins = {pin.name: _content(pin) for pin in theirs.sources}
    known = ours.sources if ours else _local_pins(session)
    other = [pin.name for pin in known if pin.resolved and pins.get(pin.name) != _content(pin)]
    other += [pin.name for pin in theirs.sources if pin.sha256 and _stated(profile, pin) not in (None, pin.sha256)]
    if other:
        raise NoMatchError(f"{absent}: the latest was built with another {', '.join(dict.fromkeys(other))}", fix=fix)
    if not profile.unsupplied and image_key(profile, theirs, files) != publication.inputs:
        raise NoMatchError(f"{absent}: the latest was built from other inputs", fix=fix)
    return publication


def _content(pin: SourcePin) -> str | None:
    return pin.commit or pin.sha256


def _stated(profile: Profile, pin: SourcePin) -> str | None:
    return profile.stated_hash(pin.name) if pin.name in profile.sources else None


def _with_local_pins(session: Session, entry: Entry) -> Entry:
    """`entry` with the sources on this machine as they are now. The others would take the network."""
    local = {pin.name: pin for pin in _local_pins(session)}
    return replace(entry, sources=tuple(local.get(pin.name, pin) for pin in entry.sources))


def _local_pins(session: Session) -> list[SourcePin]:
    profile = session.profile
    return [pin_source(pin, session.fetcher) for pin in source_pins(profile) if profile.sources[pin.name].path]
