"""Dump a small training step, read it back, and hold the numbers against numpy. Then replay it in load mode.

Uses only what Ascend's fork and envgen's dumper have in common. ENVGEN_DEVICE is cpu (the default), cuda or npu.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any, Iterator

import h5py
import numpy as np

DEVICE = os.environ.get("ENVGEN_DEVICE", "cpu")
DEVICE_TYPES = {"cpu": 0, "cuda": 1, "npu": 10}
# As a share of a tensor's largest value. Accelerators multiply matrices in TF32 or float16.
TOLERANCE = 1e-5 if DEVICE == "cpu" else 1e-2
SHAPES = {"x": (4, 6), "w1": (6, 5), "b1": (5,), "w2": (5, 3), "target": (4, 3)}


def draw(seed: int) -> dict[str, Any]:
    random = np.random.RandomState(seed)
    return {name: random.uniform(-1, 1, shape).astype("float32") for name, shape in SHAPES.items()}


def reference(given: dict[str, Any]) -> dict[str, Any]:
    """What each dataset must hold, by operator and path."""
    x, w1, b1, w2, target = (given[name].astype("float64") for name in SHAPES)
    hidden = x @ w1 + b1
    active = np.tanh(hidden)
    out = active @ w2
    d_out = 2 * (out - target) / out.size
    d_active = d_out @ w2.T
    d_hidden = d_active * (1 - active**2)
    return {
        "addmm/input/self": b1,
        "addmm/input/mat1": x,
        "addmm/input/mat2": w1,
        "addmm/output/result": hidden,
        "tanh/input/self": hidden,
        "tanh/output/result": active,
        "mm/output/result": out,
        "mse_loss/output/result": np.mean((out - target) ** 2),
        "MseLossBackward/output/grad_inputs/grad_inputs_0": d_out,
        "MmBackward/input/grads/grads_0": d_out,
        "MmBackward/output/grad_inputs/grad_inputs_0": d_active,
        "MmBackward/output/grad_inputs/grad_inputs_1": active.T @ d_out,
        "TanhBackward/input/result": active,
        "TanhBackward/output/grad_inputs/grad_inputs_0": d_hidden,
        "AddmmBackward/input/mat1": x,
        "AddmmBackward/output/grad_inputs/grad_inputs_2": x.T @ d_hidden,
    }


def train(mode: str) -> None:
    """Runs in a process of its own: early versions of the fork write one file a process, and close it at exit."""
    import torch

    if DEVICE == "npu" and not hasattr(torch, "npu"):
        importlib.import_module("torch_npu")

    def step(seed: int, **options: Any) -> Any:
        x, w1, b1, w2, target = (torch.from_numpy(array).to(DEVICE) for array in draw(seed).values())
        weights = [weight.requires_grad_() for weight in (w1, b1, w2)]
        with torch.utils.dumper(**options):
            loss = torch.nn.functional.mse_loss(torch.addmm(b1, x, w1).tanh().mm(w2), target)
            loss.backward()
        return np.concatenate([t.detach().cpu().numpy().ravel() for t in (loss, *(weight.grad for weight in weights))])

    if mode == "dump":
        results = [step(0, enabled=False), step(0, use_dump=True, dump_path="dump.h5")]
    else:  # With other numbers, which load mode must replace.
        results = [step(1, use_load=True, load_file_path="dump.h5", dump_path="load.h5")]
    np.save(f"{mode}.npy", results)


def run(mode: str, directory: str) -> Any:
    with tempfile.TemporaryFile("w+") as log:
        if DEVICE == "cpu" and hasattr(os, "fork"):  # which saves importing torch again; a driver may not survive it
            importlib.import_module("torch")
            gc.freeze()  # or each process would copy and search all of torch's objects as it exits
            child = os.fork()
            if not child:
                os.chdir(directory)
                for stream in (1, 2):
                    os.dup2(log.fileno(), stream)
                train(mode)
                sys.exit()
            failed = os.waitpid(child, 0)[1]
        else:
            command = [sys.executable, os.path.abspath(__file__), mode]
            failed = subprocess.call(command, cwd=directory, stdout=log, stderr=log)
        log.seek(0)
        output = log.read()
    results = os.path.join(directory, f"{mode}.npy")
    # The fork may fail in its shutdown, when the work is done.
    finished = not failed or "THPModule_npu_shutdown failed" in output
    require(finished and os.path.exists(results), f"the {mode} run failed:\n{output}")
    return np.load(results)


@contextlib.contextmanager
def scratch() -> Iterator[str]:
    """A directory that this process removes, and its children do not."""
    directory, owner = tempfile.mkdtemp(), os.getpid()
    try:
        yield directory
    finally:
        if os.getpid() == owner:
            shutil.rmtree(directory)


def read(file: Any, key: str) -> tuple[int, Any]:
    op, _, path = key.partition("/")
    calls = list(file.get(op, ()))
    require(len(calls) == 1 and path in file[op][calls[0]], f"{key} is not in the dump exactly once")
    dataset = file[op][calls[0]][path]
    found = [int(dataset.attrs[name]) for name in ("Type", "DeviceType", "DataType")]
    require(found == [0, DEVICE_TYPES[DEVICE], 1], f"{key} has the Type, DeviceType and DataType {found}")
    array = np.asarray(dataset[()])
    if DEVICE != "npu" and array.ndim:  # Early versions of the fork write in storage order.
        array = array.ravel()[np.tensordot(dataset.attrs["Stride"], np.indices(array.shape), 1)]
    return int(calls[0]), array


def compare(what: str, actual: Any, expected: Any, tolerance: float = TOLERANCE) -> None:
    require(actual.shape == expected.shape, f"{what} has the shape {actual.shape}, not {expected.shape}")
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    require(error <= tolerance, f"{what} is off by {error:.3g} of its largest value; the limit is {tolerance:g}")


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(f"check_dump: {complaint}")


def main() -> None:
    require(DEVICE in DEVICE_TYPES, f"ENVGEN_DEVICE must be cpu, cuda or npu, not {DEVICE!r}")
    expected = reference(draw(0))
    with scratch() as directory:
        plain, dumped = run("dump", directory)
        compare("the step under the dumper", dumped, plain, 0 if DEVICE == "cpu" else 1e-6)
        run("load", directory)
        with h5py.File(f"{directory}/dump.h5", "r") as dump, h5py.File(f"{directory}/load.h5", "r") as load:
            order = []
            for key, wanted in expected.items():
                seq, array = read(dump, key)
                compare(key, array, wanted)
                order.append(seq)
                if "/output/" in key:
                    replayed_seq, array = read(load, key)
                    compare(f"{key} in load mode", array, wanted)
                    require(replayed_seq == seq, f"load mode wrote {key} under seq {replayed_seq}, not {seq}")
            require(order == sorted(order), f"the operators are numbered out of order: {order}")
    print(f"{len(expected)} tensors of a training step on {DEVICE} match numpy, dumped and replayed")


if __name__ == "__main__":
    if sys.argv[1:] in (["dump"], ["load"]):
        train(sys.argv[1])
    else:
        main()
