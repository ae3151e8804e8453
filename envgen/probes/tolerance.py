"""When two arrays agree. The host judges `op` checks with this, and `script` checks get it as `compare_res`.

The limits are those of Ascend's operator tests, which let a share of the elements miss, ignore NaN, and pass any
values that are small enough. Here every element must be within them, and they shrink with the values.
"""

import numpy

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# For each type: the largest absolute or relative error, and what keeps the latter's denominator from zero.
LIMITS = {"float16": (1e-3, 6e-8), "bfloat16": (8e-3, 1e-9), "float32": (1e-4, 1e-9), "float64": (1e-4, 1e-9)}
FLOAT16_SPACING = 2.0**-24  # between its smallest values
# The gap between 1 and the next value of each type.
EPSILONS = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}


def compare(actual, expected, rtol=None, atol=None, equal_nan=False, dtype=None):
    # type: (Any, Any, float | None, float | None, bool, str | None) -> tuple[str | None, dict[str, Any]]
    """What differs (None if nothing does), and the errors measured.

    With `rtol` or `atol`, an element may be off by atol + rtol * |expected| instead. Integers must be equal.
    `dtype` names the type that the values had, if numpy lacks it.
    """
    if actual.shape != expected.shape:
        return "the shape is {}, not {}".format(actual.shape, expected.shape), {}
    if actual.dtype != expected.dtype:
        return "the type is {}, not {}".format(actual.dtype, expected.dtype), {}
    wide = "complex128" if actual.dtype.kind == "c" else "float64"
    got, want = actual.astype(wide).ravel(), expected.astype(wide).ravel()
    limit, floor = LIMITS.get(dtype or actual.dtype.name, LIMITS["float32"])
    with numpy.errstate(invalid="ignore", over="ignore"):
        same = (got == want) | (numpy.isnan(got) & numpy.isnan(want) & bool(equal_nan))  # equal infinities too
        absolute = numpy.where(same, 0.0, numpy.abs(got - want))
        sizes = numpy.maximum(numpy.abs(got), numpy.abs(want))
        relative = numpy.where(same, 0.0, absolute / (sizes + floor))
        if rtol is not None or atol is not None:
            rule = "rtol {:g}, atol {:g}".format(rtol or 0, atol or 0)
            good = same | (numpy.isfinite(absolute) & (absolute <= (atol or 0) + (rtol or 0) * abs(want)))
        elif actual.dtype.kind in "iub":  # integers and booleans
            rule = "exact"
            good = (actual == expected).ravel()
        else:
            least = max(limit * _scale(sizes), FLOAT16_SPACING if actual.dtype == "float16" else 0.0)
            rule = "{:g}".format(limit) if least == limit else "{:g} relative or {:.2g} absolute".format(limit, least)
            good = numpy.isfinite(absolute) & (same | (absolute <= least) | (absolute <= limit * sizes))
    finite = numpy.isfinite(absolute)
    metrics = {
        "elements": int(got.size),
        "mismatches": int((~good).sum()),
        "max_abs_error": float(absolute[finite].max()) if finite.any() else None,
        "max_rel_error": float(relative[finite].max()) if finite.any() else None,
        "tolerance": rule,
    }
    real_type = dtype or actual.real.dtype.name
    if real_type in EPSILONS and finite.any():
        metrics["dtype"] = real_type
        metrics["max_ulp_error"] = _in_last_places(absolute[finite], want[finite], real_type)
    if good.all():
        return None, metrics
    return describe_worst(got.reshape(actual.shape), want, good, rule), metrics


def _in_last_places(errors, expected, dtype):
    # type: (Any, Any, str) -> float
    """The largest error, in units of its value's last place. A small value counts as a typical one: terms cancel."""
    if not errors.any():
        return 0.0
    sizes = numpy.where(numpy.isfinite(expected), numpy.abs(expected), 0.0)
    typical = max(_scale(sizes), float(numpy.median(sizes)))
    least = FLOAT16_SPACING if dtype == "float16" else numpy.finfo("float64").tiny
    units = EPSILONS[dtype] * numpy.maximum(sizes, typical)
    with numpy.errstate(over="ignore"):
        return round(float((errors / numpy.maximum(units, least)).max()), 1)


def _scale(sizes):
    # type: (Any) -> float
    """Their root mean square, but 1 at most: a few huge values, as in a mask, must not excuse the others."""
    sizes = sizes[numpy.isfinite(sizes)]
    largest = sizes.max() if sizes.size else 0.0
    return min(1.0, float(largest * numpy.sqrt(numpy.mean((sizes / largest) ** 2)))) if largest else 1.0


def describe_worst(actual, expected, good, rule):
    # type: (Any, Any, Any, str) -> str
    """How many elements are not `good`, and the one of them that is furthest off."""
    got, want = actual.ravel(), expected.ravel()
    wrong = numpy.flatnonzero(~good)
    with numpy.errstate(invalid="ignore", over="ignore"):
        distance = numpy.abs(got[wrong] * 1.0 - want[wrong] * 1.0)
    worst = wrong[numpy.argmax(numpy.where(numpy.isfinite(distance), distance, numpy.inf))]
    index = [int(part) for part in numpy.unravel_index(worst, actual.shape or (1,))]
    difference = "{} of {} elements differ (tolerance {})".format(wrong.size, got.size, rule)
    nans = int((numpy.isnan(got[wrong]) | numpy.isnan(want[wrong])).sum())
    if nans:
        difference += ", {} NaN".format(nans)
    values = [str(one[worst]) if one.dtype.kind in "iub" else "{:.9g}".format(one[worst]) for one in (got, want)]
    return difference + "; the worst, at {}, is {} and should be {}".format(index, *values)
