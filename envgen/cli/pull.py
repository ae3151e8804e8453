"""The pull command."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    NoVerify,
    Platform,
    RegistryName,
    Require,
    Route,
    Sets,
    Trust,
    complete_profile,
    open_profile,
)
from envgen.cli.reports import print_report
from envgen.cli.several import run_for_each
from envgen.errors import InputError
from envgen.terminal.output import printable

if TYPE_CHECKING:
    from envgen.api.pull import Pulled
    from envgen.profile.finding import NoProfileError
    from envgen.registry.address import Reference


def pull(
    profiles: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROFILE]...",
            help="Profiles or patterns, as for `build`; or images, as REGISTRY/NAME[:TAG] or REGISTRY/NAME@DIGEST.",
            show_default=False,
            autocompletion=complete_profile,
        ),
    ] = None,
    registry: RegistryName = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    digest: Annotated[
        str | None, typer.Option("--digest", metavar="DIGEST", help="Exactly this image, or the one in this index.")
    ] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="Refuse it unless cosign finds it signed with this key.")
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", "-t", metavar="TAG", help="Instead of envgen/NAME:latest.")
    ] = None,
    locked: Annotated[bool, typer.Option("--locked", help="Refuse to adopt the image's own lock.")] = False,
    no_verify: NoVerify = False,
    require: Require = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Fetch the image that matches the profile's lock, check that it does, and verify it on this machine.

    With REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST for PROFILE, no checkout is needed: the image brings its checks.
    Several profiles and names are all pulled, whichever of them fail.
    """
    from envgen.api.pull import pull_by_name, pull_image
    from envgen.data.devices import known_devices
    from envgen.host.devices import DeviceChoice
    from envgen.profile.finding import NoProfileError
    from envgen.profile.patterns import counts_as_several, expand_profiles
    from envgen.registry.address import ImageName, image_in, named_registry
    from envgen.registry.claims import TagClaims

    required, claims = known_devices(require or ()), TagClaims()
    devices, verify = DeviceChoice(device_id, no_devices), not no_verify
    arguments = profiles or [_project_here()]
    names = expand_profiles(arguments)
    if len(names) > 1:
        _refuse_for_several(len(names), {"--digest": digest, "--tag": tag})
    has_profiles = not all(map(image_in, names))  # if so, the options for a profile are meant for those
    if has_profiles:
        named_registry(registry)  # so that a mistake is said once, and not for each profile
    else:
        ImageName(names[0]).refuse({"--registry": registry, "--digest": digest})

    def show(pulled: Pulled, given_as: str | None) -> int:
        if not as_json:
            published = f"published as {pulled.published.state}" if pulled.published else "with no published verdict"
            print(printable(f"pulled {pulled.reference} ({published}{'; signature verified' if key else ''})"))
        errors = [*pulled.report.unmet(required), *pulled.errors]
        more = {"reference": pulled.reference, "published": pulled.published}
        return print_report(pulled.report, given_as, as_json, errors, **more)

    def by_profile(name: str, source: str | None, exact: str | None) -> int:
        try:
            loaded = open_profile(name, route, sets, base, platform, trust)
        except NoProfileError as error:
            raise _with_name_to_pull(error, name, source) from None
        claims.for_pull(loaded)
        pulled = pull_image(
            loaded, source, digest=exact, key=key, tag=tag, locked=locked, verify=verify, devices=devices
        )
        return show(pulled, name)

    def pull_one(name: str) -> int:
        if (reference := image_in(name)) is None:
            return by_profile(name, registry, digest)
        if project := _project_of(reference):
            return by_profile(project, reference.repository.rpartition("/")[0], reference.digest)
        if not has_profiles:
            ImageName(name).refuse({"--route": route, "--set": sets, "--base": base, "--locked": locked})
        pulled = pull_by_name(name, platform=platform, key=key, tag=tag, verify=verify, trust=trust, devices=devices)
        return show(pulled, None)

    raise typer.Exit(run_for_each(names, pull_one, as_json, is_several=counts_as_several(arguments, names)))


def _project_here() -> str:
    from envgen.profile.finding import project_here

    try:
        return project_here()
    except InputError as error:
        fix = "name a profile; or, with no checkout and no --registry, an image: envgen pull HOST/PATH/NAME:TAG"
        raise InputError(error.cause, fix=fix) from None


def _refuse_for_several(count: int, flags: dict[str, str | None]) -> None:
    for flag, value in flags.items():
        if value is not None:
            raise InputError(f"is for one image, and {count} were named", where=flag, fix="pull them one at a time")


def _with_name_to_pull(error: NoProfileError, name: str, given: str | None) -> InputError:
    """Someone with no checkout may give an image's NAME or NAME:TAG apart from its registry."""
    from envgen.profile.finding import SUFFIXES
    from envgen.registry.address import find_registry

    parts = re.fullmatch(r"(?P<name>[a-z0-9][\w.-]*)(?P<version>[:@][\w.:-]+)?", name)
    if error.where or not parts or name.endswith(SUFFIXES):
        return error
    registry = str(find_registry(given) or "HOST/PATH").removesuffix(f"/{parts['name']}")
    whole = f"{registry}/{parts['name']}{parts['version'] or ':TAG'}"
    advice = f"to pull an image with no checkout, give its whole name: envgen pull {whole}"
    return InputError(error.cause, fix=advice if parts["version"] else f"{error.fix}\n  {advice}")


def _project_of(reference: Reference) -> str | None:
    """The project here, if a digest names one of its images. A tag may be any image."""
    from envgen.profile.finding import nearest_project
    from envgen.profile.load import load_profile

    directory = nearest_project() if reference.digest else None
    if directory and load_profile(directory).repository == reference.name:
        return os.path.relpath(directory)
    return None
