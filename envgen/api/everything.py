"""What the command line does, from Python. `envgen` exports every name here.

Nothing here prints or exits. A failed check is a Report that is not `ok`; anything else that goes wrong is an
EnvgenError. To hear progress, call inside `with listening(listener)`.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from envgen.api import bisect, diff
from envgen.api import build as pipeline
from envgen.api import verify as install
from envgen.api.container import Container, running
from envgen.api.pull import Pulled, pull_profile
from envgen.api.push import Pushed, push_profile
from envgen.api.session import Session
from envgen.bundle import create, load
from envgen.doctor.examine import examine
from envgen.doctor.findings import Examination
from envgen.lock.changes import Change
from envgen.lock.entry import Entry
from envgen.profile import Profile, load_profile
from envgen.profile.document import Text
from envgen.profile.rules import iso_date
from envgen.render.formats import Rendering, render_profiles
from envgen.reports.files import ReportFiles
from envgen.reports.sbom import bill_of_materials
from envgen.resolve import update
from envgen.verify.report import Report
from envgen.verify.verdict import DeviceChoice

StrPath = str | os.PathLike[str]
ProfileLike = Profile | StrPath
"""A built-in name, a path, or what `load_profile` gave, which is how to choose a route or set a variable."""

_ALL_DEVICES = DeviceChoice()


def lock_profile(
    profile: ProfileLike, *, as_of: str | None = None, upgrade: bool = False, offline: bool = False
) -> Entry:
    """`envgen lock`: bring the lock file up to date, and give the profile's entry in it."""
    date = str(iso_date(Text(as_of, "as_of"))) if as_of else None
    session = Session(_loaded(profile), offline=offline)
    return session.run(lambda session: update.lock_profile(session, as_of=date, upgrade=upgrade))


def render_profile(*profiles: ProfileLike, format: str = "dockerfile") -> Rendering:
    """`envgen render`. The result has the `text`, and can `write` it with its files."""
    return render_profiles([_loaded(profile) for profile in profiles], format)


def build_image(
    profile: ProfileLike,
    *,
    tag: str | None = None,
    target: str = "final",
    plain: bool = False,
    locked: bool = False,
    offline: bool = False,
    no_cache: bool = False,
    verify: bool = True,
    jobs: int | None = None,
    registry: str | None = None,
    pull: bool = True,
    devices: DeviceChoice = _ALL_DEVICES,
) -> Report:
    """`envgen build`: lock if needed, fetch, build and verify. An image that fails a check does not get the tag."""
    options = pipeline.BuildOptions(
        tag=tag,
        target=target,
        plain=plain,
        locked=locked,
        offline=offline,
        no_cache=no_cache,
        verify=verify,
        jobs=jobs,
        registry=registry,
        pull=pull,
        devices=devices,
    )
    return pipeline.build_profile(_loaded(profile), options)


def verify_image(
    profile: ProfileLike,
    image: str | None = None,
    *,
    locked: bool = False,
    checks_only: bool = False,
    offline: bool = False,
    devices: DeviceChoice = _ALL_DEVICES,
) -> Report:
    """`envgen verify`: run the checks in the profile's image; or in anyone's, which is also held to the profile."""

    def work(session: Session) -> Report:
        if image is None:
            return install.verify_own_image(session, devices)
        return install.verify_given_image(session, image, devices, locked=locked, checks_only=checks_only)

    return Session(_loaded(profile), offline=offline).run(work)


def verify_python(
    profile: ProfileLike,
    python: StrPath,
    *,
    locked: bool = False,
    checks_only: bool = False,
    devices: DeviceChoice = _ALL_DEVICES,
) -> Report:
    """`envgen verify --python`: hold an interpreter on this machine to the profile, and run the checks with it."""

    def work(session: Session) -> Report:
        return install.verify_interpreter(session, os.fspath(python), devices, locked=locked, checks_only=checks_only)

    return Session(_loaded(profile)).run(work)


def write_reports(report: Report, *, junit: StrPath | None = None, html: StrPath | None = None) -> None:
    """`--junit` and `--html`."""
    ReportFiles(Path(junit) if junit else None, Path(html) if html else None).write(report)


def open_container(
    profile: ProfileLike, image: str | None = None, *, devices: DeviceChoice = _ALL_DEVICES, life: float = 6 * 3600
) -> AbstractContextManager[Container]:
    """A running container with the profile's devices and mounts, for the length of a `with` block.

    If this process is killed, it ends by itself after `life` seconds.
    """
    return running(Session(_loaded(profile)), image, devices, life)


def push_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    unverified: bool = False,
    allow_restricted: bool = False,
    devices: DeviceChoice = _ALL_DEVICES,
) -> Pushed:
    """`envgen push`. An image that fails a check is not pushed, and the result then has no `reference`."""
    loaded = _loaded(profile)
    return push_profile(loaded, registry, devices=devices, unverified=unverified, allow_restricted=allow_restricted)


def pull_image(
    profile: ProfileLike,
    registry: str | None = None,
    *,
    tag: str | None = None,
    locked: bool = False,
    verify: bool = True,
    devices: DeviceChoice = _ALL_DEVICES,
) -> Pulled:
    """`envgen pull`: fetch the image that matches the lock, and verify it here."""
    return pull_profile(_loaded(profile), registry, tag=tag, locked=locked, verify=verify, devices=devices)


def create_bundle(
    profile: ProfileLike, output: StrPath, *, locked: bool = False, offline: bool = False
) -> create.CreatedBundle:
    """`envgen bundle create`."""
    return create.create_bundle(_loaded(profile), Path(output), locked=locked, offline=offline)


def load_bundle(
    bundle: StrPath, directory: StrPath = ".", *, force: bool = False, trust: bool = False
) -> load.LoadedBundle:
    """`envgen bundle load`."""
    return load.load_bundle(Path(bundle), Path(directory), force=force, trust=trust)


def diff_packages(old: StrPath | diff.Side, new: StrPath | diff.Side, *, offline: bool = False) -> list[Change]:
    """`envgen diff`: each side is a profile, a lock file or an image."""
    before, after = (side if isinstance(side, diff.Side) else os.fspath(side) for side in (old, new))
    return diff.diff(before, after, offline=offline)


def bisect_profile(
    profile: ProfileLike,
    *,
    good: str,
    bad: str,
    package: str | None = None,
    checks: Sequence[str] = (),
    devices: DeviceChoice = _ALL_DEVICES,
) -> bisect.Bisection:
    """`envgen bisect`: over the versions of `package`, or with none over `as_of` dates."""
    return bisect.bisect(_loaded(profile), good, bad, package=package, checks=checks, devices=devices)


def examine_machine(profile: ProfileLike | None = None) -> Examination:
    """`envgen doctor`."""
    return examine(None if profile is None else _loaded(profile))


def make_sbom(profile: ProfileLike, *, toolchain: bool = False) -> dict[str, Any]:
    """`envgen sbom`: a CycloneDX document, ready for `json.dump`."""
    return bill_of_materials(_loaded(profile), toolchain=toolchain)


def _loaded(profile: ProfileLike) -> Profile:
    return profile if isinstance(profile, Profile) else load_profile(profile)
