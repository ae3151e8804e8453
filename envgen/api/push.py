"""`envgen push`: publish the image of a profile's lock, with its verdict."""

from __future__ import annotations

from msgspec import Struct

from envgen import progress
from envgen.api.session import Session
from envgen.engine.registry import Transport
from envgen.errors import InputError, MachineError
from envgen.fetch.sources import require_supplied
from envgen.inventory.lookup import find_image
from envgen.local.files import local_files
from envgen.profile.keys import Profile
from envgen.registry.address import Registry, require_registry
from envgen.registry.publication import Publication, fingerprint, load_publication, open_key
from envgen.reports.wording import nothing_checked
from envgen.store import Store
from envgen.verify.report import Report
from envgen.verify.verdict import DeviceChoice, verdict


class Pushed(Struct, frozen=True, kw_only=True):
    report: Report
    reference: str | None = None
    """The image's name in the registry. None if it failed a check, and so was not pushed."""
    digest: str | None = None


def push_profile(
    profile: Profile,
    registry: str | None = None,
    *,
    devices: DeviceChoice | None = None,
    unverified: bool = False,
    allow_restricted: bool = False,
    store: Store | None = None,
) -> Pushed:
    """Publish the image of the profile as it now stands. Unless it has a verdict that still holds, it is checked."""
    target = require_registry(registry)
    if (restricted := restricted_sources(profile)) and not allow_restricted:
        cause = f"the licence of {', '.join(restricted)} may not let you pass it on, so nothing was pushed"
        fix = f"if {target} is private and the licence allows that, add --allow-restricted"
        raise InputError(cause, where=profile.where("sources", restricted[0]), fix=fix)
    session = Session(profile, offline=True, store=store)
    return session.run(lambda session: _push(session, target, devices or DeviceChoice(), unverified))


def restricted_sources(profile: Profile) -> list[str]:
    """The sources whose licence forbids passing them on."""
    return [name for name, source in profile.sources.items() if not source.redistributable]


def _push(session: Session, registry: Registry, devices: DeviceChoice, unverified: bool) -> Pushed:
    session.hold_store()
    profile, transport = session.profile, Transport(session, registry)
    if profile.unsupplied:
        require_supplied(profile)
    with local_files(profile, session.store) as files:
        image = find_image(session, files)
        open_entries = [image.entry, None] if image.entry.sources else [None]
        keys = (image.key, *(open_key(profile, entry, files) for entry in open_entries))
    report = verdict(session, image.id, devices, reuse=True)
    if not report.ok:
        return Pushed(report=report)
    if (error := nothing_checked(report)) and not unverified:
        fix = "push it from a machine where they can run, or add --unverified to publish it as that"
        raise MachineError(f"{error.cause}; it was not pushed", fix=fix)
    if not report.verified:
        progress.warn(f"no check of {profile.name} has passed, so it is published as unverified")
    # The image goes first: until its report is there too, nobody's `pull` will find it.
    reference, identity = registry.image(profile, image.key), fingerprint(session.engine.api.inspect_image(image.id))
    digest = transport.push(image.id, [reference], keep=True)
    publication = Publication(
        inputs=image.key, keys=keys, fingerprint=identity, digest=digest, report=report, entry=image.entry
    )
    carrier = session.engine.temporary(load_publication(session, publication))
    transport.push(carrier, [registry.report(profile, key) for key in keys], keep=False)
    return Pushed(report=report, reference=reference, digest=digest)
