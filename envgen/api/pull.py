"""`envgen pull`: find the image that matches a profile's lock, check that it does, and verify it here."""

from __future__ import annotations

from msgspec import Struct

from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.engine.client import Engine
from envgen.errors import InputError
from envgen.host.devices import DeviceChoice
from envgen.image.names import check_tag
from envgen.inventory.tidy import drop_superseded
from envgen.inventory.variants import Builds
from envgen.local.files import local_files
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, own_entry
from envgen.profile.keys import Profile
from envgen.registry.address import require_registry
from envgen.registry.matching import matching_image, with_local_pins
from envgen.resolve.current import lock_state
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.verify.report import Report, make_report
from envgen.verify.verdict import verdict


class Pulled(Struct, frozen=True, kw_only=True):
    """The image that `pull` fetched."""

    report: Report
    """The verdict on this machine."""
    reference: str
    published: Report
    """The verdict of whoever pushed it."""


def pull_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    tag: str | None = None,
    locked: bool = False,
    verify: bool = True,
    devices: DeviceChoice = ALL_DEVICES,
) -> Pulled:
    """`envgen pull`: fetch the image that matches the lock, and verify it. It gets its tag unless a check fails."""
    store, engine = Store(), Engine()
    loaded, source = trusted_profile(profile, store), require_registry(registry)
    check_tag(tag)

    def work() -> Pulled:
        store.block_pruning()
        engine.remove_abandoned_containers()
        entry = _known_entry(loaded, store, locked)
        builds = Builds(loaded, store, engine)
        with local_files(loaded, store) as files, matching_image(loaded, entry, files, source, store, engine) as match:
            if verify:
                report = verdict(loaded, match.image, store, engine, devices, reuse=False)
            else:
                report = make_report(loaded.name, match.image, ())
            report = builds.accept(report, tag or loaded.tag)
        drop_superseded(builds, store, engine)
        return Pulled(report=report, reference=match.reference, published=match.published)

    return supervise(work, store, engine)


def _known_entry(profile: Profile, store: Store, locked: bool) -> Entry | None:
    """The current entry, which may be incomplete. None if the profile has never been locked."""
    entry = lock_state(profile, store).entry
    if entry is None and own_entry(profile):
        raise InputError("the lock does not match the profile", where=lock_path(profile), fix="run `envgen lock`")
    if not locked:
        return entry
    if entry and entry.unresolved:
        state = f"leaves {', '.join(entry.unresolved)} unresolved"
    elif entry is None or with_local_pins(entry, profile, store) != entry:
        state = "does not cover this build"
    else:
        return entry
    fix = "drop --locked, to adopt the image's own lock"
    raise InputError(f"the lock {state}, and --locked is set", where=lock_path(profile), fix=fix)
