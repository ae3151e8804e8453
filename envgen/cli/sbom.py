"""The sbom command."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Base, JsonFlag, Platform, ProfileName, Route, Sets, open_profile
from envgen.terminal.output import print_json, printable


def sbom(
    profile: ProfileName,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    toolchain: Annotated[bool, typer.Option("--toolchain", help="Also list what only builds the image.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it there.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List what the lock puts in the image, as CycloneDX JSON with package URLs. Needs no network and no engine."""
    from envgen.api.sbom import make_sbom

    document = make_sbom(open_profile(profile, route, sets, base, platform), toolchain=toolchain, output=output)
    if as_json:
        print_json(document)
    else:
        print(printable(str(output)) if output else json.dumps(document, indent=2))
