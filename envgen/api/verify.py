"""`envgen verify`: the profile's own image; or any image or interpreter, which is also held to the profile.

The engine is imported only for an image.
"""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envgen.api.arguments import ALL_DEVICES, ProfileLike, as_profile, refuse_empty, trusted_profile
from envgen.api.baseline import BaselineLike, baseline_step
from envgen.api.lists import Names, listed
from envgen.data.devices import known_devices
from envgen.errors import EnvgenError, InputError, MachineError, from_os_error
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.image.manifest import known_digest
from envgen.local.files import local_files
from envgen.local.outputs import refuse_inputs
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.profile.trust import require_trust
from envgen.registry.address import ImageName, or_image_name
from envgen.reports.files import ReportFiles
from envgen.resolve.current import require_locked_entry
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from envgen.verify.chosen import with_only_ops
from envgen.verify.devices import access_for_checks, device_access
from envgen.verify.report import CONTENTS, Report, Verification, make_report
from envgen.verify.verdict import verdict, with_copied_files

if TYPE_CHECKING:
    from envgen.engine.client import Engine
    from envgen.verify.contents.extras import ReadReference
    from envgen.verify.target import Target


def verify_profile(
    profile: ProfileLike | ImageName,
    *,
    image: str | None = None,
    python: StrPath | None = None,
    ops: Names = (),
    locked: bool = False,
    checks_only: bool = False,
    offline: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
    baseline: BaselineLike | None = None,
    require: Names = (),
    junit: StrPath | None = None,
    html: StrPath | None = None,
) -> Verification:
    """`envgen verify` whole: `verify_image` or `verify_python`, with --require and the report files.

    The files are written on an error too. Otherwise CI would publish the report of an earlier run, or none.
    """
    refuse_two_targets(image, python)
    require = known_devices(listed(require))
    files = report_files(junit, html)
    given = or_image_name(profile)
    loaded = given if isinstance(given, ImageName) else as_profile(given)
    for path in files.paths:
        refuse_inputs(path, [loaded] if isinstance(loaded, Profile) else [], other_inputs(python, baseline))
    try:
        if isinstance(loaded, ImageName):
            from envgen.api.by_name import verify_by_name

            loaded.refuse({"--image": image, "--python": python})
            report = verify_by_name(
                loaded.reference,
                platform=loaded.platform,
                trust=loaded.trust,
                ops=ops,
                offline=offline,
                devices=devices,
                baseline=baseline,
            )
        elif python is None:
            report = verify_image(
                loaded,
                image,
                ops=ops,
                locked=locked,
                checks_only=checks_only,
                offline=offline,
                devices=devices,
                baseline=baseline,
            )
        else:
            _refuse_offline_python(offline)
            report = verify_python(
                loaded, python, ops=ops, locked=locked, checks_only=checks_only, devices=devices, baseline=baseline
            )
    except EnvgenError as error:
        files.write([without_verdict(loaded.name, error)])
        raise
    errors: list[EnvgenError] = [*report.unmet(require)]
    if not errors and (unchecked := report.unchecked()):
        errors.append(unchecked)
    try:
        files.write([Verification(report, errors)])
    except OSError as error:  # the verdict must not be lost with the file
        errors.append(from_os_error(error))
    return Verification(report, errors)


def verify_image(
    profile: ProfileLike,
    image: str | None = None,
    *,
    ops: Names = (),
    locked: bool = False,
    checks_only: bool = False,
    offline: bool = False,
    reuse: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
    baseline: BaselineLike | None = None,
) -> Report:
    """`envgen verify`: run the checks in the profile's image; or in anyone's, which is also held to the profile.

    With `reuse`, an earlier verdict on the profile's own image will do while it holds, as it does for `build`.
    `ops` are operators to check instead, which leaves that verdict as it is. So does a `baseline`.
    """
    from envgen.engine.client import Engine
    from envgen.inventory.lookup import find_image

    store, engine = Store(), Engine()
    loaded = trusted_profile(profile, store)
    checked = with_only_ops(loaded, listed(ops))
    held_to_baseline = baseline_step(loaded.name, baseline)

    def own_image() -> Report:
        engine.remove_abandoned_containers()
        found = find_image(loaded, store, engine)
        report = verdict(checked, found.id, store, engine, devices, reuse=reuse, network=not offline, keep=not ops)
        return replace(report, tag=found.tag, digest=known_digest(found.id, store))

    def given_image(reference: str) -> Report:
        from envgen.api.reference_image import read_reference
        from envgen.verify.container import container_target

        refuse_empty(reference, "--image")
        lock = _lock_to_compare(loaded, store, locked=locked, checks_only=checks_only)
        identity = _image_id(reference, engine, offline=offline)
        # What cards a stranger's build can use is not known.
        access = device_access(loaded, devices, engine) if checks_only else access_for_checks(loaded, devices, engine)
        read = partial(read_reference, loaded, lock, identity, store, engine) if lock else None
        with container_target(checked, identity, access, engine, network=not offline) as target:
            report = _report(
                checked, target, identity, lock, store, checks_only=checks_only, offline=offline, read_reference=read
            )
        return replace(report, tag=reference, digest=known_digest(identity, store))

    report = supervise(own_image if image is None else partial(given_image, image), store, engine)
    return held_to_baseline(report, checked.checks if ops else ())


def verify_python(
    profile: ProfileLike,
    python: StrPath,
    *,
    ops: Names = (),
    locked: bool = False,
    checks_only: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
    baseline: BaselineLike | None = None,
) -> Report:
    """`envgen verify --python`: hold an interpreter on this machine to the profile, and run the checks with it."""
    from envgen.verify.host import host_target

    store = Store()
    loaded = trusted_profile(profile, store)
    checked = with_only_ops(loaded, listed(ops))
    held_to_baseline = baseline_step(loaded.name, baseline)

    def work() -> Report:
        refuse_empty(os.fspath(python), "--python")
        lock = _lock_to_compare(loaded, store, locked=locked, checks_only=checks_only)
        require_trust(loaded, store, on_host=True)
        access = device_access(loaded, devices) if checks_only else access_for_checks(loaded, devices)
        with host_target(os.fspath(python), access) as target:
            return _report(checked, target, None, lock, store, checks_only=checks_only)

    return held_to_baseline(supervise(work, store), checked.checks if ops else ())


def write_reports(report: Report, *, junit: StrPath | None = None, html: StrPath | None = None) -> None:
    """`--junit` and `--html`."""
    report_files(junit, html).write([Verification(report, [])])


def report_files(junit: StrPath | None, html: StrPath | None) -> ReportFiles:
    return ReportFiles(Path(junit) if junit else None, Path(html) if html else None)


def without_verdict(profile: str, error: EnvgenError) -> Verification:
    """What the report files say of a profile that an error stopped."""
    return Verification(make_report(profile, None, ()), [error])


def other_inputs(python: StrPath | None, baseline: BaselineLike | None) -> list[str]:
    """What the command reads besides its profiles, and so what a report file must not replace."""
    return [os.fspath(path) for path in (python, baseline) if path and isinstance(path, str | os.PathLike)]


def refuse_two_targets(image: str | None, python: StrPath | None) -> None:
    if image is not None and python is not None:
        raise InputError("--image and --python are two different things to check", fix="give one of them")


def _refuse_offline_python(offline: bool) -> None:
    if offline:
        cause = "envgen cannot take the network away from an interpreter on this machine"
        fix = "drop --offline: with --python, envgen itself fetches nothing but the check packages that it lacks"
        raise InputError(cause, where="--offline", fix=fix)


def _lock_to_compare(profile: Profile, store: Store, *, locked: bool, checks_only: bool) -> Entry | None:
    if locked and checks_only:
        raise InputError("--locked compares the contents, and --checks-only does not", fix="give one of them")
    return require_locked_entry(profile, store, sources=False) if locked else None


def _image_id(reference: str, engine: Engine, *, offline: bool) -> str:
    """The image is pulled if need be."""
    engine.remove_abandoned_containers()
    found = engine.image(reference)
    if not found and offline:
        fix = "pull or load it first, or drop --offline"
        raise MachineError(f"the engine has no image {reference}, and --offline is set", fix=fix)
    return (found or engine.pull(reference)).id


def _report(
    profile: Profile,
    target: Target,
    image: str | None,
    lock: Entry | None,
    store: Store,
    *,
    checks_only: bool,
    read_reference: ReadReference | None = None,
    offline: bool = False,
) -> Report:
    """The contents are read first, since a check may install or remove something."""
    from envgen.verify.check_packages import in_any_install
    from envgen.verify.checks import run_checks
    from envgen.verify.contents import contents_row, states_contents

    is_image = image is not None
    compares = not checks_only and (lock is not None or states_contents(profile, is_image=is_image))
    rows = [contents_row(profile, target, lock, is_image=is_image, read_reference=read_reference)] if compares else []
    with local_files(profile, store) as files:
        targets = in_any_install(profile, target, store, offline=offline)
        checked = run_checks(with_copied_files(profile, files), target, targets, profile) if profile.checks else []
        for row in checked:
            rows.append(replace(row, name=f"{CONTENTS} (check)") if row.name == CONTENTS else row)
    return replace(make_report(profile.name, image, rows, target.access.present), checks_only=checks_only)
