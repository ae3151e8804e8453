"""The lock command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.completion import complete_locked
from envgen.cli.options import Base, JsonFlag, Offline, Platform, ProfileNames, Route, Sets, Trust, open_profile
from envgen.cli.several import run_for_each
from envgen.errors import InputError
from envgen.terminal.output import print_json, printable
from envgen.text.wording import counted

if TYPE_CHECKING:
    from envgen.lock.changes import Change
    from envgen.lock.entry import Entry
    from envgen.profile.keys import Profile


def lock(
    profiles: ProfileNames,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    as_of: Annotated[
        str | None, typer.Option("--as-of", metavar="DATE", help="Take pip and conda packages as they stood that day.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if `build --locked` would refuse it.")
    ] = False,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Choose every version afresh.")] = False,
    upgrade_package: Annotated[
        list[str] | None,
        typer.Option(
            "--upgrade-package",
            "-P",
            metavar="NAME",
            help="Move this package or model, and others only if it takes that. May be repeated.",
            autocompletion=complete_locked,
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Write nothing; print what would change. With --upgrade, what is outdated."),
    ] = False,
    offline: Offline = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Write NAME.lock: every package and source, by hash. Versions that still fit are kept.

    A child takes over what has moved in its parent's lock, and a lock with git's conflict markers is merged.
    Of several profiles, parents come first, and --upgrade-package patches those that have the package.
    """
    from envgen.api.lock import check_lock, check_upgrade, relock
    from envgen.lock.lookup import refuse_unknown
    from envgen.profile.patterns import counts_as_several, expand_profiles

    packages = upgrade_package or []
    if check and (upgrade or packages):
        raise InputError("--check writes nothing, so it cannot --upgrade", fix="to see what is outdated, use --dry-run")
    check_upgrade(upgrade, packages)
    names = expand_profiles(profiles)
    is_several = counts_as_several(profiles, names)
    entries: list[Entry] = []

    def lock_one(name: str) -> int:
        loaded = open_profile(name, route, sets, base, platform, trust)
        changes, problem = None, ""
        if check:
            entry, problem = check_lock(loaded, as_of=as_of)
        else:
            entry, changes = relock(
                loaded,
                as_of=as_of,
                upgrade=upgrade,
                offline=offline,
                upgrade_packages=packages,
                missing_ok=is_several,
                dry_run=dry_run,
            )
            entries.append(entry)
        if as_json:
            _print_as_json(loaded, entry, changes, problem)
        else:
            _print_result(loaded, entry, changes if dry_run else None, problem)
        return 1 if problem else 0

    code = run_for_each(names, lock_one, as_json, is_several=is_several)
    if not code:
        refuse_unknown(packages, entries)
    raise typer.Exit(code)


def _print_as_json(profile: Profile, entry: Entry | None, changes: list[Change] | None, problem: str) -> None:
    from envgen.lock.file import lock_path

    result: dict[str, object] = {"profile": profile.name, "lock": str(lock_path(profile)), "ok": not problem}
    if changes is not None:
        result["changes"] = changes
    if entry:
        result |= {"unresolved": entry.unresolved, "packages": entry.packages, "sources": entry.sources}
        result |= {"trees": entry.trees, "downloads": entry.downloads, "models": entry.models}
    if problem:
        result["reason"] = f"the lock {problem}"
    print_json(result)


def _print_result(profile: Profile, entry: Entry | None, previewed: list[Change] | None, problem: str) -> None:
    """`previewed` are the changes of a dry run."""
    from envgen.lock.file import lock_path
    from envgen.profile.naming import command_for

    title = f"{profile.name} ({profile.route}, {profile.platform})"
    if previewed is not None:
        for change in previewed:
            print(printable(str(change)))
        would = f"{counted(len(previewed), 'change')} would be made" if previewed else "nothing would change"
        line = f"{title}: {would}"
    elif entry and not problem:
        counts = ", ".join(f"{len(entry.select(kind))} {kind}" for kind in ("apt", "conda", "pip"))
        gaps = f"; unresolved: {', '.join(entry.unresolved)}" if entry.unresolved else ""
        line = f"{title} is locked: {counts} packages{gaps}"
    else:
        line = f"{lock_path(profile)} {problem}; run `{command_for('lock', profile)}`"
    print(printable(line), flush=True)
