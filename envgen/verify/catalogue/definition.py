"""How an operator of the catalogue is written down: what to call, with what, and what it should give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from envgen.verify.ops import Tensor

FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("int32", "int64")
NUMBERS = (*FLOATS, *INTEGERS)
EVERY_TYPE = (*NUMBERS, "bool")


@dataclass(frozen=True)
class Input:
    """A tensor to draw. Up to a hundred of its values are distinct in every type, so that an order is unique."""

    shape: tuple[int, ...]
    low: float = -2.0
    high: float = 2.0
    dtype: str | None = None
    """Its own type, as for indices and masks. Otherwise it has the type under test."""
    has_gradient: bool = True
    adjust: Callable[[Tensor], Tensor] | None = None
    """Gives the drawn values a property that the operator needs."""

    def __repr__(self) -> str:
        return f"{self.dtype or 'tensor'}{list(self.shape)}"


def tensor(*shape: int, low: float = -2.0, high: float = 2.0) -> Input:
    return Input(shape, low, high)


def positive(*shape: int) -> Input:
    return Input(shape, 0.25, 3.0)


def indices(*shape: int, below: int) -> Input:
    return Input(shape, 0, below, "int64")


def mask(*shape: int) -> Input:
    return Input(shape, dtype="bool")


def constant(drawn: Input) -> Input:
    """The same, with no gradient taken."""
    return replace(drawn, has_gradient=False)


@dataclass(frozen=True)
class Call:
    """The arguments of one call. The operator and its reference get the same."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    types: tuple[str, ...] = EVERY_TYPE

    def only(self, *types: str) -> Call:
        return replace(self, types=types)

    def __str__(self) -> str:
        named = [f"{name}={value!r}" for name, value in self.kwargs.items()]
        return f"({', '.join([*map(repr, self.args), *named])})"


def call(*args: Any, **kwargs: Any) -> Call:
    return Call(args, kwargs)


@dataclass(frozen=True)
class Operator:
    """One row of the table. Its first call is also made on strided and on transposed inputs."""

    name: str
    reference: Callable[..., Any]
    """Gives an array, or a tuple of them. Floating-point inputs come as float64."""
    calls: Sequence[Call]
    types: tuple[str, ...] = FLOATS
    paths: tuple[str, ...] = ()
    """Its names under `torch`, of which the first that this version has is used. The default is `name`."""
    exact: bool = False
    """It picks, moves or compares values, and rounds nothing."""
    sums: bool = False
    """It adds many terms, which a library may do in a 16-bit type itself."""
    is_product: bool = False
    """It runs on a device's matrix unit."""
    has_gradient: bool = True
    may_jump: bool = False
    """It may round a value and then cut or branch on it, so that a result or a slope lands on either side of a step."""
    large_integers: bool = False
    """Its integers are too large to survive a detour through floating point."""


def functional(name: str, reference: Callable[..., Any], calls: Sequence[Call], **options: Any) -> Operator:
    """An operator of torch.nn.functional."""
    return Operator(name, reference, calls, paths=(f"nn.functional.{name}",), **options)


def with_inputs(value: Any, change: Callable[[Input], Any]) -> Any:
    """Arguments with each Input in them replaced, in order."""
    if isinstance(value, Input):
        return change(value)
    if isinstance(value, list | tuple):
        return [with_inputs(item, change) for item in value]
    if isinstance(value, dict):
        return {name: with_inputs(item, change) for name, item in value.items()}
    return value
