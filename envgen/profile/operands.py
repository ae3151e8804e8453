"""The entries of a check's `inputs`: what an operator of the profile's own is to be called with."""

from __future__ import annotations

import math

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Text
from envgen.profile.merge import Tree

FLOATS = ("float16", "bfloat16", "float32", "float64")
TYPES = (*FLOATS, "int32", "int64", "bool")
MOST_ELEMENTS = 1_000_000
"""In all the inputs of one call."""

_MOST_INPUTS = 32
_MOST_AXES = 8
_LARGEST_VALUE = 1e9  # int32 holds it
_LARGEST_FLOAT16 = 65504
_OTHER_NAMES = {"half": "float16", "fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}


def check_operands(operands: list[Tree], where: str) -> None:
    """Refuse what cannot be drawn, and put the rest in one spelling."""
    for operand in operands:
        if "shape" in operand:
            operand["shape"] = _shape(operand["shape"])
        if "range" in operand:
            _check_range(operand["range"], where)
        if "types" in operand:
            operand["types"] = list(dict.fromkeys(map(_type, operand["types"])))
    shapes = [[int(size) for size in operand.get("shape", ()) if size.isdecimal()] for operand in operands]
    if sum(map(math.prod, shapes)) > MOST_ELEMENTS or len(operands) > _MOST_INPUTS:
        cause = f"`inputs` is past the limit of {_MOST_INPUTS} entries or {MOST_ELEMENTS:,} elements"
        raise InputError(cause, where=where, fix="give smaller shapes")
    if len({bool(operand.get("shape")) for operand in operands}) > 1:
        fix = "give each a `shape`, such as [rows, columns] or [3, 5]"
        raise InputError("only some of `inputs` have a shape", where=where, fix=fix)
    types = types_to_try([tuple(operand.get("types", ())) for operand in operands])
    if not types:
        fix = "give them the same `types`, or give one of them a single integer type or bool"
        raise InputError("the entries of `inputs` have no type in common", where=where, fix=fix)
    floats = [operand for operand in operands if not own_type(tuple(operand.get("types", ())))]
    for end in (end for operand in floats for end in operand.get("range", ())):
        if "float16" in types and abs(float(end)) > _LARGEST_FLOAT16:
            fix = "leave that type out, as `types: [bfloat16, float32, float64]` does"
            raise InputError(f"float16 cannot hold {end}", where=end.where, fix=fix)


def own_type(types: tuple[str, ...]) -> str | None:
    """The type that an input keeps whatever the others have, as indices and masks do."""
    return types[0] if len(types) == 1 and types[0] not in FLOATS else None


def types_to_try(types_of_each: list[tuple[str, ...]]) -> list[str]:
    """The columns of the operator's table, from the `types` of its inputs."""
    varying = [types for types in types_of_each if not own_type(types)] or types_of_each[:1]
    stated = [types for types in varying if types] or [FLOATS]
    return [dtype for dtype in TYPES if all(dtype in types for types in stated)]


def _shape(sizes: list[Text]) -> list[Text]:
    sizes = [size.saying(size.strip()) for size in sizes]
    for size in sizes:
        is_number = size.isascii() and size.isdecimal() and len(size) < 10 and int(size) > 0
        if not is_number and not size.isidentifier():
            fix = "write a list of numbers above 0 and of names, such as [rows, 64]"
            raise InputError(f"{size!r} is not the size of an axis", where=size.where, fix=fix)
    if len(sizes) > _MOST_AXES:
        raise InputError(f"the shape is past the limit of {_MOST_AXES} axes", where=sizes[0].where, fix="join some")
    return sizes


def _check_range(ends: list[Text], where: str) -> None:
    try:
        low, high = map(float, ends)
    except ValueError:
        low = high = math.nan
    if not -_LARGEST_VALUE <= low < high <= _LARGEST_VALUE:
        fix = "write two numbers of up to 1e9 in size, the lower first, such as [0.1, 3]"
        raise InputError(f"[{', '.join(ends)}] is not a range", where=ends[0].where if ends else where, fix=fix)


def _type(written: Text) -> Text:
    name = written.strip().lower().rpartition(".")[2]  # as in torch.float16
    name = _OTHER_NAMES.get(name, name)
    if name not in TYPES:
        fix = did_you_mean(name, TYPES) or f"use some of: {', '.join(TYPES)}"
        raise InputError(f"unknown type {written!r}", where=written.where, fix=fix)
    return written.saying(name)
