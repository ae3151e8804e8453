"""Stands in for the TVM releases that have no wheel. Copied as tvm.py, it has only the names of the era in TVM_ERA.

It evaluates tensor expressions with numpy, and TVM_FAULT makes it do so wrongly. It runs on Python 3.5.
"""

import operator
import os
from types import SimpleNamespace

import numpy

_ERA, _FAULT = os.environ["TVM_ERA"], os.environ.get("TVM_FAULT")


class _Expr:
    def __init__(self, value, dtype="float32"):
        self.value, self.dtype = value, dtype


def _call(function, *parts):
    if any(isinstance(part, _Reduction) for part in parts):
        raise TypeError("a reduction must be the whole body of a compute")
    if len({part.dtype for part in parts if part.dtype != "bool"}) > 1:
        raise TypeError("the operands' types differ")
    dtype = "bool" if function is operator.gt else parts[-1].dtype
    return _Expr(lambda scope: function(*[part.value(scope) for part in parts]), dtype)


for _function in (operator.add, operator.sub, operator.mul, operator.truediv, operator.gt):
    setattr(_Expr, "__" + _function.__name__ + "__", lambda a, b, function=_function: _call(function, a, b))


class _Axis(_Expr):
    def __init__(self, size):
        self.size, self.dtype = size, "int32"

    def value(self, scope):
        return scope[self]


class _Reduction:
    def __init__(self, function, body, axis):
        self.function, self.body, self.axes = function, body, axis if isinstance(axis, list) else [axis]


class _Tensor:
    def __init__(self, shape, name, element=None):
        self.shape = [SimpleNamespace(value=size) for size in shape]  # not ints, and with no __int__
        axes = [_Axis(size) for size in shape]
        self.body = element(*axes) if element else None
        self.op = SimpleNamespace(name=name, axis=axes, reduce_axis=getattr(self.body, "axes", []))

    def __call__(self, *indices):
        assert len(indices) == len(self.shape)
        return _Expr(lambda scope: self.evaluate(scope["known"])[tuple(index.value(scope) for index in indices)])

    def evaluate(self, known):
        if self not in known:
            axes, reduced = self.op.reduce_axis + self.op.axis, tuple(range(len(self.op.reduce_axis)))
            scope = {axis: grid for axis, grid in zip(axes, numpy.ix_(*[range(axis.size) for axis in axes]))}  # noqa: B905, C416
            values = (self.body.body if reduced else self.body).value(dict(scope, known=known))
            values = numpy.ascontiguousarray(numpy.broadcast_to(values, [axis.size for axis in axes]))
            if reduced and _FAULT == "short sum":
                values = values[:-1]
            known[self] = self.body.function(values, axis=reduced) if reduced else values
        return known[self]


class _Schedule(dict):
    def __missing__(self, tensor):
        bound = []
        stage = SimpleNamespace(bound=bound, reorder=lambda *axes: None, bind=lambda axis, thread: bound.append(thread))
        stage.split = lambda axis, factor: (_Axis(-(-axis.size // factor)), _Axis(factor))
        return self.setdefault(tensor, stage)


def _array(values, place):
    data = values.copy()
    getter = {"numpy" if _ERA == "v0.8" else "asnumpy": data.copy}
    return SimpleNamespace(shape=data.shape, _data=data, _place=place, **getter)


def build(schedule, tensors, target, name):
    def function(*arrays):
        assert {array._place.target for array in arrays} == {target}
        known = {tensor: arrays[number]._data for number, tensor in enumerate(tensors[:-1])}
        result = tensors[-1].evaluate(known).ravel()
        for stage in set(known) - set(tensors[:-1]):
            assert schedule[stage].bound == (["blockIdx.x", "threadIdx.x"] if target == "cuda" else [])
        end = -1 if _FAULT == "short loop" else None
        arrays[-1]._data.ravel()[:end] = result[:end]

    return function


def cpu(number):
    return SimpleNamespace(target="llvm", exist=True)


def _gpu(number):
    return SimpleNamespace(target="cuda", exist=_FAULT != "no cuda")


def _const(value, dtype):
    return _Expr(lambda scope: numpy.dtype(dtype).type(value), dtype)


def _select(condition, yes, no):
    return yes if _FAULT == "no condition" else _call(numpy.where, condition, yes, no)


_te = {
    "placeholder": lambda shape, dtype, name: _Tensor(shape, name),
    "compute": lambda shape, element, name: _Tensor(shape, name, element),
    "reduce_axis": lambda bounds, name: _Axis(bounds[1]),
    "thread_axis": str,
    "create_schedule": lambda op: _Schedule(),
    "sum": lambda body, axis: _Reduction(numpy.sum, body, axis),
    "max": lambda a, b=None, axis=None: _Reduction(numpy.max, a, axis) if axis else _call(numpy.maximum, a, b),
    "exp": lambda x: _call(numpy.exp, x),
    "log": lambda x: _call(numpy.log, x),
}
_split = {"te": SimpleNamespace(**_te), "tir": SimpleNamespace(const=_const, if_then_else=_select)}
nd = SimpleNamespace(array=_array)
globals().update(
    {
        "v0.1": dict(_te, const=_const, select=_select, gpu=_gpu),
        "v0.5": dict(_te, const=_const, if_then_else=_select, gpu=_gpu),
        "v0.7": dict(_split, gpu=_gpu),
        "v0.8": dict(_split, cuda=_gpu),
    }[_ERA]
)
