"""Giving checks their `check_packages`, which are in no image and are installed in no environment.

Each function here gives the target that each check runs on. An `import` check gets the image alone, unless its module
is that of a check package which the profile names. Of a profile's own operator, only the reference gets them.
What only a profile with that key needs is imported for it alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from envgen.data.devices import device_kinds
from envgen.data.frameworks import frameworks
from envgen.errors import InputError, MachineError
from envgen.image import layout
from envgen.lock.entry import CHECKS, Entry, Package
from envgen.lock.format import LARGEST_LOCK, parse_lock
from envgen.profile.check_packages import may_be_of_check_packages
from envgen.profile.keys import Check, Profile
from envgen.profile.requirement import pip_name
from envgen.resolve.current import lock_state
from envgen.store import Store
from envgen.verify.check_packages.python import Python, describe_python
from envgen.verify.report import CheckResult, lacking_check_packages
from envgen.verify.target import AlteredTarget, Target

if TYPE_CHECKING:
    from envgen.engine.client import Engine

_FOR_STRANGERS = (
    "without --trust, an image gets only wheels that your main pip index gives with no login; "
    "--trust would allow it the servers that it names, your other indexes and your logins, and any wheel in the store"
)


class CheckTargets(NamedTuple):
    """The target that each check runs on."""

    target_for: Callable[[Check], Target]
    why_skipped: str = ""
    """The reason in the rows of the checks that need the packages, if those cannot be had."""
    is_of_theirs: Callable[[str], bool] = lambda module: False
    """Whether a module is one that the check packages bring."""

    def marked(self, rows: Iterable[CheckResult]) -> list[CheckResult]:
        """The rows of those checks. One whose device is absent would not have run anyway, and is left as it is."""
        return [lacking_check_packages(row) if row.reason and row.reason == self.why_skipped else row for row in rows]


class OwnWheels(NamedTuple):
    """The check packages of the lock in an image, in the store."""

    entry: Entry | None = None
    files: Mapping[Package, Path] = {}
    why_missing: str = ""


def fetch_own_wheels(
    profile: Profile, image: str, store: Store, engine: Engine, *, offline: bool, required: bool, is_trusted: bool
) -> OwnWheels:
    """The image has its lock, so no checkout is needed. Unless they are `required`, it is no error to be without.

    An image that is not trusted chooses no server, and gets only the wheels that anyone could download.
    """
    if not profile.check_packages:
        return OwnWheels()
    from envgen.engine.containers import created
    from envgen.fetch.fetcher import Fetcher
    from envgen.fetch.public_wheels import public_wheels

    path = f"{layout.RECORDS}/profile.lock"
    with created(engine, image) as container:
        text = (container.read(path, LARGEST_LOCK) or b"").decode(errors="replace")
    try:
        entry = next(iter(parse_lock(text, path).entries), None)
        packages = entry.select("pip", CHECKS) if entry else []
        store.block_pruning()
        if is_trusted:
            with closing(Fetcher(profile, store, offline=offline)) as fetcher:
                files = fetcher.packages(packages, None, None)
        else:
            files = public_wheels(packages, store, offline=offline)
        return OwnWheels(entry, dict(zip(packages, files, strict=True)))
    except (InputError, MachineError) as error:
        if required:
            raise
        why = " ".join((f"{error.where}: {error.cause}" if error.where else error.cause).split())
        return OwnWheels(why_missing=why if is_trusted else f"{why}; {_FOR_STRANGERS}")


def in_own_image(profile: Profile, wheels: OwnWheels, target: Target, store: Store) -> CheckTargets:
    """For the image that the wheels were locked with."""
    if wheels.why_missing:
        return _skipping(profile, target, wheels.why_missing)
    python = describe_python(target) if wheels.files else None
    return _giving(profile, wheels.entry, wheels.files, python, target, store)


def in_any_install(profile: Profile, target: Target, store: Store, *, offline: bool) -> CheckTargets:
    """For --image and --python. What it has itself is used, and the lock's wheels are added where they fit."""
    if not profile.check_packages or not profile.checks:
        return CheckTargets(lambda check: target)
    from envgen.fetch.fetcher import Fetcher
    from envgen.verify.check_packages.fitting import Fitter, UnfitError, installed_versions

    python = describe_python(target)
    if python is None:
        return _skipping(profile, target, "there is no Python here that runs")
    entry = lock_state(profile, store).entry
    store.block_pruning()
    try:
        with closing(Fetcher(profile, store, offline=offline)) as fetcher:
            files = Fitter(profile, entry, python, installed_versions(target), fetcher.package).wheels()
        if files and not target.has_sh:
            raise UnfitError("envgen adds none on Windows")
    except UnfitError as error:
        return _skipping(profile, target, f"{error}; {error.fix}")
    return _giving(profile, entry, files, python, target, store)


def _giving(
    profile: Profile,
    entry: Entry | None,
    files: Mapping[Package, Path],
    python: Python | None,
    target: Target,
    store: Store,
) -> CheckTargets:
    """In an image whose Python does not run, the checks are left to say so."""
    if not (files and python and entry and entry.python):
        return CheckTargets(lambda check: target)
    from envgen.verify.check_packages.placing import place_wheels

    named = set(map(pip_name, profile.check_packages))
    placed = place_wheels(files, named, entry.python, python, target, store)

    def target_for(check: Check) -> Target:
        if check.module and check.module.partition(".")[0] not in placed.named:
            return target
        if check.op and frameworks()[check.framework or ""].module.partition(".")[0] in placed.hidden:
            return target  # where it fails, since the image lacks the framework
        return placed.target

    return CheckTargets(target_for, "", lambda module: module.partition(".")[0] in {*placed.named, *placed.hidden})


def _skipping(profile: Profile, target: Target, why: str) -> CheckTargets:
    """A command or a script may pass for want of them, so none runs. An operator passes only by its numbers."""
    reason = f"the check packages cannot be had: {why}"
    absent = dict.fromkeys(["cpu", *device_kinds()], reason)
    nowhere = AlteredTarget(target, access=replace(target.access, absent=absent | target.access.absent))

    def target_for(check: Check) -> Target:
        if check.module:
            return nowhere if may_be_of_check_packages(check.module, profile) else target
        return target if check.op else nowhere

    return CheckTargets(target_for, reason, lambda module: may_be_of_check_packages(module, profile))
