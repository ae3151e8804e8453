"""The dlsys course's two models, trained with numpy in float64 for the framework to follow."""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path

import numpy

from envgen.verify.ops import Case, Random, Tensor, Trial, reference
from envgen.verify.ops.digits import CLASSES, PIXELS, Digits, read_mnist, synthetic

RATE = 1e-3
MNIST_SIZES = (50_000, 10_000)  # of the training and the validation set
MNIST_BATCH = 1000
SYNTHETIC_SIZES = (2000, 1000)
SYNTHETIC_BATCH = 100
SYNTHETIC_EPOCHS = 3
# Rounding errors grow from step to step, so the loss is followed closely at first, and the end is judged by accuracy.
FOLLOWED_STEPS = 10
LOSS_RTOL = 1e-4
ACCURACY_ATOL = 0.005


def logreg(random: Random, data: Path | None) -> list[Trial]:
    # The course's script stops after 10 epochs, at 0.9223. The accuracy that it states is the one after 30.
    return _trial(random, data, [numpy.zeros((PIXELS, CLASSES)), numpy.zeros(CLASSES)], epochs=30, published=0.9282)


def mlp(random: Random, data: Path | None) -> list[Trial]:
    widths = (PIXELS, 256, 100, CLASSES)
    course = Random(123)  # the course's seed
    shapes = [*pairwise(widths), *((width,) for width in widths[1:])]
    return _trial(random, data, [course.normal(scale=0.1, size=shape) for shape in shapes], epochs=10, published=0.9708)


def _trial(random: Random, data: Path | None, initial: list[Tensor], epochs: int, published: float) -> list[Trial]:
    """`initial` holds the weights and then the biases. `published` is the accuracy after `epochs` on MNIST."""
    if data:
        seen, unseen = read_mnist(data)
        batch = MNIST_BATCH
    else:
        seen, unseen = synthetic(random, *SYNTHETIC_SIZES)
        batch = SYNTHETIC_BATCH
        epochs = SYNTHETIC_EPOCHS
    steps = epochs * math.ceil(len(seen.images) / batch)
    initial = [values.astype("float32") for values in initial]
    trained = [values.astype("float64") for values in initial]
    if (len(seen.images), len(unseen.images)) == MNIST_SIZES:  # the real thing, whose end is known without training
        losses = _train(trained, seen, batch, FOLLOWED_STEPS)
        accuracy = published
    else:
        losses = _train(trained, seen, batch, steps)[:FOLLOWED_STEPS]
        accuracy = _accuracy(trained, unseen)
    inputs = [seen.images, seen.labels, *initial]
    plan = {"rate": RATE, "batch": batch}
    cases = [
        Case("loss", "losses", inputs, [numpy.array(losses, "float32")], plan | {"steps": len(losses)}, LOSS_RTOL),
        Case(
            "accuracy",
            "accuracy",
            [unseen.images, unseen.labels, *inputs],
            [numpy.array([accuracy])],
            plan | {"steps": steps},
            atol=ACCURACY_ATOL,
        ),
    ]
    return [Trial(f"on {data.name}" if data else "", cases)]


def _forward(parameters: list[Tensor], images: Tensor) -> list[Tensor]:
    """Each layer's input, and then the logits."""
    depth = len(parameters) // 2
    values = [images]
    for layer in range(depth):
        output = values[-1] @ parameters[layer] + parameters[depth + layer]
        values.append(numpy.maximum(output, 0) if layer < depth - 1 else output)
    return values


def _train(parameters: list[Tensor], digits: Digits, batch: int, steps: int) -> list[float]:
    """Updates `parameters`, and returns each step's mean loss. As in the course, the gradient is that of the sum."""
    depth = len(parameters) // 2
    starts = range(0, len(digits.images), batch)
    losses = []
    for step in range(steps):
        start = starts[step % len(starts)]
        rows = slice(start, start + batch)
        *inputs, logits = _forward(parameters, digits.images[rows])
        losses.append(reference.cross_entropy(logits, digits.labels[rows]))
        gradient = numpy.exp(reference.log_softmax(logits)) - digits.labels[rows]
        for layer in reversed(range(depth)):
            passed = gradient @ parameters[layer].T * (inputs[layer] > 0) if layer else gradient
            parameters[layer] -= RATE * inputs[layer].T @ gradient
            parameters[depth + layer] -= RATE * gradient.sum(axis=0)
            gradient = passed
    return losses


def _accuracy(parameters: list[Tensor], digits: Digits) -> float:
    logits = _forward(parameters, digits.images)[-1]
    right = logits.argmax(axis=1) == digits.labels.argmax(axis=1)
    return float(right.mean())
