"""`verify --op`: operators that are named on the command line, in place of a profile's checks."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from envgen.data.frameworks import ALL, frameworks
from envgen.errors import InputError, did_you_mean
from envgen.profile.functions import function_in
from envgen.profile.keys import Check, Profile


def with_only_ops(profile: Profile, ops: Sequence[str]) -> Profile:
    """Each op is for every framework that has it, among those that the profile has an `op` check for.

    An operator of the profile's own goes by its function's name, with or without its file, and is one of `all`.
    """
    if not ops:
        return profile
    stated = [check for check in profile.checks if check.op]
    if not stated:
        fix = "add a check such as {op: add, framework: torch}"
        raise InputError(f"{profile.name} has no `op` check, so its framework is not known", where="--op", fix=fix)
    names = list(dict.fromkeys(check.framework or "" for check in stated))
    checks = []
    for op in ops:
        found = [_like(stated, name, op) for name in names if frameworks()[name].has(op)]
        found += [check for check in stated if _is_own(check, op)]
        if not found:
            own = [function.name for check in stated if (function := function_in(check.op))]
            fix = did_you_mean(op.rpartition(":")[2], own) or frameworks()[names[0]].advice(op)
            raise InputError(f"there is no op {op!r} for {' or '.join(names)}", where="--op", fix=fix)
        checks += found
    return replace(profile, checks=tuple(dict.fromkeys(checks)))


def _is_own(check: Check, op: str) -> bool:
    """Whether the check is of an operator of the profile's own, and `op` means that one."""
    function, asked = function_in(check.op), function_in(op)
    if not function:
        return False
    return asked.title == function.title if asked else op in (ALL, function.name)


def _like(stated: Sequence[Check], framework: str, op: str) -> Check:
    """It needs the device that the profile's first built-in op of that framework needs, and has the longest timeout."""
    alike = [check for check in stated if check.framework == framework]
    needs = next((check.needs for check in alike if not check.reference), None)
    return Check(op=op, framework=framework, needs=needs, timeout=max(check.timeout for check in alike))
