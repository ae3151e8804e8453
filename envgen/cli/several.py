"""Running a command for each of the profiles that its arguments and patterns stand for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence

from envgen.errors import EnvgenError
from envgen.terminal.output import print_json, printable
from envgen.text.wording import counted


def run_for_each(names: Sequence[str], command: Callable[[str], int], as_json: bool, *, is_several: bool) -> int:
    """`command` prints one profile's result and gives its exit code. The highest of those is the whole command's."""
    from envgen.api.several import each_profile, title_of

    if not is_several:
        return command(names[0])
    codes = {}
    for name, result in each_profile(names, command):
        codes[name] = print_stopped(title_of(name), result, as_json) if isinstance(result, EnvgenError) else result
    if failed := [name for name, code in codes.items() if code]:
        sys.stdout.flush()
        print(
            printable(f"{len(failed)} of {counted(len(names), 'profile')} failed: {', '.join(failed)}"), file=sys.stderr
        )
    return max(codes.values())


def print_stopped(profile: str, error: EnvgenError, as_json: bool, more: Mapping[str, object] | None = None) -> int:
    """Print the error that stopped one of several profiles, and give its exit code. `more` are keys for the JSON."""
    from envgen.cli.reports import print_failure

    print_failure(error)
    if as_json:
        print_json({"profile": profile, "ok": False, **(more or {}), "error": str(error), "exit_code": error.exit_code})
    return error.exit_code
