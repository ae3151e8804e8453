"""The `contents` row of a report: what an install really has, against what its profile states and its lock holds."""

from __future__ import annotations

import time

from envgen import progress
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.verify.contents.apt import compare_apt
from envgen.verify.contents.conda import compare_conda, compare_python
from envgen.verify.contents.inventory import UnreadableError, take_inventory
from envgen.verify.contents.locked import compare_lock
from envgen.verify.contents.pip import compare_pip, provided_names
from envgen.verify.report import CONTENTS, CheckResult
from envgen.verify.target import Target

_FIX = "install what is wanted, or change the profile; --checks-only runs the checks alone"


def states_contents(profile: Profile, *, is_image: bool) -> bool:
    """Whether the profile states anything that an install could differ from."""
    stated = [profile.python, profile.pip, profile.conda, profile.constraints, provided_names(profile)]
    return any(stated) or (is_image and bool(profile.apt))


def contents_row(profile: Profile, target: Target, lock: Entry | None, *, is_image: bool) -> CheckResult:
    """Compare the target with the profile, and with `lock` if that is given. Debian packages count in images only."""
    start = time.monotonic()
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
        left_out: list[str] = []
        if lock:
            with_lock, left_out = compare_lock(profile, lock, inventory, is_image=is_image)
            compared += with_lock
    compared = list(dict.fromkeys(compared))
    differences = [one for one in compared if not one.matches]
    if differences:
        reason = ";\n  ".join(one.describe() for one in differences) + f"\n  fix: {_FIX}"
    else:
        reason = "as the profile and its lock state" if lock else "as the profile states"
        if left_out:
            reason += f"; not compared: {len(left_out)} libraries of conda's Python, which this is not"
    return CheckResult(
        name=CONTENTS,
        kind="contents",
        status="failed" if differences else "passed",
        reason=reason,
        seconds=round(time.monotonic() - start, 3),
        metrics={
            "locked": lock is not None,
            "compared": len(compared),
            "not_compared": left_out,
            "differences": [one.facts() for one in differences],
        },
    )
