"""Images to train on: seeded ones, or the user's mnist.pkl.gz, which is read without running anything in it."""

from __future__ import annotations

import gzip
import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy

from envgen.errors import InputError
from envgen.verify.ops import Random, Tensor

PIXELS = 28 * 28
CLASSES = 10
MAX_BYTES = 512_000_000
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Digits:
    images: Tensor
    labels: Tensor
    """One-hot rows."""


def synthetic(random: Random, *counts: int) -> list[Digits]:
    """Noisy copies of ten patterns, about as bright as MNIST, and alike enough that some are misread."""
    # The chance that each pixel is lit: a fifth of a digit's pixels are likelier than the rest.
    patterns = 0.08 + 0.22 * (random.uniform(size=(CLASSES, PIXELS)) < 0.2)

    def draw(count: int) -> Digits:
        classes = random.randint(CLASSES, size=count)
        return _digits(random.uniform(size=(count, PIXELS)) < patterns[classes], classes)

    return [draw(count) for count in counts]


def read_mnist(path: Path) -> list[Digits]:
    """The training and validation sets."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(len(_GZIP)).startswith(_GZIP) else file
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**6} MB")
        sets = _Unpickler(io.BytesIO(content), encoding="latin1").load()
        if not isinstance(sets, tuple | list) or len(sets) != 3:
            raise ValueError("it does not hold three sets")
        return [_digits(images.read(), classes.read()) for images, classes in sets[:2]]
    except Exception as error:  # a damaged pickle may raise anything
        fix = "give mnist.pkl.gz, a pickle of training, validation and test pairs; or no file, for synthetic data"
        raise InputError(f"cannot be read as MNIST: {error}", where=path, fix=fix) from None


def _digits(images: Tensor, classes: Tensor) -> Digits:
    if images.ndim != 2 or images.shape[1] != PIXELS or classes.shape != images.shape[:1] or not len(classes):
        raise ValueError(f"a set has the shapes {images.shape} and {classes.shape}, not (N, {PIXELS}) and (N,)")
    if not (images.min() >= 0 and images.max() <= 1):
        raise ValueError("pixels must lie between 0 and 1")
    if not numpy.isin(classes, range(CLASSES)).all():
        raise ValueError("labels must be the digits 0 to 9")
    return Digits(images.astype("float32", copy=False), numpy.eye(CLASSES, dtype="float32")[classes.astype(int)])


class _Recorded:
    """Takes the place of numpy's arrays and types, so that the file's values reach numpy only as checked bytes."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def read(self) -> Tensor:
        if self.state is None:  # protocol 5
            data, kind, shape, order = self.arguments
        else:
            _, shape, kind, fortran, data = self.state
            order = "F" if fortran else "C"
        code = kind.arguments[0]
        if code not in ("f4", "f8", "i4", "i8", "u1"):
            raise ValueError("an array does not hold plain numbers")
        byte_order = ">" if kind.state[1] == ">" else "<"
        dtype = byte_order + code
        content = data.encode("latin1") if isinstance(data, str) else data
        return numpy.asarray(numpy.frombuffer(content, dtype).reshape(shape, order=order))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "ndarray", "dtype"):
            return type(name, (_Recorded,), {})  # a class of its own, since a pickle can set attributes on it
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return lambda text, encoding: text
        raise ValueError(f"it asks for {module}.{name}, and only arrays are allowed")
