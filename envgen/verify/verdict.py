"""Verifying a profile's own image, and remembering the verdict for as long as it holds."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from envgen import __version__
from envgen.data.paths import PACKAGE
from envgen.files.hashing import file_hash, value_hash
from envgen.host.devices import Access, find_devices
from envgen.local.files import FilesChanged, LocalFiles, local_files
from envgen.profile.keys import Check, Profile
from envgen.verify.report import Report, make_report

if TYPE_CHECKING:
    from envgen.api.session import Session

_ENGINE_FACTS = ("ID", "ServerVersion", "KernelVersion", "Architecture", "NCPU", "MemTotal", "DefaultRuntime")
_JUDGES = ("verify/**/*.py", "probes/*.py", "data/*.yaml", "text/shell.py")
"""What the checks themselves are made of."""


class DeviceChoice(Struct, frozen=True):
    """--device-id and --no-devices."""

    id: int | None = None
    disabled: bool = False


class Checked(Struct, frozen=True):
    """The store's record of the last time that an image was checked."""

    report: Report
    conditions: str | None
    """A hash of everything that the checks could see. None if some of that cannot be hashed."""
    network: bool
    """Whether they had a network. If so they did not use it, or there would be no `conditions`."""

    def may_be_reused(self, *, network: bool) -> bool:
        """A verdict that was reached offline holds only offline."""
        return self.report.ok and self.conditions is not None and (self.network or not network)


def device_access(profile: Profile, choice: DeviceChoice, session: Session | None = None) -> Access:
    """The devices that the profile or its checks name, as far as the engine's machine has them."""
    names = [*profile.devices, *(check.needs for check in profile.checks if check.needs)]
    if choice.disabled:
        return Access(absent=dict.fromkeys(names, "--no-devices is set"))
    elsewhere = names and session and (not session.engine.is_local or sys.platform != "linux")
    return find_devices(
        names, choice.id, runtimes=session.engine.info.get("Runtimes", {}) if session and elsewhere else ()
    )


def access_for_checks(profile: Profile, choice: DeviceChoice, session: Session | None = None) -> Access:
    """The same, without the cards that are too new for the profile's stack, on which every check would fail."""
    access = device_access(profile, choice, session)
    if choice.disabled or "cuda" not in [*access.present, *access.absent] or (session and not session.engine.is_local):
        return access
    from envgen.doctor.cards import without_too_new_cards

    return without_too_new_cards(profile, access, choice.id)


def verdict(session: Session, image: str, choice: DeviceChoice, *, reuse: bool, network: bool = True) -> Report:
    """Run the profile's checks in its own image, by ID. With `reuse`, an earlier good verdict will do."""
    profile, store = session.profile, session.store
    if not profile.checks:
        return make_report(profile.name, image, ())
    access = access_for_checks(profile, choice, session)
    with local_files(profile, store) as files:
        known = last_checked(session, image) if reuse else None
        if known and known.may_be_reused(network=network) and known.conditions == _conditions(session, files, access):
            return replace(known.report, profile=profile.name, reused=True)
        from envgen.verify.checks import run_checks
        from envgen.verify.container import container_target

        copied = with_copied_files(profile, files)
        conditions = _conditions(session, files, access)
        with container_target(session, image, access, network=network) as target:
            report = make_report(profile.name, image, run_checks(copied, target), target.access.present)
            if conditions and report.ok and (target.access != access or (network and target.used_network())):
                conditions = None
    store.remember("checked", image.removeprefix("sha256:"), Checked(report, conditions, network))
    return report


def last_checked(session: Session, image: str) -> Checked | None:
    return session.store.recall("checked", image.removeprefix("sha256:"), Checked)


def known_to_fail(session: Session, image: str) -> bool:
    """Whether the image failed when it was last checked."""
    known = last_checked(session, image)
    return known is not None and not known.report.ok


def check_files(profile: Profile) -> list[str]:
    return [path for check in profile.checks for path in (check.script, check.data, *check.files) if path]


def with_copied_files(profile: Profile, files: LocalFiles) -> Profile:
    """The profile with its checks' files where no edit can reach them, so that the verdict is of what was hashed."""
    with suppress(FilesChanged):  # nothing has been made from the earlier hashes
        files.set_aside(check_files(profile))
    return replace(profile, checks=tuple(_moved(check, files.path) for check in profile.checks))


def _moved(check: Check, move: Callable[[str], str]) -> Check:
    script, data = (path and move(path) for path in (check.script, check.data))
    return replace(check, script=script, data=data, files=tuple(map(move, check.files)))


def _conditions(session: Session, files: LocalFiles, access: Access) -> str | None:
    """A hash of what the checks can see besides the image. Mounts, and an NPU's mounted driver, may hold anything."""
    profile, engine = session.profile, session.engine
    if profile.mounts or access.mounts or (accelerators := _accelerators(session, access)) is None:
        return None
    return value_hash(
        [files.hash(path) for path in check_files(profile)],
        [__version__, *(file_hash(path) for pattern in _JUDGES for path in sorted(PACKAGE.glob(pattern)))],
        [platform.node(), _processor(), *(engine.info.get(fact) for fact in _ENGINE_FACTS)],
        [access, accelerators, os.environ.get("ENVGEN_CHECK_MEMORY")],
    )


def _accelerators(session: Session, access: Access) -> object:
    """The cards and their driver. None if the checks get a device that cannot be told from another."""
    if not access.present:
        return ()
    if access.present != ("cuda",) or not session.engine.is_local:
        return None
    from envgen.doctor.host import read_nvidia

    nvidia = read_nvidia()
    return nvidia if nvidia.driver else None


def _processor() -> list[str]:
    """A virtual machine keeps its name when it moves to another processor."""
    with suppress(OSError), open("/proc/cpuinfo", errors="replace") as lines:
        first = takewhile(str.strip, lines)
        return [line for line in first if line.startswith(("model name", "flags", "Features", "CPU part"))]
    return [platform.machine()]
