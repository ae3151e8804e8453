"""`import` and `op` checks. Those of one package share a process, since importing a framework takes seconds."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from envgen.files.archives import TarEntry, bytes_entry, directory
from envgen.profile.keys import Check
from envgen.text.credentials import redact
from envgen.verify.missing import with_missing
from envgen.verify.report import CheckResult, in_table
from envgen.verify.target import NOT_FOUND, PYTHON, Process, Target, new_mark

if TYPE_CHECKING:
    from envgen.verify.ops import Trial

# Neither the probes' directory nor the current one stays on the path, so an import finds only what is installed.
_START = (
    "import os, sys; path = [entry for entry in sys.path if entry]; sys.path[:] = [os.path.abspath('..')] + path; "
    "from envgen_probes.runner import main; sys.path[:] = path; main(*sys.argv[1:])"
)
_TIME_TO_EXIT = 5  # seconds for the rest of a traceback to arrive


@dataclass(frozen=True)
class Job:
    """One row of the report: an import, or one trial of an op on one device."""

    check: Check
    name: str
    device: str
    trial: Trial | None = None
    table: str | None = None
    """The title of the table of operator by type that its row is a cell of."""


@dataclass(frozen=True)
class Answer:
    """What the runner said of one job."""

    result: dict[str, Any]
    """Its JSON object: `seconds`, and either `error` and `libraries`, or `facts` and an op's `outputs` and `notes`."""
    output: str = ""
    """After an error: the `traceback` that came with it, or else the end of stderr."""


def run_jobs(jobs: Sequence[Job], folder: str, target: Target) -> list[CheckResult]:
    """A row for each job."""
    target.put(_files(jobs, folder))
    answered = list(answers([job.check.timeout for job in jobs], folder, target))
    has_outputs = any("outputs" in answer.result for answer in answered)
    files = target.get(f"{folder}/out") if has_outputs else {}
    return [_placed(job, _judge(job, answer, files)) for job, answer in zip(jobs, answered, strict=True)]


def _placed(job: Job, row: CheckResult) -> CheckResult:
    """The job's row, as a cell if the job belongs to a table."""
    if not (job.table and job.trial):
        return row
    dtype = job.trial.cases[0].inputs[0].dtype.name
    return in_table(row, job.table, job.check.op or "", dtype, row.status)


def answers(timeouts: Sequence[float], folder: str, target: Target) -> Iterator[Answer]:
    """Run the folder's jobs.json. After a failure, a crash or a timeout, the remaining jobs go on in a new process."""
    process: Process | None = None
    mark = new_mark()
    for number, timeout in enumerate(timeouts):
        if process is None:
            process = target.start([PYTHON, "-B", "-c", _START, "jobs.json", str(number), mark], folder, {})
        answer = _next_answer(process, mark, timeout)
        yield answer
        if "error" in answer.result:
            process = None


def _next_answer(process: Process, mark: str, timeout: float) -> Answer:
    start = time.monotonic()
    result = process.next_result(mark, timeout)
    if result is None:
        causes = [process.failure or "the process ended early"]
        if process.exit_code == NOT_FOUND:  # the last line says what was not found
            causes += process.stderr_tail.splitlines()[-1:]
        result = {"error": ": ".join(causes)}
    elif "error" in result:
        process.finish(_TIME_TO_EXIT)
    result.setdefault("seconds", time.monotonic() - start)
    output = process.stderr_tail if "error" in result else ""
    return Answer(result, redact(result.get("traceback", "")) or output)


def _files(jobs: Sequence[Job], folder: str) -> Iterator[TarEntry]:
    """What the runner reads: jobs.json, and each input array once, however many cases use it."""
    yield directory(folder), None
    yield directory(f"{folder}/out"), None
    described: list[dict[str, Any]] = []
    sent: dict[int, str] = {}  # file names, by the identity of the array
    for number, job in enumerate(jobs):
        if job.trial is None:
            described.append({"module": job.check.module})
            continue
        cases = []
        for case in job.trial.cases:
            inputs = []
            for array in case.inputs:
                if id(array) not in sent:
                    sent[id(array)] = f"in-{len(sent)}"
                    yield bytes_entry(f"{folder}/{sent[id(array)]}", array.tobytes())
                inputs.append({"file": sent[id(array)], "dtype": array.dtype.name, "shape": array.shape})
            cases.append({"kernel": case.kernel, "inputs": inputs, "parameters": case.parameters})
        stem = f"out/{number}"
        described.append({"framework": job.check.framework, "device": job.device, "cases": cases, "stem": stem})
    yield bytes_entry(f"{folder}/jobs.json", json.dumps(described).encode())


def _judge(job: Job, answer: Answer, files: dict[str, bytes]) -> CheckResult:
    result = answer.result
    metrics = dict(result.get("facts", {}))
    problems = []
    if "error" in result:
        problems = [result["error"]]
    elif job.trial:
        problems, measured = _compare(job.trial, job.device, result["outputs"], files)
        for name in ("max_abs_error", "max_rel_error"):
            metrics[name] = max((case[name] for case in measured if case.get(name) is not None), default=None)
        metrics["cases"] = measured
    notes = result.get("notes", [])
    if notes:
        metrics["notes"] = notes
    row = CheckResult(
        name=job.name,
        status="failed" if problems else "passed",
        device=job.device,
        reason="; ".join(problems + notes),
        seconds=round(result["seconds"], 3),
        metrics=metrics,
        output=answer.output,
    )
    return with_missing(row, result.get("libraries", ()), job.check.module) if "error" in result else row


def _compare(
    trial: Trial, device: str, outputs: list[list[Any]], files: dict[str, bytes]
) -> tuple[list[str], list[dict[str, Any]]]:
    """How a trial's outputs differ from numpy's, and the errors measured for each."""
    from envgen.probes.arrays import Array
    from envgen.probes.tolerance import compare

    problems = []
    measured = []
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
            if difference:
                problems.append(f"{case.label}: {difference}")
            measured.append({"case": case.label, **errors})
            if actual.size == expected.size == 1 and errors.get("max_abs_error") is not None:
                measured[-1] |= {"value": actual.item(), "expected": expected.item()}
    return problems, measured
