"""Judging one pair of tensors, and one operator from the rows of its tensors."""

from __future__ import annotations

from typing import Any

import msgspec

from envgen.dump.marks import Marks
from envgen.dump.metrics import Metrics, measure
from envgen.dump.pairing import Side
from envgen.dump.result import Divergence, Inputs, Row, Status
from envgen.dump.tensors import Shape, Tensor, show_shape

# Devices store one tensor in either type of a pair, so the difference is not worth a note.
_INTERCHANGEABLE_TYPES = ({"int32", "int64"}, {"float16", "float32"})


def judge_pair(actual: Side | None, expected: Side | None, marks: Marks, padded: bool) -> Row:
    """The row for a tensor and its counterpart. With `padded`, their shapes may differ by axes of length one."""
    shown = actual or expected
    assert shown is not None
    fields: dict[str, Any] = {
        "op": shown.operator.name,
        "seq": shown.operator.seq,
        "tensor": shown.tensor.name if shown.tensor else None,
    }
    mine = actual.tensor if actual else None
    theirs = expected.tensor if expected else None
    if mine:
        fields.update(shape=mine.shape, dtype=mine.dtype)
    if expected:
        fields.update(expected_op=expected.operator.name, expected_seq=expected.operator.seq)
    if theirs:
        fields.update(expected_tensor=theirs.name, expected_shape=theirs.shape, expected_dtype=theirs.dtype)
    if not (mine and theirs):
        fields["only_in"] = "actual" if actual else "expected"
        return Row(**fields, status="unpaired", reason=f"only in the {fields['only_in']} dump")
    status, reasons, metrics = _judge_tensors(mine, theirs, marks, padded)
    return Row(**fields, **msgspec.structs.asdict(metrics), status=status, reason="; ".join(reasons))


def _judge_tensors(actual: Tensor, expected: Tensor, marks: Marks, padded: bool) -> tuple[Status, list[str], Metrics]:
    """The status, the reasons for it followed by any notes, and what was measured."""
    notes = [note for note in dict.fromkeys((actual.note, expected.note)) if note]
    if actual.storage is None or expected.storage is None:
        return "skipped", notes, Metrics()
    if actual.raw or expected.raw:
        if (actual.raw, actual.shape, actual.dtype) != (expected.raw, expected.shape, expected.dtype):
            return "skipped", notes, Metrics()
        # Two tensors in one format line up, whatever it is. The bytes of an unknown type only tell if they are equal.
        if actual.has_unknown_type and measure(actual, expected).max_abs_error:
            return "failed", ["the stored bytes differ", *notes], Metrics()
        notes.append("compared as stored, with any padding")
    if actual.shape != expected.shape:
        may_differ = padded or actual.size == 1  # a scalar may be stored with one axis
        if not may_differ or _squeezed(actual.shape) != _squeezed(expected.shape):
            difference = f"shape {show_shape(actual.shape)}, expected {show_shape(expected.shape)}"
            return "failed", [difference, *notes], Metrics()
    if actual.dtype != expected.dtype and {actual.dtype, expected.dtype} not in _INTERCHANGEABLE_TYPES:
        notes.append(f"type {actual.dtype}, expected {expected.dtype}")
    metrics = measure(actual, expected)
    if metrics.actual_nan or metrics.actual_inf:
        notes.append(f"actual has {metrics.actual_nan:,} NaN and {metrics.actual_inf:,} Inf")
    if metrics.expected_nan or metrics.expected_inf:
        notes.append(f"expected has {metrics.expected_nan:,} NaN and {metrics.expected_inf:,} Inf")
    objections = marks.objections(metrics)
    status: Status = "failed" if objections else "passed"
    return status, objections + notes, metrics


def _squeezed(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def divergence_of(rows: list[Row], replayed: bool) -> Divergence | None:
    """How the operator with these rows diverged, if it did. An output is named in preference to an input."""
    failed = [row for row in rows if row.status == "failed"]
    if not failed:
        return None
    named = next((row for row in failed if not row.is_input), failed[0])
    inputs = _state_of_inputs([row for row in rows if row.is_input], replayed)
    differed = None if inputs in ("replayed", "unknown") else inputs == "differed"
    return Divergence(named.op, named.seq, named.tensor, named.reason, inputs, differed)


def _state_of_inputs(inputs: list[Row], replayed: bool) -> Inputs:
    statuses = {row.status for row in inputs}
    if "failed" in statuses:
        return "differed"
    if statuses != {"passed"}:
        return "replayed" if replayed else "unknown"
    return "close" if any(row.max_abs_error for row in inputs) else "identical"
