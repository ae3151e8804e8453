"""Validating an acl.json."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from envgen.dump.acl.document import Finding, Problem, parse, read_saved
from envgen.dump.acl.keys import show
from envgen.dump.acl.rules import check_rules, well_formed
from envgen.dump.acl.traps import Graph, check_traps, read_graph
from envgen.dump.names import as_text

_MAX_FINDINGS = 200
_MODE_IN_WORDS = {"input": "inputs", "output": "outputs", "all": "inputs and outputs"}


class Checked(msgspec.Struct, frozen=True):
    """The verdict on one acl.json."""

    ok: bool
    file: str
    dumps: str | None  # what a valid file selects, in words
    findings: list[Finding]


def check(path: Path, *, graphs: Sequence[Path] = (), strict: bool = False) -> Checked:
    """Every error and warning, by line. With `strict`, a warning also makes the file invalid."""
    saved = read_saved(path)
    findings = list(saved.findings())
    document = parse(saved.text)
    if isinstance(document, Finding):
        return Checked(False, as_text(str(path)), None, [*findings, document])
    models = [read_graph(graph) for graph in graphs]
    problems = [*document.repeated_keys(), *find_problems(document.value, models)]
    problems.sort(key=lambda problem: problem.severity != "error")  # so that the limit drops warnings first
    findings += map(document.locate, problems[:_MAX_FINDINGS])
    ok = not any(strict or finding.severity == "error" for finding in findings)
    findings.sort(key=lambda finding: finding.line)
    return Checked(ok, as_text(str(path)), describe(document.value) if ok else None, findings)


def find_problems(value: Any, graphs: list[Graph]) -> list[Problem]:
    """Whatever breaks CANN's rules, and then whatever is allowed but would dump nothing."""
    problems = check_rules(value)
    problems += check_traps(well_formed(value, problems), graphs)
    return [msgspec.structs.replace(problem, cause=as_text(problem.cause)) for problem in problems]


def describe(value: Any) -> str:
    """What a valid acl.json dumps."""
    dump = value.get("dump", {})
    where = f" to {show(dump['dump_path'])}" if "dump_path" in dump else ""
    if "dump_scene" in dump:
        return f"the scene {dump['dump_scene']}{where}"
    if dump.get("dump_debug") == "on":
        return f"operators that overflow{where}"
    parts = ["single operators"] if dump.get("dump_op_switch") == "on" else []
    for entry in dump.get("dump_list", ()):
        is_placeholder = parts and not entry  # the {} of a single-operator dump
        selects_nothing = entry.get("model_name") == "" or entry.get("layer") == []
        if not is_placeholder and not selects_nothing:
            model = show(entry["model_name"]) if "model_name" in entry else "every model"
            parts.append(f"{describe_operators(entry)} of {model}")
    mode = _MODE_IN_WORDS[dump.get("dump_mode", "output")]
    return f"the {mode} of {' and '.join(parts)}{where}" if parts else "nothing"


def describe_operators(entry: dict[str, Any]) -> str:
    """Which operators one entry of dump_list selects, in words."""
    if isinstance(entry.get("layer"), list):
        return f"{len(entry['layer'])} operator(s)"
    narrowed = entry.keys() & {"opname_range", "opname_blacklist", "optype_blacklist"}
    return "some operators" if narrowed else "all operators"
