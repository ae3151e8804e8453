"""Verifying a profile's own image, and remembering the verdict for as long as it holds."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from envgen import __version__
from envgen.data.paths import PACKAGE
from envgen.files.hashing import file_hash, value_hash
from envgen.host.devices import Access, DeviceChoice
from envgen.local.files import FilesChanged, LocalFiles, local_files
from envgen.profile.functions import function_in, with_path
from envgen.profile.keys import Check, Profile
from envgen.store import Store
from envgen.store.records import CHECKED, image_record_key
from envgen.verify.devices import access_for_checks
from envgen.verify.report import Report, make_report

if TYPE_CHECKING:
    from envgen.engine.client import Engine
    from envgen.verify.target import Target

_CHECKING_CODE = (
    "verify/**/*.py",
    "probes/*.py",
    "data/*.yaml",
    "profile/operands.py",
    "text/shell.py",
    "engine/access.py",
    "engine/containers.py",
    "engine/duplex.py",
    "engine/emulation.py",
    "engine/idle.py",
    "files/streams.py",
    "host/devices.py",
    "image/wheel_files.py",
)
"""The parts of envgen that run and judge checks. A verdict does not outlive a change to them."""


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


_CHECKED = CHECKED.shaped(Checked)


def verdict(
    profile: Profile,
    image: str,
    store: Store,
    engine: Engine,
    choice: DeviceChoice,
    *,
    reuse: bool,
    network: bool = True,
    keep: bool = True,
    is_trusted: bool = True,
) -> Report:
    """Run the profile's checks in its own image, by ID. With `reuse`, an earlier good verdict will do.

    Without `keep` these are not the image's own checks, so no verdict is reused or remembered.
    An image that is not trusted gets only the check packages that anyone could download.
    """
    if not profile.checks:
        return make_report(profile.name, image, ())
    access = access_for_checks(profile, choice, engine)
    with local_files(profile, store) as files:
        known = store.recall(_CHECKED, image_record_key(image)) if reuse and keep else None
        if (
            known
            and known.may_be_reused(network=network)
            and known.conditions == _conditions(profile, files, access, engine)
        ):
            return replace(known.report, profile=profile.name, reused=True)
        from envgen.verify.check_packages import fetch_own_wheels, in_own_image
        from envgen.verify.checks import run_checks
        from envgen.verify.container import container_target

        copied = with_copied_files(profile, files)
        conditions = _conditions(profile, files, access, engine)
        wheels = fetch_own_wheels(
            profile, image, store, engine, offline=not network, required=keep, is_trusted=is_trusted
        )
        with container_target(profile, image, access, engine, network=network) as target:
            targets = in_own_image(profile, wheels, target, store)
            rows = run_checks(copied, target, targets, profile)
            report = make_report(profile.name, image, rows, target.access.present)
            if conditions and report.ok and _saw_more(target, access, network):
                conditions = None
    if keep:
        store.remember(_CHECKED, image_record_key(image), Checked(report, conditions, network))
    return report


def _saw_more(target: Target, access: Access, network: bool) -> bool:
    """Whether the checks saw something that `_conditions` did not hash: other devices, or the network."""
    return target.access != access or (network and target.used_network())


def known_to_fail(image: str, store: Store) -> bool:
    """Whether the image failed when it was last checked."""
    known = store.recall(_CHECKED, image_record_key(image))
    return known is not None and not known.report.ok


def check_files(profile: Profile) -> list[str]:
    """The files on this machine that the profile's checks read."""
    paths = []
    for check in profile.checks:
        functions = filter(None, map(function_in, (check.op, check.reference)))
        paths += [check.script, check.data, *check.files, *(function.path for function in functions)]
    return [path for path in paths if path]


def with_copied_files(profile: Profile, files: LocalFiles) -> Profile:
    """The profile with its checks' files where no edit can reach them, so that the verdict is of what was hashed."""
    with suppress(FilesChanged):  # nothing has been made from the earlier hashes
        files.set_aside(check_files(profile))
    return replace(profile, checks=tuple(_moved(check, files.path) for check in profile.checks))


def _moved(check: Check, move: Callable[[str], str]) -> Check:
    script, data = (path and move(path) for path in (check.script, check.data))
    op, reference = (text and with_path(text, move) for text in (check.op, check.reference))
    return replace(check, op=op, reference=reference, script=script, data=data, files=tuple(map(move, check.files)))


def _conditions(profile: Profile, files: LocalFiles, access: Access, engine: Engine) -> str | None:
    """A hash of what the checks can see besides the image. Mounts, and an NPU's mounted driver, may hold anything."""
    if profile.mounts or access.mounts:
        return None
    accelerators = _accelerators(access, engine)
    if accelerators is None:
        return None
    return value_hash(
        [files.hash(path) for path in check_files(profile)],
        [__version__, *(file_hash(path) for pattern in _CHECKING_CODE for path in sorted(PACKAGE.glob(pattern)))],
        [platform.node(), _processor(), engine.facts],
        [access, accelerators, os.environ.get("ENVGEN_CHECK_MEMORY")],
    )


def _accelerators(access: Access, engine: Engine) -> object:
    """The cards and their driver. None if the checks get a device that cannot be told from another."""
    if not access.present:
        return ()
    if access.present != ("cuda",) or not engine.is_local:
        return None
    from envgen.doctor.host import read_nvidia

    nvidia = read_nvidia()
    return nvidia if nvidia.driver else None


def _processor() -> list[str]:
    """The processor's model and features: a virtual machine keeps its name when it moves to another one."""
    with suppress(OSError), open("/proc/cpuinfo", errors="replace") as lines:
        first_core = takewhile(str.strip, lines)
        return [line for line in first_core if line.startswith(("model name", "flags", "Features", "CPU part"))]
    return [platform.machine()]
