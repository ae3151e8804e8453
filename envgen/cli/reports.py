"""Printing verdicts and failures, with their diagnosis."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from envgen.errors import BuildError, EnvgenError, MachineError
from envgen.reports import wording
from envgen.terminal.output import paint, print_error, print_json, print_table, print_warning, printable
from envgen.text.wording import quoted_lines, short_id

if TYPE_CHECKING:
    from envgen.verify.report import CheckResult, Report

_QUOTED_LINES = 12
_STATE_COLOURS = {"verified": "green", "unverified": "yellow", "failed": "red"}


def print_report(report: Report, as_json: bool, unmet: Sequence[EnvgenError] = (), **more: object) -> int:
    """Print a verdict, and return its exit code.

    `unmet` are the errors for checks that had to run and did not. `more` are further keys for the JSON.
    """
    if as_json:
        from msgspec.structs import asdict

        print_json(asdict(report) | more)
    else:
        if report.checks:
            rows = [
                (row.name[:60], row.device, row.status, f"{row.seconds:.1f} s", _detail(row)) for row in report.checks
            ]
            print_table(("check", "device", "status", "time", ""), rows)
        print(_summary(report), flush=True)
    _print_failures([check for check in report.checks if check.status == "failed"])
    if report.image and not report.ok and not report.tag:
        print(f"to look inside: envgen run PROFILE --image {short_id(report.image)}", file=sys.stderr)
    skipped = [check for check in report.checks if check.status == "skipped"]
    for why in dict.fromkeys(check.reason for check in skipped):
        count = sum(check.reason == why for check in skipped)
        print_warning(f"{count} check{'s were' if count > 1 else ' was'} SKIPPED, not run: {why}")
    if report.ok and not report.verified and as_json:
        print_warning(f"{report.profile} is unverified: nothing was verified")
    if report.differences == () and not as_json:
        print(f"{printable(report.profile)}: reproducible; a second build gave the same image")
    errors = [*unmet, *([_irreproducible(report)] if report.differences else [])]
    for error in errors:
        print_error(error)
    _summarise(report, errors)
    if not report.ok or report.differences:
        return 1
    return MachineError.exit_code if errors else 0


def _print_failures(checks: Sequence[CheckResult]) -> None:
    """Checks that fail for one reason, such as a framework that does not import, show their output once."""
    explained = set()
    for check in checks:
        output = "" if check.reason in explained else quoted_lines(check.output.splitlines()[-_QUOTED_LINES:])
        print_error(EnvgenError(f"{check.name} on {check.device}: {check.reason}{output}"))
        if check.reason not in explained:
            print_diagnosis(f"{check.output}\n{check.reason}")
        explained.add(check.reason)


def _irreproducible(report: Report, most: int = 40) -> EnvgenError:
    lines = [f"{one.path}: {one.how} ({one.step[:80]})" for one in report.differences or ()]
    listed = "".join(f"\n  {line}" for line in lines[:most] + ["… and more; --json lists all"] * (len(lines) > most))
    fix = "have the step write no time or random value (it can use $SOURCE_DATE_EPOCH), or remove those files"
    return EnvgenError(f"{report.profile} is not reproducible; a second build differs in:{listed}", fix=fix)


def _summarise(report: Report, errors: Sequence[EnvgenError] = ()) -> None:
    """Add a verdict to the step summary, under GitHub Actions."""
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        from envgen.reports.summary import append_summary, summary_markdown

        append_summary(summary_markdown(report, errors))


def _detail(check: CheckResult) -> str:
    text = wording.detail(check)
    return text if len(text) <= 160 else f"{text[:159]}…"


def _summary(report: Report) -> str:
    words = wording.tally(report)
    line = f"{printable(report.profile)}: {paint(report.state, _STATE_COLOURS[report.state], sys.stdout)} ({words})"
    if report.image:
        line += f"; image {short_id(report.image)}, {report.tag or 'not tagged'}"
    return line + ("; unchanged, so the checks were not run again" if report.reused else "")


def print_failure(error: EnvgenError) -> None:
    """An error; for a failed step, also what its output means and where the rest of it is."""
    print_error(error)
    if isinstance(error, BuildError):
        print_diagnosis(error.output)
        if error.log:
            print(printable(f"  full log: {error.log}"), file=sys.stderr)
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        from envgen.reports.summary import append_summary, failure_markdown

        append_summary(failure_markdown(error))


def print_diagnosis(output: str) -> None:
    if finding := wording.diagnosis(output):
        print(printable(f"  likely cause: {finding.cause}\n  fix: {finding.fix}"), file=sys.stderr)
