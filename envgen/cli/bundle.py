"""The bundle commands."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Base, JsonFlag, Offline, Platform, ProfileName, Route, Sets, Trust, open_profile
from envgen.progress import size_text
from envgen.terminal.output import print_json, printable

app = typer.Typer(no_args_is_help=True, help="Carry a build to a machine with no network.")


@app.command()
def create(
    profile: ProfileName,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The bundle to write.")],
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    locked: Annotated[bool, typer.Option("--locked", help="Refuse to change or complete the lock.")] = False,
    offline: Offline = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a profile, its lock and every input to one checked file."""
    from envgen.api.bundle import create_bundle

    loaded = open_profile(profile, route, sets, base, platform, trust)
    made = create_bundle(loaded, output, locked=locked, offline=offline)
    if as_json:
        print_json(made)
    else:
        print(printable(f"wrote {made.bundle}: {made.profile} and its {made.inputs} inputs, {size_text(made.size)}"))


@app.command()
def load(
    bundle: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `envgen bundle create`.")],
    directory: Annotated[
        Path, typer.Option("--directory", "-C", metavar="DIR", help="Where the profile and its lock go.")
    ] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace a profile, lock or files that differ.")] = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a bundle, put its inputs in the store, and write its profile and lock here."""
    from envgen.api.bundle import load_bundle

    loaded = load_bundle(bundle, directory, force=force, trust=trust)
    if as_json:
        print_json(loaded)
    else:
        print(printable(f"loaded {loaded.profile} and its {loaded.inputs} inputs"))
        print(printable(f"build it with: envgen build {shlex.quote(loaded.path)} --offline"))
