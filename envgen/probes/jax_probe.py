"""Operators on JAX, compiled by XLA for the CPU or for CUDA."""

import os
import re
from contextlib import contextmanager
from functools import partial

import jax
import jax.numpy as jnp
import numpy

from .arrays import Array
from .cases import not_a_tensor

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator, Sequence  # noqa: F401

    from .cases import Case  # noqa: F401

NO_KERNEL = re.compile(r"UNIMPLEMENTED|unsupported (d|data )?type|does not accept dtype|not implemented", re.IGNORECASE)
WIDE_TYPES = ("float64", "int64")


class Probe:
    def __init__(self, device):
        # type: (str) -> None
        self.facts = {"version": str(jax.__version__)}
        self.notes = []  # type: list[str]
        self.device = device
        # JAX would take three quarters of the card's memory, which may be in use.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        # By default, a recent card multiplies float32 as TF32.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        if "jax_default_matmul_precision" in getattr(jax.config, "values", ()):
            jax.config.update("jax_default_matmul_precision", "float32")
        self._platform = "gpu" if device == "cuda" else "cpu"
        # This raises an error if jaxlib cannot use the card, where JAX by itself would fall back to the CPU.
        self._device = jax.devices(self._platform)[0]
        if device != "cpu":
            self.facts["device_name"] = str(self._device.device_kind)

    def add(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply(jnp.add, a, b)

    def matmul(self, a, b):
        # type: (Array, Array) -> list[Array]
        return self._apply(partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST), a, b)

    def conv2d(self, images, filters, stride, padding):
        # type: (Array, Array, int, int) -> list[Array]
        def convolve(x, w):
            # type: (Any, Any) -> Any
            widths = [(padding, padding)] * 2
            return jax.lax.conv_general_dilated(x, w, (stride, stride), widths, precision=jax.lax.Precision.HIGHEST)

        return self._apply(convolve, images, filters)

    def call(self, function, case):
        # type: (Callable[..., Any], Case) -> list[Array]
        with _keeping_types([operand.stored for operand in case.inputs]):
            inputs = [self._put(operand.stored) for operand in case.inputs]
            if not case.differentiated:
                return [self._array(result) for result in case.apply(function, inputs)]

            def first_output(*varied):
                # type: (*Any) -> Any
                by_number = dict(zip(case.differentiated, varied))
                return case.apply(function, [by_number.get(number, one) for number, one in enumerate(inputs)])[0]

            _, backward = jax.vjp(first_output, *[inputs[number] for number in case.differentiated])
            # A gradient of zeros is made where JAX puts new arrays, so it is the forward case that shows the device.
            return [Array.from_numpy(numpy.asarray(slope)) for slope in backward(self._put(case.weights.stored))]

    @staticmethod
    def lacks(message):
        # type: (str) -> bool
        return bool(NO_KERNEL.search(message))

    def round_trip(self, array):
        # type: (Array) -> Array
        return self._array(self._put(array))

    def _apply(self, operator, *arrays):
        # type: (Callable[..., Any], *Array) -> list[Array]
        """An operator runs where its operands were put."""
        return [self._array(operator(*[self._put(array) for array in arrays]))]

    def _put(self, array):
        # type: (Array) -> Any
        placed = jax.device_put(array.numpy(jnp.bfloat16 if array.dtype == "bfloat16" else None), self._device)
        if placed.dtype.name != array.dtype:
            raise RuntimeError("JAX has turned an input of {} into {}".format(array.dtype, placed.dtype.name))
        return placed

    def _array(self, result):
        # type: (Any) -> Array
        """The bytes of a result, which must be on the device. An empty one has not been computed anywhere."""
        if not hasattr(result, "block_until_ready"):
            raise not_a_tensor(result, "an array of JAX's")
        devices = result.devices() if hasattr(result, "devices") else [result.device_buffer.device()]
        for device in devices if result.size else ():
            if device.platform != self._platform:
                raise RuntimeError("the result is on {}, not on {}".format(device.platform, self.device))
        return Array.from_numpy(numpy.asarray(result))


@contextmanager
def _keeping_types(arrays):
    # type: (Sequence[Array]) -> Iterator[None]
    """JAX halves 64-bit types unless told not to. That changes how it promotes the others, so they go without."""
    if not any(array.dtype in WIDE_TYPES for array in arrays):
        yield
    else:
        with in_64_bits():
            yield


@contextmanager
def in_64_bits():
    # type: () -> Iterator[None]
    if not hasattr(jax.config, "jax_enable_x64"):
        raise NotImplementedError("JAX {} cannot change to 64 bits as it runs".format(jax.__version__))
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", before)
