"""Gradient descent on a stack of dense layers with ReLU between them, with every sum and product done by a kernel."""

from typing import Any, Callable, List, Sequence, Tuple


class Network:
    def __init__(self, run: Callable[..., Any], parameters: Sequence[Any]) -> None:
        """`run` applies a kernel, by name, to arrays on the device. `parameters` are the weights, then the biases."""
        self._run = run
        depth = len(parameters) // 2
        self._weights = list(parameters[:depth])
        self._biases = list(parameters[depth:])

    def forward(self, images: Any) -> Tuple[List[Any], Any]:
        """Each layer's input, and the logits."""
        run = self._run
        inputs = []
        output = None
        for weights, biases in zip(self._weights, self._biases):
            inputs.append(images if output is None else run("relu", output))
            offsets = run("broadcast", biases, count=int(images.shape[0]))
            output = run("add", run("matmul", inputs[-1], weights), offsets)
        return inputs, output

    def step(self, images: Any, labels: Any, rate: float) -> Any:
        """Returns the batch's mean loss. As in the course, the gradient is that of its sum."""
        run = self._run
        inputs, logits = self.forward(images)
        gradient = run("add", run("softmax", logits), run("multiply_const", labels, value=-1))
        for layer in reversed(range(len(inputs))):
            weight_slope = run("matmul", inputs[layer], gradient, transpose_a=True)
            bias_slope = run("reduce_sum", gradient)
            if layer:
                passed = run("matmul", gradient, self._weights[layer], transpose_b=True)
                gradient = run("relu_gradient", inputs[layer], passed)
            for values, slope in ((self._weights, weight_slope), (self._biases, bias_slope)):
                values[layer] = run("add", values[layer], run("multiply_const", slope, value=-rate))
        return run("softmax_cross_entropy", logits, labels)
