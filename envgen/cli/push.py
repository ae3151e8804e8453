"""The push command."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    ProfileNames,
    RegistryName,
    Route,
    Sets,
    Trust,
    open_profile,
)
from envgen.cli.reports import print_report
from envgen.cli.several import run_for_each
from envgen.errors import EnvgenError
from envgen.terminal.output import print_error, print_json

if TYPE_CHECKING:
    from envgen.api.push import Pushed, PushedIndex


def push(
    profiles: ProfileNames,
    registry: RegistryName = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Annotated[
        list[str] | None,
        typer.Option("--platform", metavar="OS/ARCH", help="Several, repeated or with commas, make one index."),
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", "-t", metavar="TAG", help="A readable tag too, for `pull` by name. May be repeated."),
    ] = None,
    with_checks: Annotated[
        bool, typer.Option("--with-checks", help="Publish the checks' scripts and data, as --tag does, with no tag.")
    ] = False,
    sign: Annotated[
        str | None, typer.Option("--sign", metavar="KEY", help="Sign it with cosign: a private key, or a KMS URI.")
    ] = None,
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
    """Publish the image under the hash of its inputs, with its SBOM and its verdict.

    Exits 1 if a check fails, 3 if none can run. Several profiles are all pushed, whichever of them fail.
    """
    from envgen.api.push import push_image, push_index
    from envgen.host.devices import DeviceChoice
    from envgen.profile.patterns import counts_as_several, expand_profiles
    from envgen.registry.address import checked_tags, named_registry
    from envgen.registry.claims import TagClaims

    names = expand_profiles(profiles)
    platforms = list(dict.fromkeys(name.strip() for value in platform or [""] for name in value.split(",")))
    named_registry(registry)  # so that a mistake is said once, and not for each profile
    readable, claims = checked_tags(tags or ()), TagClaims()
    options: dict[str, Any] = {
        "tags": readable,
        "with_checks": with_checks,
        "sign": sign,
        "unverified": unverified,
        "allow_restricted": allow_restricted,
        "devices": DeviceChoice(device_id, no_devices),
    }

    def push_one(name: str) -> int:
        loaded = [open_profile(name, route, sets, base, one, trust) for one in platforms]
        claims.for_push(loaded[0], registry, readable)
        _ask_for_password(sign)
        if len(loaded) == 1:
            return _print_pushed(push_image(loaded[0], registry, **options), name, as_json)
        return _print_index(push_index(loaded, registry, **options), name, as_json)

    raise typer.Exit(run_for_each(names, push_one, as_json, is_several=counts_as_several(profiles, names)))


def _ask_for_password(key: str | None) -> None:
    """cosign cannot ask for itself, since it runs beside the progress display. The answer serves every profile."""
    if key and os.path.isfile(key) and "COSIGN_PASSWORD" not in os.environ and sys.stdin.isatty():
        asked = f"Password of {key}"
        os.environ["COSIGN_PASSWORD"] = typer.prompt(asked, "", hide_input=True, show_default=False, err=True)


def _print_pushed(pushed: Pushed, given_as: str, as_json: bool) -> int:
    if pushed.reference and not as_json:
        print(f"pushed {pushed.reference} ({pushed.report.state})")
        _print_names(pushed)
        return 0
    code = print_report(pushed.report, given_as, as_json, reference=pushed.reference, tags=pushed.tags, new=pushed.new)
    if pushed.reference is None:
        print_error(EnvgenError(f"{pushed.report.profile} failed its checks, so it was not pushed"))
    return code


def _print_index(index: PushedIndex, given_as: str, as_json: bool) -> int:
    from msgspec.structs import asdict

    reports = [pushed.report for pushed in index.images.values()]
    if as_json:
        images = {
            name: asdict(one.report) | {"reference": one.reference, "new": one.new}
            for name, one in index.images.items()
        }
        state = {"ok": all(one.ok for one in reports), "verified": all(one.verified for one in reports)}
        print_json({"profile": reports[0].profile, **state, **asdict(index), "images": images})
    for platform, pushed in index.images.items():
        if not pushed.report.ok:
            if not as_json:
                print_report(pushed.report, given_as, as_json)
            print_error(EnvgenError(f"{pushed.report.profile} failed its checks on {platform}, so nothing was pushed"))
        elif index.reference and not as_json:
            print(f"{platform}: {pushed.digest} ({pushed.report.state})")
    if index.reference and not as_json:
        print(f"pushed the index {index.reference}")
        _print_names(index)
    return 0 if index.reference else 1


def _print_names(pushed: Pushed | PushedIndex) -> None:
    for reference in pushed.tags:
        print(f"tagged {reference}")
    if pushed.new is not None:
        print(f"new: {', '.join(pushed.new) or 'nothing; the registry had it all already'}")
    print(f"digest: {pushed.digest}", flush=True)
