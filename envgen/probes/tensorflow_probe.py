"""Operators on TensorFlow 1 and 2, in a graph, with the device that each one really ran on."""

import re

import numpy
import tensorflow

from .arrays import Array
from .cases import not_a_tensor

MYPY = False
if MYPY:
    from typing import Any, Callable, Sequence  # noqa: F401

    from .cases import Case  # noqa: F401

tf = tensorflow if hasattr(tensorflow, "Session") else tensorflow.compat.v1
NO_KERNEL = re.compile(
    r"No OpKernel was registered|Could not find (valid )?device for node|no supported kernel for"
    r"|not in (the )?list of allowed values|Could not satisfy device specification"
)


class Probe:
    def __init__(self, device):
        # type: (str) -> None
        self.facts = {"version": str(tensorflow.__version__)}  # type: dict[str, Any]
        self.notes = []  # type: list[str]
        self.device = device
        self._kind = "GPU" if device == "cuda" else "CPU"
        self._place = "/device:{}:0".format(self._kind)
        experimental = getattr(getattr(tensorflow, "config", None), "experimental", None)
        if experimental and hasattr(experimental, "enable_tensor_float_32_execution"):
            experimental.enable_tensor_float_32_execution(False)

    def matmul(self, a, b):
        # type: (Array, Array) -> list[Array]
        with tf.Graph().as_default():
            # Fed, because a product of constants may be folded on the CPU before the graph runs.
            inputs = [tf.placeholder(array.dtype, array.shape) for array in (a, b)]
            with tf.device(self._place):
                product = tf.matmul(*inputs)
            return self._run([product], dict(zip(inputs, (a.numpy(), b.numpy()))))

    def call(self, function, case):
        # type: (Callable[..., Any], Case) -> list[Array]
        """As this version runs a function by itself: at once in TensorFlow 2, and in a graph before."""
        values = [_values(operand.stored) for operand in case.inputs]
        is_eager = hasattr(tf, "executing_eagerly") and tf.executing_eagerly()
        return self._call_at_once(function, case, values) if is_eager else self._call_in_graph(function, case, values)

    @staticmethod
    def lacks(message):
        # type: (str) -> bool
        return bool(NO_KERNEL.search(message))

    def round_trip(self, array):
        # type: (Array) -> Array
        with tf.Graph().as_default():
            fed = tf.placeholder(array.dtype, array.shape)
            with tf.device(self._place):
                return self._run([tf.abs(fed)], {fed: array.numpy()})[0]

    def _call_at_once(self, function, case, values):
        # type: (Callable[..., Any], Case, Sequence[Any]) -> list[Array]
        tensorflow.config.set_soft_device_placement(False)  # so that an operator with no kernel there is an error
        with tf.device(self._place):
            inputs = [tf.constant(one) for one in values]
            differentiated = [inputs[number] for number in case.differentiated]
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(differentiated)
                results = _tensors(case.apply(function, inputs))
            if differentiated:
                weights = tf.constant(_values(case.weights.stored))
                results = _dense(tape.gradient(results[0], differentiated, weights), differentiated)
        for result in results:
            self._require_placed("the result", result.device)
        return [Array.from_numpy(numpy.asarray(result.numpy())) for result in results]

    def _call_in_graph(self, function, case, values):
        # type: (Callable[..., Any], Case, Sequence[Any]) -> list[Array]
        with tf.Graph().as_default():
            inputs = [tf.placeholder(one.dtype, one.shape) for one in values]
            differentiated = [inputs[number] for number in case.differentiated]
            with tf.device(self._place):
                results = _tensors(case.apply(function, inputs))
                if differentiated:
                    weights = tf.constant(_values(case.weights.stored))
                    results = _dense(tf.gradients(results[0], differentiated, weights), differentiated)
                results = [tf.identity(result) for result in results]
            return self._run(results, dict(zip(inputs, values)), anywhere=False)

    def _run(self, tensors, feed, anywhere=True):
        # type: (Sequence[Any], dict[Any, Any], bool) -> list[Array]
        """With `anywhere`, an operator may leave its device, so that the error can say where it went instead."""
        config = tf.ConfigProto(allow_soft_placement=anywhere)
        metadata = tf.RunMetadata()
        config.gpu_options.allow_growth = True
        with tf.Session(config=config) as session:
            results = session.run(list(tensors), feed, tf.RunOptions(output_partition_graphs=True), metadata)
        devices = {node.name: node.device for graph in metadata.partition_graphs for node in graph.node}
        for tensor in tensors if anywhere else ():
            self._require_placed(tensor.op.type, devices.get(tensor.op.name, "no device"))
        return [Array.from_numpy(numpy.asarray(result)) for result in results]

    def _require_placed(self, what, placed):
        # type: (str, str) -> None
        self.facts["placed_on"] = placed
        if not re.search(r"(?i)[/:]{}:\d+$".format(self._kind), placed):
            raise RuntimeError("{} was placed on {}, not on a {}".format(what, placed, self._kind))


def _values(array):
    # type: (Array) -> Any
    """The array for numpy. Old versions have a bfloat16 that numpy sees as an integer."""
    dtype = numpy.dtype(tf.as_dtype(array.dtype).as_numpy_dtype)
    if dtype.name != array.dtype:
        raise NotImplementedError("TensorFlow {} cannot be fed {}".format(tensorflow.__version__, array.dtype))
    return array.numpy(dtype)


def _tensors(results):
    # type: (list[Any]) -> list[Any]
    for result in results:
        if not isinstance(result, tf.Tensor):
            raise not_a_tensor(result, "a tensor")
    return results


def _dense(gradients, inputs):
    # type: (Sequence[Any], Sequence[Any]) -> list[Any]
    """TensorFlow gives None for an input that it cannot follow to the result, and slices for one that was indexed."""
    if all(gradient is None for gradient in gradients):
        raise NotImplementedError("the result has no gradient")
    return [
        tf.zeros_like(one) if slope is None else tf.convert_to_tensor(slope) for one, slope in zip(inputs, gradients)
    ]
