"""The push and pull commands."""

from __future__ import annotations

from typing import Annotated

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    Platform,
    ProfileName,
    RegistryName,
    Require,
    Route,
    Sets,
    Trust,
    open_profile,
)
from envgen.cli.reports import print_report
from envgen.errors import EnvgenError
from envgen.terminal.output import print_error


def push(
    profile: ProfileName,
    registry: RegistryName = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    unverified: Annotated[
        bool, typer.Option("--unverified", help="Publish it even if none of its checks can run on this machine.")
    ] = False,
    allow_restricted: Annotated[
        bool, typer.Option("--allow-restricted", help="Publish it even if a source is marked not redistributable.")
    ] = False,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Publish the image under the hash of its inputs, with its verdict.

    Exits 1 if a check fails, 3 if none can run.
    """
    from envgen.api.push import push_image
    from envgen.host.devices import DeviceChoice

    loaded = open_profile(profile, route, sets, base, platform, trust)
    devices = DeviceChoice(device_id, no_devices)
    pushed = push_image(loaded, registry, devices=devices, unverified=unverified, allow_restricted=allow_restricted)
    if pushed.reference and not as_json:
        print(f"pushed {pushed.reference} ({pushed.report.state})")
        return
    code = print_report(pushed.report, profile, as_json, reference=pushed.reference, digest=pushed.digest)
    if pushed.reference is None:
        print_error(EnvgenError(f"{loaded.name} failed its checks, so it was not pushed"))
    raise typer.Exit(code)


def pull(
    profile: ProfileName,
    registry: RegistryName = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    tag: Annotated[
        str | None, typer.Option("--tag", "-t", metavar="TAG", help="Instead of envgen/NAME:latest.")
    ] = None,
    locked: Annotated[bool, typer.Option("--locked", help="Refuse to adopt the image's own lock.")] = False,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Run no checks; the image is unverified.")] = False,
    require: Require = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Fetch the image that matches the profile's lock, check that it does, and verify it on this machine."""
    from envgen.api.pull import pull_image
    from envgen.data.devices import known_devices
    from envgen.host.devices import DeviceChoice

    required = known_devices(require or ())
    devices = DeviceChoice(device_id, no_devices)
    loaded = open_profile(profile, route, sets, base, platform, trust)
    pulled = pull_image(loaded, registry, tag=tag, locked=locked, verify=not no_verify, devices=devices)
    if not as_json:
        print(f"pulled {pulled.reference} (published as {pulled.published.state})")
    more = {"reference": pulled.reference, "published": pulled.published}
    raise typer.Exit(print_report(pulled.report, profile, as_json, pulled.report.unmet(required), **more))
