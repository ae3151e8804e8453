"""An own operator's gradient is checked whatever its reference computes in, or the cell says that it is not."""

import base64

import numpy as np
import pytest

from envgen.probes.arrays import Array
from envgen.probes.cases import Operand as Sent
from envgen.probes.cases import encoded
from envgen.profile.keys import Operand
from envgen.verify.catalogue.judging import judge
from envgen.verify.catalogue.numbers import to_bytes
from envgen.verify.own.calls import calls_for
from envgen.verify.own.expected import Question, gradient_notes


def answer(question, reference):
    """As the probe gives it."""
    results = []
    for inputs in question.sets_of_inputs():
        found = reference(*(Sent(one).stored.numpy() for one in inputs))
        found = found if isinstance(found, tuple) else [found]
        results.append([encoded(Array.from_numpy(np.asarray(one))) for one in found])
    return {"results": results}


def cases_for(reference, dtype="float32", shape=("3", "5"), **keys):
    (call,) = calls_for([Operand(shape=shape, **keys)], dtype)
    first = Question("op", call, dtype, True)
    question = first.suited_to(answer(first, reference))
    return question.cases(answer(question, reference))


def outcome(case, gradient, dtype):
    values = gradient(case.inputs[0], case.weights)
    result = {"dtype": dtype, "shape": values.shape, "data": base64.b64encode(to_bytes(values, dtype))}
    return judge([case], [{"results": [result]}]).outcome


def root(x):
    return np.sqrt((x * x).mean(-1, keepdims=True))


def rms(x):
    return x / root(x)


def right(x, weights):
    return (weights - rms(x) * (weights * rms(x)).mean(-1, keepdims=True)) / root(x)


ROUNDING = {
    "cast": lambda x: rms(x.astype("float32")),
    "cast back": lambda x: rms(x.astype("float32")).astype(x.dtype),
    "cast inside": lambda x: x / root(x).astype("float32"),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ROUNDING)
def test_a_float32_reference_tells_a_right_gradient_from_a_wrong_one(name, dtype):
    made = cases_for(ROUNDING[name], dtype)
    _, case = made.cases
    assert outcome(case, right, dtype) == "passed" and not gradient_notes([made])
    assert outcome(case, lambda x, weights: weights / root(x), dtype) == "failed"
    assert outcome(case, lambda x, weights: 1.05 * right(x, weights), dtype) == "failed"


def test_terms_that_cancel_in_a_float32_reference_do_not_fail_a_right_gradient():
    def variance(x):
        x = x.astype("float32")
        return (x * x).mean(-1) - x.mean(-1) ** 2

    def gradient(x, weights):
        return 2 * (x - x.mean(-1, keepdims=True)) / x.shape[-1] * weights[:, None]

    _, case = cases_for(variance, shape=("16", "6"), range=("20", "30")).cases
    assert outcome(case, gradient, "float32") == "passed"
    assert outcome(case, lambda x, weights: 1.2 * gradient(x, weights), "float32") == "failed"


def test_a_float64_reference_keeps_its_tolerance():
    _, case = cases_for(rms, "float64").cases
    assert outcome(case, right, "float64") == "passed"
    assert outcome(case, lambda x, weights: 1.0001 * right(x, weights), "float64") == "failed"


@pytest.mark.parametrize(
    ("reference", "keys", "said"),
    [
        (rms, {"shape": ("16", "16")}, "no case has 250 input elements or fewer"),
        (lambda x: x.astype("float16"), {}, "first result is float16"),
        (lambda x: (x.argmax(-1), x.max(-1)), {}, "first result is int64"),
        (lambda x: np.where(x > 0, x, -np.inf), {}, "is not finite"),
        (lambda x: x.astype("float32") + np.float32(1e6), {}, "lost in the reference's rounding"),
        (lambda x: (x + 1, x * x), {}, "only the first result's"),
    ],
)
def test_a_gradient_that_goes_unchecked_is_said(reference, keys, said):
    (note,) = gradient_notes([cases_for(reference, **keys)])
    assert said in note


def test_nothing_is_said_where_no_gradient_is_wanted_or_a_smaller_case_has_it():
    assert not gradient_notes([cases_for(rms, shape=("16", "16"), gradient=False)])
    assert not gradient_notes([cases_for(lambda x: x.argmax(-1))])
    assert not gradient_notes([cases_for(rms), cases_for(rms, shape=("16", "16"))])
