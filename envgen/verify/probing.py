"""`import` and `op` checks. Those of one module share a process, since importing a framework takes seconds."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from envgen.files.archives import TarEntry, bytes_entry, directory
from envgen.profile.keys import Check
from envgen.verify.report import CheckResult
from envgen.verify.target import PYTHON, Process, Target, new_mark

if TYPE_CHECKING:
    from envgen.verify.ops import Trial

# Neither the probes' directory nor the current one stays on the path, so an import finds only what is installed.
_START = (
    "import os, sys; path = [entry for entry in sys.path if entry]; sys.path[:] = [os.path.abspath('..')] + path; "
    "from envgen_probes.runner import main; sys.path[:] = path; main(*sys.argv[1:])"
)


@dataclass(frozen=True)
class Job:
    """One row of the report: an import, or one trial of an op on one device."""

    check: Check
    name: str
    device: str
    trial: Trial | None = None


def run_jobs(jobs: Sequence[Job], folder: str, target: Target) -> list[CheckResult]:
    """After a failure, a crash or a timeout, the remaining jobs go on in a new process."""
    target.put(_files(jobs, folder))
    raw: list[tuple[dict[str, Any], str]] = []
    process: Process | None = None
    mark = new_mark()
    for number, job in enumerate(jobs):
        process = process or target.start([PYTHON, "-B", "-c", _START, "jobs.json", str(number), mark], folder, {})
        start, result = time.monotonic(), process.next_result(mark, job.check.timeout)
        if result is None:
            last = process.stderr_tail.splitlines()[-1:] if "exit code 127" in (process.failure or "") else []
            result = {"error": ": ".join([process.failure or "the process ended early", *last])}
        elif "error" in result:
            process.finish(5)
        raw.append(({"seconds": time.monotonic() - start, **result}, process.stderr_tail if "error" in result else ""))
        process = None if "error" in result else process
    files = target.get(f"{folder}/out") if any("outputs" in result for result, _ in raw) else {}
    return [_judge(job, result, output, files) for job, (result, output) in zip(jobs, raw, strict=True)]


def _files(jobs: Sequence[Job], folder: str) -> Iterator[TarEntry]:
    yield from ((directory(name), None) for name in (folder, f"{folder}/out"))
    described: list[dict[str, Any]] = []
    sent: dict[int, str] = {}
    for number, job in enumerate(jobs):
        cases = []
        for case in job.trial.cases if job.trial else ():
            for array in case.inputs:
                if id(array) not in sent:
                    sent[id(array)] = f"in-{len(sent)}"
                    yield bytes_entry(f"{folder}/{sent[id(array)]}", array.tobytes())
            inputs = [{"file": sent[id(one)], "dtype": one.dtype.name, "shape": one.shape} for one in case.inputs]
            cases.append({"kernel": case.kernel, "inputs": inputs, "parameters": case.parameters})
        op = {"framework": job.check.framework, "device": job.device, "cases": cases, "stem": f"out/{number}"}
        described.append(op if job.trial else {"module": job.check.module})
    yield bytes_entry(f"{folder}/jobs.json", json.dumps(described).encode())


def _judge(job: Job, result: dict[str, Any], output: str, files: dict[str, bytes]) -> CheckResult:
    problems, metrics = [result["error"]] if "error" in result else [], dict(result.get("facts", {}))
    if job.trial and not problems:
        problems = _compare(job.trial, job.device, result["outputs"], files, metrics)
    notes = result.get("notes", [])
    return CheckResult(
        name=job.name,
        status="failed" if problems else "passed",
        device=job.device,
        reason="; ".join(problems + notes),
        seconds=round(result["seconds"], 3),
        metrics=metrics | ({"notes": notes} if notes else {}),
        output=output,
    )


def _compare(
    trial: Trial, device: str, outputs: list[list[Any]], files: dict[str, bytes], metrics: dict[str, Any]
) -> list[str]:
    from envgen.probes.arrays import Array
    from envgen.probes.tolerance import compare

    problems, measured = [], []
    for case, described in zip(trial.cases, outputs, strict=True):
        if len(described) != len(case.expected):
            problems.append(f"{case.label}: {len(described)} results, not {len(case.expected)}")
        for one, expected in zip(described, case.expected, strict=False):
            try:
                actual = Array(one["dtype"], one["shape"], files[one["file"].removeprefix("out/")]).numpy()
            except (KeyError, TypeError, ValueError):
                problems.append(f"{case.label}: the result, of type {one['dtype']}, cannot be read")
                continue
            difference, errors = compare(actual, expected, case.device_rtol.get(device, case.rtol), case.atol)
            problems += [f"{case.label}: {difference}"] if difference else []
            measured.append({"case": case.label, **errors})
            if actual.size == expected.size == 1 and errors.get("max_abs_error") is not None:
                measured[-1] |= {"value": actual.item(), "expected": expected.item()}
    for name in ("max_abs_error", "max_rel_error"):
        metrics[name] = max((one[name] for one in measured if one.get(name) is not None), default=None)
    metrics["cases"] = measured
    return problems
