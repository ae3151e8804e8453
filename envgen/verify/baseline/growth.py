"""When an error has grown, and when it has only moved as rounding does."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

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
"""The share of its limit that a gradient may take for the noise of differences, where it is more exact than they."""

Measure = Literal["max_abs_error", "max_ulp_error", "limit_used"]
_LAST_DIGITS: dict[Measure, float] = {"max_abs_error": 0.0, "max_ulp_error": 0.1, "limit_used": 0.001}
"""Of each measure, as reports round it."""


class Growth(NamedTuple):
    """The measure by which an error has grown, and its values."""

    measure: Measure
    old: float
    new: float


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
    rough_reference: bool = False
    """Of a gradient: its reference is by differences in float32."""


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


def find_growth(old: MeasuredCase, new: MeasuredCase, dtype: str | None) -> Growth | None:
    """By any measure that both have: the absolute error is the largest values' alone. `dtype` is that of the row."""
    dtype = new.dtype or dtype
    if _is_noisy_by_nature(new, dtype):
        return None
    units = _in_last_places(new, dtype)
    if units <= (_NOISE_OF_16_BITS if dtype in ("float16", "bfloat16") else _NOISE):
        return None
    factor = _FACTOR_WITHIN_ROUNDING if units <= _ROUNDING else _FACTOR
    for measure, last_digit in _LAST_DIGITS.items():
        was, now = getattr(old, measure), getattr(new, measure)
        if was is not None and now is not None and now > (was + last_digit / 2) * factor:
            return Growth(measure, was, now)
    return None


def _is_noisy_by_nature(case: MeasuredCase, dtype: str | None) -> bool:
    if case.case == "accuracy" and case.expected is not None:
        return True  # of a trained model: one last bit can change an answer, and so the count of right ones
    is_by_differences = case.rough_reference or (dtype == "float64" and case.case.startswith("gradient"))
    return is_by_differences and case.limit_used is not None and case.limit_used <= _NOISE_OF_DIFFERENCES


def _in_last_places(case: MeasuredCase, dtype: str | None) -> float:
    """Its error in those units. Integers have no rounding, so any error of theirs is beyond it."""
    if case.max_ulp_error is not None:
        return case.max_ulp_error
    if case.limit_used is not None and dtype in _UNITS_IN_LIMIT:
        return case.limit_used * _UNITS_IN_LIMIT[dtype]
    return math.inf
