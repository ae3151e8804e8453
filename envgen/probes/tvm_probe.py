"""Operators and training on TVM, from v0.1 to today, compiled with LLVM or for CUDA."""

from typing import Any, Callable, Dict, List, Sequence, Tuple, cast

import numpy
import tvm

from .arrays import Array
from .tvm_api import Api
from .tvm_kernels import Kernels, shape_of
from .tvm_training import Network

# Each kernel that has been built, with the shape of its result.
_compiled = cast("Dict[Any, Tuple[Callable[..., None], List[int]]]", {})


class Probe:
    def __init__(self, device: str) -> None:
        self._api = api = Api(device)
        self.facts = {"version": str(getattr(tvm, "__version__", "unknown")), "target": api.target, "api": api.names}
        self.notes = cast("List[str]", [])

    def operator(self, *arrays: Array, name: str, **options: Any) -> List[Array]:
        result = self._run(name, *[self._api.upload(array.numpy()) for array in arrays], **options)
        return [Array.from_numpy(self._api.download(result))]

    def losses(self, images: Array, labels: Array, *parameters: Array, **plan: Any) -> List[Array]:
        """The loss at each step of training."""
        _, losses = self._train(images, labels, parameters, **plan)
        return [Array.from_numpy(losses)]

    def accuracy(
        self, unseen: Array, answers: Array, images: Array, labels: Array, *rest: Array, **plan: Any
    ) -> List[Array]:
        """The share of the unseen images that the network gets right after training."""
        network, _ = self._train(images, labels, rest, **plan)
        logits = [self._api.download(network.forward(batch)[1]) for batch in self._batches(unseen, plan["batch"])]
        right = numpy.concatenate(logits).argmax(axis=1) == answers.numpy().argmax(axis=1)
        return [Array.from_numpy(numpy.array([right.mean()]))]

    def _train(
        self, images: Array, labels: Array, parameters: Sequence[Array], rate: float, batch: int, steps: int
    ) -> Tuple[Network, Any]:
        network = Network(self._run, [self._api.upload(array.numpy()) for array in parameters])
        batches = list(zip(self._batches(images, batch), self._batches(labels, batch)))
        losses = [network.step(*batches[step % len(batches)], rate=rate) for step in range(steps)]
        return network, numpy.concatenate([self._api.download(loss) for loss in losses])

    def _batches(self, array: Array, size: int) -> List[Any]:
        rows = array.numpy()
        return [self._api.upload(rows[start : start + size]) for start in range(0, len(rows), size)]

    def _run(self, name: str, *arrays: Any, **options: Any) -> Any:
        """Apply a kernel to arrays on the device. It is compiled once for each set of shapes and options."""
        api = self._api
        shapes = tuple(tuple(shape_of(array)) for array in arrays)
        key = (api.target, name, shapes, tuple(sorted(options.items())))
        if key not in _compiled:
            inputs = [api.te.placeholder(shape, "float32", "in{}".format(n)) for n, shape in enumerate(shapes)]
            kernels = Kernels(api)
            result = getattr(kernels, name)(*inputs, **options)
            _compiled[key] = api.build("op_" + name, inputs, kernels.stages), shape_of(result)
        function, shape = _compiled[key]
        output = api.upload(numpy.full(shape, numpy.nan, "float32"))  # so that an element left unwritten fails
        function(*arrays, output)
        return output
