"""Printing verdicts and failures, with their diagnosis."""

from __future__ import annotations

import os
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from envgen.cli.failed_checks import print_diagnosis, print_failed_checks
from envgen.errors import BuildError, EnvgenError
from envgen.reports import wording
from envgen.reports.operators import LEGEND, operator_tables, other_checks
from envgen.terminal.output import paint, print_error, print_json, print_table, print_warning, printable
from envgen.text.wording import counted, short_id, shortened

if TYPE_CHECKING:
    from envgen.verify.report import CheckResult, Report

NO_VERDICT = {"image": None, "verified": False, "checks": ()}
"""The keys of a report, for the JSON of a profile that an error stopped."""

_MOST_DIFFERENCES = 40
# In characters.
_LONGEST_NAME = 60
_LONGEST_DETAIL = 160
_LONGEST_STEP = 80
_STATE_COLOURS = {"verified": "green", "unverified": "yellow", "failed": "red"}


def print_report(
    report: Report, given_as: str | None, as_json: bool, unmet: Sequence[EnvgenError] = (), **more: object
) -> int:
    """Print a verdict, and return its exit code.

    `given_as` is the name or path by which the command line gave the profile, if it gave one. `unmet` are the errors
    for checks that had to run and did not. `more` are further keys for the JSON.
    """
    if as_json:
        from msgspec.structs import asdict

        print_json(asdict(report) | more)
    else:
        _print_tables(report)
        if report.digest:
            print(printable(f"digest: {report.digest}"))
        print(_verdict_line(report), flush=True)
    print_failed_checks([check for check in report.checks if check.status == "failed"], given_as or "")
    if given_as and report.image and not report.ok and not report.tag:
        command = shlex.join(["envgen", "run", given_as, "--image", short_id(report.image)])
        print(printable(f"to look inside: {command}"), file=sys.stderr)
    skipped = Counter(check.reason for check in report.checks if check.outcome == "skipped")
    for why, count in skipped.items():
        print_warning(f"{counted(count, 'check')} {'was' if count == 1 else 'were'} SKIPPED, not run: {why}")
    if report.ok and not report.verified and as_json:
        passed = any(check.status == "passed" for check in report.own_checks)
        print_warning(f"{report.profile} is unverified: {'checks are missing' if passed else 'nothing was verified'}")
    if report.differences == () and not as_json:
        print(f"{printable(report.profile)}: reproducible; a second build gave the same image")
    errors = list(unmet)
    if report.differences:
        errors.append(_irreproducible(report))
    for error in errors:
        print_error(error)
    _add_to_step_summary(report, errors)
    if not report.ok or report.differences:
        return 1
    return max((error.exit_code for error in errors), default=0)


def _print_tables(report: Report) -> None:
    for table in operator_tables(report):
        print_table(("operator", *table.types), table.lines())
        if table.needs_legend:
            print(LEGEND)
        print(printable(table.heading), end="\n\n")
    if others := other_checks(report):
        print_table(("check", "device", "status", "time", ""), [_cells(check) for check in others])


def _irreproducible(report: Report) -> EnvgenError:
    differences = report.differences or ()
    lines = [f"{one.path}: {one.how} ({one.step[:_LONGEST_STEP]})" for one in differences[:_MOST_DIFFERENCES]]
    if len(differences) > _MOST_DIFFERENCES:
        lines.append("… and more; --json lists all")
    listed = "".join(f"\n  {line}" for line in lines)
    fix = "have the step write no time or random value (it can use $SOURCE_DATE_EPOCH), or remove those files"
    return EnvgenError(f"{report.profile} is not reproducible; a second build differs in:{listed}", fix=fix)


def _add_to_step_summary(report: Report, errors: Sequence[EnvgenError] = ()) -> None:
    """Add a verdict to the step summary, under GitHub Actions."""
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        from envgen.reports.summary import append_summary, summary_markdown

        append_summary(summary_markdown(report, errors))


def _cells(check: CheckResult) -> tuple[str, ...]:
    detail = "see the error" if check.status == "failed" else shortened(wording.detail(check), _LONGEST_DETAIL)
    return check.name[:_LONGEST_NAME], check.device, check.status, f"{check.seconds:.1f} s", detail


def _verdict_line(report: Report) -> str:
    words = wording.tally(report)
    line = f"{printable(report.profile)}: {paint(report.state, _STATE_COLOURS[report.state], sys.stdout)} ({words})"
    if report.image:
        line += f"; image {short_id(report.image)}, {report.tag or 'not tagged'}"
    return line + ("; unchanged, so the checks were not run again" if report.reused else "")


def print_failure(error: EnvgenError) -> None:
    """An error; for a failed step, also what its output means and where the rest of it is."""
    print_error(error)
    if isinstance(error, BuildError):
        print_diagnosis(wording.diagnosis(error.output, error.profile))
        if error.log:
            print(printable(f"  full log: {error.log}"), file=sys.stderr)
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        from envgen.reports.summary import append_summary, failure_markdown

        append_summary(failure_markdown(error))
