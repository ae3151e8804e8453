"""Choices of operators that CANN accepts, and that then dump nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from envgen.dump.acl.document import Key, Problem
from envgen.dump.acl.keys import show
from envgen.errors import InputError, did_you_mean
from envgen.files.reading import UNDECODED, read_text, refuse_undecoded

_LARGEST_GRAPH = 256 * 2**20  # bytes
_NO_OUTPUT = "has no output to dump"
_NEVER_DUMP = {
    "Const": "is a constant, which cannot be dumped",
    "Constant": "is a constant, which cannot be dumped",
    "ConcatD": "may be compiled away, and then is not dumped",
    "NetOutput": _NO_OUTPUT,
    "StreamActive": _NO_OUTPUT,
    "Send": _NO_OUTPUT,
    "Recv": _NO_OUTPUT,
}
_TYPES_BY_NAME = {kind.lower(): kind for kind in (*_NEVER_DUMP, "Data")} | {"input": "Data", "output": "NetOutput"}


class _Op(msgspec.Struct, frozen=True):
    name: str
    type: str
    input: list[str] = []  # each is <operator>:<output index>


class _Subgraph(msgspec.Struct, frozen=True):
    op: list[_Op] = []


class _Model(msgspec.Struct, frozen=True):
    graph: list[_Subgraph]
    name: str = ""


class Graph(msgspec.Struct, frozen=True):
    """The operators of one compiled model."""

    names: tuple[str, ...]  # by which acl.json may call it
    types: dict[str, str]
    successors: dict[str, list[str]]


def read_graph(path: Path) -> Graph:
    """Read what `atc --mode=1 --om=MODEL.om --json=MODEL.json` writes."""
    text = read_text(path, limit=_LARGEST_GRAPH)
    try:
        model = msgspec.json.decode(text, type=_Model)
    except (msgspec.DecodeError, RecursionError) as error:
        fix = "write it with `atc --mode=1 --om=MODEL.om --json=MODEL.json`"
        raise InputError(f"is not a model's graph: {error}", where=path, fix=fix) from None
    ops = [op for subgraph in model.graph for op in subgraph.op]
    for name in (model.name, *(op.name for op in ops)):
        if UNDECODED in name:
            refuse_undecoded(text, path, start=max(text.find(name), 0))
    successors: dict[str, list[str]] = {}
    for op in ops:
        for source in op.input:
            successors.setdefault(source.rpartition(":")[0], []).append(op.name)
    return Graph((model.name, path.stem), {op.name: op.type for op in ops}, successors)


def check_traps(dump: dict[str, Any], graphs: list[Graph]) -> Iterator[Problem]:
    """Check each list of operators against its model's graph or, if there is none, by the operators' names."""
    entries = dump.get("dump_list", [])
    unused = list(graphs)
    lone = len(entries) == len(graphs) == 1  # then they belong together, whatever their names
    for index, entry in enumerate(entries):
        graph = next((graph for graph in graphs if lone or entry.get("model_name") in graph.names), None)
        unused = [other for other in unused if other is not graph]
        yield from _check_layers(entry.get("layer", []), graph, ("dump", "dump_list", index, "layer"))
    for graph in unused:
        cause = f"no model is called {' or '.join(map(show, graph.names))}, so that graph was not used"
        yield Problem("warning", ("dump", "dump_list"), cause, "name the graph's file after its model")


def _guess_type(name: str) -> str:
    """The type that a name such as `data`, `fc/Const_3` or `Node_Output` suggests."""
    words = re.findall(r"[a-z]+", name.rpartition("/")[2].lower())
    if words == ["node", "output"] or words[:2] == ["dynamic", "const"]:
        return _TYPES_BY_NAME[words[1]]
    if words == ["output"]:  # people call an ordinary last layer that
        return ""
    return _TYPES_BY_NAME.get("".join(words), "")


def _check_layers(layers: list[str], graph: Graph | None, key: Key) -> Iterator[Problem]:
    types = {name: graph.types.get(name) if graph else _guess_type(name) for name in layers}
    any_dumps = any(kind != "Data" and kind not in _NEVER_DUMP for kind in types.values())
    for index, name in enumerate(layers):
        kind = types[name]
        where = (*key, index)
        said = f"{show(name)} {'is' if graph else 'looks like'} a {kind} operator"
        if graph and kind is None:
            fix = did_you_mean(name, graph.types) or "use the names of the compiled model, after fusion"
            yield Problem("warning", where, f"the model has no operator {show(name)}", fix)
        elif kind in _NEVER_DUMP:
            fix = "dump the input of the operator that follows it, or the output of the one before"
            yield Problem("warning", where, f"{said}: it {_NEVER_DUMP[kind]}", fix)
        elif kind == "Data":
            successors = graph.successors.get(name, []) if graph else []
            has_successor = any(successor in types for successor in successors) if graph else any_dumps
            if not has_successor:
                fix = f"add {show(successors[0])}" if successors else "add the operator that reads it"
                yield Problem("warning", where, f"{said}: it is dumped only together with its successor", fix)
