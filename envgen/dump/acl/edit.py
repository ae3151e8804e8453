"""Writing an acl.json. Only what was asked for changes, and whatever that drops is named."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from envgen.dump.acl.check import Checked, describe, describe_operators, find_problems
from envgen.dump.acl.document import Document, Finding, Key, Problem, Saved, parse, read_saved
from envgen.dump.acl.keys import DUMP_KEYS, show, without_om
from envgen.dump.acl.splice import splice
from envgen.dump.acl.traps import read_graph
from envgen.dump.names import as_text
from envgen.errors import InputError, did_you_mean
from envgen.files.writing import write_atomic
from envgen.tasks.stopping import finishing

DEFAULT_PATH = "./dump"

_SELECTIONS = ("layer", "opname_range", "opname_blacklist", "optype_blacklist")


class Change(msgspec.Struct, frozen=True):
    """What to set. Whatever is not given keeps its value."""

    models: Sequence[str] = ()
    ops: Sequence[str] = ()  # for each of the models; none keeps a model's selection, and gives a new model all
    none: bool = False  # stop dumping the models, or everything if there are none
    single_op: bool = False
    mode: str | None = None
    path: str | None = None
    all_ops: bool = False  # drop the models' selections of operators


def configure(file: Path, change: Change, *, graphs: Sequence[Path] = ()) -> Checked:
    """Apply `change` to `file`, or create it. If the result would be invalid, nothing is written."""
    _check_change(change)
    if file.exists() and any(graph.exists() and graph.samefile(file) for graph in graphs):
        raise InputError("is also given as --graph", where=file, fix="name the acl.json to write, not the graph")
    saved = read_saved(file) if file.exists() else Saved("")
    before = _editable(file, saved.text if saved.text.strip() else "{}\n")
    dump = copy.deepcopy(before.value.get("dump", {}))
    notes = list(_apply(dump, change))
    value = {**before.value, "dump": dump}
    problems = notes + find_problems(value, [read_graph(graph) for graph in graphs])
    error = next((problem for problem in problems if problem.severity == "error"), None)
    if error and saved.text:
        raise before.locate(error).at(file)
    if error:  # a new file has no line to name
        raise InputError(error.cause, where=file, fix=error.fix)
    after = _editable(file, splice(before, dump))
    text = after.text.replace("\n", "\r\n") if saved.crlf else after.text
    with finishing():
        write_atomic(file, text.encode(errors="backslashreplace"))
    findings = [after.locate(problem) for problem in problems]
    if saved.encoding != "utf-8":
        was = saved.encoding.upper().replace("-SIG", " with a byte-order mark")
        findings.insert(0, Finding("warning", 1, f"was saved as {was}, and is now plain UTF-8", "keep it as UTF-8"))
    return Checked(True, as_text(str(file)), describe(value), findings)


def _check_change(change: Change) -> None:
    if change.mode is not None and change.mode.strip().lower() not in DUMP_KEYS["dump_mode"]:
        raise InputError(f"{change.mode!r} is not a mode", where="--mode", fix="use input, output or all")
    if change.none and (change.ops or change.single_op):
        raise InputError("--none cannot be combined with --op or --single-op", fix="give one or the other")
    if change.single_op and (change.models or change.ops):
        raise InputError("--single-op cannot be combined with --model or --op", fix="give one or the other")
    if change.all_ops and (change.ops or change.none or not change.models):
        raise InputError("--all-ops needs --model, and no --op or --none", fix="write --model NAME --all-ops")
    if change.ops and not change.models:
        raise InputError("--op needs the model that the operator is in", fix="add --model NAME")
    if not all(name.strip() for name in (*change.models, *change.ops)):
        raise InputError("the name of a model or an operator is empty", fix="check the values of --model and --op")


def _editable(file: Path, text: str) -> Document:
    """The document, if it is sound enough to edit. Other errors may stay until the change has had its say."""
    document = parse(text)
    if isinstance(document, Finding):
        raise document.at(file)
    blocking = list(document.repeated_keys())
    key = _misshapen_key(document.value)
    if key is not None:
        errors = [problem for problem in find_problems(document.value, []) if problem.severity == "error"]
        blocking += [error for error in errors if error.key[: len(key)] == key]
    if blocking:
        raise document.locate(blocking[0]).at(file)
    return document


def _misshapen_key(value: Any) -> Key | None:
    """The first key on the way to the entries of dump_list whose value has the wrong type."""
    if not isinstance(value, dict):
        return ()
    dump = value.get("dump", {})
    if not isinstance(dump, dict):
        return ("dump",)
    entries = dump.get("dump_list", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return ("dump", "dump_list")
    return None


def _model_name(given: str) -> str:
    """The name of a model, which may be given as the path of its file."""
    return without_om(Path(given).name) if given.lower().endswith(".om") else given


def _apply(dump: dict[str, Any], change: Change) -> Iterator[Problem]:
    """Make the change, and yield what is worth knowing about it."""
    names = list(dict.fromkeys(_model_name(model.strip()) for model in change.models))
    if not (dump or names or change.none or change.single_op):
        raise InputError("there is nothing to dump yet", fix="give --model NAME, --single-op or --none")
    is_new = not dump
    if is_new or names:
        dump.setdefault("dump_list", [])
    entries = dump.get("dump_list", [])
    if change.path is not None:
        dump["dump_path"] = change.path
    elif "dump_scene" not in dump:  # a scene with no path has CANN's own
        dump.setdefault("dump_path", DEFAULT_PATH)
    if change.mode or is_new:
        dump["dump_mode"] = (change.mode or "output").strip().lower()
    if change.single_op or (change.none and not names):
        yield from _dropped(entries)
        dump["dump_list"] = []
        dump["dump_op_switch"] = "on" if change.single_op else "off"
    elif change.none:
        yield from _remove_models(entries, names)
    elif names:
        if not any(entries):  # nothing, or the {} of a single-operator dump
            if dump.get("dump_op_switch") == "on":
                cause = "single operators are no longer dumped"
                yield Problem("warning", ("dump", "dump_op_switch"), cause, "--single-op goes back to them")
            entries.clear()
            dump["dump_op_switch"] = "off"
        for name in names:
            yield from _set_model(entries, name, change)


def _remove_models(entries: list[dict[str, Any]], names: list[str]) -> Iterator[Problem]:
    known = [str(entry.get("model_name")) for entry in entries]
    yield from _dropped([entry for entry in entries if entry.get("model_name") in names])
    entries[:] = [entry for entry in entries if entry.get("model_name") not in names]
    for name in names:
        if name not in known:
            fix = did_you_mean(name, known) or "check the name"
            yield Problem("warning", ("dump", "dump_list"), f"model {show(name)} was not configured", fix)


def _dropped(entries: list[dict[str, Any]]) -> Iterator[Problem]:
    """CANN has no way to keep an entry that is not in use, so one that is more than a name is printed in full."""
    for entry in entries:
        if entry.keys() - {"model_name"}:
            cause = f"this entry is removed: {json.dumps(entry, ensure_ascii=False)}"
            yield Problem("warning", ("dump", "dump_list"), cause, "put it back in dump_list to dump it again")


def _set_model(entries: list[dict[str, Any]], name: str, change: Change) -> Iterator[Problem]:
    """Add an entry for the model, or change the one that it has and say so."""
    ops = list(dict.fromkeys(op.strip() for op in change.ops))
    index = next((index for index, entry in enumerate(entries) if entry.get("model_name") == name), None)
    if index is None:
        entries.append({"model_name": name, "layer": ops} if ops else {"model_name": name})
        return
    entry = entries[index]
    cause = f"model {show(name)} was already configured, for {describe_operators(entry)}; "
    fix = "models that share a name share one entry: if this is another model, convert it under another name"
    if ops or change.all_ops:
        replaced = _SELECTIONS if change.all_ops else ("layer",)
        former = {key: entry[key] for key in replaced if key in entry}
        cause += "that choice is replaced"
        if former:
            cause += f": it was {json.dumps(former, ensure_ascii=False)}"
        if ops:
            entry["layer"] = ops
        else:
            entries[index] = {key: value for key, value in entry.items() if key not in former}
    elif entry.keys() & _SELECTIONS:
        cause += "that choice is kept (--op or --all-ops changes it)"
    else:
        cause += "that choice is kept"
    yield Problem("warning", ("dump", "dump_list", index, "model_name"), cause, fix)
