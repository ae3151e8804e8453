"""`envgen pull`: fetch the image of a profile's lock, or the one with a name; check that it is that; verify it here."""

from __future__ import annotations

from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError
from envgen.errors import EnvgenError, InputError
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.image.names import check_tag
from envgen.inventory.tidy import drop_superseded
from envgen.inventory.variants import Builds
from envgen.local.files import local_files
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, own_entry
from envgen.profile.keys import Profile
from envgen.registry.address import Reference, checked_digest, checked_platform, require_image, require_registry
from envgen.registry.carried import CarriedProfile, CarriedVerdict
from envgen.registry.connection import Connection
from envgen.registry.matching import Matcher, with_local_pins
from envgen.registry.named import Attached, NamedPuller
from envgen.registry.pulled import PulledName
from envgen.resolve.current import StaleLockError, lock_state
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.verify.report import Report, make_report
from envgen.verify.verdict import verdict


class Pulled(Struct, frozen=True, kw_only=True):
    """The image that `pull` fetched."""

    report: Report
    """The verdict on this machine."""
    reference: str
    published: Report | None
    """The verdict of whoever pushed it. None if it was pulled by name or digest, and has none attached."""
    errors: tuple[EnvgenError, ...] = ()
    """Of a pull by name: that checks had to run and did not. The image is here all the same, and is unverified."""


def pull_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    digest: str | None = None,
    key: StrPath | None = None,
    tag: str | None = None,
    locked: bool = False,
    verify: bool = True,
    devices: DeviceChoice = ALL_DEVICES,
) -> Pulled:
    """`envgen pull`: fetch the image that matches the lock, and verify it. It gets its tag unless a check fails.

    With `digest` it must be that very image, or be in that index. With `key` it must be signed with that public key.
    """
    store, engine = Store(), Engine()
    loaded = trusted_profile(profile, store)
    source = require_registry(registry, loaded)
    check_tag(tag)
    wanted = None if digest is None else checked_digest(digest)
    connection = Connection(source.host, store, engine)

    def work() -> Pulled:
        store.block_pruning()
        engine.remove_abandoned_containers()
        entry = _known_entry(loaded, store, locked)
        cosign = connection.verifier(key)
        builds = Builds(loaded, store, engine)
        with ExitStack() as until_tagged:
            files = until_tagged.enter_context(local_files(loaded, store))
            matcher = Matcher(loaded, entry, files, source, store, engine)
            if wanted:
                match = until_tagged.enter_context(matcher.by_digest(wanted, NamedPuller(connection, cosign, engine)))
            else:
                match = until_tagged.enter_context(matcher.by_lock(connection, cosign))
            if verify:
                report = verdict(loaded, match.image, store, engine, devices, reuse=False)
            else:
                report = make_report(loaded.name, match.image, ())
            report = builds.accept(replace(report, digest=match.digest), tag or loaded.tag)
        drop_superseded(builds, store, engine)
        return Pulled(report=report, reference=match.reference, published=match.published)

    return supervise(work, store, engine, connection)


def pull_by_name(
    reference: str,
    *,
    platform: str | None = None,
    key: StrPath | None = None,
    tag: str | None = None,
    verify: bool = True,
    trust: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
) -> Pulled:
    """`envgen pull REGISTRY/NAME:TAG` or `@DIGEST`: fetch an image, and run the checks that came with it.

    It keeps that name, or gets `tag`, unless a check fails. Without `trust`, its checks get no mount of this
    machine's, and only public check packages.
    """
    wanted, platform = require_image(reference), checked_platform(platform)
    check_tag(tag)
    store, engine = Store(), Engine()
    connection = Connection(wanted.host, store, engine)

    def work() -> Pulled:
        engine.remove_abandoned_containers()
        puller = NamedPuller(connection, connection.verifier(key), engine)
        kept = {image.id for image in engine.images()}
        with puller.pulled(wanted, platform or engine.facts.platform, kept.__contains__) as (image, digest, attached):
            carried = CarriedProfile(image, wanted, store, engine)
            if trust:
                carried.grant_trust()
            published, files = attached.verdict(), _check_files(attached, needed=verify)
            unchecked = CarriedVerdict(make_report(carried.name, image.id, ()))
            checked = carried.verdict(files, devices) if verify else unchecked
            report = replace(checked.report, digest=digest)
            if report.ok:
                kept.add(image.id)
        if report.ok:
            report = replace(report, tag=tag or str(wanted))
            if tag or not wanted.digest:
                engine.tag(image.id, tag or str(wanted))
            store.block_pruning()
            PulledName(wanted, store, engine).remember(image, digest, files)
        errors = _unmet(checked, wanted, is_signed_without_files=key is not None and files is None)
        return Pulled(report=report, reference=str(wanted), published=published, errors=errors)

    return supervise(work, store, engine, connection)


def _check_files(attached: Attached, *, needed: bool) -> bytes | None:
    """They are fetched under --no-verify too, for a later `verify`, but are then no reason to refuse the image."""
    try:
        return attached.check_files()
    except RegistryError as error:
        if needed:
            raise
        progress.warn(f"the checks' files are left out: {error.cause}")
        return None


def _unmet(checked: CarriedVerdict, wanted: Reference, *, is_signed_without_files: bool) -> tuple[EnvgenError, ...]:
    """`push --sign` attaches a signed tar even if it holds every file back, so a signed image is never without one."""
    if checked.without_files and is_signed_without_files:
        cause = f"{wanted} is signed, but the files of its checks are not attached to it, so it is unverified"
        fix = "they were removed, or left out by a copy or an earlier envgen; have it pushed again with --sign"
        return (RegistryError(cause, fix=fix),)
    unchecked = checked.report.unchecked()
    return (unchecked,) if unchecked else ()


def _known_entry(profile: Profile, store: Store, locked: bool) -> Entry | None:
    """The current entry, which may be incomplete. None if the profile has never been locked."""
    entry, reason = lock_state(profile, store)
    if entry is None and own_entry(profile):
        raise StaleLockError(profile, reason)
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
