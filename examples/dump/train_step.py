"""One training step of a small CNN under torch.utils.dumper. See docs/tutorials/operator-dumps.md."""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
import torch
from torch import nn


def make_model() -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(8 * 6 * 6, 10),
    )


def break_tanh() -> None:
    """Play a device whose tanh kernel is wrong: it computes x / (1 + |x|)."""
    true_tanh = torch.tanh

    def tanh(x: Any) -> Any:
        result = true_tanh(x)
        result.data.copy_(x.data / (1 + x.data.abs()))
        return result

    # The dumper takes a Tensor method for one operator, and does not look inside.
    torch.Tensor.tanh = tanh
    torch.tanh = lambda x: x.tanh()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", help="the HDF5 file to write")
    parser.add_argument("--load", metavar="FILE", help="give each operator the inputs recorded in this dump")
    parser.add_argument("--fault", action="store_true", help="use a wrong tanh")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if options.fault:
        break_tanh()

    # numpy draws the same numbers on every device and with every torch.
    random = np.random.RandomState(0)
    model = make_model()
    for parameter in model.parameters():
        parameter.data.copy_(torch.from_numpy(random.uniform(-0.5, 0.5, parameter.shape)))
    model.to(options.device)
    images = torch.from_numpy(random.randn(4, 3, 16, 16)).float().to(options.device)
    labels = torch.from_numpy(random.randint(10, size=4)).to(options.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    replay = options.load is not None
    with torch.utils.dumper(use_dump=not replay, use_load=replay, dump_path=options.dump, load_file_path=options.load):
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
    optimizer.step()
    print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
