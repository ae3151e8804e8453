"""The `contents` row of a report: what an install really has, against what its profile states and its lock holds."""

from __future__ import annotations

import time

from envgen import progress
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.verify.contents.apt import compare_apt
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.conda import compare_conda, compare_python
from envgen.verify.contents.extras import ReadReference, find_extras
from envgen.verify.contents.inventory import UnreadableError, take_inventory
from envgen.verify.contents.locked import compare_lock
from envgen.verify.contents.pip import compare_pip, provided_names
from envgen.verify.report import CONTENTS, CheckResult
from envgen.verify.target import Target

_FIX = "install what is wanted, or change the profile; --checks-only runs the checks alone"
_FIX_EXTRAS = "install what is wanted and remove what is extra, or change the profile; only --locked counts extras"
_FIX_STEPS = ". If the profile's own steps install one, build or pull its image, which shows that"
# Why some packages were not compared, each with their number.
_LIBRARIES = "{} libraries of conda's Python, which this is not"
_TOOLS = "{} of pip's own"
_UNLOCKED = "{} of the profile's base or steps, which no lock lists"


def states_contents(profile: Profile, *, is_image: bool) -> bool:
    """Whether the profile states anything that an install could differ from."""
    stated = [profile.python, profile.pip, profile.conda, profile.constraints, provided_names(profile)]
    return any(stated) or (is_image and bool(profile.apt))


def contents_row(
    profile: Profile, target: Target, lock: Entry | None, *, is_image: bool, read_reference: ReadReference | None = None
) -> CheckResult:
    """Compare the target with the profile, and with `lock` if that is given. Debian packages count in images only."""
    start = time.monotonic()
    left_out: dict[str, list[str]] = {}
    fix = _FIX
    with progress.task("compare the contents with the profile"):
        try:
            inventory = take_inventory(target, is_image=is_image)
        except UnreadableError as error:
            reason = f"cannot list what is installed: {error.cause}"
            return CheckResult(name=CONTENTS, kind="contents", status="failed", reason=reason, output=error.output)
        compared = [*compare_python(profile, inventory), *compare_pip(profile, inventory)]
        compared += compare_conda(profile, inventory)
        if is_image:
            compared += compare_apt(profile, inventory)
        if lock:
            locked = compare_lock(profile, lock, inventory, is_image=is_image)
            extras = find_extras(profile, lock, inventory, read_reference, is_image=is_image)
            compared += [*locked.compared, *extras.found]
            left_out = {_LIBRARIES: locked.libraries, _TOOLS: locked.tools, _UNLOCKED: extras.unlocked}
            if extras.found:
                fix = _FIX_EXTRAS + (_FIX_STEPS if is_image and not extras.is_certain else "")
    compared = list(dict.fromkeys(compared))
    differences = [one for one in compared if not one.matches]
    if differences:
        if advice := _fix_for_python(differences, inventory.python):
            fix = advice if len(differences) == 1 else f"{advice}. For the others, {fix}"
        reason = ";\n  ".join(one.describe() for one in differences) + f"\n  fix: {fix}"
    else:
        reason = "as the profile and its lock state" if lock else "as the profile states"
        if notes := [note.format(len(names)) for note, names in left_out.items() if names]:
            reason += f"; not compared: {'; '.join(notes)}"
    return CheckResult(
        name=CONTENTS,
        kind="contents",
        status="failed" if differences else "passed",
        reason=reason,
        seconds=round(time.monotonic() - start, 3),
        metrics={
            "locked": lock is not None,
            "compared": len(compared),
            "not_compared": [name for names in left_out.values() for name in names],
            "differences": [one.facts() for one in differences],
        },
    )


def _fix_for_python(differences: list[Comparison], found: str | None) -> str | None:
    """For a Python that the profile allows and its lock does not: a patch release is not to be had with pip."""
    by_name = {one.name: one for one in differences if one.kind == "conda"}
    if not found or "python" not in by_name or "Python" in by_name:  # the profile's own has the capital
        return None
    pin = f'put `python: "{found}"` in the profile and run `envgen lock`'
    return f"--locked holds Python to the very release: install {by_name['python'].wanted}, or {pin}"
