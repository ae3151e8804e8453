"""Operators as TVM tensor expressions, in the subset of that language which every version has."""

from typing import Any, Callable, List, Sequence

from .tvm_api import Api


def shape_of(tensor: Any) -> List[int]:
    return [int(getattr(size, "value", size)) for size in tensor.shape]


class Kernels:
    """Each method adds one operator's stages, its result last. A reduction must be a stage's whole body."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._te = api.te
        self.stages = []  # type: List[Any]

    def add(self, a: Any, b: Any) -> Any:
        return self._stage(shape_of(a), lambda *i: a(*i) + b(*i))

    def add_const(self, a: Any, value: float) -> Any:
        return self._stage(shape_of(a), lambda *i: a(*i) + self._number(value))

    def multiply(self, a: Any, b: Any) -> Any:
        return self._stage(shape_of(a), lambda *i: a(*i) * b(*i))

    def multiply_const(self, a: Any, value: float) -> Any:
        return self._stage(shape_of(a), lambda *i: a(*i) * self._number(value))

    def matmul(self, a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False) -> Any:
        rows, inner = shape_of(a)[::-1] if transpose_a else shape_of(a)
        columns = shape_of(b)[0 if transpose_b else 1]
        k = self._axis(inner, "k")

        def element(i: Any, j: Any) -> Any:
            left = a(k, i) if transpose_a else a(i, k)
            right = b(j, k) if transpose_b else b(k, j)
            return self._te.sum(left * right, axis=k)

        return self._stage([rows, columns], element)

    def conv2d(self, images: Any, filters: Any) -> Any:
        count, channels, height, width = shape_of(images)
        outputs, _, rows, columns = shape_of(filters)
        c, r, s = self._axis(channels, "c"), self._axis(rows, "r"), self._axis(columns, "s")
        return self._stage(
            [count, outputs, height - rows + 1, width - columns + 1],
            lambda n, o, y, x: self._te.sum(images(n, c, y + r, x + s) * filters(o, c, r, s), axis=[c, r, s]),
        )

    def relu(self, x: Any) -> Any:
        return self._stage(shape_of(x), lambda *i: self._te.max(x(*i), self._number(0)))

    def relu_gradient(self, x: Any, gradient: Any) -> Any:
        zero = self._number(0)
        return self._stage(shape_of(x), lambda *i: self._api.select(x(*i) > zero, gradient(*i), zero))

    def softmax(self, logits: Any) -> Any:
        _, powers, totals = self._exponentials(logits)
        return self._stage(shape_of(logits), lambda i, j: powers(i, j) / totals(i))

    def softmax_cross_entropy(self, logits: Any, labels: Any) -> Any:
        peaks, _, totals = self._exponentials(logits)
        rows, columns = shape_of(logits)
        j, r = self._axis(columns, "j"), self._axis(rows, "r")
        losses = self._stage(
            [rows], lambda i: self._te.sum(labels(i, j) * (self._te.log(totals(i)) + peaks(i) - logits(i, j)), axis=j)
        )
        total = self._stage([1], lambda i: self._te.sum(losses(r), axis=r))
        return self._stage([1], lambda i: total(i) / self._number(rows))

    def reduce_sum(self, a: Any) -> Any:
        k = self._axis(shape_of(a)[0], "k")
        return self._stage(shape_of(a)[1:], lambda *i: self._te.sum(a(k, *i), axis=k))

    def broadcast(self, a: Any, count: int) -> Any:
        return self._stage([count, *shape_of(a)], lambda *i: a(*i[1:]))

    def _exponentials(self, logits: Any) -> List[Any]:
        """Each row's maximum, the exponentials of the logits less that, and each row's sum of those."""
        rows, columns = shape_of(logits)
        m, k = self._axis(columns, "m"), self._axis(columns, "k")
        peaks = self._stage([rows], lambda i: self._te.max(logits(i, m), axis=m))
        powers = self._stage([rows, columns], lambda i, j: self._te.exp(logits(i, j) - peaks(i)))
        return [peaks, powers, self._stage([rows], lambda i: self._te.sum(powers(i, k), axis=k))]

    def _stage(self, shape: Sequence[int], element: Callable[..., Any]) -> Any:
        self.stages.append(self._te.compute(tuple(shape), element, name="stage{}".format(len(self.stages))))
        return self.stages[-1]

    def _axis(self, size: int, name: str) -> Any:
        return self._te.reduce_axis((0, size), name=name)

    def _number(self, value: float) -> Any:
        return self._api.constant(float(value), "float32")
