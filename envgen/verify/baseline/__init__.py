"""The `baseline` row of a report: what has got worse since an earlier report of the same profile."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from envgen.data.frameworks import ALL, OPINFO, frameworks
from envgen.profile.functions import function_in
from envgen.profile.keys import Check
from envgen.text.wording import counted, first_few
from envgen.verify.baseline.growth import Measured
from envgen.verify.baseline.regressions import Regression, find_regressions
from envgen.verify.report import BASELINE, CheckResult, Report, Status

_MOST_ALIKE = 5
_MOST_LINES = 40
_FIX = "find what has changed, such as a driver or a version; or to accept it, save this run's --json as the baseline"
_FIX_OPS = ". If the baseline was made with --op, give the same here"


def with_baseline(report: Report, earlier: Report, path: Path | None, chosen: Sequence[Check] = ()) -> Report:
    """`report` with the row, and failed if that fails. `chosen` are the checks of --op, if that was given."""
    old = _of_chosen(earlier.own_checks, report.own_checks, chosen) if chosen else earlier.own_checks
    passed = [row for row in old if row.status == "passed"]
    # Errors that grew come first, since no other row shows them.
    regressions = sorted(find_regressions(old, report.own_checks), key=lambda one: one.how != "grown")
    name = path.name if path else "the baseline"
    status: Status
    if regressions:
        lost_tables = {row.name for row in passed if row.is_in_table}
        is_other_op = any(one.how == "gone" and not one.why and one.check in lost_tables for one in regressions)
        lines = [f"worse than in {name}:", *_lines(regressions), f"fix: {_FIX}{_FIX_OPS if is_other_op else ''}"]
        status, reason = "failed", "\n  ".join(lines)
    elif passed:
        status, reason = "passed", f"no worse than {name}, in which {counted(len(passed), 'check')} passed"
    else:
        status, reason = "skipped", f"no check passed in {name}, so there is nothing to compare"
    metrics = {
        "file": str(path) if path else None,
        "compared": len(passed),
        "regressions": [one.facts() for one in regressions],
    }
    row = CheckResult(name=BASELINE, kind="baseline", status=status, reason=reason, metrics=metrics)
    report = replace(report, checks=(*report.checks, row))
    return replace(report, ok=False, verified=False) if regressions else report


def _of_chosen(old: Sequence[CheckResult], new: Sequence[CheckResult], chosen: Sequence[Check]) -> list[CheckResult]:
    """The old rows that --op asks for again. If there are none, all: a comparison of nothing must not pass."""
    by_name: dict[str, list[CheckResult]] = defaultdict(list)
    for row in new:
        by_name[row.name].append(row)

    def is_asked_for(row: CheckResult) -> bool:
        measured = Measured.of(row)
        if any(_has_cell(check, measured) for check in chosen):
            return True
        if row.is_in_table and row.name.rpartition(" ")[0] in by_name:
            return True  # its operator has one row for all types, for want of the device
        # torch's quick `add` and its catalogue's have one name, and different cases.
        return any(
            other.is_in_table == row.is_in_table or Measured.of(other).labels == measured.labels
            for other in by_name.get(row.name, ())
        )

    return list(filter(is_asked_for, old)) or list(old)


def _has_cell(check: Check, cell: Measured) -> bool:
    """Whether a cell is in the tables that an `op` check makes."""
    if own := function_in(check.op):
        return (cell.table, cell.operator) == (check.name or check.framework, own.title)
    op, _, pattern = (check.op or "").partition(":")
    if cell.table == f"{check.framework} OpInfo":
        return op in (ALL, OPINFO) and fnmatchcase(cell.operator, pattern or "*")
    if cell.table != check.framework:
        return False
    return op == ALL or (op == cell.operator and frameworks()[check.framework or ""].is_in_catalogue(op))


def _lines(regressions: Sequence[Regression]) -> list[str]:
    """One for each; but one for all of the many checks that a missing device takes with it."""
    groups: dict[object, list[Regression]] = defaultdict(list)
    for one in regressions:
        groups[(one.device, one.change) if one.case is None else one].append(one)
    lines = []
    for group in groups.values():
        if len(group) > _MOST_ALIKE and group[0].case is None:
            names = first_few([one.check for one in group], _MOST_ALIKE)
            lines.append(f"{names} on {group[0].device}: each {group[0].change}")
        else:
            lines += [one.describe() for one in group]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"… and {len(lines) - _MOST_LINES} more; --json, --junit and --html have all"]
    return lines
