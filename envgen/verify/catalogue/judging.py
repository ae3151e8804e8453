"""From what the probe gave for an operator's cases in one type, to the outcome of that cell of the table."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from envgen.probes.tolerance import describe_worst
from envgen.verify.catalogue.cases import Case, Expected
from envgen.verify.catalogue.numbers import from_bytes, rounded
from envgen.verify.report import Outcome

_MOST_PROBLEMS = 3  # in a row's reason; its metrics have them all


class Judgement(NamedTuple):
    outcome: Outcome
    reason: str
    metrics: dict[str, Any]


def judge(cases: Sequence[Case], outcomes: Sequence[dict[str, Any]], least_limit: float = 0.0) -> Judgement:
    """The first case decides whether the operator is implemented: an empty one passes with no kernel at all."""
    measured = [_measure(case, outcome, least_limit) for case, outcome in zip(cases, outcomes, strict=True)]
    errors = [case["max_abs_error"] for case in measured if "max_abs_error" in case]
    metrics = {"max_abs_error": max(errors, default=None), "cases": measured}
    first_to_have: dict[str, str] = {}  # an error is often the same for every case
    for case in measured:
        if "problem" in case:
            first_to_have.setdefault(case["problem"], case["case"])
    problems = [f"{label}: {problem}" for problem, label in first_to_have.items()]
    absent = [case for case in measured if "not_implemented" in case]
    if problems:
        more = [f"and {len(problems) - _MOST_PROBLEMS} more"] if len(problems) > _MOST_PROBLEMS else []
        return Judgement("failed", "; ".join(problems[:_MOST_PROBLEMS] + more), metrics)
    if "not_implemented" in measured[0]:
        return Judgement("not implemented", measured[0]["not_implemented"], {})
    if absent:
        first = f"{absent[0]['case']}: {absent[0]['not_implemented']}"
        return Judgement("passed", f"{len(absent)} of {len(cases)} cases are not implemented, as {first}", metrics)
    return Judgement("passed", "", metrics)


def _measure(case: Case, outcome: dict[str, Any], least_limit: float) -> dict[str, Any]:
    measured: dict[str, Any] = {"case": case.label}
    if "absent" in outcome:
        return measured | {"not_implemented": outcome["absent"]}
    if "error" in outcome:
        return measured | {"problem": outcome["error"]}
    if len(outcome["results"]) != len(case.expected):
        return measured | {"problem": f"{len(outcome['results'])} results, not {len(case.expected)}"}
    if any(expected.is_rough for expected in case.expected):
        measured["rough_reference"] = True
    for result, expected in zip(outcome["results"], case.expected, strict=True):
        problem, errors = _compare(result, expected, least_limit)
        for name, error in errors.items():
            measured[name] = max(error, measured.get(name, 0.0))
        if problem:
            measured.setdefault("problem", f"{expected.name}: {problem}" if expected.name else problem)
    return measured


def _compare(result: dict[str, Any], expected: Expected, least_limit: float) -> tuple[str | None, dict[str, float]]:
    """What differs, and the errors. `limit_used` is the largest share that an element took of what it is allowed."""
    want = expected.values
    if tuple(result["shape"]) != want.shape:
        return f"the shape is {tuple(result['shape'])}, not {want.shape}", {}
    if result["dtype"] not in (expected.dtype, *expected.other_dtypes):
        return f"the type is {result['dtype']}, not {expected.dtype}", {}
    got = from_bytes(base64.b64decode(result["data"]), result["dtype"]).reshape(want.shape)
    with numpy.errstate(invalid="ignore", over="ignore"):
        distance = abs(got.astype("float64") - want.astype("float64"))
    finite = numpy.isfinite(distance)
    errors = {"max_abs_error": float(numpy.max(distance, where=finite, initial=0))}
    if expected.limit:
        limit = max(expected.limit, least_limit)
        allowed = limit * expected.size + expected.slack + numpy.finfo("float32").tiny
        # The nearest value of the type is right even if that is infinite, or zero.
        with numpy.errstate(over="ignore"):
            good = (distance <= allowed) | (got == rounded(want, expected.dtype))
        rule = f"{limit:.2g} of their size"
        errors["limit_used"] = round(float(numpy.max(distance / allowed, where=finite, initial=0)), 3)
    else:
        good, rule = got == want, "exact"
    return (None if good.all() else describe_worst(got, want, good, rule)), errors
