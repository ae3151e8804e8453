"""`envgen verify`: the profile's own image; or any image or interpreter, which is also held to the profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from envgen.errors import InputError, MachineError
from envgen.local.files import local_files
from envgen.profile.trust import require_trust
from envgen.verify.report import CONTENTS, Report, make_report
from envgen.verify.verdict import DeviceChoice, access_for_checks, device_access, verdict, with_copied_files

if TYPE_CHECKING:
    from envgen.api.session import Session
    from envgen.lock.entry import Entry
    from envgen.verify.target import Target


def verify_own_image(session: Session, choice: DeviceChoice, *, reuse: bool = False) -> Report:
    """The image of the profile as it now stands. With `reuse`, a verdict that still holds will do."""
    from envgen.inventory.lookup import find_image

    session.engine.sweep()
    image = find_image(session)
    return replace(verdict(session, image.id, choice, reuse=reuse, network=not session.offline), tag=image.tag)


def verify_given_image(
    session: Session, reference: str, choice: DeviceChoice, *, locked: bool = False, checks_only: bool = False
) -> Report:
    """`verify --image`. The image is pulled if need be; offline, nothing is pulled and the checks have no network."""
    from envgen.verify.container import container_target

    _refuse_empty(reference, "--image")
    lock = _lock_to_compare(session, locked=locked, checks_only=checks_only)
    image = _image_id(session, reference)
    # What cards a stranger's build can use is not known.
    access = (device_access if checks_only else access_for_checks)(session.profile, choice, session)
    with container_target(session, image, access, network=not session.offline) as target:
        report = _report(session, target, image, lock, checks_only=checks_only)
    return replace(report, tag=reference)


def verify_interpreter(
    session: Session, python: str, choice: DeviceChoice, *, locked: bool = False, checks_only: bool = False
) -> Report:
    """`verify --python`, which needs no engine."""
    from envgen.verify.host import host_target

    _refuse_empty(python, "--python")
    if session.offline:
        cause = "envgen cannot take the network away from an interpreter on this machine"
        raise InputError(cause, where="--offline", fix="drop --offline: with --python, envgen itself fetches nothing")
    lock = _lock_to_compare(session, locked=locked, checks_only=checks_only)
    require_trust(session.profile, session.store, on_host=True)
    access = (device_access if checks_only else access_for_checks)(session.profile, choice)
    with host_target(python, access) as target:
        return _report(session, target, None, lock, checks_only=checks_only)


def _refuse_empty(value: str, flag: str) -> None:
    if not value.strip():
        raise InputError("is empty", where=flag, fix="give it a value; if that comes from a variable, set the variable")


def _lock_to_compare(session: Session, *, locked: bool, checks_only: bool) -> Entry | None:
    if not locked:
        return None
    if checks_only:
        raise InputError("--locked compares the contents, and --checks-only does not", fix="give one of them")
    from envgen.resolve.update import entry_for_build

    return entry_for_build(session, locked=True, sources=False)


def _image_id(session: Session, reference: str) -> str:
    engine = session.engine
    engine.sweep()
    found = engine.inspect(reference)
    if not found and session.offline:
        fix = "pull or load it first, or drop --offline"
        raise MachineError(f"the engine has no image {reference}, and --offline is set", fix=fix)
    return str((found or engine.pull(reference))["Id"])


def _report(session: Session, target: Target, image: str | None, lock: Entry | None, *, checks_only: bool) -> Report:
    """The contents are read first, since a check may install or remove something."""
    from envgen.verify.checks import run_checks
    from envgen.verify.contents import contents_row, states_contents

    profile, is_image = session.profile, image is not None
    compares = not checks_only and (lock is not None or states_contents(profile, is_image=is_image))
    rows = [contents_row(profile, target, lock, is_image=is_image)] if compares else []
    with local_files(profile, session.store) as files:
        for row in run_checks(with_copied_files(profile, files), target) if profile.checks else ():
            rows.append(replace(row, name=f"{CONTENTS} (check)") if row.name == CONTENTS else row)
    return replace(make_report(profile.name, image, rows, target.access.present), checks_only=checks_only)
