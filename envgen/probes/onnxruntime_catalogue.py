"""ONNX's operator for each of the catalogue's, whose arguments are written in torch's way."""

from functools import partial

from .onnx_model import Value

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

# Those that take just tensors, and give one of the same type, or else booleans.
PLAIN = {
    "abs": "Abs",
    "neg": "Neg",
    "sign": "Sign",
    "floor": "Floor",
    "ceil": "Ceil",
    "round": "Round",
    "reciprocal": "Reciprocal",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "sin": "Sin",
    "cos": "Cos",
    "tan": "Tan",
    "asin": "Asin",
    "acos": "Acos",
    "atan": "Atan",
    "sinh": "Sinh",
    "cosh": "Cosh",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "erf": "Erf",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "pow": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "clamp": "Clip",
    "relu": "Relu",
    "selu": "Selu",
    "gelu": "Gelu",
    "hardswish": "HardSwish",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "matmul": "MatMul",
    "bmm": "MatMul",
    "det": "Det",
}
TESTS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual", "isnan": "IsNaN"}


def find(job):
    # type: (dict[str, Any]) -> Any
    return OPERATORS[job["operator"]]


def node(kind, *inputs, **attributes):
    # type: (str, *Any, **Any) -> Value
    """An operator whose output has the type of its first input, as has any plain number among the others."""
    first = inputs[0]
    values = [one if isinstance(one, Value) else first.graph.input(one, first.dtype) for one in inputs]
    return _giving(first.dtype, kind, *values, **attributes)


def _giving(dtype, kind, *inputs, **attributes):
    # type: (str, str, *Value, **Any) -> Value
    return inputs[0].graph.node(kind, inputs, [dtype], attributes)[0]


def _integers(beside, values):
    # type: (Value, Sequence[int]) -> Value
    return beside.graph.input(values, "int64")


def _rank(x):
    # type: (Value) -> int
    return len(x.shape or ())


def convolution(x, filters, bias=None, stride=1, padding=0, dilation=1, groups=1):
    # type: (Value, Value, Value | None, int, int, int, int) -> Value
    count = _rank(x) - 2
    inputs = [x, filters] + ([bias] if bias else [])
    options = {"strides": [stride] * count, "pads": [padding] * 2 * count, "dilations": [dilation] * count}
    return node("Conv", *inputs, group=groups, **options)


def _pool(kind, x, size, stride, padding, **attributes):
    # type: (str, Value, int, int, int, **int) -> Value
    return node(kind, x, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[padding] * 4, **attributes)


def _reduction(kind, x, dim=None):
    # type: (str, Value, int | None) -> Value
    """The axes were an attribute before they became an input."""
    if dim is None:
        return node(kind, x, keepdims=0)
    if x.graph.opset >= (13 if kind == "ReduceSum" else 18):
        return node(kind, x, _integers(x, [dim % _rank(x)]), keepdims=0)
    return node(kind, x, axes=[dim % _rank(x)], keepdims=0)


def _place_of(kind, x, dim):
    # type: (str, Value, int) -> Value
    return _giving("int64", kind, x, axis=dim % _rank(x), keepdims=0)


def _softmax(kind, x, dim):
    # type: (str, Value, int) -> Value
    """Before opset 13, it takes all the axes from `axis` on as one."""
    last = _rank(x) - 1
    if x.graph.opset >= 13 or dim % _rank(x) == last:
        return node(kind, x, axis=dim % _rank(x))
    order = list(range(_rank(x)))
    order[dim], order[last] = last, dim
    return node("Transpose", node(kind, node("Transpose", x, perm=order), axis=last), perm=order)


OPERATORS = {
    "add": lambda a, b, alpha=1: node("Add", a, b if alpha == 1 else node("Mul", b, alpha)),
    "where": lambda mask, a, b: _giving(a.dtype, "Where", mask, a, b),
    "leaky_relu": lambda x, slope: node("LeakyRelu", x, alpha=slope),
    "elu": lambda x, alpha: node("Elu", x, alpha=alpha),
    "softmax": partial(_softmax, "Softmax"),
    "log_softmax": partial(_softmax, "LogSoftmax"),
    "sum": partial(_reduction, "ReduceSum"),
    "mean": partial(_reduction, "ReduceMean"),
    "logsumexp": partial(_reduction, "ReduceLogSumExp"),
    "cumsum": lambda x, dim: node("CumSum", x, x.graph.input(dim % _rank(x), "int32")),
    "max": lambda x, dim: (_reduction("ReduceMax", x, dim), _place_of("ArgMax", x, dim)),
    "min": lambda x, dim: (_reduction("ReduceMin", x, dim), _place_of("ArgMin", x, dim)),
    "argmax": partial(_place_of, "ArgMax"),
    "argmin": partial(_place_of, "ArgMin"),
    "topk": lambda x, k, dim: x.graph.node("TopK", [x, _integers(x, [k])], [x.dtype, "int64"], {"axis": dim}),
    "permute": lambda x, order: node("Transpose", x, perm=order),
    "cat": lambda parts, dim: node("Concat", *parts, axis=dim),
    "gather": lambda x, dim, index: node("GatherElements", x, index, axis=dim),
    "scatter": lambda x, dim, index, source: node("ScatterElements", x, index, source, axis=dim),
    "index_select": lambda x, dim, index: node("Gather", x, index, axis=dim),
    "addmm": lambda c, a, b, beta=1, alpha=1: node("Gemm", a, b, c, alpha=float(alpha), beta=float(beta)),
    "einsum": lambda equation, a, b: node("Einsum", a, b, equation=equation),
    "conv1d": convolution,
    "conv2d": convolution,
    "conv3d": convolution,
    "conv_transpose2d": lambda x, filters, bias, stride, padding: node(
        "ConvTranspose", x, filters, bias, strides=[stride] * 2, pads=[padding] * 4
    ),
    "max_pool2d": partial(_pool, "MaxPool"),
    "avg_pool2d": partial(_pool, "AveragePool", count_include_pad=1),
    "layer_norm": lambda x, shape, weight, bias, eps: node(
        "LayerNormalization", x, weight, bias, axis=-len(shape), epsilon=eps
    ),
}  # type: dict[str, Callable[..., Any]]
OPERATORS.update({name: partial(node, kind) for name, kind in PLAIN.items()})
OPERATORS.update({name: partial(_giving, "bool", kind) for name, kind in TESTS.items()})
