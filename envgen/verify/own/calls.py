"""From a check's `inputs`, or from how many the function takes, to the calls that its operator is tried with."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import cycle

from envgen.profile.keys import Operand
from envgen.profile.operands import MOST_ELEMENTS, own_type
from envgen.verify.catalogue.definition import FLOATS, Call, Input, call
from envgen.verify.catalogue.operators.pointwise import LARGE, ODD

Shape = tuple[int, ...]

# The square ones let a product of matrices go without `inputs`. The first three are small enough for gradients.
SHAPES = ((3, 5), (2, 3, 7), (8, 8), (64, 64), (37, 37), ODD)
FLOAT32_SHAPES = (LARGE, (3, 4099))
# What the names in a shape stand for, in the order that they appear: small sizes, multiples of 8, and odd sizes.
_SIZES_OF_NAMES = ((3, 5, 4, 2), (16, 32, 8, 8), (37, 19, 13, 11))
_RANGE = (-4.0, 4.0)
_INTEGER_RANGE = (-100.0, 100.0)


def calls_for(operands: Sequence[Operand], dtype: str) -> list[Call]:
    """The calls in one type."""
    if operands[0].shape:
        shapes_of_calls = _stated_shapes(operands)
    else:
        shapes_of_calls = [[shape] * len(operands) for shape in SHAPES + (FLOAT32_SHAPES if dtype == "float32" else ())]
    return [
        call(*(_input(operand, shape, dtype) for operand, shape in zip(operands, shapes, strict=True)))
        for shapes in shapes_of_calls
    ]


def _stated_shapes(operands: Sequence[Operand]) -> list[list[Shape]]:
    """For each call, the shape of each input. Names are 1 where nothing larger would fit."""
    names = list(dict.fromkeys(size for operand in operands for size in operand.shape if not size.isdecimal()))

    def shapes_with(sizes: Sequence[int]) -> list[Shape]:
        values = dict(zip(names, cycle(sizes)))
        return [tuple(values.get(size) or int(size) for size in operand.shape) for operand in operands]

    tried = map(shapes_with, _SIZES_OF_NAMES if names else _SIZES_OF_NAMES[:1])
    return [shapes for shapes in tried if sum(map(math.prod, shapes)) <= MOST_ELEMENTS] or [shapes_with([1])]


def _input(operand: Operand, shape: Shape, dtype: str) -> Input:
    dtype = own_type(operand.types) or dtype
    if dtype == "bool":
        return Input(shape, dtype=dtype)
    low, high = map(float, operand.range or (_RANGE if dtype in FLOATS else _INTEGER_RANGE))
    if dtype in FLOATS:
        return Input(shape, low, high, has_gradient=operand.gradient)
    return Input(shape, math.ceil(low), math.floor(high) + 1, dtype)
