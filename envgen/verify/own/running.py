"""The rows of an `op` check whose operator is the profile's own."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from envgen.data.frameworks import frameworks
from envgen.files.archives import bytes_entry, directory
from envgen.profile.functions import function_in
from envgen.profile.keys import Check, Operand
from envgen.profile.operands import types_to_try
from envgen.tasks.stopping import checkpoint
from envgen.text.credentials import redact
from envgen.text.wording import counted
from envgen.verify.catalogue.cases import LAYOUTS, laid_out
from envgen.verify.catalogue.references import Cell, reference_rows
from envgen.verify.catalogue.rows import Run
from envgen.verify.check_packages import CheckTargets
from envgen.verify.own.advice import with_advice, with_module
from envgen.verify.own.calls import calls_for
from envgen.verify.own.code import Code
from envgen.verify.own.expected import BadReference, CallCases, Question, RefusedShapes, gradient_notes
from envgen.verify.probing import Answer
from envgen.verify.report import CheckResult
from envgen.verify.target import Target

Task = dict[str, Any]


class _Unusable(Exception):
    """The operator cannot be tried at all."""

    def __init__(self, why: str, output: str = "") -> None:
        super().__init__(why)
        self.answer = Answer({"error": why, "seconds": 0.0}, output)


def own_rows(
    check: Check, devices: Mapping[str, str | None], folder: str, target: Target, where: str, targets: CheckTargets
) -> list[CheckResult]:
    """`devices` says for each why the check cannot run there, if it cannot. `where` is the check's line.

    The operator runs on `target` itself, as it will in use. Only the reference has the check packages, from `targets`.
    """
    table = check.name or check.framework or ""
    present = [device for device, why in devices.items() if not why]
    skipped = [
        CheckResult(name=check.title, status="skipped", device=one, reason=why) for one, why in devices.items() if why
    ]
    if not present:
        return skipped
    task = _send_code(check, f"{folder}-code", target, where)
    on_cpu = Run(check, table, "cpu", folder, targets.target_for(check))
    try:
        cells = _cells(on_cpu, task, _operands(on_cpu, task))
    except _Unusable as error:
        if why := targets.why_skipped:  # whatever the error, it may come of that
            return [
                CheckResult(name=check.title, status="skipped", device=one, reason=why) for one in present
            ] + skipped
        return [replace(on_cpu.not_started(check.title, error.answer), device=present[0]), *skipped]
    rows = []
    for device in present:
        run = Run(check, table, device, f"{folder}-{device}", target)
        ran = reference_rows(run, cells, {**task, "task": "own:run_cases"})
        ran = [with_advice(with_module(row, targets), check) for row in ran]
        rows += ran
        if all(row.outcome == "not implemented" for row in ran):
            rows.append(_ran_in_no_type(check, ran, list(devices)))
    return rows + skipped


def _ran_in_no_type(check: Check, cells: Sequence[CheckResult], devices: Sequence[str]) -> CheckResult:
    """The failure of the one device that `cells` are of, whatever the operator did on the others."""
    said = next((row for row in cells if row.metrics["dtype"] == "float32"), cells[0])
    why = f"it ran in no type, so nothing was compared: {said.reason}"
    if said.device == "cpu" and len(devices) > 1:
        why += f"; if it is for {devices[1]} alone, give the check `needs: {devices[1]}`"
    elif "cpu" in devices and said.device != "cpu":
        why += "; if it is for the CPU alone, give the check `needs: cpu`"
    return CheckResult(name=check.title, status="failed", device=said.device, reason=why)


def _send_code(check: Check, folder: str, target: Target, where: str) -> Task:
    """What each of the probe's tasks is told of the two functions."""
    operator, reference = function_in(check.op), function_in(check.reference)
    assert operator and reference  # the profile's rules have seen to that
    code = Code(where)
    for path in check.files:
        code.add(Path(path))
    task = {"op": code.add_function(operator), "reference": code.add_function(reference, may_be_apart=True)}
    target.put(code.entries(folder))
    return {"code": f"../{folder}", **task}


def _operands(run: Run, task: Task) -> Sequence[Operand]:
    """One for each input. Without an entry for each, the parameters that have defaults are left alone."""
    (answer,) = run.answers([{**task, "task": "own:describe"}])
    if "error" in answer.result:
        raise _Unusable(answer.result["error"], answer.output)
    stated = run.check.inputs or (Operand(),)
    bounds = {task[key]["title"]: answer.result[key] for key in ("op", "reference")}
    needed = [fewest for fewest, _ in bounds.values() if fewest is not None]
    count = len(stated) if len(stated) > 1 else max([1, *needed])
    for title, (fewest, most) in bounds.items():
        if not (fewest or 0) <= count <= (count if most is None else most):
            takes = fewest if count < (fewest or 0) else most
            other = f"`inputs` has {count} entries" if len(stated) > 1 else f"the check has {count} to give it"
            fix = "give both functions the same inputs, and any other parameter a default"
            raise _Unusable(f"{title} takes {counted(takes, 'input')}, and {other}; {fix}")
    return stated if len(stated) > 1 else stated * count


def _cells(run: Run, task: Task, operands: Sequence[Operand]) -> list[Cell]:
    """The reference runs once for all devices, in a process in which the operator never does."""
    framework = frameworks()[run.check.framework or ""]
    name = task["op"]["name"]
    questions = {
        dtype: [Question(name, call, dtype, framework.has_gradients) for call in calls_for(operands, dtype)]
        for dtype in types_to_try([operand.types for operand in operands])
    }
    answers = _ask_reference(run, task, questions)
    suited = {dtype: list(map(Question.suited_to, asked, answers[dtype])) for dtype, asked in questions.items()}
    if suited != questions:
        questions, answers = suited, _ask_reference(run, task, suited)
    cells = []
    for dtype, asked in questions.items():
        try:
            by_call, refused = _cases(asked, answers[dtype], may_refuse=not operands[0].shape)
        except BadReference as error:
            raise _Unusable(f"the reference {task['reference']['title']} {error}", redact(error.traceback)) from None
        first, *others = (call.cases for call in by_call)
        cases = [*first, *laid_out(first, LAYOUTS if framework.has_strides else ())]
        cases += [case for of_call in others for case in of_call]
        notes = [f"the reference does not take {', '.join(refused)}"] if refused else []
        note = "; ".join([*notes, *gradient_notes(by_call)])
        cells.append(Cell(task["op"]["title"], dtype, cases, is_product=True, note=note))  # since it may have one
    return cells


def _ask_reference(run: Run, task: Task, questions: Mapping[str, Sequence[Question]]) -> dict[str, Any]:
    """The probe's answers, by type."""
    run.target.put([(directory(f"{run.folder}/out"), None)])
    for dtype, asked in questions.items():
        checkpoint()
        text = json.dumps([question.sets_of_inputs() for question in asked])
        run.target.put([bytes_entry(f"{run.folder}/in-{dtype}", text.encode())])
    tasks = [{**task, "task": "own:run_reference", "file": f"in-{one}", "out": f"out/{one}"} for one in questions]
    for answer in run.answers(tasks):
        if "error" in answer.result:
            raise _Unusable(f"the reference {task['reference']['title']}: {answer.result['error']}", answer.output)
    return {dtype: json.loads(text) for dtype, text in run.target.get(f"{run.folder}/out").items()}


def _cases(
    questions: Sequence[Question], answers: Sequence[Any], *, may_refuse: bool
) -> tuple[list[CallCases], list[str]]:
    """The cases of each call, and the shapes that the reference has refused. It may not refuse the profile's own."""
    by_call, refusals = [], {}
    for question, answer in zip(questions, answers, strict=True):
        try:
            by_call.append(question.cases(answer))
        except RefusedShapes as error:
            if not may_refuse:
                raise
            refusals[str(list(question.call.args[0].shape))] = error
    if not by_call:
        first = next(iter(refusals.values()))
        raise BadReference(f"{first}; if it needs other shapes, give the check `inputs`", first.traceback)
    return by_call, list(refusals)
