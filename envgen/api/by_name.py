"""`verify` and `run` of REGISTRY/NAME:TAG. As with `docker run`, it is pulled only if the engine does not have it."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from envgen import progress
from envgen.api.arguments import ALL_DEVICES
from envgen.api.baseline import BaselineLike, as_baselines, baseline_step
from envgen.api.lists import Names, listed
from envgen.api.pull import pull_by_name
from envgen.engine.client import Engine
from envgen.errors import EnvgenError, MachineError
from envgen.host.devices import DeviceChoice
from envgen.image.manifest import known_digest
from envgen.image.value import Image
from envgen.profile.keys import Profile
from envgen.registry.address import ImageName, Reference, checked_platform, require_image
from envgen.registry.carried import CarriedProfile
from envgen.registry.checks import FILES_NOT_FETCHED
from envgen.registry.connection import Connection
from envgen.registry.named import NamedPuller, require_as_built
from envgen.registry.pulled import PulledName
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.text.wording import first_few
from envgen.verify.report import Report

_MOST_NAMED = 4


class Runnable(NamedTuple):
    """What `run` needs of an image that was named."""

    profile: Profile
    image: str
    is_trusted: bool


def verify_by_name(
    reference: str,
    *,
    platform: str | None = None,
    ops: Names = (),
    offline: bool = False,
    trust: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
    baseline: BaselineLike | None = None,
) -> Report:
    """`envgen verify REGISTRY/NAME:TAG`: run the checks that came with the image again, or `ops` instead.

    They are a stranger's, and without `trust` get no mount of this machine's, and only public check packages.
    """
    wanted, platform = require_image(reference), checked_platform(platform)
    baselines = None if baseline is None else as_baselines(baseline)
    image = _here(wanted, platform)
    if image is None:
        if offline:
            raise MachineError(f"the engine has no image {wanted}, and --offline is set", fix="pull it first")
        image = _fetched(wanted, platform)
    store, engine = Store(), Engine()
    connection = Connection(wanted.host, store, engine)

    def work() -> Report:
        engine.remove_abandoned_containers()
        store.block_pruning()
        pulled, carried = PulledName(wanted, store, engine), CarriedProfile(image, wanted, store, engine)
        held_to_baseline = baseline_step(carried.name, baselines)
        if trust:
            carried.grant_trust()
        digest, files = known_digest(image.id, store), None
        if record := pulled.record(image):
            digest, files = record.digest, pulled.files(record)
        elif not offline and carried.needs_files():
            attached = NamedPuller(connection, None, engine).attached_to(image, wanted, digest)
            digest, files = attached.digest or digest, attached.check_files()
            if files:
                pulled.remember(image, digest, files)
        why = FILES_NOT_FETCHED if offline and not record else ""
        result = carried.verdict(files, devices, ops=listed(ops), network=not offline, why_no_files=why)
        return held_to_baseline(replace(result.report, tag=str(wanted), digest=digest), result.chosen)

    return supervise(work, store, engine, connection)


def runnable_image(name: ImageName, devices: DeviceChoice, *, may_pull: bool) -> Runnable:
    """An image that is here is not checked again. One that has to be pulled is, and is not run if it fails."""
    wanted, platform = require_image(name.reference), checked_platform(name.platform)
    here = _here(wanted, platform)
    if here is None and not may_pull:
        raise MachineError(f"the engine has no image {wanted}", fix=f"run `envgen pull {wanted}`, or drop --no-build")
    identity = here.id if here else _fetched_and_checked(wanted, platform, name.trust, devices)
    store, engine = Store(), Engine()

    def work() -> Runnable:
        carried = CarriedProfile(engine.existing_image(identity), wanted, store, engine)
        if name.trust:
            carried.grant_trust()
        return Runnable(carried.for_running(), identity, carried.is_trusted)

    return supervise(work, store, engine)


def _here(wanted: Reference, platform: str | None) -> Image | None:
    store, engine = Store(), Engine()

    def work() -> Image | None:
        if image := PulledName(wanted, store, engine).image(platform):
            require_as_built(image, wanted, engine)
        return image

    return supervise(work, store, engine)


def _fetched(wanted: Reference, platform: str | None) -> Image:
    pull_by_name(str(wanted), platform=platform, verify=False)
    if image := _here(wanted, platform):
        return image
    raise MachineError(f"the image {wanted} has gone from the engine", fix="run it again")


def _fetched_and_checked(wanted: Reference, platform: str | None, trust: bool, devices: DeviceChoice) -> str:
    progress.note(f"pulling first: the engine has no image {wanted}")
    report = pull_by_name(str(wanted), platform=platform, trust=trust, devices=devices).report
    if failed := [f"{check.name}: {check.reason}" for check in report.checks if check.status == "failed"]:
        listing = first_few(failed, _MOST_NAMED, "\n  ")
        fix = f"to run it all the same, first fetch it with `envgen pull --no-verify {wanted}`"
        raise EnvgenError(f"{wanted} failed a check on this machine, so it was not run:\n  {listing}", fix=fix)
    if not report.verified:
        progress.warn(f"{wanted} is unverified; `envgen verify {wanted}` says why")
    assert report.image
    return report.image
