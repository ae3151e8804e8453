"""The table that ends a build of several profiles."""

from __future__ import annotations

from collections.abc import Sequence

from envgen.api.build_many import Outcome
from envgen.terminal.output import print_table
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
    table = [["profile", "result", *(_title(*column) for column in columns)]]
    for profile, result in outcomes:
        statuses: dict[tuple[str, str], str] = {}
        for check in result.checks if isinstance(result, Report) else ():
            if statuses.get((check.name, check.device)) != "failed":
                statuses[check.name, check.device] = check.status
        state = result.state if isinstance(result, Report) else f"error (exit {result.exit_code})"
        table.append([profile, state, *(statuses.get(column, "-") for column in columns)])
    return table


def _title(name: str, device: str) -> str:
    short = name if len(name) <= _WIDEST_TITLE else f"{name[: _WIDEST_TITLE - 1]}…"
    return short if device == "cpu" else f"{short} [{device}]"
