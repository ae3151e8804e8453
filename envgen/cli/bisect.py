"""The bisect command."""

from __future__ import annotations

from typing import Annotated

import typer

from envgen.cli.options import (
    Base,
    DeviceId,
    JsonFlag,
    NoDevices,
    Platform,
    ProfileName,
    Route,
    Sets,
    Trust,
    open_profile,
)
from envgen.terminal.output import print_json, print_table, printable

_LONGEST_REASON = 160
_MOST_UNTESTED = 8  # beyond that, only the first and the last are named


def bisect(
    profile: ProfileName,
    good: Annotated[str, typer.Option("--good", metavar="VERSION|DATE", help="Where the checks pass.")],
    bad: Annotated[str, typer.Option("--bad", metavar="VERSION|DATE", help="Where one of them fails.")],
    package: Annotated[
        str | None,
        typer.Option("--package", metavar="NAME", help="A pip or conda package, or python. Without it, as_of dates."),
    ] = None,
    checks: Annotated[
        list[str] | None, typer.Option("--check", metavar="NAME", help="Run only this check. May be repeated.")
    ] = None,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the first version of a package, or the first as_of date, at which a check fails."""
    from envgen.api.bisect import bisect_profile
    from envgen.host.devices import DeviceChoice

    loaded = open_profile(profile, route, sets, base, platform, trust)
    devices = DeviceChoice(device_id, no_devices)
    found = bisect_profile(loaded, good=good, bad=bad, package=package, checks=checks or (), devices=devices)
    if as_json:
        print_json(found)
        return
    subject = found.package or "as_of"
    rows = [(trial.value, trial.status, trial.reason[:_LONGEST_REASON]) for trial in found.trials]
    print_table((subject, "result", ""), rows)
    lines = ["", f"first bad: {subject} {found.first_bad} (last good: {found.last_good})"]
    if found.untested:
        untested = found.untested
        if len(untested) > _MOST_UNTESTED:
            untested = (untested[0], "…", untested[-1])
        lines.append(f"or one of those between, which could not be tested: {', '.join(untested)}")
    lines += [f"fails: {', '.join(found.checks)}", *(f"  {change}" for change in found.changes)]
    print(printable("\n".join(lines)))
