"""The diff command."""

from __future__ import annotations

from typing import Annotated

import typer

from envgen.cli.options import JsonFlag, Offline, Platform, complete_profile, parse_sets
from envgen.errors import InputError
from envgen.terminal.output import print_json, printable

_SIDE = "A profile, a lock file, a local image or REGISTRY/NAME:TAG."


def diff(
    old: Annotated[str, typer.Argument(metavar="A", help=_SIDE, autocompletion=complete_profile)],
    new: Annotated[str, typer.Argument(metavar="B", help=_SIDE, autocompletion=complete_profile)],
    routes: Annotated[
        list[str] | None, typer.Option("--route", metavar="ROUTE", help="For both; given twice, for A and then B.")
    ] = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="For both. May be repeated.")
    ] = None,
    sets_b: Annotated[
        list[str] | None, typer.Option("--set-b", metavar="NAME=VALUE", help="For B only. May be repeated.")
    ] = None,
    platform: Platform = None,
    offline: Offline = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare two profiles, locks or images, package by package. Exits 1 if they differ.

    An image counts for what is installed in it, whoever built it. Nothing in it is run.
    """
    from envgen.api.diff import Side, diff_packages

    if routes and len(routes) > 2:
        raise InputError("there are only two sides", where="--route", fix="give it once, or twice")
    shared = parse_sets(sets)
    if platform:
        shared["platform"] = platform
    old_side = Side(old, routes[0] if routes else None, shared)
    new_side = Side(new, routes[-1] if routes else None, shared | parse_sets(sets_b))
    found = diff_packages(old_side, new_side, offline=offline)
    if as_json:
        print_json({"ok": not found, "changes": found})
    else:
        for change in found:
            print(printable(str(change)))
        added = sum(change.old is None for change in found)
        removed = sum(change.new is None for change in found)
        counts = f"{len(found) - added - removed} changed, {added} added, {removed} removed"
        print(counts if found else "no package differs")
    raise typer.Exit(1 if found else 0)
