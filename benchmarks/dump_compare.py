"""Time `envgen dump compare` beside Huawei's msaccucmp.py, on the same pairs of HDF5 dumps.

Run from the repository's root: python -m benchmarks.dump_compare [large] [many] [one]
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from tests.dump import vendor
from tests.dump.writers import GPU, NPU, add_tensor

# Operators, each with one input and one output; and the shape of both.
CASES = {"large": (128, (4, 64, 64, 64)), "many": (10_000, (4, 64)), "one": (1, (8192, 16384))}
OPS = ("conv2d", "batch_norm", "relu", "add_Tensor", "addmm")

# What any tool on numpy and h5py must pay: start, then read each dataset once.
_FLOOR = """
import sys, h5py
for path in sys.argv[1:]:
    with h5py.File(path) as file:
        file.visititems(lambda _, item: (item[()], None)[1] if isinstance(item, h5py.Dataset) else None)
"""


def write_pair(directory: Path, operators: int, shape: tuple[int, ...]) -> tuple[Path, Path]:
    """Every value differs slightly, so that no tool can skip any arithmetic."""
    random = np.random.default_rng(0)
    paths = (directory / "npu.h5", directory / "gpu.h5")
    with h5py.File(paths[0], "w") as actual, h5py.File(paths[1], "w") as expected:
        for seq in range(1, operators + 1):
            for tensor in ("input/self", "output/result"):
                name = f"{OPS[seq % len(OPS)]}/{seq}/{tensor}"
                values = random.standard_normal(shape, np.float32)
                add_tensor(expected, name, values, GPU)
                add_tensor(actual, name, values * (1 + 1e-3 * random.random(shape, np.float32)), NPU)
    os.sync()
    return paths


def measure(command: Sequence[object]) -> list[float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    meter = Path(__file__).with_name("dump_meter.py")
    done = subprocess.run([sys.executable, meter, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} exited {done.returncode}\n{done.stderr}")
    return list(map(float, done.stdout.split()))


def run_case(case: str, runs: int, with_vendor: bool) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        actual, expected = write_pair(Path(scratch), *CASES[case])
        ours = [sys.executable, "-m", "envgen", "dump", "compare", actual, expected, "--csv", f"{scratch}/ours.csv"]
        tools = {"envgen": ours, "reading only": [sys.executable, "-c", _FLOOR, actual, expected]}
        if with_vendor:
            tools["msaccucmp.py"] = vendor.command(actual, expected, scratch)
        samples: dict[str, list[list[float]]] = {tool: [] for tool in tools}
        for _ in range(runs):  # in turns, so that a busy machine slows all alike
            for tool, command in tools.items():
                samples[tool].append(measure(command))
        for tool, figures in samples.items():
            wall, cpu, memory = map(statistics.median, zip(*figures, strict=True))
            size = actual.stat().st_size / 1e6
            yield f"| {case} | {size:,.0f} MB | {tool} | {wall:.1f} s | {cpu:.1f} s | {memory:,.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3, help="report the median of this many")
    parser.add_argument("--no-vendor", action="store_true")
    options = parser.parse_args()
    print("| Case | Each file | Tool | Wall | CPU | Peak memory |\n|---|---|---|---|---|---|")
    for case in options.cases:
        for line in run_case(case, options.runs, not options.no_vendor):
            print(line, flush=True)


if __name__ == "__main__":
    main()
