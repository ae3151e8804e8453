"""The ten metrics of Huawei's comparer, in two passes over blocks that stay in the processor's cache.

x is the actual tensor and y the expected one. The first pass finds what the second needs: the ranges that the KL
divergence scales by, and the means.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from envgen.dump.storage import SLAB, read, value_type
from envgen.dump.tensors import Array, Shape, Tensor

_BLOCK = 1 << 15
_ZERO = 2.220446049250313e-16  # magnitudes up to this count as zero
_KL_FLOOR = 1.1920928955078125e-07
_TINY = 5e-324
_FLOAT32_SAFE = (1e-9, 1e12)  # largest magnitudes whose squares and quotients float32 can sum

_Block = tuple[int, Array, Array]  # the flat index of its first element, x and y


class Metrics(msgspec.Struct, frozen=True, kw_only=True):
    """How far apart two tensors are, over the positions where both are finite. None means undefined."""

    cosine: float | None = None
    max_abs_error: float | None = None
    accumulated_relative_error: float | None = None
    relative_euclidean_distance: float | None = None
    kl_divergence: float | None = None
    actual_mean: float | None = None
    actual_std: float | None = None
    expected_mean: float | None = None
    expected_std: float | None = None
    mean_abs_error: float | None = None
    rmse: float | None = None
    max_relative_error: float | None = None
    mean_relative_error: float | None = None
    max_abs_error_index: Shape | None = None
    actual_nan: int = 0
    actual_inf: int = 0
    expected_nan: int = 0
    expected_inf: int = 0
    nonfinite_mismatches: int = 0  # positions with a NaN or Inf that the other side does not share


class _Spread(msgspec.Struct):
    """The running sums of one side."""

    low: float = math.inf
    high: float = -math.inf
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    centred_total: float = 0.0
    centred_squares: float = 0.0
    mass: float = 0.0  # the sum of its shifted values

    def survey(self, values: Array, ones: Array) -> bool:
        """Take in a block; False if it is not all finite."""
        low, high = float(np.minimum.reduce(values)), float(np.maximum.reduce(values))
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.count += len(values)
        self.total += float(values.dot(ones))
        self.squares += float(values.dot(values))
        return math.isfinite(low) and math.isfinite(high)

    def shift(self, values: Array, ones: Array, out: Array) -> Array:
        """Take in a block again, and return it in proportion to its distribution for the KL divergence."""
        if self._far_from_zero():
            np.subtract(values, self.mean(), out)
            self.centred_total += float(out.dot(ones))
            self.centred_squares += float(out.dot(out))
        if self.high > self.low:  # dividing by the range would cancel out again
            np.subtract(values, self.low, out).clip(_KL_FLOOR * (self.high - self.low) or _TINY, math.inf, out)
        else:
            out.fill(1)
        self.mass += float(out.dot(ones))
        return out

    def mean(self) -> float:
        return min(max(self.total / self.count, self.low), self.high)

    def std(self) -> float:
        total, squares = (
            (self.centred_total, self.centred_squares) if self._far_from_zero() else (self.total, self.squares)
        )
        return math.sqrt(max(squares - total * total / self.count, 0) / self.count)

    def _far_from_zero(self) -> bool:
        """Whether the mean would swamp a variance taken from the plain sums."""
        return self.total * self.total > 0.5 * self.squares * self.count

    def suits_float32(self) -> bool:
        largest = max(-self.low, self.high)
        return largest == 0 or _FLOAT32_SAFE[0] < largest < _FLOAT32_SAFE[1]


def measure(actual: Tensor, expected: Tensor) -> Metrics:
    """Compare two tensors with the same number of elements."""
    # float32 is twice as fast, and is all that float32 data needs unless its squares leave the range.
    narrow = actual.size > _BLOCK and all(np.can_cast(value_type(t), np.float32) for t in (actual, expected))
    with np.errstate(all="ignore"):
        blocks = _blocks(actual, expected, np.float32 if narrow else np.float64)
        x, y, finite = _survey(blocks())
        if finite and (not narrow or (x.suits_float32() and y.suits_float32())):
            return _compute(blocks(), x, y, actual.shape)
        blocks = _blocks(actual, expected, np.float64)
        x, y, _ = _survey(_finite_only(blocks()))
        metrics = _compute(blocks(), x, y, actual.shape, masked=True)
        return msgspec.structs.replace(metrics, **_count_nonfinite(blocks()))


def _blocks(actual: Tensor, expected: Tensor, dtype: type[np.floating[Any]]) -> Callable[[], Iterable[_Block]]:
    """A way to go through both tensors, any number of times. A complex number counts as two real ones."""
    size = actual.size
    parts = 2 if actual.dtype.startswith("complex") or expected.dtype.startswith("complex") else 1

    def generate() -> Iterator[_Block]:
        for start in range(0, size, SLAB):
            x, y = read(actual, start, min(start + SLAB, size)), read(expected, start, min(start + SLAB, size))
            if parts == 2:
                x, y = x.astype(np.complex128).view(np.float64), y.astype(np.complex128).view(np.float64)
            for at in range(0, len(x), _BLOCK):
                part = slice(at, at + _BLOCK)
                yield start * parts + at, x[part].astype(dtype, copy=False), y[part].astype(dtype, copy=False)

    if size > SLAB:
        return generate
    held = list(generate())
    return lambda: held


def _finite_only(blocks: Iterable[_Block]) -> Iterator[_Block]:
    for start, x, y in blocks:
        if (keep := np.isfinite(x) & np.isfinite(y)).any():
            yield start, x[keep], y[keep]


def _count_nonfinite(blocks: Iterable[_Block]) -> dict[str, int]:
    counts = dict.fromkeys(("actual_nan", "actual_inf", "expected_nan", "expected_inf", "nonfinite_mismatches"), 0)
    for _, x, y in blocks:
        x_nan, x_inf, y_nan, y_inf = np.isnan(x), np.isinf(x), np.isnan(y), np.isinf(y)
        mismatches = (x_nan != y_nan) | ((x_inf | y_inf) & (x != y))
        for name, found in zip(counts, (x_nan, x_inf, y_nan, y_inf, mismatches), strict=True):
            counts[name] += int(np.count_nonzero(found))
    return counts


_ONES = {np.dtype(dtype): np.ones(_BLOCK, dtype) for dtype in (np.float32, np.float64)}  # a dot product sums fastest


def _survey(blocks: Iterable[_Block]) -> tuple[_Spread, _Spread, bool]:
    x_spread, y_spread = _Spread(), _Spread()
    for _, x, y in blocks:
        ones = _ONES[x.dtype][: len(x)]
        if not (x_spread.survey(x, ones) and y_spread.survey(y, ones)):
            return x_spread, y_spread, False
    return x_spread, y_spread, True


def _compute(blocks: Iterable[_Block], xs: _Spread, ys: _Spread, shape: Shape, *, masked: bool = False) -> Metrics:
    if not (count := xs.count):
        return Metrics()
    product = error_sum = error_squares = relative_sum = relative_max = entropy = 0.0
    worst, worst_at, end = -1.0, 0, 0
    ones: Array = np.empty(0)
    first = second = ones
    for start, x, y in blocks:
        end = start + len(x)
        if masked:
            kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
            if not len(kept):
                continue
            x, y = x[kept], y[kept]
        if len(x) != len(ones):
            first, second, ones = np.empty_like(x), np.empty_like(x), _ONES[x.dtype][: len(x)]
        product += float(x.dot(y))

        error = np.abs(np.subtract(x, y, first), first)
        error_sum += float(error.dot(ones))
        error_squares += float(error.dot(error))
        if (largest := float(error[at := int(error.argmax())])) > worst:
            worst, worst_at = largest, start + (int(kept[at]) if masked else at)

        divisor = np.abs(y, second)
        if divisor[divisor.argmin()] <= _ZERO:
            error *= divisor > _ZERO
            divisor.clip(_ZERO, math.inf, divisor)
        relative = np.divide(error, divisor, first)
        relative_sum += float(relative.dot(ones))
        relative_max = max(relative_max, float(relative[relative.argmax()]))

        p, q = xs.shift(x, ones, first), ys.shift(y, ones, second)
        entropy += float(p.dot(np.log(np.divide(p, q, q), q)))

    x_norm, y_norm = math.sqrt(xs.squares), math.sqrt(ys.squares)
    divergence = entropy / xs.mass + math.log(ys.mass) - math.log(xs.mass)
    return Metrics(
        cosine=1.0 if math.prod(shape) == 1 or not worst else _cosine(product, x_norm, y_norm),
        max_abs_error=worst,
        accumulated_relative_error=relative_sum,
        relative_euclidean_distance=math.sqrt(error_squares) / y_norm if y_norm > _ZERO else 0.0,
        kl_divergence=0.0 if divergence < _KL_FLOOR else divergence,
        actual_mean=xs.mean(),
        actual_std=xs.std(),
        expected_mean=ys.mean(),
        expected_std=ys.std(),
        mean_abs_error=error_sum / count,
        rmse=math.sqrt(error_squares / count),
        max_relative_error=relative_max,
        mean_relative_error=relative_sum / count,
        max_abs_error_index=_unravel(worst_at * math.prod(shape) // end, shape) if worst else None,
    )


def _cosine(product: float, x_norm: float, y_norm: float) -> float | None:
    if x_norm <= _ZERO and y_norm <= _ZERO:
        return 1.0
    if min(x_norm, y_norm) <= _ZERO**2 or not math.isfinite(cosine := product / x_norm / y_norm):
        return None
    return max(-1.0, min(cosine, 1.0))


def _unravel(flat: int, shape: Shape) -> Shape:
    index = []
    for size in reversed(shape):
        flat, along = divmod(flat, size)
        index.append(along)
    return tuple(reversed(index))
