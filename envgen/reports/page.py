"""Verdicts as one HTML page that needs no other file and runs no script."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

from envgen import __version__
from envgen.render.templates import fill
from envgen.reports.comparisons import comparison_table, fix_of
from envgen.reports.operators import LEGEND, cell_word, operator_tables, other_checks
from envgen.reports.wording import check_diagnosis, detail, overall_state, tally, writable
from envgen.verify.report import CheckResult, Verification

_WORST_FIRST = ("failed", "incomplete", "unverified", "verified")


def page_of_several(verifications: Sequence[Verification]) -> str:
    """Where there is more than one profile, the page starts with a table of them."""
    checks = [check for report, _ in verifications for check in report.checks]
    numbers = {id(check): f"check-{number}" for number, check in enumerate(checks, 1)}
    states = [overall_state(report, errors) for report, errors in verifications]
    page = fill(
        "report.html.j2",
        profiles=[(report, errors, state) for (report, errors), state in zip(verifications, states, strict=True)],
        title=verifications[0].report.profile if len(verifications) == 1 else f"{len(verifications)} profiles",
        worst=min(states, key=_WORST_FIRST.index),
        states=", ".join(f"{states.count(state)} {state}" for state in _WORST_FIRST if state in states),
        tally=tally,
        detail=detail,
        diagnosis=check_diagnosis,
        cases=_cases,
        comparison_table=comparison_table,
        fix_of=fix_of,
        other_checks=other_checks,
        operator_tables=operator_tables,
        cell_word=cell_word,
        legend=LEGEND,
        anchor=lambda check: numbers[id(check)],
        version=__version__,
        written=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
    )
    return writable(page)


def _cases(check: CheckResult) -> list[list[str]]:
    """The measurements of each case as a table, headings first; nothing if there are none."""
    cases: list[dict[str, Any]] = check.metrics.get("cases") or []
    keys = list(dict.fromkeys(key for case in cases for key in case))
    rows = [[_cell(case.get(key)) for key in keys] for case in cases]
    return [[key.replace("_", " ") for key in keys], *rows] if rows else []


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3g}" if isinstance(value, float) else str(value)
