"""The cases of a table of operator by type, as the host describes them, and their results as it reads them."""

import base64
import json

from .arrays import Array

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401


class Operand:
    """One input: the memory that is `stored`, and unless that is the tensor itself, the `view` of it that is."""

    def __init__(self, described):
        # type: (dict[str, Any]) -> None
        self.stored = Array(described["dtype"], described["stored"], base64.b64decode(described["data"]))
        self.view = None  # type: tuple[list[int], list[int], int] | None
        if "strides" in described:
            self.view = described["shape"], described["strides"], described["offset"]


class Case:
    """One call. If inputs are `differentiated`, the results are their gradients of the first output, by `weights`."""

    def __init__(self, described):
        # type: (dict[str, Any]) -> None
        self.inputs = [Operand(one) for one in described["inputs"]]
        self.differentiated = described["differentiated"]  # type: list[int]
        self._described = described

    @property
    def weights(self):
        # type: () -> Operand
        return Operand(self._described["weights"])

    def apply(self, function, tensors):
        # type: (Callable[..., Any], Sequence[Any]) -> list[Any]
        """The outputs of `function`, when `tensors` stand for the inputs."""
        results = function(*_filled(self._described["args"], tensors), **_filled(self._described["kwargs"], tensors))
        return list(results) if isinstance(results, (list, tuple)) or _is_structseq(results) else [results]


def read_cases(path):
    # type: (str) -> list[Case]
    with open(path) as stream:
        return [Case(described) for described in json.load(stream)]


def write_json(path, value):
    # type: (str, Any) -> None
    with open(path, "w") as stream:
        json.dump(value, stream)


def encoded(array):
    # type: (Array) -> dict[str, Any]
    return {"dtype": array.dtype, "shape": array.shape, "data": base64.b64encode(array.data).decode()}


def not_a_tensor(result, wanted):
    # type: (Any, str) -> TypeError
    found = "None" if result is None else "of type " + type(result).__name__
    return TypeError("the result is {}, and not {}".format(found, wanted))


def _is_structseq(value):
    # type: (Any) -> bool
    """torch's named results are of this kind, which is no tuple on Python 2."""
    return hasattr(type(value), "n_sequence_fields")


def _filled(value, tensors):
    # type: (Any, Sequence[Any]) -> Any
    """Arguments from JSON, where {"input": N} stands for a tensor."""
    if isinstance(value, list):
        return [_filled(item, tensors) for item in value]
    if isinstance(value, dict):
        if list(value) == ["input"]:
            return tensors[value["input"]]
        return {str(name): _filled(item, tensors) for name, item in value.items()}
    return value if isinstance(value, (int, float)) else str(value)  # on Python 2, JSON gives unicode
