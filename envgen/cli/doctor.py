"""The doctor command."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import Base, JsonFlag, Platform, Route, Sets, complete_profile, open_profile
from envgen.errors import InputError, MachineError
from envgen.terminal.output import paint, print_json, printable

if TYPE_CHECKING:
    from envgen.doctor.findings import Examination

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_STATUS_WIDTH = max(map(len, _COLOURS))


def doctor(
    profile: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROFILE]", help="Without one, only describe the machine.", autocompletion=complete_profile
        ),
    ] = None,
    gpu: Annotated[
        str | None,
        typer.Option("--gpu", metavar="CAPABILITY", help="Ask about another machine's card: 8.0, sm_80 or A100."),
    ] = None,
    driver: Annotated[
        str | None, typer.Option("--driver", metavar="VERSION", help="Ask about another machine's NVIDIA driver.")
    ] = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what stands in the way of running a profile, here or on another GPU. Exits 3 if it cannot run."""
    from envgen.api.doctor import examine_machine

    if profile is None and (route or sets or base or platform):
        raise InputError("--route, --set, --base and --platform apply to a profile", fix="name one")
    loaded = None if profile is None else open_profile(profile, route, sets, base, platform)
    result = examine_machine(loaded, gpu=gpu, driver=driver)
    if as_json:
        print_json(result)
    else:
        _print(result, "this machine" if gpu is None and driver is None else "that machine")
    raise typer.Exit(0 if result.ok else MachineError.exit_code)


def _print(result: Examination, machine: str) -> None:
    width = max((len(finding.topic) for finding in result.findings), default=0)
    indent = f"{'':{width}}  {'':{_STATUS_WIDTH}}  "
    for finding in result.findings:
        status = paint(finding.status.ljust(_STATUS_WIDTH), _COLOURS[finding.status], sys.stdout)
        print(f"{finding.topic:{width}}  {status}  {printable(finding.text)}")
        if finding.fix:
            print(f"{indent}fix: {printable(finding.fix)}")
    if result.profile:
        print(f"{printable(result.profile)} {_conclusion(result)} on {machine}")


def _conclusion(result: Examination) -> str:
    if not result.ok:
        return "cannot run"
    if any(finding.status == "warning" for finding in result.findings):
        return "may run, with the warnings above,"
    return "can run"
