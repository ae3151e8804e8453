"""Operators on ONNX Runtime, each as a small model, with the execution provider that every node really ran on."""

import json
import os
import re

import numpy
import onnxruntime

from .arrays import Array
from .onnx_model import Graph
from .onnxruntime_catalogue import OPERATORS, convolution

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

    from .cases import Case  # noqa: F401
    from .onnx_model import Value  # noqa: F401

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
# From which release on each set of operators is used. Kernels for more types come only with later sets.
OPSETS = (((1, 17), 20), ((1, 12), 17), ((1, 8), 14), ((1, 6), 13), ((1, 3), 12))
OLDEST_OPSET = 11
NO_KERNEL = re.compile(
    r"NOT_IMPLEMENTED|No Op registered for|Type Error: Type '\S+' of input parameter .* is invalid"
    r"|Can't reduce on dim with value of 0"
)
ONLY_ERRORS = 3  # a level of logging


class Probe:
    def __init__(self, device):
        # type: (str) -> None
        release = tuple(int(number) for number in re.findall(r"\d+", onnxruntime.__version__)[:2])
        self._opset = next((opset for first, opset in OPSETS if release >= first), OLDEST_OPSET)
        self.facts = {"version": str(onnxruntime.__version__), "opset": self._opset}  # type: dict[str, Any]
        self.notes = []  # type: list[str]
        self.device = device
        self._provider = PROVIDERS[device]
        available = onnxruntime.get_available_providers()
        if self._provider not in available:
            said = "the machine has the device, but this onnxruntime has only {}; onnxruntime-gpu has {}"
            raise RuntimeError(said.format(", ".join(available), self._provider))
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # only recent releases have an option for it
        if device == "cuda" and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()  # CUDA's libraries, where pip has installed them

    def add(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply(OPERATORS["add"], a, b)

    def matmul(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply(OPERATORS["matmul"], a, b)

    def conv2d(self, images, filters, stride, padding):
        # type: (Array, Array, int, int) -> list[Array]
        return self._apply(lambda x, w: convolution(x, w, stride=stride, padding=padding), images, filters)

    def call(self, function, case):
        # type: (Callable[..., Any], Case) -> list[Array]
        graph = Graph(self._opset)
        return self._run(graph, case.apply(function, [_input(graph, operand.stored) for operand in case.inputs]))

    @staticmethod
    def lacks(message):
        # type: (str) -> bool
        return bool(NO_KERNEL.search(message))

    def round_trip(self, array):
        # type: (Array) -> Array
        return self._apply(OPERATORS["abs"], array)[0]

    def _apply(self, operator, *arrays):
        # type: (Callable[..., Any], *Array) -> list[Array]
        graph = Graph(self._opset)
        return self._run(graph, [operator(*[_input(graph, array) for array in arrays])])

    def _run(self, graph, outputs):
        # type: (Graph, Sequence[Value]) -> list[Array]
        fetched = [graph.cast(value, "float32") if value.dtype == "bfloat16" else value for value in outputs]
        session = self._session(graph.model(fetched))
        try:
            results = session.run([value.name for value in fetched], graph.feed)
        finally:
            providers = _providers_of_nodes(session.end_profiling())
        self.facts["placed_on"] = ", ".join(sorted(providers))
        if not providers:
            raise RuntimeError("ONNX Runtime's profile does not say where the model ran")
        if providers != {self._provider}:
            # It does that without a word where the device has no kernel for an operator or its type.
            raise NotImplementedError("the model ran on {}, not on {}".format(self.facts["placed_on"], self._provider))
        return [_array(result, value.dtype) for result, value in zip(results, outputs)]

    def _session(self, model):
        # type: (bytes) -> Any
        options = onnxruntime.SessionOptions()
        options.enable_profiling = True
        options.log_severity_level = ONLY_ERRORS
        session = onnxruntime.InferenceSession(model, options, providers=[self._provider])
        session.disable_fallback()  # to the CPU, after an error
        if self._provider not in session.get_providers():
            said = "{} did not start, and ONNX Runtime fell back to {}"
            raise RuntimeError(said.format(self._provider, ", ".join(session.get_providers())))
        return session


def _providers_of_nodes(profile):
    # type: (str) -> set[str]
    with open(profile) as stream:
        events = json.load(stream)
    os.remove(profile)
    return {event["args"]["provider"] for event in events if "provider" in event.get("args", {})}


def _input(graph, array):
    # type: (Graph, Array) -> Value
    if array.dtype == "bfloat16":  # which is the upper half of a float32
        bits = array.numpy("uint16").astype("uint32") << numpy.uint32(16)
        return graph.input(numpy.asarray(bits, "uint32").view("float32"), array.dtype)
    return graph.input(array.numpy(), array.dtype)


def _array(result, dtype):
    # type: (Any, str) -> Array
    if dtype == "bfloat16" and result.dtype == "float32":
        return Array(dtype, result.shape, (result.ravel().view("uint32") >> 16).astype("uint16").tobytes())
    return Array.from_numpy(result)
