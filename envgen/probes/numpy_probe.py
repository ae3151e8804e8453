"""Operators on numpy, whose products are those of the BLAS that it was built with."""

import re

import numpy

from .arrays import Array
from .cases import not_a_tensor

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from .cases import Case, Operand  # noqa: F401

NO_KERNEL = re.compile(r"not supported for the input types|is unsupported in linalg|data type .* not supported")


class Probe:
    def __init__(self, device):
        # type: (str) -> None
        self.facts = {"version": str(numpy.__version__)}
        self.notes = []  # type: list[str]
        self.device = device

    def add(self, a, b):
        # type: (Array, Array) -> list[Array]
        return [Array.from_numpy(a.numpy() + b.numpy())]

    def matmul(self, a, b):
        # type: (Array, Array) -> list[Array]
        return [Array.from_numpy(numpy.dot(a.numpy(), b.numpy()))]

    def call(self, function, case):
        # type: (Callable[..., Any], Case) -> list[Array]
        results = case.apply(function, [_array(operand) for operand in case.inputs])
        for result in results:
            if not isinstance(result, (numpy.ndarray, numpy.generic, int, float)):
                raise not_a_tensor(result, "an array")
        return [Array.from_numpy(numpy.asarray(result)) for result in results]

    @staticmethod
    def lacks(message):
        # type: (str) -> bool
        return bool(NO_KERNEL.search(message))

    def round_trip(self, array):
        # type: (Array) -> Array
        return Array.from_numpy(array.numpy())


def _array(operand):
    # type: (Operand) -> Any
    if operand.stored.dtype == "bfloat16":
        raise NotImplementedError("numpy has no bfloat16")
    stored = operand.stored.numpy()
    if not operand.view:
        return stored
    shape, strides, offset = operand.view
    size = stored.itemsize
    return numpy.ndarray(shape, stored.dtype, stored, offset * size, [stride * size for stride in strides])
