"""Gradients of a reference that computes in float32, which hides a step as small as the catalogue's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy

from envgen.verify.catalogue.cases import Expected, Function, at_least_typical
from envgen.verify.ops import Random, Tensor

_EPSILON = 2.0**-23
_STEP = 2.0**-7  # of a value's size, which counts as 1 at most
_LEAST_STEP = 2.0**-16  # of a large value, which would round a smaller one away
_ROUNDINGS = 2  # in the difference of two results
_TIMES_USUAL_BEND = 2
_LIMIT = 5e-3

_TRIAL_STEPS = (1e-9, 1e-6)  # of a value: far below float32's last place, and several of them
_AGREEMENT = 1e-4
_NOISE_OF_FLOAT64 = 1e-15


def trial_inputs(inputs: Sequence[Tensor], differentiated: Sequence[int]) -> Iterator[list[Tensor]]:
    """Each input in turn, moved one way by each of the two trial steps. A reference may round only some of them."""
    random = Random(0)
    for number in differentiated:
        start = inputs[number]
        direction = start * random.uniform(0.5, 1.5, start.shape) * random.choice([-1, 1], start.shape)
        for step in _TRIAL_STEPS:
            yield [*inputs[:number], numpy.asarray(start + step * direction), *inputs[number + 1 :]]


def shows_rounding(start: Tensor, tried: Sequence[Tensor]) -> bool:
    """From the results for the inputs and for `trial_inputs`. With no cast on the way, both steps find one slope."""
    small, large = _TRIAL_STEPS
    for near, far in zip(tried[::2], tried[1::2], strict=True):
        known = numpy.isfinite(start) & numpy.isfinite(near) & numpy.isfinite(far)
        fine, wide = (near[known] - start[known]) / small, (far[known] - start[known]) / large
        noise = _NOISE_OF_FLOAT64 * at_least_typical(abs(start[known])) / small
        if (abs(fine - wide) > _AGREEMENT * at_least_typical(abs(wide)) + noise).any():
            return True
    return False


def rough_gradient(
    reference: Function, inputs: Sequence[Tensor], number: int, weights: Tensor, dtype: str, limit: float
) -> Expected:
    """By central differences over a wide step. The slack has what bends within it, and what rounding can add."""
    start = inputs[number]
    varied = start.copy()
    arrays = [*inputs[:number], varied, *inputs[number + 1 :]]
    middle = reference(inputs)[0]
    steps = _steps(start)
    values, sizes, bends = (numpy.zeros(start.shape) for _ in range(3))
    for index in numpy.ndindex(start.shape):
        slopes = []
        for step in (steps[index], -steps[index]):
            varied[index] = start[index] + step
            slopes.append((reference(arrays)[0] - middle) / step * weights)
        varied[index] = start[index]
        terms = (slopes[0] + slopes[1]) / 2
        values[index] = terms.sum()
        sizes[index] = abs(terms).sum()
        bends[index] = abs(slopes[0] - terms).sum()
    of_results = _ROUNDINGS * numpy.sqrt(numpy.sum((weights * middle) ** 2))
    # Terms that cancel inside the reference round by more than its results show. That bends most elements' slopes.
    unseen = _TIMES_USUAL_BEND * numpy.quantile(bends, 0.75)
    slack = bends + unseen + _EPSILON * (of_results + abs(start) * sizes) / steps
    name = f"input {number + 1}"
    return Expected(name, dtype, values, max(limit, _LIMIT), at_least_typical(sizes), slack, is_rough=True)


def _steps(values: Tensor) -> Tensor:
    """Powers of two, which float32 adds exactly. A value near zero counts as a quarter of a typical one."""
    sizes = abs(values)
    typical = float(numpy.sqrt(numpy.mean(sizes**2))) or 1.0
    steps = numpy.maximum(_STEP * numpy.minimum(numpy.maximum(sizes, typical / 4), 1), _LEAST_STEP * sizes)
    return numpy.asarray(2.0 ** numpy.floor(numpy.log2(steps)))
