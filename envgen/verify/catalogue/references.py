"""Running operators of envgen's catalogue in the image, and holding them to the host's references."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from envgen.data.frameworks import Framework
from envgen.files.archives import TarEntry, bytes_entry, directory
from envgen.probes.limits import NPU_PRODUCT_LIMIT
from envgen.tasks.stopping import checkpoint
from envgen.text.credentials import redact
from envgen.verify.catalogue.cases import LAYOUTS, Case, cases_of
from envgen.verify.catalogue.definition import FLOATS, Operator
from envgen.verify.catalogue.encoding import encoded
from envgen.verify.catalogue.judging import judge
from envgen.verify.catalogue.rows import Run
from envgen.verify.probing import Answer
from envgen.verify.report import CheckResult

_CATALOGUE = {"task": "catalogue:run_cases"}


@dataclass(frozen=True)
class Cell:
    """One operator in one type."""

    operator: str
    dtype: str
    cases: Sequence[Case]
    paths: Sequence[str] = ()
    """As in its `Operator`."""
    is_product: bool = False
    note: str = ""
    """What qualifies a pass."""


def cells_of(operators: Sequence[Operator], framework: Framework) -> list[Cell]:
    layouts = LAYOUTS if framework.has_strides else ()
    cells = []
    for listed in operators:
        checkpoint()
        operator = listed if framework.has_gradients else replace(listed, has_gradient=False)
        types = FLOATS if operator.name in framework.only_floats else operator.types
        for dtype in types:
            cases = cases_of(operator, dtype, layouts)
            cells.append(Cell(operator.name, dtype, cases, operator.paths or [operator.name], operator.is_product))
    return cells


def reference_rows(run: Run, cells: Sequence[Cell], task: Mapping[str, object] = _CATALOGUE) -> list[CheckResult]:
    """A row for each cell. `task` is the probe's task that runs a cell's cases, with anything else that it needs."""
    tasks: list[dict[str, object]] = [{"task": "catalogue:start"}]
    files: list[TarEntry] = [(directory(run.folder), None), (directory(f"{run.folder}/out"), None)]
    for number, cell in enumerate(cells):
        names = {"operator": cell.operator, "paths": cell.paths}
        tasks.append({**task, **names, "file": f"in-{number}", "out": f"out/{number}"})
        text = json.dumps([encoded(case, cell.dtype) for case in cell.cases])
        files.append(bytes_entry(f"{run.folder}/in-{number}", text.encode()))
    run.target.put(files)
    answers = run.answers(tasks)
    started = next(answers)
    if "error" in started.result:
        return [run.not_started(run.check.title, started)]
    answered = list(answers)
    outputs = run.target.get(f"{run.folder}/out")
    return [
        _row(run, cell, answer, outputs.get(str(number), b""), started.result["facts"])
        for number, (cell, answer) in enumerate(zip_longest(cells, answered))
    ]


def _row(run: Run, cell: Cell, answer: Answer | None, output: bytes, facts: dict[str, object]) -> CheckResult:
    name, dtype = cell.operator, cell.dtype
    if answer is None:
        return run.given_up(name, dtype)
    seconds = round(answer.result["seconds"], 3)
    if "error" in answer.result:
        return run.cell(name, dtype, "failed", answer.result["error"], seconds=seconds, output=answer.output)
    is_less_exact = run.device == "npu" and cell.is_product and dtype == "float32"
    outcomes = json.loads(output)
    outcome, reason, metrics = judge(cell.cases, outcomes, NPU_PRODUCT_LIMIT if is_less_exact else 0.0)
    if outcome == "passed":
        reason = "; ".join(filter(None, [reason, cell.note]))
    traceback = next((redact(one["traceback"]) for one in outcomes if "traceback" in one), "")
    return run.cell(name, dtype, outcome, reason, seconds=seconds, metrics=facts | metrics, output=traceback)
