"""The verify command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    NoDevices,
    Platform,
    ProfileName,
    Require,
    Route,
    Sets,
    Trust,
    open_profile,
)
from envgen.cli.reports import print_report, required_devices
from envgen.errors import EnvgenError, InputError
from envgen.terminal.output import JsonFlag


def verify(
    profile: ProfileName,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    image: Annotated[
        str | None, typer.Option("--image", metavar="REF", help="Check this image, whoever built it.")
    ] = None,
    python: Annotated[
        str | None, typer.Option("--python", metavar="PATH", help="Check an interpreter on this machine instead.")
    ] = None,
    locked: Annotated[
        bool, typer.Option("--locked", help="With --image or --python: hold it to every version in the lock too.")
    ] = False,
    checks_only: Annotated[
        bool, typer.Option("--checks-only", help="With --image or --python: do not compare what is installed.")
    ] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Pull nothing, and give the checks no network.")] = False,
    require: Require = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    junit: Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write JUnit XML there too.")] = None,
    html: Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write an HTML report there too.")] = None,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a profile's checks, and compare an --image or a --python with the profile.

    Exits 1 if anything fails, and 3 if the image is missing or stale, or if no check can run.
    """
    from envgen.api.session import Session
    from envgen.api.verify import verify_given_image, verify_interpreter, verify_own_image
    from envgen.local.outputs import refuse_inputs
    from envgen.reports.files import ReportFiles
    from envgen.reports.wording import nothing_checked, unmet
    from envgen.verify.report import Report, make_report
    from envgen.verify.verdict import DeviceChoice

    if image is not None and python is not None:
        raise InputError("--image and --python are two different things to check", fix="give one of them")
    required, choice = required_devices(require), DeviceChoice(device_id, no_devices)
    files, loaded = ReportFiles(junit, html), open_profile(profile, route, sets, base, platform, trust)
    for path in filter(None, (junit, html)):
        refuse_inputs(path, [loaded], filter(None, [python]))

    def work(session: Session) -> Report:
        if python is not None:
            return verify_interpreter(session, python, choice, locked=locked, checks_only=checks_only)
        if image is not None:
            return verify_given_image(session, image, choice, locked=locked, checks_only=checks_only)
        return verify_own_image(session, choice)

    try:
        report = Session(loaded, offline=offline).run(work)
    except EnvgenError as error:
        # Otherwise CI would publish the report of an earlier run, or none.
        files.write(make_report(loaded.name, None, ()), [error])
        raise
    errors = unmet(report, required) or [*filter(None, [nothing_checked(report)])]
    code = print_report(report, as_json, errors)
    files.write(report, errors)
    raise typer.Exit(code)
