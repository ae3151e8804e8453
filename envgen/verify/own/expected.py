"""An operator's cases, when its reference can run only in the image.

The catalogue's code makes each case twice from one seed. The first time, it is only noted which inputs it asks the
reference about. The second time, it gets the image's answers in the same order. If the answers show that the reference
computes in float32, it is asked once more, with wider steps for the gradients.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy

from envgen.probes.limits import LIMITS
from envgen.verify.catalogue.cases import MOST_DIFFERENTIATED, Case, Expected, cases_of_call
from envgen.verify.catalogue.definition import FLOATS, Call, Input, Operator
from envgen.verify.catalogue.encoding import encoded_tensor
from envgen.verify.ops import Random, Tensor
from envgen.verify.own.rounding import rough_gradient, shows_rounding, trial_inputs

_OTHER_RANGE = "if it is not defined everywhere, give the check `inputs: {range: [0.1, 3]}` or the like"
_EITHER_WIDTH = {"int64": ("int32",), "float32": ("float64",)}
_MOST_SLACK = 0.1  # of a gradient's size
_TOO_LARGE = (
    f"no case has {MOST_DIFFERENTIATED} input elements or fewer; use names in `shape`, which stand for small sizes too"
)


class BadReference(Exception):
    """It gives nothing that the operator could be held to."""

    def __init__(self, why: str, traceback: str = "") -> None:
        super().__init__(why)
        self.traceback = traceback


class RefusedShapes(BadReference):
    """It has raised an error of the kind that numpy has for shapes that do not fit."""


class CallCases(NamedTuple):
    """The cases of one call, and what they leave unchecked of its gradient."""

    cases: list[Case]
    gap: str = ""
    is_too_large: bool = False


def gradient_notes(calls: Sequence[CallCases]) -> list[str]:
    """What qualifies the pass of a cell with these calls. The large ones need no gradient if a small one has it."""
    if all(call.is_too_large for call in calls):
        return [f"the gradient is not checked: {_TOO_LARGE}"]
    return list(dict.fromkeys(call.gap for call in calls if call.gap))


@dataclass(frozen=True)
class Question:
    """One call of the operator in one type."""

    name: str
    call: Call
    dtype: str
    has_gradient: bool
    is_rough: bool = False
    """Whether the reference is known to compute in float32."""

    def sets_of_inputs(self) -> list[list[dict[str, Any]]]:
        """For the probe: the call's own inputs, nudged ones, those that a gradient takes, and its trials."""
        asked = []

        def note(*inputs: Tensor) -> Tensor:
            asked.append([encoded_tensor(values, "float64") for values in inputs])
            return numpy.zeros(1)

        for gradient in self._cases(note, self.has_gradient)[1:]:
            for inputs in trial_inputs(gradient.inputs, gradient.differentiated):
                note(*inputs)
        return asked

    def suited_to(self, answer: dict[str, Any]) -> Question:
        """Itself; or if the reference that gave `answer` computes in float32, the question to ask in its place."""
        gradients = self._cases(lambda *inputs: numpy.zeros(1), self.has_gradient)[1:]
        if not (gradients and answer["results"] and answer["results"][0]):
            return self
        start = _decoded(answer["results"][0][0])
        if start.dtype != "float64" or "error" in answer:  # which has ended it before the trials
            return replace(self, is_rough=start.dtype == "float32")
        tried = [_decoded(results[0]) for results in answer["results"][-2 * len(gradients[0].differentiated) :]]
        is_alike = all(one.shape == start.shape for one in tried)
        return replace(self, is_rough=is_alike and shows_rounding(start, tried))

    def cases(self, answer: dict[str, Any]) -> CallCases:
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

        plain, *gradient = self._cases(reply, self.has_gradient and first[0].dtype in ("float32", "float64"))
        expected = [self._fitted(one, result) for one, result in zip(plain.expected, first, strict=True)]
        cases = [replace(plain, expected=expected), *filter(_has_slopes, gradient)]
        elements = sum(one.size for one, wanted in zip(plain.inputs, self.call.args, strict=True) if _varies(wanted))
        if not (self.has_gradient and elements and any(map(_is_float, first))):
            return CallCases(cases)
        if elements > MOST_DIFFERENTIATED:
            return CallCases(cases, is_too_large=True)
        return CallCases(cases, _gap(first, gradient))

    def _cases(self, reference: Callable[..., Any], has_gradient: bool) -> list[Case]:
        """Nothing is known of how it rounds, so it gets the limits for results that add many terms."""
        operator = Operator(self.name, reference, [self.call], sums=True, may_jump=True, has_gradient=has_gradient)
        # The seed has no name in it, so that a function keeps its inputs when it is renamed.
        random = Random(zlib.crc32(f"{self.call} {self.dtype}".encode()))
        dtype = self.dtype if self.dtype in FLOATS else "float32"
        with numpy.errstate(all="ignore"):
            return list(cases_of_call(operator, self.call, dtype, random, rough_gradient if self.is_rough else None))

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


def _varies(wanted: Input) -> bool:
    return wanted.has_gradient and not wanted.dtype


def _gap(results: Sequence[Tensor], gradients: Sequence[Case]) -> str:
    """What goes unchecked of a small call's gradient. `gradients` has its case, if there is one."""
    if not gradients:
        kind = results[0].dtype if results[0].size else "empty"
        return f"the gradient is not checked: the reference's first result is {kind}"
    if not _has_slopes(gradients[0]):
        return "a gradient is not checked: near its inputs, the reference fails or is not finite"
    for one in gradients[0].expected:
        if one.is_rough and numpy.median(one.slack) > _MOST_SLACK * numpy.median(one.size):
            return f"the gradient of {one.name} is lost in the reference's rounding; compute that in float64"
    return "only the first result's gradient is checked" if any(map(_is_float, results[1:])) else ""
