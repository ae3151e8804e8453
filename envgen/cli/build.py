"""The build command."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    NoVerify,
    Offline,
    Platform,
    ProfileNames,
    RegistryName,
    Require,
    Route,
    Sets,
    Trust,
    open_profile,
)
from envgen.cli.reports import NO_VERDICT, print_report
from envgen.cli.several import print_stopped
from envgen.errors import EnvgenError


def build(
    profiles: ProfileNames,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    tag: Annotated[
        str | None, typer.Option("--tag", "-t", metavar="TAG", help="Instead of envgen/NAME:latest.")
    ] = None,
    target: Annotated[str, typer.Option("--target", metavar="STAGE", help="Stop at packages or toolchain.")] = "final",
    plain: Annotated[bool, typer.Option("--plain", help="Build the standalone Dockerfile, as it is.")] = False,
    locked: Annotated[bool, typer.Option("--locked", help="Refuse to change or complete the lock.")] = False,
    offline: Offline = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Make every layer again; keep downloads.")] = False,
    no_verify: NoVerify = False,
    check_reproducible: Annotated[
        bool, typer.Option("--check-reproducible", help="Build again from nothing; exit 1 if any file differs.")
    ] = False,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Compiler jobs.")] = None,
    registry: RegistryName = None,
    no_pull: Annotated[bool, typer.Option("--no-pull", help="Build here even if a registry is set.")] = False,
    require: Require = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Lock if needed, fetch, build and verify. An image that fails a check does not get the tag.

    A project's directory with no envgen.yaml first gets one, as from `init`.
    With a registry, a matching image is pulled instead. Several profiles are all built, whichever of them fail.
    """
    from envgen.api.build import BuildOptions, build_named
    from envgen.api.build_many import build_many
    from envgen.cli.overview import print_overview
    from envgen.data.devices import known_devices
    from envgen.host.devices import DeviceChoice
    from envgen.profile.patterns import expand_profiles

    required = known_devices(require or ())
    options = BuildOptions(
        tag=tag,
        target=target.lower(),
        plain=plain,
        locked=locked,
        offline=offline,
        no_cache=no_cache,
        verify=not no_verify,
        check_reproducible=check_reproducible,
        jobs=jobs,
        devices=DeviceChoice(device_id, no_devices),
        registry=registry,
        pull=not no_pull,
    )
    names = expand_profiles(profiles)
    load = partial(open_profile, route=route, sets=sets, base=base, platform=platform, trust=trust)
    if len(names) == 1:
        report = build_named(names[0], options, load, trust=trust)
        raise typer.Exit(print_report(report, names[0], as_json, report.unmet(required)))
    outcomes = []
    codes = []
    for name, outcome in zip(names, build_many(names, options, load, trust=trust), strict=True):
        outcomes.append(outcome)
        if isinstance(outcome.result, EnvgenError):
            codes.append(print_stopped(outcome.profile, outcome.result, as_json, NO_VERDICT))
        else:
            codes.append(print_report(outcome.result, name, as_json, outcome.result.unmet(required)))
    if not as_json:
        print_overview(outcomes)
    raise typer.Exit(max(codes))
