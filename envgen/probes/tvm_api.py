"""One interface to every TVM since v0.1. It goes by the names that exist: several releases misreport their version."""

from typing import Any, Callable, List, Sequence, Tuple

import tvm

THREADS = 64  # in one block, on a GPU


def find(*paths: str) -> Any:
    """The value of the first of these names under `tvm` that exists."""
    return find_named(*paths)[1]


def find_named(*paths: str) -> Tuple[str, Any]:
    """The first of these names under `tvm` that exists, and its value."""
    for path in paths:
        found = tvm
        for name in path.split("."):
            found = getattr(found, name, None)
        if found is not None:
            return "tvm." + path, found
    raise RuntimeError("this TVM has none of: " + ", ".join("tvm." + path for path in paths))


class Api:
    """The calls that differ between versions of TVM, for one device."""

    def __init__(self, device: str) -> None:
        self.target = "llvm" if device == "cpu" else device
        self.device = find("cpu")(0) if device == "cpu" else find("cuda", "gpu")(0)
        if device != "cpu" and not self.device.exist:
            raise RuntimeError("the machine has the device, but TVM finds none: was it built with USE_CUDA?")
        self.te = tvm.te if hasattr(tvm, "te") else tvm
        self.constant = find("tir.const", "tirx.const", "const")
        conditional, self.select = find_named("tir.if_then_else", "tirx.if_then_else", "if_then_else", "select")
        upload, self._upload = find_named("runtime.tensor", "nd.array")
        builder, _ = find_named("te.create_schedule", "create_schedule", "te.create_prim_func")
        self._has_schedules = builder.endswith("schedule")
        self.names = [builder, conditional, upload]  # for the report

    def upload(self, array: Any) -> Any:
        return self._upload(array, self.device)  # by position, since the keyword was renamed

    def download(self, array: Any) -> Any:
        return array.numpy() if hasattr(array, "numpy") else array.asnumpy()

    def build(self, name: str, inputs: List[Any], stages: Sequence[Any]) -> Callable[..., None]:
        """A function of the inputs and a buffer for the last stage."""
        arguments = [*inputs, stages[-1]]
        if self._has_schedules:
            function = tvm.build(self._schedule(stages), arguments, target=self.target, name=name)
        else:
            function = find("compile", "build")(self._module(arguments, stages), target=self.target)
            function = function.jit() if hasattr(function, "jit") else function
        return function  # type: ignore[no-any-return]

    # Both ways of scheduling do the same. On a GPU, each row of a stage gets a thread. On the CPU, a sum runs along
    # whole rows, which LLVM vectorises. Neither changes the order in which one result's terms are added.

    def _schedule(self, stages: Sequence[Any]) -> Any:
        schedule = self.te.create_schedule(stages[-1].op)
        for tensor in stages:
            stage = schedule[tensor]
            axes = list(tensor.op.axis)
            reduced = list(tensor.op.reduce_axis)
            if self.target != "llvm":
                block, thread = stage.split(axes[0], factor=THREADS)
                stage.bind(block, self.te.thread_axis("blockIdx.x"))
                stage.bind(thread, self.te.thread_axis("threadIdx.x"))
            elif reduced and len(axes) > 1:
                stage.reorder(*reduced, axes[-1])
        return schedule

    def _module(self, arguments: List[Any], stages: Sequence[Any]) -> Any:
        schedule = find("s_tir.Schedule", "tir.Schedule")(self.te.create_prim_func(arguments))
        block_named = schedule.get_sblock if hasattr(schedule, "get_sblock") else schedule.get_block
        for tensor in stages:
            loops = list(schedule.get_loops(block_named(tensor.op.name)))
            rank = len(tensor.shape)
            if self.target != "llvm":
                block, thread = schedule.split(loops[0], factors=[None, THREADS])
                schedule.bind(block, "blockIdx.x")
                schedule.bind(thread, "threadIdx.x")
            elif len(loops) > rank > 1:
                schedule.reorder(*loops[rank:], loops[rank - 1])
        return schedule.mod
