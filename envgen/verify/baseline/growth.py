"""When an error has grown, and when it has only moved as rounding does."""

from __future__ import annotations

import math

import msgspec
from msgspec import Struct

from envgen.verify.report import CheckResult

# In units in the last place of the result. Another processor or number of threads adds in another order. That moves a
# small error by a few of them, or by a factor of up to three; an error far above rounding hardly moves at all.
_NOISE = 4
_NOISE_OF_16_BITS = 2  # such terms are added in a wider type, and rounded once
_ROUNDING = 100
_FACTOR_WITHIN_ROUNDING = 4
_FACTOR = 2

_UNITS_IN_LIMIT = {"float16": 4, "bfloat16": 4, "float32": 839, "float64": 839}
"""How many of them a catalogue allows. float64 counts as float32 does: `limit_used` has too few digits for more."""
_NOISE_OF_DIFFERENCES = 0.25
"""The share of its limit that a float64 gradient may take for the noise of its reference, which is by differences."""


class MeasuredCase(Struct, frozen=True):
    """What a report says of one case of an operator, or of one call of `compare_res`."""

    case: str
    max_abs_error: float | None = None
    max_ulp_error: float | None = None
    dtype: str | None = None
    limit_used: float | None = None
    """In a catalogue: the largest share that an element took of what it is allowed."""
    expected: object = None
    """Of a built-in operator whose result is one number."""
    not_implemented: str | None = None


class Measured(Struct, frozen=True):
    """What a row's `metrics` say that a baseline is compared by."""

    cases: tuple[MeasuredCase, ...] = ()
    samples: int | None = None
    """Of an entry of the framework's own catalogue: how many were compared."""
    table: str | None = None
    operator: str = ""
    dtype: str | None = None

    @classmethod
    def of(cls, row: CheckResult) -> Measured:
        return msgspec.convert(row.metrics, cls)

    @property
    def labels(self) -> list[str]:
        return [case.case for case in self.cases]


def has_grown(old: MeasuredCase, new: MeasuredCase, dtype: str | None) -> bool:
    """Only `max_abs_error` is taken from `old`, since every release has recorded that. `dtype` is that of the row."""
    if old.max_abs_error is None or new.max_abs_error is None:
        return False
    dtype = new.dtype or dtype
    if _is_noisy_by_nature(new, dtype):
        return False
    units = _in_last_places(new, dtype)
    if units <= (_NOISE_OF_16_BITS if dtype in ("float16", "bfloat16") else _NOISE):
        return False
    return new.max_abs_error > old.max_abs_error * (_FACTOR_WITHIN_ROUNDING if units <= _ROUNDING else _FACTOR)


def _is_noisy_by_nature(case: MeasuredCase, dtype: str | None) -> bool:
    if case.case == "accuracy" and case.expected is not None:
        return True  # of a trained model: one last bit can change an answer, and so the count of right ones
    is_by_differences = dtype == "float64" and case.case.startswith("gradient")
    return is_by_differences and case.limit_used is not None and case.limit_used <= _NOISE_OF_DIFFERENCES


def _in_last_places(case: MeasuredCase, dtype: str | None) -> float:
    """Its error in those units. Integers have no rounding, so any error of theirs is beyond it."""
    if case.max_ulp_error is not None:
        return case.max_ulp_error
    if case.limit_used is not None and dtype in _UNITS_IN_LIMIT:
        return case.limit_used * _UNITS_IN_LIMIT[dtype]
    return math.inf
