"""Cases as the JSON that the probe reads."""

from __future__ import annotations

import base64
import itertools
from typing import Any

import numpy

from envgen.verify.catalogue.cases import Case
from envgen.verify.catalogue.definition import with_inputs
from envgen.verify.catalogue.numbers import to_bytes
from envgen.verify.ops import Tensor

_FILLER = 77  # between the elements of a strided input, where no operator should read


def encoded(case: Case, dtype: str) -> dict[str, Any]:
    numbers = itertools.count()
    args, kwargs = with_inputs([case.call.args, case.call.kwargs], lambda _: {"input": next(numbers)})
    return {
        "args": args,
        "kwargs": kwargs,
        "inputs": [encoded_tensor(values, dtype, case.layout) for values in case.inputs],
        "differentiated": case.differentiated,
        "weights": None if case.weights is None else encoded_tensor(case.weights, dtype, case.layout),
    }


def encoded_tensor(values: Tensor, dtype: str, layout: str = "contiguous") -> dict[str, Any]:
    """What is stored; and unless that is the tensor itself, the view of it that is."""
    dtype = dtype if values.dtype == "float64" else values.dtype.name
    stored, view = values, {}
    if values.ndim and layout == "transposed":
        stored = values.T.copy()
        view = _view(stored.T, offset=0)
    elif values.ndim and layout == "strided":
        stored = numpy.full([*values.shape[:-1], 2 * values.shape[-1] + 1], _FILLER, values.dtype)
        stored[..., 1::2] = values
        view = _view(stored[..., 1::2], offset=1)
    data = base64.b64encode(to_bytes(stored, dtype)).decode()
    return {"dtype": dtype, "stored": stored.shape, "data": data, **view}


def _view(view: Tensor, offset: int) -> dict[str, Any]:
    return {"shape": view.shape, "strides": [stride // view.itemsize for stride in view.strides], "offset": offset}
