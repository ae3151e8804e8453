"""What a comparison finds."""

from __future__ import annotations

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Literal

import msgspec

from envgen.dump.marks import Marks
from envgen.dump.metrics import Metrics
from envgen.dump.tensors import Shape

Status = Literal["passed", "failed", "skipped", "unpaired"]
PairedBy = Literal["seq", "occurrence", "name"]
Inputs = Literal["identical", "close", "differed", "replayed", "unknown"]

_INPUTS: dict[Inputs, str] = {
    "identical": "Its inputs were identical, so the difference starts in this operator.",
    "close": "Its inputs were within the pass marks but not identical: it is at fault, or it amplifies a small error.",
    "differed": "Its inputs already differed, so the cause lies earlier: in the data, the weights or an unpaired step.",
    "replayed": "Its inputs were not recorded. If this dump was made in load mode, the difference starts here.",
    "unknown": "Its inputs could not all be compared, so they may already have differed.",
}


class Row(Metrics, frozen=True):
    """One tensor and its counterpart. `op`, `seq` and `tensor` are the actual dump's, if it has the tensor."""

    op: str
    seq: int
    tensor: str | None
    status: Status
    reason: str = ""
    only_in: Literal["actual", "expected"] | None = None
    shape: Shape | None = None
    dtype: str | None = None
    expected_op: str | None = None
    expected_seq: int | None = None
    expected_tensor: str | None = None
    expected_shape: Shape | None = None
    expected_dtype: str | None = None

    @property
    def is_input(self) -> bool:
        return (self.tensor or "").startswith("input/")

    @property
    def is_output(self) -> bool:
        return (self.tensor or "").startswith("output/")


class Rows:
    """Rows in order. They move to a temporary file once there are many, so that their number costs no memory."""

    def __init__(self, file: SpooledTemporaryFile[bytes]) -> None:
        self._file = file

    def append(self, row: Row) -> None:
        self._file.write(msgspec.json.encode(row) + b"\n")

    def as_json(self) -> Iterator[bytes]:
        """Each row as one JSON object, without decoding it."""
        self._file.seek(0)
        return (line[:-1] for line in self._file)

    def __iter__(self) -> Iterator[Row]:
        return map(msgspec.json.Decoder(Row).decode, self.as_json())


class Divergence(msgspec.Struct, frozen=True):
    """The first operator with a tensor that failed, and how its inputs compared."""

    op: str
    seq: int
    tensor: str | None
    reason: str
    inputs: Inputs
    inputs_differed: bool | None

    def about_inputs(self) -> str:
        return _INPUTS[self.inputs]


class Paired(msgspec.Struct, frozen=True):
    """How many operators found a partner."""

    share: float  # of both dumps together
    actual: int
    actual_total: int
    expected: int
    expected_total: int
    by: PairedBy

    def __str__(self) -> str:
        percent = int(self.share * 1000) / 10  # rounded down: 100% must mean all
        actual = f"{self.actual:,} of {self.actual_total:,} actual"
        expected = f"{self.expected:,} of {self.expected_total:,} expected"
        return f"{percent:g}% of operators paired, by {self.by} ({actual}, {expected})"


class Summary(msgspec.Struct, frozen=True):
    """The outcome of a comparison: everything but its rows."""

    ok: bool
    first_divergence: Divergence | None
    verdict: str
    actual: str
    expected: str
    paired: Paired
    counts: dict[Status, int]
    marks: Marks
    warnings: list[str]

    def tally(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.counts.items())


class Comparison(msgspec.Struct, frozen=True):
    summary: Summary
    rows: Rows
