"""Comparing two dumps, tensor by tensor, to find the first operator that differs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec

from envgen.dump.marks import Marks, parse_marks
from envgen.dump.metrics import Metrics, measure
from envgen.dump.names import as_text
from envgen.dump.pairing import Match, Pairing, Side
from envgen.dump.reader import open_dump
from envgen.dump.result import Comparison, Divergence, Inputs, Paired, PairedBy, Row, Rows, Status, Summary
from envgen.dump.tensors import Tensor, show_shape
from envgen.dump.workers import in_order

_INDEX_BUDGET = 100_000  # operators times processes: each process comes to hold its own copy of the list
_COMPATIBLE = ({"int32", "int64"}, {"float16", "float32"})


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
    with SpooledTemporaryFile(8 << 20) as spool:
        rows = Rows(spool)
        with open_dump(actual, strides=strides) as mine, open_dump(expected, strides=strides) as theirs:
            summary = _compare(Pairing(mine, theirs), marks, min_paired, rows, jobs)
        del mine, theirs  # the reports need the room
        yield Comparison(summary, rows)


def _compare(pairing: Pairing, marks: Marks, min_paired: float, rows: Rows, jobs: int) -> Summary:
    counts: dict[Status, int] = {"passed": 0, "failed": 0, "skipped": 0, "unpaired": 0}
    first, nonfinite = None, 0
    padded = "cann" in (pairing.actual.kind, pairing.expected.kind)

    def compare_operator(position: int) -> tuple[list[Row], Match]:
        pairs, match = pairing.pairs_of(position)
        return [_row(mine, theirs, marks, padded) for mine, theirs in pairs], match

    total = len(pairing.actual.operators)
    for of_operator, match in in_order(compare_operator, total, min(jobs, _INDEX_BUDGET // (total or 1))):
        pairing.record(match)
        first = first or _divergence(of_operator, pairing.by_seq)
        for row in of_operator:
            rows.append(row)
            counts[row.status] += 1
            nonfinite += row.status == "passed" and bool(row.actual_nan or row.actual_inf)
    for leftover in pairing.leftovers():
        rows.append(_row(None, leftover, marks, padded))
        counts["unpaired"] += 1

    paired = _paired(pairing)
    if first:
        verdict = f"First divergence: {first.op} (seq {first.seq}), {first.tensor}"
    elif not counts["passed"]:
        verdict = "Nothing was compared: the dumps have no readable tensor in common"
    elif paired.share < min_paired:
        verdict = f"Too few operators were paired: the least allowed is {min_paired * 100:g}%"
    else:
        verdict = f"No divergence in the {counts['passed']:,} tensor(s) compared"
    ok = not first and counts["passed"] > 0 and paired.share >= min_paired
    actual, expected = (as_text(str(dump.path)) for dump in (pairing.actual, pairing.expected))
    warnings = list(map(as_text, _warnings(pairing, counts["skipped"], nonfinite)))
    return Summary(ok, first, verdict, actual, expected, paired, counts, marks, warnings)


def _paired(pairing: Pairing) -> Paired:
    mine, theirs = pairing.paired_actual, pairing.paired_expected
    share = (sum(mine) + sum(theirs)) / (len(mine) + len(theirs) or 1)
    by: PairedBy = "seq" if pairing.by_seq else "occurrence" if pairing.torch else "name"
    return Paired(share, sum(mine), len(mine), sum(theirs), len(theirs), by)


def _warnings(pairing: Pairing, skipped: int, nonfinite: int) -> Iterator[str]:
    for dump, other in ((pairing.actual, pairing.expected), (pairing.expected, pairing.actual)):
        yield from dump.warnings
        if not dump.operators:
            yield f"{dump.path} holds no operators"
        if other.has_inputs and not pairing.inputs:
            yield f"{dump.path} records no inputs, so only outputs are compared"
        if other.has_outputs and not pairing.outputs:
            yield f"{dump.path} records no outputs, so only inputs are compared"
    operators = pairing.actual.operators
    if (
        pairing.actual.kind == "npy"
        and len(operators) > 1
        and any(op.source == op.name and not op.timestamp for op in operators)
    ):
        yield f"the file names in {pairing.actual.path} give no order of execution, so 'first' means first by name"
    if skipped:
        yield f"{skipped:,} tensor(s) could not be decoded, and were not compared"
    if nonfinite:
        yield f"{nonfinite:,} tensor(s) passed with NaN or Inf, at the same positions in both dumps"


def _row(mine: Side | None, theirs: Side | None, marks: Marks, padded: bool) -> Row:
    shown = mine or theirs
    assert shown is not None
    fields: dict[str, Any] = {"op": shown.operator.name, "seq": shown.operator.seq}
    fields["tensor"] = shown.tensor and shown.tensor.name
    if mine and mine.tensor:
        fields.update(shape=mine.tensor.shape, dtype=mine.tensor.dtype)
    if theirs:
        fields.update(expected_op=theirs.operator.name, expected_seq=theirs.operator.seq)
    if theirs and (other := theirs.tensor):
        fields.update(expected_tensor=other.name, expected_shape=other.shape, expected_dtype=other.dtype)
    if not (mine and mine.tensor and theirs and theirs.tensor):
        fields["only_in"] = "actual" if mine else "expected"
        return Row(**fields, status="unpaired", reason=f"only in the {fields['only_in']} dump")
    status, reasons, metrics = _judge(mine.tensor, theirs.tensor, marks, padded)
    return Row(**fields, **msgspec.structs.asdict(metrics), status=status, reason="; ".join(reasons))


def _judge(actual: Tensor, expected: Tensor, marks: Marks, padded: bool) -> tuple[Status, list[str], Metrics]:
    notes = [note for note in dict.fromkeys((actual.note, expected.note)) if note]
    if actual.storage is None or expected.storage is None:
        return "skipped", notes, Metrics()
    if actual.raw or expected.raw:
        if (actual.raw, actual.shape, actual.dtype) != (expected.raw, expected.shape, expected.dtype):
            return "skipped", notes, Metrics()
        # Two tensors in one format line up, whatever it is. The bytes of an unknown type only tell if they are equal.
        if (actual.raw or "").startswith("DT_") and measure(actual, expected).max_abs_error:
            return "failed", ["the stored bytes differ", *notes], Metrics()
        notes.append("compared as stored, with any padding")
    if actual.shape != expected.shape:
        difference = f"shape {show_shape(actual.shape)}, expected {show_shape(expected.shape)}"
        # CANN pads shapes to four axes, and a scalar may be stored with one.
        same_axes = [n for n in actual.shape if n != 1] == [n for n in expected.shape if n != 1]
        if not (same_axes and (padded or actual.size == 1)):
            return "failed", [difference, *notes], Metrics()
    if actual.dtype != expected.dtype and {actual.dtype, expected.dtype} not in _COMPATIBLE:
        notes.append(f"type {actual.dtype}, expected {expected.dtype}")
    metrics = measure(actual, expected)
    for side, nan, inf in (
        ("actual", metrics.actual_nan, metrics.actual_inf),
        ("expected", metrics.expected_nan, metrics.expected_inf),
    ):
        if nan or inf:
            notes.append(f"{side} has {nan:,} NaN and {inf:,} Inf")
    objections = marks.objections(metrics)
    return "failed" if objections else "passed", objections + notes, metrics


def _divergence(rows: list[Row], replayed: bool) -> Divergence | None:
    """How one operator diverged, if it did. An output is named in preference to an input."""
    failed = [row for row in rows if row.status == "failed"]
    if not failed:
        return None
    inputs = [row for row in rows if _is_input(row)]
    state: Inputs
    if any(row.status == "failed" for row in inputs):
        state = "differed"
    elif not inputs or any(row.status != "passed" for row in inputs):
        state = "replayed" if replayed else "unknown"
    else:
        state = "close" if any(row.max_abs_error for row in inputs) else "identical"
    row = min(failed, key=_is_input)
    differed = None if state in ("replayed", "unknown") else state == "differed"
    return Divergence(row.op, row.seq, row.tensor, row.reason, state, differed)


def _is_input(row: Row) -> bool:
    return (row.tensor or "").startswith("input/")
