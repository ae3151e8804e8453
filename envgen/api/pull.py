"""`envgen pull`: fetch the image of a profile's lock, or the one with a name; check that it is that; verify it here."""

from __future__ import annotations

from contextlib import ExitStack

import yaml
from msgspec import Struct
from msgspec.structs import replace

from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.data.platforms import platforms
from envgen.engine.client import Engine
from envgen.errors import InputError
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.image.manifest import note_pulled_digest
from envgen.image.names import check_tag
from envgen.image.value import PROFILE_LABEL
from envgen.inventory.contents import carried_settings
from envgen.inventory.tidy import drop_superseded
from envgen.inventory.variants import Builds
from envgen.local.files import local_files
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, own_entry
from envgen.profile.keys import Profile
from envgen.registry.address import Reference, checked_digest, reference_in, require_registry
from envgen.registry.checks import carried_checks
from envgen.registry.connection import Connection
from envgen.registry.matching import Matcher, with_local_pins
from envgen.registry.named import NamedImage, NamedPuller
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
    published: Report | None
    """The verdict of whoever pushed it. None if it was pulled by name or digest, and has none attached."""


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

    It keeps that name, or gets `tag`, unless a check fails. Its checks get no mount of this machine's without `trust`.
    """
    if (wanted := reference_in(reference)) is None:
        raise InputError(f"{reference!r} is not an image's name", fix="write HOST/PATH/NAME:TAG")
    if platform is not None and platform not in platforms():
        raise InputError(f"there is no platform {platform!r}", where="--platform", fix=f"use {', '.join(platforms())}")
    check_tag(tag)
    store, engine = Store(), Engine()
    connection = Connection(wanted.host, store, engine)

    def work() -> Pulled:
        engine.remove_abandoned_containers()
        puller = NamedPuller(connection, connection.verifier(key), engine)
        kept = {image.id for image in engine.images()}
        with puller.pulled(wanted, platform or engine.facts.platform, kept.__contains__) as named:
            image, published = named.image, named.attached.verdict()
            name = image.labels.get(PROFILE_LABEL, wanted.name)
            if verify:
                report = _checked(named, name, wanted, store, engine, devices, trust)
            else:
                report = make_report(name, image.id, ())
            if report.ok:
                kept.add(image.id)
        if report.ok:
            report = replace(report, tag=tag or str(wanted))
            if tag or not wanted.digest:
                engine.tag(image.id, tag or str(wanted))
            if named.digest:
                note_pulled_digest(image.id, named.digest, store)
        return Pulled(report=replace(report, digest=named.digest), reference=str(wanted), published=published)

    return supervise(work, store, engine, connection)


def _checked(
    named: NamedImage, name: str, wanted: Reference, store: Store, engine: Engine, devices: DeviceChoice, trust: bool
) -> Report:
    """The verdict by a stranger's checks. It is not remembered, since it says nothing of any profile here."""
    try:
        settings = carried_settings(named.image, store, engine)
    except yaml.YAMLError:
        raise InputError("has a profile that is not YAML", where=wanted, fix="add --no-verify to pull it") from None
    with store.scratch() as directory:
        profile, skipped = carried_checks(name, settings, named.attached.check_files(), directory, str(wanted))
        if profile.mounts and profile.checks and not trust:
            asked = "".join(f"\n  mount {mount.partition(':')[0]}" for mount in profile.mounts)
            fix = "if you allow that, add --trust; --no-verify pulls it and runs nothing"
            raise InputError(f"has checks that ask to:{asked}", where=wanted, fix=fix)
        report = verdict(profile, named.image.id, store, engine, devices, reuse=False, keep=False)
    return make_report(name, named.image.id, [*report.checks, *skipped], report.devices)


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
