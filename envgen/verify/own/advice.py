"""What a check can say of its operator, for the failures that come of its not saying so."""

from __future__ import annotations

from msgspec.structs import replace

from envgen.probes.limits import LIMITS
from envgen.profile.keys import Check
from envgen.verify.check_packages import CheckTargets
from envgen.verify.missing import with_missing
from envgen.verify.report import ONLY_FOR_CHECKS, CheckResult


def with_module(row: CheckResult, targets: CheckTargets) -> CheckResult:
    """A row of the operator's, with the module that it lacked, if any."""
    if row.status == "failed" and row.is_in_table:
        row = with_missing(row)
    if row.missing_module and targets.is_of_theirs(row.missing_module):
        return replace(row, metrics=row.metrics | {ONLY_FOR_CHECKS: True})
    return row


def with_advice(row: CheckResult, check: Check) -> CheckResult:
    """A failed cell, with the key that would leave out what has failed."""
    cases = row.metrics.get("cases", ())
    failed = [case for case in cases if "problem" in case]
    if not failed or row.missing_module:
        return row
    if all(case["case"].startswith("gradient of") for case in failed):
        advice = "if its gradient is meant to differ, give the check `inputs: {gradient: false}`"
    elif row.metrics["dtype"] == "float64" and _is_as_exact_as_float32(failed):
        advice = "if it is meant to compute in float32, leave float64 out: `inputs: {types: [float16, float32]}`"
    elif row.output and not check.inputs:
        advice = "if it takes only some shapes or types, say which under `inputs`"
    else:
        return row
    return replace(row, reason=f"{row.reason}; {advice}")


def _is_as_exact_as_float32(cases: list[dict[str, float]]) -> bool:
    ratio = LIMITS["float32"] / LIMITS["float64"]
    return all(1 < case.get("limit_used", 0) < ratio for case in cases)
