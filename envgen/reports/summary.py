"""The summary of a GitHub Actions step, in Markdown."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING

from envgen import progress
from envgen.errors import BuildError, EnvgenError
from envgen.reports.comparisons import comparison_table, fix_of
from envgen.reports.operators import LEGEND, OperatorTable, operator_tables, other_checks
from envgen.reports.wording import check_diagnosis, detail, diagnosis, overall_state, tally, writable
from envgen.text.wording import short_id, shortened

if TYPE_CHECKING:
    from envgen.explain.findings import Finding
    from envgen.verify.report import CheckResult, Report

VARIABLE = "GITHUB_STEP_SUMMARY"
MAX_BYTES = 1 << 20
"""GitHub drops the whole of a step's summary if it is any larger."""

_MARKS = {"passed": "✅", "verified": "✅", "failed": "❌", "skipped": "⚠️", "unverified": "⚠️", "incomplete": "❌"}
_MOST_ROWS = 200
_MOST_DIFFERENCES = 500
_MOST_OUTPUTS = 10
_OUTPUT_LINES = 30
# In characters.
_LONGEST_OUTPUT_LINE = 300
_LONGEST_TEXT = 400
_LONGEST_BLOCK = 10_000
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]")


def summary_markdown(report: Report, errors: Sequence[EnvgenError] = ()) -> str:
    """A verdict, with the failed checks first. `errors` are what kept checks from running."""
    state = overall_state(report, errors)
    facts = [tally(report)]
    if report.image:
        facts.append(f"image {short_id(report.image)}, {report.tag or 'not tagged'}")
    if report.reused:
        facts.append("unchanged, so the checks were not run again")
    blocks = [f"### {_MARKS[state]} {_text(report.profile)}: {state}", _text("; ".join(facts))]
    blocks += [_fenced(str(error)) for error in errors]
    failed = [check for check in report.checks if check.status == "failed"]
    ordered = failed + [check for check in other_checks(report) if check.status != "failed"]
    if ordered:
        blocks.append(_table(ordered[:_MOST_ROWS]))
    if len(ordered) > _MOST_ROWS:
        blocks.append(f"{len(ordered) - _MOST_ROWS} more checks are in the step's log.")
    blocks += map(_operator_table, operator_tables(report))
    for check in filter(comparison_table, failed):
        blocks += [f"#### {_text(check.name)}", *_comparison(check)]
    for check in list(filterfalse(comparison_table, failed))[:_MOST_OUTPUTS]:
        output = "\n".join(line[:_LONGEST_OUTPUT_LINE] for line in check.output.splitlines()[-_OUTPUT_LINES:])
        blocks += [f"#### {_text(check.name)} on {_text(check.device)}", _fenced(output or check.reason)]
        blocks += _advice(check_diagnosis(check, report.profile))
    return "\n\n".join(blocks) + "\n\n"


def _table(checks: Sequence[CheckResult]) -> str:
    lines = ["| Check | Device | Status | Time | Detail |", "|---|---|---|--:|---|"]
    for check in checks:
        status = f"{_MARKS[check.status]} {check.status}"
        said = "see below" if comparison_table(check) else _text(detail(check))
        cells = [_text(check.name), _text(check.device), status, f"{check.seconds:.1f} s", said]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _comparison(check: CheckResult) -> list[str]:
    """What differs from the profile and its lock, or has got worse since the baseline."""
    header, *rows = comparison_table(check)
    blocks = [_grid(header, rows[:_MOST_DIFFERENCES])]
    if len(rows) > _MOST_DIFFERENCES:
        blocks.append(f"{len(rows) - _MOST_DIFFERENCES} more are in --json, --junit and --html.")
    return [*blocks, f"**Fix:** {_text(fix_of(check))}"]


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in [header, ["---"] * len(header), *rows])


def _operator_table(table: OperatorTable) -> str:
    """Folded, since it is long. Its failures are among the checks above it."""
    grid = _grid(["Operator", *table.types], table.lines())
    legend = [_text(LEGEND)] if table.needs_legend else []
    opening = f"<details><summary>{html.escape(' '.join(writable(table.heading).split()))}</summary>"
    return "\n\n".join([opening, grid, *legend, "</details>"])


def failure_markdown(error: EnvgenError) -> str:
    """An error that left no verdict."""
    title = "The build failed" if isinstance(error, BuildError) else "Error"
    blocks = [f"### {_MARKS['failed']} {title}", _fenced(str(error))]
    if isinstance(error, BuildError):
        blocks += _advice(diagnosis(error.output, error.profile))
    return "\n\n".join(blocks) + "\n\n"


def append_summary(markdown: str) -> None:
    """Add to the step's summary, if this is a step. A summary that cannot be written does not change the verdict."""
    path = os.environ.get(VARIABLE)
    if not path:
        return
    try:
        with open(path, "ab") as stream:
            if stream.seekable() and stream.tell() + len(markdown.encode()) > MAX_BYTES:
                progress.warn("the step summary is at GitHub's limit of 1 MiB, so this result is left out of it")
            else:
                stream.write(markdown.encode())
    except OSError as error:
        progress.warn(f"cannot write the step summary to {path}: {(error.strerror or str(error)).lower()}")


def _advice(finding: Finding | None) -> list[str]:
    return [f"**Likely cause:** {_text(finding.cause)}", f"**Fix:** {_text(finding.fix)}"] if finding else []


def _text(text: str) -> str:
    """One line that Markdown shows as it is."""
    line = shortened(" ".join(writable(text).split()), _LONGEST_TEXT)
    return _MARKUP.sub(r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;")


def _fenced(text: str) -> str:
    """A code block, whose fence is longer than any run of backticks in it."""
    text = writable(text)[-_LONGEST_BLOCK:]
    longest_run = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{text}\n{fence}"
