"""The 12 operators of the dlsys course's 2018 assignment, at its shapes, ranges and tolerances, but seeded."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy

from envgen.verify.ops import Case, Random, Tensor, Trial, reference

# The relative tolerances for results that are computed, and for those that are only picked out of an input.
ROUNDED = 1e-5
COPIED = 1e-7
_LEAST_LOSS = 50

# The shapes of both operands, and whether each is transposed.
MATMULS = (
    ((500, 700), (700, 1000), False, False),
    ((1000, 500), (2000, 500), False, True),
    ((500, 1000), (500, 2000), True, False),
    ((500, 1000), (2000, 500), True, True),
)


def add(random: Random, data: Path | None) -> list[Trial]:
    a, b = _draw(random, 0, 10, (500, 200), (500, 200))
    return _trial(_case("add", [a, b], a + b))


def add_const(random: Random, data: Path | None) -> list[Trial]:
    a, value = _draw(random, 0, 10, (2000, 3000), (1,))
    return _trial(_case("add_const", [a], a + value, value=value.item()))


def multiply(random: Random, data: Path | None) -> list[Trial]:
    a, b = _draw(random, 0, 10, (500, 200), (500, 200))
    return _trial(_case("multiply", [a, b], a * b))


def multiply_const(random: Random, data: Path | None) -> list[Trial]:
    a, value = _draw(random, 0, 10, (2000, 3000), (1,))
    return _trial(_case("multiply_const", [a], a * value, value=value.item()))


def matmul(random: Random, data: Path | None) -> list[Trial]:
    def case(left: tuple[int, int], right: tuple[int, int], transpose_a: bool, transpose_b: bool) -> Case:
        a, b = _draw(random, 0, 10, left, right)
        expected = reference.matmul(a.T if transpose_a else a, b.T if transpose_b else b)
        return _case("matmul", [a, b], expected, transpose_a=transpose_a, transpose_b=transpose_b)

    return _trial(*(case(*row) for row in MATMULS))


def conv2d(random: Random, data: Path | None) -> list[Trial]:
    inputs = _draw(random, 0, 10, (100, 3, 28, 28), (10, 3, 5, 5))
    return _trial(_case("conv2d", inputs, reference.conv2d(inputs[0], inputs[1])))


def relu(random: Random, data: Path | None) -> list[Trial]:
    (x,) = _draw(random, -1, 1, (2000, 2500))
    return _trial(_case("relu", [x], numpy.maximum(x, 0), COPIED))


def relu_gradient(random: Random, data: Path | None) -> list[Trial]:
    (x,) = _draw(random, -1, 1, (2000, 2500))
    (gradient,) = _draw(random, -5, 5, (2000, 2500))
    x[0, 0] = 0  # where a chance draw never lands, and no gradient may pass
    return _trial(_case("relu_gradient", [x, gradient], numpy.where(x > 0, gradient, 0), COPIED))


def softmax(random: Random, data: Path | None) -> list[Trial]:
    (logits,) = _draw(random, -5, 5, (400, 1000))
    return _trial(_case("softmax", [logits], numpy.exp(reference.log_softmax(logits))))


def softmax_cross_entropy(random: Random, data: Path | None) -> list[Trial]:
    # The course's labels are signed. Where they nearly cancel, rounding alone is past a relative tolerance.
    while True:
        logits, labels = _draw(random, -5, 5, (400, 1000), (400, 1000))
        loss = reference.cross_entropy(logits, labels)
        if abs(loss) > _LEAST_LOSS:
            return _trial(_case("softmax_cross_entropy", [logits, labels], numpy.array([loss])))


def reduce_sum(random: Random, data: Path | None) -> list[Trial]:
    # Signed terms cancel here too, so the reference rounds as the kernel does: in float32, one slice after another.
    (a,) = _draw(random, -5, 5, (500, 200, 100))
    return _trial(_case("reduce_sum", [a], sum(a[1:], start=a[0])))


def broadcast(random: Random, data: Path | None) -> list[Trial]:
    (a,) = _draw(random, -1, 1, (200, 300))
    return _trial(_case("broadcast", [a], numpy.broadcast_to(a, (130, *a.shape)), COPIED, count=130))


def _draw(random: Random, low: float, high: float, *shapes: tuple[int, ...]) -> list[Tensor]:
    return [random.uniform(low, high, shape).astype("float32") for shape in shapes]


def _case(name: str, inputs: list[Tensor], expected: Tensor, rtol: float = ROUNDED, **options: Any) -> Case:
    shapes = [str(array.shape) for array in inputs]
    flags = [key for key, value in options.items() if value is True]
    label = ", ".join(shapes + flags)
    return Case(label, "operator", inputs, [expected.astype("float32", copy=False)], {"name": name, **options}, rtol)


def _trial(*cases: Case) -> list[Trial]:
    return [Trial("", cases)]
