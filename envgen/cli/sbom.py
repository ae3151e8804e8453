"""The sbom command."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Base, Platform, ProfileName, Route, Sets, open_profile
from envgen.terminal.output import JsonFlag, print_json, printable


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
    from envgen.files.writing import write_atomic
    from envgen.local.outputs import refuse_inputs
    from envgen.reports.sbom import bill_of_materials

    loaded = open_profile(profile, route, sets, base, platform)
    document = bill_of_materials(loaded, toolchain=toolchain)
    if output:
        refuse_inputs(output, [loaded])
        write_atomic(output, json.dumps(document, indent=2) + "\n")
    if as_json:
        print_json(document)
    else:
        print(printable(str(output)) if output else json.dumps(document, indent=2))
