"""An operator's cases, when its reference can run only in the image.

The catalogue's code makes each case twice from one seed. The first time, it is only noted which inputs it asks the
reference about. The second time, it gets the image's answers in the same order.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

from envgen.probes.limits import LIMITS
from envgen.verify.catalogue.cases import Case, Expected, cases_of_call
from envgen.verify.catalogue.definition import FLOATS, Call, Operator
from envgen.verify.catalogue.encoding import encoded_tensor
from envgen.verify.ops import Random, Tensor

_OTHER_RANGE = "if it is not defined everywhere, give the check `inputs: {range: [0.1, 3]}` or the like"
_EITHER_WIDTH = {"int64": ("int32",), "float32": ("float64",)}


class BadReference(Exception):
    """It gives nothing that the operator could be held to."""

    def __init__(self, why: str, traceback: str = "") -> None:
        super().__init__(why)
        self.traceback = traceback


class RefusedShapes(BadReference):
    """It has raised an error of the kind that numpy has for shapes that do not fit."""


@dataclass(frozen=True)
class Question:
    """One call of the operator in one type."""

    name: str
    call: Call
    dtype: str
    has_gradient: bool

    def sets_of_inputs(self) -> list[list[dict[str, Any]]]:
        """For the probe: the call's own inputs, then nudged ones, and those that a gradient takes."""
        asked = []

        def note(*inputs: Tensor) -> Tensor:
            asked.append([encoded_tensor(values, "float64") for values in inputs])
            return numpy.zeros(1)

        self._cases(note, self.has_gradient)
        return asked

    def cases(self, answer: dict[str, Any]) -> list[Case]:
        """The call, and its gradient if the reference has one. `answer` is the probe's, to `sets_of_inputs`."""
        if not answer["results"]:
            kind = RefusedShapes if answer["is_refusal"] else BadReference
            raise kind(f"fails for {self.call}: {answer['error']}", answer["traceback"])
        answers = [[_decoded(result) for result in results] for results in answer["results"]]
        first = answers[0]
        self._require_comparable(first)
        # Past an error or a change of shape, as at the edge of its domain, it is not known how the results move.
        unknown = [numpy.full_like(result, numpy.nan) if _is_float(result) else result for result in first]
        remaining = (results if _are_alike(results, first) else unknown for results in answers)

        def reply(*inputs: Tensor) -> tuple[Tensor, ...]:
            return tuple(_widened(result) for result in next(remaining, unknown))

        # Differences over a small step need all of float64's digits.
        plain, *gradient = self._cases(reply, self.has_gradient and first[0].dtype == "float64")
        expected = [self._fitted(one, result) for one, result in zip(plain.expected, first, strict=True)]
        return [replace(plain, expected=expected), *filter(_has_slopes, gradient)]

    def _cases(self, reference: Callable[..., Any], has_gradient: bool) -> list[Case]:
        """Nothing is known of how it rounds, so it gets the limits for results that add many terms."""
        operator = Operator(self.name, reference, [self.call], sums=True, may_jump=True, has_gradient=has_gradient)
        # The seed has no name in it, so that a function keeps its inputs when it is renamed.
        random = Random(zlib.crc32(f"{self.call} {self.dtype}".encode()))
        with numpy.errstate(all="ignore"):
            return list(cases_of_call(operator, self.call, self.dtype if self.dtype in FLOATS else "float32", random))

    def _require_comparable(self, results: Sequence[Tensor]) -> None:
        if any(_is_float(result) and numpy.isnan(result).any() for result in results):
            raise BadReference(f"gives NaN for {self.call}; {_OTHER_RANGE}")
        if not any(numpy.isfinite(result).any() for result in results):
            raise BadReference(f"gives no finite number for {self.call}, so there is nothing to compare")

    def _fitted(self, expected: Expected, result: Tensor) -> Expected:
        """Frameworks differ in how wide they make indices, and the quotients of integers."""
        if result.dtype == "float32":  # then it cannot ask for float64's digits
            expected = replace(expected, limit=max(expected.limit, LIMITS["float32"]))
        if expected.dtype != self.dtype:
            return replace(expected, other_dtypes=_EITHER_WIDTH.get(expected.dtype, ()))
        return expected


def _decoded(result: dict[str, Any]) -> Tensor:
    return numpy.frombuffer(base64.b64decode(result["data"]), result["dtype"]).reshape(result["shape"])


def _is_float(values: Tensor) -> bool:
    return values.dtype.kind == "f"


def _widened(values: Tensor) -> Tensor:
    return values.astype("float64") if _is_float(values) else values


def _are_alike(results: Sequence[Tensor], others: Sequence[Tensor]) -> bool:
    return [(one.shape, one.dtype) for one in results] == [(one.shape, one.dtype) for one in others]


def _has_slopes(gradient: Case) -> bool:
    return all(numpy.isfinite(one.values).all() for one in gradient.expected)
