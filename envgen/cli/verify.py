"""The verify command."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from envgen.cli.image_names import open_profile_or_image
from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    Platform,
    ProfileNames,
    Require,
    Route,
    Sets,
    Trust,
)
from envgen.cli.reports import NO_VERDICT, print_report
from envgen.cli.several import print_stopped
from envgen.errors import EnvgenError, InputError
from envgen.terminal.output import print_error

if TYPE_CHECKING:
    from envgen.api.verify_many import ProfileVerification


def verify(
    profiles: ProfileNames,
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
        bool,
        typer.Option("--locked", help="With --image or --python: no package may be missing, extra or not the lock's."),
    ] = False,
    checks_only: Annotated[
        bool, typer.Option("--checks-only", help="With --image or --python: do not compare what is installed.")
    ] = False,
    baseline: Annotated[
        str | None,
        typer.Option(
            "--baseline",
            metavar="REPORT",
            help="What an earlier --json printed. Exit 1 if an error has grown since, or a check no longer runs.",
        ),
    ] = None,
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
    Several profiles are all checked, whichever of them fail, and share one --junit and one --html.
    """
    from envgen.api.verify import verify_profile
    from envgen.host.devices import DeviceChoice

    load = partial(open_profile_or_image, route=route, sets=sets, base=base, platform=platform, trust=trust)
    options: dict[str, Any] = {
        "image": image,
        "python": python,
        "ops": op or (),
        "locked": locked,
        "checks_only": checks_only,
        "offline": offline,
        "devices": DeviceChoice(device_id, no_devices),
        "baseline": baseline,
        "require": require or (),
        "junit": junit,
        "html": html,
    }
    if not _is_one_name(profiles):
        raise typer.Exit(_verify_several(profiles, {**options, "load": load}, as_json))
    report, errors = verify_profile(load(profiles[0]), **options)
    raise typer.Exit(print_report(report, profiles[0], as_json, errors))


def _is_one_name(arguments: list[str]) -> bool:
    from envgen.profile.patterns import counts_as_several, expand_profiles

    try:
        return not counts_as_several(arguments, expand_profiles(arguments))
    except InputError:  # it matches nothing, which the report files must say too
        return False


def _verify_several(names: list[str], options: dict[str, Any], as_json: bool) -> int:
    """Print each result as it comes, and give the highest exit code."""
    from envgen.api.verify_many import verify_profiles
    from envgen.cli.overview import print_overview

    codes = []

    def print_result(one: ProfileVerification) -> None:
        if isinstance(one.result, EnvgenError):
            codes.append(print_stopped(one.profile, one.result, as_json, NO_VERDICT))
        else:
            codes.append(print_report(one.result.report, one.given_as, as_json, one.result.errors))

    results, unwritten = verify_profiles(names, on_result=print_result, **options)
    if not as_json:
        print_overview([(one.profile, one.result) for one in results])
    if unwritten:
        print_error(unwritten)
        codes.append(unwritten.exit_code)
    return max(codes)
