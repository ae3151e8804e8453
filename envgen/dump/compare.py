"""Comparing two dumps, tensor by tensor, to find the first operator that differs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile

from envgen.dump.judge import divergence_of, judge_pair
from envgen.dump.marks import Marks, parse_marks
from envgen.dump.names import as_text
from envgen.dump.pairing import Match, Pairing
from envgen.dump.reader import open_dump
from envgen.dump.result import Comparison, Divergence, Paired, Row, Rows, Status, Summary
from envgen.dump.tensors import Dump
from envgen.dump.workers import in_order

_INDEX_BUDGET = 100_000  # operators times processes: each process comes to hold its own copy of the list
_ROWS_IN_MEMORY = 8 << 20  # bytes; beyond that they move to a temporary file


@contextmanager
def compare(
    actual: Path,
    expected: Path,
    marks: Marks | None = None,
    *,
    min_paired: float = 0.0,
    strides: bool = True,
    jobs: int = 1,
) -> Iterator[Comparison]:
    """Compare two dumps. The rows can be read, any number of times, until the block ends. `jobs` above 1 forks."""
    marks = marks or parse_marks()
    with SpooledTemporaryFile(_ROWS_IN_MEMORY) as spool:
        rows = Rows(spool)
        with open_dump(actual, strides=strides) as mine, open_dump(expected, strides=strides) as theirs:
            summary = _compare(Pairing(mine, theirs), marks, min_paired, rows, jobs)
        del mine, theirs  # the reports need the room
        yield Comparison(summary, rows)


def _compare(pairing: Pairing, marks: Marks, min_paired: float, rows: Rows, jobs: int) -> Summary:
    """Add a row to `rows` for every tensor of both dumps, and sum them up."""
    counts: dict[Status, int] = {"passed": 0, "failed": 0, "skipped": 0, "unpaired": 0}
    first = None
    passed_nonfinite = 0
    padded = "cann" in (pairing.actual.kind, pairing.expected.kind)  # CANN pads shapes to four axes

    def compare_operator(position: int) -> tuple[list[Row], Match]:
        pairs, match = pairing.pairs_of(position)
        return [judge_pair(mine, theirs, marks, padded) for mine, theirs in pairs], match

    total = len(pairing.actual.operators)
    processes = min(jobs, _INDEX_BUDGET // max(total, 1))
    for operator_rows, match in in_order(compare_operator, total, processes):
        pairing.record(match)
        first = first or divergence_of(operator_rows, replayed=pairing.by_seq)
        for row in operator_rows:
            rows.append(row)
            counts[row.status] += 1
            if row.status == "passed" and (row.actual_nan or row.actual_inf):
                passed_nonfinite += 1
    for leftover in pairing.leftovers():
        rows.append(judge_pair(None, leftover, marks, padded))
        counts["unpaired"] += 1

    paired = _paired(pairing)
    return Summary(
        ok=not first and counts["passed"] > 0 and paired.share >= min_paired,
        first_divergence=first,
        verdict=_verdict(first, counts["passed"], paired, min_paired),
        actual=as_text(str(pairing.actual.path)),
        expected=as_text(str(pairing.expected.path)),
        paired=paired,
        counts=counts,
        marks=marks,
        warnings=[as_text(warning) for warning in _warnings(pairing, counts["skipped"], passed_nonfinite)],
    )


def _verdict(first: Divergence | None, passed: int, paired: Paired, min_paired: float) -> str:
    if first:
        return f"First divergence: {first.op} (seq {first.seq}), {first.tensor}"
    if not passed:
        return "Nothing was compared: the dumps have no readable tensor in common"
    if paired.share < min_paired:
        return f"Too few operators were paired: the least allowed is {min_paired * 100:g}%"
    return f"No divergence in the {passed:,} tensor(s) compared"


def _paired(pairing: Pairing) -> Paired:
    mine, theirs = pairing.paired_actual, pairing.paired_expected
    share = (sum(mine) + sum(theirs)) / (len(mine) + len(theirs) or 1)
    return Paired(share, sum(mine), len(mine), sum(theirs), len(theirs), pairing.by)


def _warnings(pairing: Pairing, skipped: int, nonfinite: int) -> Iterator[str]:
    for dump, other in ((pairing.actual, pairing.expected), (pairing.expected, pairing.actual)):
        yield from dump.warnings
        if not dump.operators:
            yield f"{dump.path} holds no operators"
        if other.has_inputs and not pairing.compares_inputs:
            yield f"{dump.path} records no inputs, so only outputs are compared"
        if other.has_outputs and not pairing.compares_outputs:
            yield f"{dump.path} records no outputs, so only inputs are compared"
    if _is_ordered_by_name(pairing.actual):
        yield f"the file names in {pairing.actual.path} give no order of execution, so 'first' means first by name"
    if skipped:
        yield f"{skipped:,} tensor(s) could not be decoded, and were not compared"
    if nonfinite:
        yield f"{nonfinite:,} tensor(s) passed with NaN or Inf, at the same positions in both dumps"


def _is_ordered_by_name(dump: Dump) -> bool:
    """Whether it has .npy files whose names hold neither a sequence number nor a timestamp."""
    if dump.kind != "npy" or len(dump.operators) < 2:
        return False
    return any(operator.source == operator.name and not operator.timestamp for operator in dump.operators)
