"""The table that ends a build of several profiles."""

from __future__ import annotations

from collections.abc import Sequence

from envgen.api.build_many import Outcome
from envgen.reports.wording import check_title
from envgen.terminal.output import print_table
from envgen.text.wording import shortened
from envgen.verify.report import Report

_WIDEST_TITLE = 28


def print_overview(outcomes: Sequence[Outcome]) -> None:
    header, *rows = _table(outcomes)
    print()
    print_table(header, rows)


def _table(outcomes: Sequence[Outcome]) -> list[list[str]]:
    """A table of profile by check, with its header first. `-` stands where a profile has no such check."""
    reports = [one.result for one in outcomes if isinstance(one.result, Report)]
    columns = list(dict.fromkeys((check.name, check.device) for report in reports for check in report.checks))
    titles = [check_title(shortened(name, _WIDEST_TITLE), device) for name, device in columns]
    table = [["profile", "result", *titles]]
    for profile, result in outcomes:
        if isinstance(result, Report):
            statuses = _statuses(result)
            table.append([profile, result.state, *(statuses.get(column, "-") for column in columns)])
        else:
            table.append([profile, f"error (exit {result.exit_code})", *("-" for _ in columns)])
    return table


def _statuses(report: Report) -> dict[tuple[str, str], str]:
    """By name and device. Where two checks share both, a failure of either shows."""
    statuses: dict[tuple[str, str], str] = {}
    for check in report.checks:
        if statuses.get((check.name, check.device)) != "failed":
            statuses[check.name, check.device] = check.status
    return statuses
