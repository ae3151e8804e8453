"""Operators on PyTorch, from 1.0 to today, on the CPU, CUDA or an Ascend NPU."""

import ctypes
import re
from functools import partial

import torch

from .arrays import Array
from .cases import not_a_tensor

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from .cases import Case, Operand  # noqa: F401

# Switches that trade precision for speed. Each is turned off in the versions that have it.
SHORTCUTS = (
    "backends.cuda.matmul.allow_tf32",
    "backends.cuda.matmul.allow_fp16_reduced_precision_reduction",
    "backends.cudnn.allow_tf32",
)
NPU_SHORTCUTS = ("npu.matmul.allow_hf32", "npu.conv.allow_hf32")
# How the versions of torch and of its device plug-ins say that they have no kernel for a type, or for an empty batch.
NO_KERNEL = re.compile(
    r"not implemented|not supported|unsupported (data|scalar)? ?d?type|does(n't| not) support"
    r"|only (supports?|implemented)|Could not run '.*' with arguments from|non-empty .* tensor expected"
    r"|CU(BLAS|DNN)_STATUS_NOT_SUPPORTED",
    re.IGNORECASE,
)
# CUDA itself says "operation not supported" when the install is at fault.
DEVICE_FAULT = re.compile(r"CUDA (driver )?error: (?!CUBLAS)")


def turn_off(path):
    # type: (str) -> None
    """Set torch.PATH to False, if this version has it."""
    parents, _, name = path.rpartition(".")
    owner = torch  # type: Any
    for part in parents.split("."):
        owner = getattr(owner, part, None)
    try:
        getattr(owner, name)
    except (AttributeError, AssertionError):  # 1.7 to 1.10 assert that they know the name
        return
    setattr(owner, name, False)


class Probe:
    def __init__(self, device):
        # type: (str) -> None
        self.facts = {"version": str(torch.__version__)}
        self.notes = []  # type: list[str]
        self.device = device if device == "cpu" else device + ":0"
        if device == "npu" and not hasattr(torch, "npu"):
            import torch_npu  # noqa: F401  (the 1.5.0 fork has NPU support built in; later versions add it here)
        if device != "cpu":
            backend = getattr(torch, device)
            if not backend.is_available():
                raise RuntimeError("the machine has the device, but torch.{}.is_available() is False".format(device))
            backend.set_device(self.device)
            name = backend.get_device_name(0) if hasattr(backend, "get_device_name") else device
            self.facts["device_name"] = str(name)
        for path in NPU_SHORTCUTS if device == "npu" else SHORTCUTS:
            turn_off(path)

    def add(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply("add", torch.add, a, b)

    def matmul(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply("matmul", torch.matmul, a, b)

    def conv2d(self, images, filters, stride, padding):
        # type: (Array, Array, int, int) -> list[Array]
        operator = partial(torch.nn.functional.conv2d, stride=stride, padding=padding)
        return self._apply("conv2d", operator, images, filters)

    def _apply(self, name, operator, *arrays):
        # type: (str, Callable[..., Any], *Array) -> list[Array]
        tensors = [self.tensor(array) for array in arrays]
        try:
            result = operator(*tensors)
        except RuntimeError as error:
            if self.device != "cpu" or arrays[0].dtype != "float16" or "Half" not in str(error):
                raise
            note = "torch {} has no float16 {} on the CPU: computed in float32 and cast back"
            self.notes.append(note.format(torch.__version__, name))
            result = operator(*[tensor.float() for tensor in tensors]).half()
        return [self.array(result)]

    def call(self, function, case):
        # type: (Callable[..., Any], Case) -> list[Array]
        inputs = [self._operand(one) for one in case.inputs]
        differentiated = [inputs[number].requires_grad_() for number in case.differentiated]
        results = case.apply(function, inputs)
        for result in results:
            if not torch.is_tensor(result):
                raise not_a_tensor(result, "a tensor")
        if differentiated:
            found = torch.autograd.grad(results[0], differentiated, self._operand(case.weights), allow_unused=True)
            results = [torch.zeros_like(one) if slope is None else slope for one, slope in zip(differentiated, found)]
        return [self.array(result) for result in results]

    @staticmethod
    def lacks(message):
        # type: (str) -> bool
        return bool(NO_KERNEL.search(message) and not DEVICE_FAULT.search(message))

    def round_trip(self, array):
        # type: (Array) -> Array
        return self.array(self.tensor(array))

    def _operand(self, operand):
        # type: (Operand) -> Any
        """The host has laid out the memory, so that no other operator has a part in making a strided input."""
        dtype = operand.stored.dtype
        is_only_a_name = dtype == "bfloat16" and not hasattr(torch, "result_type")  # as in 1.2
        if is_only_a_name or not hasattr(torch, dtype):
            raise NotImplementedError("torch {} has no {}".format(torch.__version__, dtype))
        tensor = self.tensor(operand.stored)
        return tensor.as_strided(*operand.view).detach() if operand.view else tensor

    def holds(self, tensor):
        # type: (Any) -> bool
        """Whether the tensor is on the device."""
        return bool(tensor.device.type == self.device.partition(":")[0])

    def array(self, result):
        # type: (Any) -> Array
        """The bytes of a result, which must be on the device."""
        if not self.holds(result):
            raise RuntimeError("the result is on {}, not on {}".format(result.device, self.device))
        result = result.detach().cpu().contiguous()
        data = ctypes.string_at(result.data_ptr(), result.numel() * result.element_size())
        return Array(str(result.dtype).rpartition(".")[2], result.shape, data)

    def tensor(self, array):
        # type: (Array) -> Any
        """The array on the device. Its bytes are copied in, since the image may have no numpy."""
        tensor = torch.empty(array.shape, dtype=getattr(torch, array.dtype))
        ctypes.memmove(tensor.data_ptr(), array.data, len(array.data))
        return tensor.to(self.device)
