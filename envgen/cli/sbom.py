"""The sbom command."""

from __future__ import annotations

import json
from functools import partial
from typing import Annotated

import typer

from envgen.cli.options import Base, JsonFlag, Offline, Platform, ProfileNames, Route, Sets, open_profile
from envgen.cli.several import run_for_each
from envgen.terminal.output import print_json, print_warning, printable

_OUTPUT = "Write it to this file. For several, a directory that gets a NAME.cdx.json for each."


def sbom(
    profiles: ProfileNames,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    installed: Annotated[
        bool, typer.Option("--installed", help="Read the profile's image, with what its steps and builds installed.")
    ] = False,
    toolchain: Annotated[
        bool, typer.Option("--toolchain", help="Also list what only builds or checks the image.")
    ] = False,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT)] = None,
    offline: Offline = False,
    as_json: JsonFlag = False,
) -> None:
    """List what a lock puts in its image, or what is installed in any image, as CycloneDX JSON for scanners.

    A profile needs no network and no engine. PROFILE may also be a local image or REGISTRY/NAME:TAG, of which nothing
    is run. Several are printed one to a line.
    """
    from envgen.api.named_images import image_to_read
    from envgen.api.sbom import make_sbom
    from envgen.api.sbom_files import expand_subjects, output_files
    from envgen.profile.patterns import counts_as_several

    names = expand_subjects(profiles)
    load = partial(open_profile, route=route, sets=sets, base=base, platform=platform)
    files = output_files(profiles, names, output, load) if output else {}
    is_several = counts_as_several(profiles, names)

    def list_one(name: str) -> int:
        subject = name if image_to_read(name) else load(name)
        document = make_sbom(
            subject,
            installed=installed,
            toolchain=toolchain,
            output=files.get(name),
            platform=platform,
            offline=offline,
        )
        if subject is name and (route or sets or base):
            print_warning(f"--route, --set and --base are for profiles, and {name} is an image")
        if as_json or (is_several and not output):
            print_json(document)
        else:
            print(printable(str(files[name])) if output else json.dumps(document, indent=2))
        return 0

    raise typer.Exit(run_for_each(names, list_one, as_json, is_several=is_several))
