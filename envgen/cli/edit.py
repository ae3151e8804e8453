"""The add and remove commands."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.completion import complete_named
from envgen.cli.options import Base, JsonFlag, Offline, Platform, ProfileOption, Route, Sets, Trust, parse_overrides
from envgen.errors import InputError
from envgen.terminal.output import print_json, printable

if TYPE_CHECKING:
    from envgen.api.edit_session import Edited


def add(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="SPEC...",
            help="As pip takes them: numpy, 'numpy>=2', ./path, git+URL. One that is named already is replaced.",
            show_default=False,
        ),
    ],
    profile: ProfileOption,
    apt: Annotated[
        bool, typer.Option("--apt", help="They are Debian packages: NAME, NAME=VERSION or 'NAME>=VERSION'.")
    ] = False,
    conda: Annotated[bool, typer.Option("--conda", help="They are conda packages, such as hdf5=1.10.")] = False,
    model: Annotated[
        bool, typer.Option("--model", help="They are Hugging Face repositories: OWNER/NAME or OWNER/NAME@REVISION.")
    ] = False,
    editable: Annotated[
        bool, typer.Option("--editable", "-e", help="They are directories or repositories, to install as editable.")
    ] = False,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    offline: Offline = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Add packages to the profile, or to its requirements file, and lock them. If that fails, nothing changes."""
    from envgen.api.edit import Kind, add_packages

    flags: dict[Kind, bool] = {"apt": apt, "conda": conda, "model": model}
    kinds = [kind for kind, is_given in flags.items() if is_given]
    if len(kinds) > 1:
        raise InputError(f"--{kinds[0]} and --{kinds[1]} do not go together", fix="run `envgen add` once for each")
    overrides = parse_overrides(sets, base, platform)
    edited = add_packages(
        profile,
        specs,
        kind=kinds[0] if kinds else "pip",
        editable=editable,
        route=route,
        overrides=overrides,
        offline=offline,
        trust=trust,
    )
    _print(edited, as_json)


def remove(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="pip, conda or Debian packages, or models.",
            show_default=False,
            autocompletion=complete_named,
        ),
    ],
    profile: ProfileOption,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    offline: Offline = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Take packages out of the profile, or its requirements file, and the lock. If that fails, nothing changes."""
    from envgen.api.edit import remove_packages

    overrides = parse_overrides(sets, base, platform)
    _print(remove_packages(profile, names, route=route, overrides=overrides, offline=offline, trust=trust), as_json)


def _print(edited: Edited, as_json: bool) -> None:
    if as_json:
        print_json(edited)
        return
    for edit in edited.edits:
        place = os.path.relpath(edit.file)
        if edit.old == edit.new:
            line = f"{place}: has {edit.new} already"
        elif edit.old and edit.new:
            line = f"{place}: replaced {edit.old} with {edit.new}"
        elif edit.new:
            line = f"{place}: added {edit.new}" + (f" to `{edit.key}`" if edit.key else "")
        else:
            line = f"{place}: removed {edit.old}" + (f" from `{edit.key}`" if edit.key else "")
        print(printable(f"{line}, since {edit.why}" if edit.why else line))
