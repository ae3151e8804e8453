"""The render command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Base, JsonFlag, Platform, ProfileNames, Route, Sets, Trust, open_profile
from envgen.terminal.output import print_document, print_json


def _complete_format(incomplete: str) -> list[str]:
    from envgen.render.formats import FORMATS

    return [name for name in FORMATS if name.startswith(incomplete)]


def render(
    profiles: ProfileNames,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write it, with the files that it copies.")
    ] = None,
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="dockerfile, apptainer, devcontainer, or bake, which alone takes several profiles.",
            autocompletion=_complete_format,
        ),
    ] = "dockerfile",
    force: Annotated[bool, typer.Option("--force", help="Replace files in DIR that envgen did not write.")] = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the standalone Dockerfile, which builds with no envgen. Needs no network and no engine."""
    from envgen.api.render import render_profile
    from envgen.profile.patterns import expand_profiles

    loaded = [open_profile(name, route, sets, base, platform, trust) for name in expand_profiles(profiles)]
    rendering = render_profile(*loaded, format=format)
    path = rendering.write(output, force=force) if output else None
    if as_json:
        facts = {key: getattr(rendering, key) for key in ("format", "locked", "file", "files", "text")}
        print_json({"profiles": [profile.name for profile in loaded], "path": path and str(path), **facts})
    else:
        print_document(f"{path}\n" if path else rendering.text)
