"""From an operator and a type to its cases: the inputs, the right results, and how far off each element may be."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy

from envgen.probes.limits import LIMITS, SUMS_FACTOR
from envgen.verify.catalogue.definition import FLOATS, Call, Input, Operator, with_inputs
from envgen.verify.catalogue.numbers import draw, rounded
from envgen.verify.ops import Random, Tensor

LAYOUTS = ("strided", "transposed")
_NUDGES = 3
_GRADIENT_FACTOR = 2  # a gradient has the rounding of both passes
_COARSE = ("float16", "bfloat16")  # in which rounding often carries a value past a kink
_STEP = 1e-6
_SLOPE_ERROR = 1e-7  # what differences over that step cannot resolve
MOST_DIFFERENTIATED = 250  # elements, each of which costs two calls of the reference

Function = Callable[[Sequence[Tensor]], list[Tensor]]


@dataclass(frozen=True)
class Expected:
    """One right result. An element may be off by `limit` times its `size`, plus its `slack`."""

    name: str
    dtype: str
    values: Tensor
    limit: float = 0.0
    size: Tensor | float = 0.0
    slack: Tensor | float = 0.0
    other_dtypes: tuple[str, ...] = ()
    """Types that will do as well as `dtype`."""
    is_rough: bool = False
    """Whether `values` are from differences of float32 results, and so less exact than a right operator's."""


Differences = Callable[[Function, Sequence[Tensor], int, Tensor, str, float], Expected]
"""A way to find a gradient, with the parameters of `_gradient`."""


@dataclass(frozen=True)
class Case:
    """One call of an operator. With `weights`, the results are the gradients of its first output's weighted sum."""

    label: str
    call: Call
    inputs: Sequence[Tensor]
    expected: Sequence[Expected]
    layout: str = "contiguous"
    weights: Tensor | None = None
    differentiated: tuple[int, ...] = ()


def cases_of(operator: Operator, dtype: str, layouts: Sequence[str] = LAYOUTS) -> list[Case]:
    """The same every time, and whichever other operators are checked."""
    random = Random(zlib.crc32(f"{operator.name} {dtype}".encode()))
    cases = []
    for call in operator.calls:
        if dtype in call.types:
            plain = list(cases_of_call(operator, call, dtype, random))
            cases += plain + laid_out(plain, layouts if call is operator.calls[0] else ())
    return cases


def laid_out(cases: Sequence[Case], layouts: Sequence[str]) -> list[Case]:
    """The same cases again, with their inputs in each of these layouts."""
    return [replace(case, label=f"{case.label}, {layout}", layout=layout) for layout in layouts for case in cases]


def cases_of_call(
    operator: Operator, call: Call, dtype: str, random: Random, differences: Differences | None = None
) -> Iterator[Case]:
    """The call itself, and then its gradient if it is small enough."""
    wanted: list[Input] = []
    with_inputs([call.args, call.kwargs], wanted.append)
    inputs = [draw(one, dtype, random, large_integers=operator.large_integers) for one in wanted]

    def reference(arrays: Sequence[Tensor]) -> list[Tensor]:
        remaining = iter(arrays)
        args, kwargs = with_inputs([call.args, call.kwargs], lambda _: next(remaining))
        results = operator.reference(*args, **kwargs)
        return [numpy.asarray(result) for result in (results if isinstance(results, tuple) else [results])]

    limit = LIMITS.get(dtype, 0.0) * (SUMS_FACTOR.get(dtype, 1) if operator.sums else 1)
    if operator.may_jump:
        nudged = _nudged_both_ways(inputs, limit / 2, random)
        results = _with_slack(_results(reference, inputs, dtype, limit, []), [reference(near) for near in nudged])
    else:
        result_limit = 0.0 if operator.exact else limit
        nudged = [[_nudged(one, limit / 2, random) for one in inputs] for _ in range(_NUDGES if result_limit else 0)]
        results = _results(reference, inputs, dtype, result_limit, nudged)
    label = f"{operator.name}{call}"
    yield Case(label, call, inputs, results)

    chosen = tuple(number for number, one in enumerate(wanted) if one.has_gradient and not one.dtype)
    elements = sum(inputs[number].size for number in chosen)
    output = results[0].values
    if operator.has_gradient and dtype in FLOATS and output.size and 0 < elements <= MOST_DIFFERENTIATED:
        weights = rounded(random.uniform(0.5, 1.5, output.shape) * random.choice([-1, 1], output.shape), dtype)
        limit = max(limit * _GRADIENT_FACTOR, _SLOPE_ERROR)

        def gradients_at(arrays: Sequence[Tensor]) -> list[Expected]:
            return [(differences or _gradient)(reference, arrays, number, weights, dtype, limit) for number in chosen]

        gradients = gradients_at(inputs)
        if operator.may_jump and dtype in _COARSE:
            gradients = _with_slack(gradients, [[one.values for one in gradients_at(near)] for near in nudged[:2]])
        yield Case(f"gradient of {label}", call, inputs, gradients, weights=weights, differentiated=chosen)


def _results(
    reference: Function, inputs: Sequence[Tensor], dtype: str, limit: float, nudged: Sequence[Sequence[Tensor]]
) -> list[Expected]:
    """An element may also be off by as much as it moves when the inputs are nudged, as where terms cancel."""
    results = reference(inputs)
    nearby = [reference(arrays) for arrays in nudged]
    expected = []
    for number, values in enumerate(results):
        name = f"result {number + 1}" if len(results) > 1 else ""
        if values.dtype != "float64":
            expected.append(Expected(name, values.dtype.name, values))
        elif not limit:
            expected.append(Expected(name, dtype, rounded(values, dtype)))
        else:
            moved = _furthest(values, [others[number] for others in nearby])
            size = numpy.maximum(at_least_typical(_finite(abs(values))), moved / limit)
            expected.append(Expected(name, dtype, values, limit, size))
    return expected


def _nudged_both_ways(inputs: Sequence[Tensor], step: float, random: Random) -> list[list[Tensor]]:
    """In opposite pairs, one of which crosses any step that is near."""
    sets = []
    for _ in range(_NUDGES):
        one_way = [_nudged(array, step, random) for array in inputs]
        other_way = [2 * old - new if old.dtype == "float64" else old for old, new in zip(inputs, one_way, strict=True)]
        sets += [one_way, other_way]
    return sets


def _with_slack(expected: Sequence[Expected], nearby: Sequence[Sequence[Tensor]]) -> list[Expected]:
    """An element may also be as far off as it is in any of the `nearby` results."""
    widened = []
    for number, one in enumerate(expected):
        moved = _furthest(one.values, [others[number] for others in nearby])
        widened.append(replace(one, slack=one.slack + moved))
    return widened


def _furthest(values: Tensor, others: Sequence[Tensor]) -> Tensor:
    """For each element, its greatest distance from the same one in `others`."""
    distances = [_finite(abs(other * 1.0 - values)) for other in others]
    return numpy.asarray(numpy.max([numpy.zeros(values.shape), *distances], axis=0))


def _finite(sizes: Tensor) -> Tensor:
    """An infinite result, or a nudge out of the function's domain, excuses nothing."""
    return numpy.where(numpy.isfinite(sizes), sizes, 0.0)


def _nudged(array: Tensor, step: float, random: Random) -> Tensor:
    if array.dtype != "float64":
        return array
    return numpy.asarray(array * (1 + step * random.choice([-1, 1], array.shape)))


def at_least_typical(sizes: Tensor) -> Tensor:
    """Each size, or their root mean square if that is larger."""
    return numpy.maximum(sizes, numpy.sqrt(numpy.mean(sizes**2))) if sizes.size else sizes


def _gradient(
    reference: Function, inputs: Sequence[Tensor], number: int, weights: Tensor, dtype: str, limit: float
) -> Expected:
    """By central differences, so that no derivative is written down twice. At a kink, either slope will do."""
    varied = inputs[number].copy()
    arrays = [*inputs[:number], varied, *inputs[number + 1 :]]
    middle = reference(inputs)[0]
    values, sizes, slack = (numpy.zeros(varied.shape) for _ in range(3))
    for index in numpy.ndindex(varied.shape):
        slopes = []
        for step in (_STEP, -_STEP):
            varied[index] = inputs[number][index] + step
            slopes.append((reference(arrays)[0] - middle) / step * weights)
        varied[index] = inputs[number][index]
        terms = (slopes[0] + slopes[1]) / 2
        values[index] = terms.sum()
        sizes[index] = abs(terms).sum()
        slack[index] = abs(slopes[0] - terms).sum()
    return Expected(f"input {number + 1}", dtype, values, limit, at_least_typical(sizes), slack)
