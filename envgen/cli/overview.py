"""The table that ends a `build` or a `verify` of several profiles."""

from __future__ import annotations

from collections.abc import Sequence

from envgen.errors import EnvgenError
from envgen.reports.wording import check_title, overall_state
from envgen.terminal.output import print_table
from envgen.text.wording import shortened
from envgen.verify.report import CheckResult, Report, Verification

Result = Report | Verification | EnvgenError
Column = tuple[str, str]
"""A name and a device."""

_WIDEST_TITLE = 28
_WORST_FIRST = ("failed", "passed", "skipped")


def print_overview(outcomes: Sequence[tuple[str, Result]]) -> None:
    """Each outcome is a profile's name, and its verdict or the error that stopped it."""
    header, *rows = _table(outcomes)
    print()
    print_table(header, rows)


def _table(outcomes: Sequence[tuple[str, Result]]) -> list[list[str]]:
    """A table of profile by check, with its header first. `-` stands where a profile has no such check."""
    rows = [(profile, _state(result), _statuses(result)) for profile, result in outcomes]
    columns = list(dict.fromkeys(column for _, _, statuses in rows for column in statuses))
    titles = [check_title(shortened(name, _WIDEST_TITLE), device) for name, device in columns]
    table = [["profile", "result", *titles]]
    for profile, state, statuses in rows:
        table.append([profile, state, *(statuses.get(column, "-") for column in columns)])
    return table


def _state(result: Result) -> str:
    if isinstance(result, EnvgenError):
        return f"error (exit {result.exit_code})"
    return result.state if isinstance(result, Report) else overall_state(*result)


def _statuses(result: Result) -> dict[Column, str]:
    """Where several checks share a column, a failure of any shows."""
    if isinstance(result, EnvgenError):
        return {}
    report = result if isinstance(result, Report) else result.report
    statuses: dict[Column, str] = {}
    for check in report.checks:
        column = _column(check)
        statuses[column] = min(check.status, statuses.get(column, check.status), key=_WORST_FIRST.index)
    return statuses


def _column(check: CheckResult) -> Column:
    """A table of operators has hundreds of cells, and is one column."""
    return f"{check.metrics['table']} operators" if check.is_in_table else check.name, check.device
