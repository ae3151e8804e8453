"""Turning uv's account of a failure into an error that names the profile's line and a fix."""

from __future__ import annotations

import re
from collections.abc import Sequence

from envgen.errors import EnvgenError, InputError, MachineError
from envgen.profile.keys import Profile
from envgen.profile.requirement import Requirement, requirements
from envgen.profile.specs import publisher_index
from envgen.resolve.pip.checks import misspelt_index_key

_MOST_LINES = 12
_LONGEST_LINE = 400
_NO_ACCESS = re.compile(r"Unauthorized|Forbidden|network was disabled")
_MACHINE_FAULT = re.compile(r"Failed to (fetch|download)|[Rr]equest|Unauthorized|Forbidden|network|No space")


class PipConflictError(InputError):
    """No versions fit together. `pinned` are the packages that uv names with an exact version."""

    def __init__(self, cause: str, *, where: object, fix: str, pinned: set[str]) -> None:
        super().__init__(cause, where=where, fix=fix)
        self.pinned = pinned


def explain_uv(said: str, stage: str, specs: Sequence[str], profile: Profile) -> EnvgenError:
    """`specs` are what was asked for in `stage`."""
    lines = _shortened(said)
    detail = "\n  ".join(lines)
    if "No solution found" not in said or _NO_ACCESS.search(said):
        if _MACHINE_FAULT.search(said):
            fix = "check the network, the proxy, and the index and login in pip's configuration"
            return MachineError(f"cannot read the package index:\n  {detail}", fix=fix)
        return InputError(f"cannot resolve the pip packages:\n  {detail}", where=profile.where("pip"))
    named = [one for one in requirements(specs) if re.search(rf"(?<![\w-]){re.escape(one.name)}(?![\w-])", said)]
    subject = f"what builds {stage.removeprefix('sdist:')}" if stage.startswith("sdist:") else "the pip packages"
    conflict = "\n  ".join(lines[1:] or lines)  # the first says only that there is no solution
    return PipConflictError(
        f"cannot resolve {subject}:\n  {conflict}",
        where=profile.where("pip", named[-1].text if named else ""),
        fix=_fix(said, named, profile),
        pinned=set(re.findall(r"([\w.-]+)==", conflict)),
    )


def _shortened(said: str) -> list[str]:
    lines = []
    for line in filter(str.strip, said.splitlines()):
        line = re.sub(r"^\s*(error|cause): ", "", line).strip()
        line = line.partition(" By default, uv")[0][:_LONGEST_LINE]  # its advice is for its own options
        line = line.replace("the-profile depends on", "the profile asks for")
        lines.append(line.replace("the-profile", "the profile"))
    return lines if len(lines) <= _MOST_LINES else [*lines[:4], "…", *lines[-7:]]


def _fix(said: str, named: Sequence[Requirement], profile: Profile) -> str:
    if "was not found" in said:
        if hint := misspelt_index_key(profile, said):
            return hint
        if profile.no_index:
            return "no-index is set, so put its file in a directory of `find_links`"
    if "`--index-strategy" in said:
        return "a package comes only from the first index that has it; `pip_index` names another for it"
    for one in reversed(named):
        if one.local_build:
            setting = f"pip_index: {{{one.name}: {publisher_index(one) or 'URL'}}}"
            return f"+{one.local_build} builds come from their publisher's own index, not from PyPI: add `{setting}`"
    move_date = ", or move as_of" if "exclude-newer" in said else ""
    return f"loosen or correct one of the requirements named above{move_date}"
