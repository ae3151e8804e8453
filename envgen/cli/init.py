"""The init command."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import JsonFlag, Offline
from envgen.terminal.output import print_json, print_warning, printable


def init(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The profile is written to NAME.yaml.")],
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="A requirements.txt, an environment.yml, or `conda list --export`."
        ),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option("--python", metavar="VERSION", help="Instead of the file's, or the newest that has the wheels."),
    ] = None,
    offline: Offline = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a new, commented profile, and say what of FILE it could not keep. Never overwrites."""
    from envgen import progress
    from envgen.api.init import create_profile
    from envgen.project.profile_text import grouped

    created = create_profile(name, source, python, offline)
    for note in grouped(created.not_kept):
        print_warning(f"{note.where}: {note.what}: {note.why}")
    if as_json:
        print_json(created)
    else:
        print(printable(created.path))
    progress.note(f"it has Python {created.python}; next: envgen build {shlex.quote(created.path)}")
