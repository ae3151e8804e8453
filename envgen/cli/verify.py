"""The verify command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.image_names import open_profile_or_image
from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    Platform,
    ProfileName,
    Require,
    Route,
    Sets,
    Trust,
)
from envgen.cli.reports import print_report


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
    op: Annotated[
        list[str] | None,
        typer.Option("--op", metavar="NAME", help="Check this operator, or `all`, instead of the profile's checks."),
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

    With REGISTRY/NAME:TAG for PROFILE, they are the checks that came with that image.
    Exits 1 if anything fails, and 3 if the image is missing or stale, or if no check can run.
    """
    from envgen.api.verify import verify_profile
    from envgen.host.devices import DeviceChoice

    report, errors = verify_profile(
        open_profile_or_image(profile, route, sets, base, platform, trust),
        image=image,
        python=python,
        ops=op or (),
        locked=locked,
        checks_only=checks_only,
        offline=offline,
        devices=DeviceChoice(device_id, no_devices),
        require=require or (),
        junit=junit,
        html=html,
    )
    raise typer.Exit(print_report(report, profile, as_json, errors))
