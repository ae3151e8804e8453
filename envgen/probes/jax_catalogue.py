"""JAX's function for each operator of the catalogue, whose arguments are written in torch's way."""

from functools import partial

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax import lax

from .jax_probe import in_64_bits

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

# Those that take the same arguments, by their names under `jax`. Any other that is not adapted below is jax.numpy's.
PATHS = {
    "neg": "numpy.negative",
    "rsqrt": "lax.rsqrt",
    "asin": "numpy.arcsin",
    "acos": "numpy.arccos",
    "atan": "numpy.arctan",
    "sigmoid": "nn.sigmoid",
    "erf": "lax.erf",
    "erfc": "lax.erfc",
    "lgamma": "lax.lgamma",
    "sub": "numpy.subtract",
    "mul": "numpy.multiply",
    "div": "numpy.divide",
    "pow": "numpy.power",
    "atan2": "numpy.arctan2",
    "clamp": "numpy.clip",
    "eq": "numpy.equal",
    "ne": "numpy.not_equal",
    "lt": "numpy.less",
    "le": "numpy.less_equal",
    "gt": "numpy.greater",
    "ge": "numpy.greater_equal",
    "relu": "nn.relu",
    "relu6": "nn.relu6",
    "leaky_relu": "nn.leaky_relu",
    "elu": "nn.elu",
    "selu": "nn.selu",
    "silu": "nn.silu",
    "hardswish": "nn.hard_swish",
    "softplus": "nn.softplus",
    "softsign": "nn.soft_sign",
    "logsigmoid": "nn.log_sigmoid",
    "glu": "nn.glu",
    "softmax": "nn.softmax",
    "log_softmax": "nn.log_softmax",
    "norm": "numpy.linalg.norm",
    "logsumexp": "scipy.special.logsumexp",
    "all_true": "numpy.all",
    "any_true": "numpy.any",
    "permute": "numpy.transpose",
    "repeat": "numpy.tile",
    "cat": "numpy.concatenate",
    "bmm": "numpy.matmul",
    "mv": "numpy.matmul",
    "inverse": "numpy.linalg.inv",
    "det": "numpy.linalg.det",
    "cholesky": "numpy.linalg.cholesky",
}


def find(job):
    # type: (dict[str, Any]) -> Any
    name = job["operator"]
    if name in ADAPTED:
        return ADAPTED[name]
    path = PATHS.get(name, "numpy." + name)
    found = jax  # type: Any
    for part in path.split("."):
        found = getattr(found, part, None)
    if found is None:
        raise NotImplementedError("JAX {} has no jax.{}".format(jax.__version__, path))
    return found


def _convolution(x, filters, bias, stride=1, padding=0, dilation=1, groups=1):
    # type: (Any, Any, Any, int, int, int, int) -> Any
    count = x.ndim - 2
    widths = [(padding, padding)] * count
    result = lax.conv_general_dilated(
        x, filters, [stride] * count, widths, rhs_dilation=[dilation] * count, feature_group_count=groups
    )
    return result + bias.reshape([-1] + [1] * count)


def _pooled(x, start, combine, size, stride, padding):
    # type: (Any, float, Callable[..., Any], int, int, int) -> Any
    widths = [(0, 0), (0, 0), (padding, padding), (padding, padding)]
    return lax.reduce_window(x, start, combine, (1, 1, size, size), (1, 1, stride, stride), widths)


def _with_int64(function):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """The catalogue wants indices and sums of integers as int64, which JAX gives only when it is told to."""

    def widened(x, *args):
        # type: (Any, *Any) -> Any
        with in_64_bits():
            return function(x, *args)

    return widened


def _widening_integers(function):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    return lambda x, *args: function(x, *args, dtype=None if jnp.issubdtype(x.dtype, jnp.floating) else "int64")


def _top(x, count, dim):
    # type: (Any, int, int) -> Sequence[Any]
    values, places = lax.top_k(jnp.swapaxes(x, dim, -1), count)
    return jnp.swapaxes(values, dim, -1), jnp.swapaxes(places, dim, -1).astype("int64")


ADAPTED = {
    "add": lambda a, b, alpha=1: jnp.add(a, b if alpha == 1 else alpha * b),
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "sum": _with_int64(_widening_integers(jnp.sum)),
    "prod": _with_int64(_widening_integers(jnp.prod)),
    "cumsum": _with_int64(_widening_integers(jnp.cumsum)),
    "var": partial(jnp.var, ddof=1),
    "std": partial(jnp.std, ddof=1),
    "max": _with_int64(lambda x, dim: (jnp.max(x, dim), jnp.argmax(x, dim))),
    "min": _with_int64(lambda x, dim: (jnp.min(x, dim), jnp.argmin(x, dim))),
    "argmax": _with_int64(jnp.argmax),
    "argmin": _with_int64(jnp.argmin),
    "sort": _with_int64(lambda x, dim: (jnp.sort(x, dim), jnp.argsort(x, dim).astype("int64"))),
    "topk": _with_int64(_top),
    "to_float32": lambda x: x.astype("float32"),
    "gather": lambda x, dim, index: jnp.take_along_axis(x, index, dim),
    "index_select": lambda x, dim, index: jnp.take(x, index, dim),
    "index_add": lambda x, dim, index, source: x.at[(slice(None),) * dim + (index,)].add(source),
    "conv1d": _convolution,
    "conv2d": _convolution,
    "conv3d": _convolution,
    "max_pool2d": lambda x, size, stride, padding: _pooled(x, -float("inf"), lax.max, size, stride, padding),
    "avg_pool2d": lambda x, size, stride, padding: _pooled(x, 0.0, lax.add, size, stride, padding) / size**2,
}  # type: dict[str, Callable[..., Any]]
