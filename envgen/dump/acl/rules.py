"""CANN's rules for a dump section, beyond the type of each value."""

from __future__ import annotations

import ipaddress
import os
import re
from collections.abc import Iterator
from typing import Any

from envgen.dump.acl.document import Key, Problem
from envgen.dump.acl.keys import DUMP_KEYS, check_top_level, show, without_om

_MAX_PATH = 512
_MAX_ITEMS = 100
_REMOTE_PATH = re.compile(r"[A-Za-z0-9\-=\[\];\\,./!@#$%^&*()_+{}:?]+")
_STEP = re.compile(r"([0-9]{1,20})(?:-([0-9]{1,20}))?")
_KERNEL_DATA = ("all", "printf", "tensor", "assert", "timestamp")

Section = dict[str, Any]


def check_rules(value: Any) -> list[Problem]:
    """All that is wrong with a parsed acl.json."""
    problems = list(check_top_level(value))
    dump = well_formed(value, problems)
    if not dump:
        return problems
    # A rule about a key that is already reported as malformed would only say that it is missing.
    broken = any(problem.severity == "error" for problem in problems)
    if "dump_path" in dump or not broken:
        problems += _path(dump)
    problems += [*_steps(dump), *_kernel_data(dump), *_models(dump)]
    if not broken:
        problems += [*_combinations(dump), *_coverage(dump)]
        for index, entry in enumerate(dump.get("dump_list", ())):
            problems += _entry(dump, entry, ("dump", "dump_list", index))
    return problems


def well_formed(value: Any, problems: list[Problem]) -> Section:
    """The known keys of the dump section that have no error under them."""
    dump = value.get("dump") if isinstance(value, dict) else None
    bad = {problem.key[:2] for problem in problems if problem.severity == "error"}
    items = dump.items() if isinstance(dump, dict) else ()
    return {name: item for name, item in items if name in DUMP_KEYS and ("dump", name) not in bad}


def _error(name: str, cause: str, fix: str) -> Problem:
    return Problem("error", ("dump", name), cause, fix)


def _path(dump: Section) -> Iterator[Problem]:
    path = dump.get("dump_path")
    if path is None:
        if "dump_scene" not in dump:
            yield _error("dump_path", "dump_path is missing", 'add "dump_path": "./dump"')
    elif not 1 <= len(path) <= _MAX_PATH:
        yield _error("dump_path", f"dump_path must have 1 to {_MAX_PATH} characters, not {len(path)}", "change it")
    elif _is_remote(path):
        if not _REMOTE_PATH.fullmatch(path.partition(":")[2]):
            cause = f"dump_path {show(path)} is empty or has a forbidden character after the address"
            yield _error("dump_path", cause, "use letters, digits and -=[];\\,./!@#$%^&*()_+{}:? only")
    elif not (os.path.isdir(path) and os.access(path, os.R_OK | os.W_OK)):
        cause = f"dump_path {show(path)} is not a writable directory here, and CANN does not create it"
        yield Problem("warning", ("dump", "dump_path"), cause, "create it where the application runs")


def _is_remote(path: str) -> bool:
    """Whether the path is ADDRESS:PATH, on another machine."""
    address, colon, _ = path.partition(":")
    try:
        ipaddress.IPv4Address(address)
    except ValueError:
        return False
    return bool(colon)


def _steps(dump: Section) -> Iterator[Problem]:
    parts = dump["dump_step"].split("|") if dump.get("dump_step") else []
    if len(parts) > _MAX_ITEMS:
        yield _error("dump_step", f"dump_step has {len(parts)} parts; the limit is {_MAX_ITEMS}", "join them as ranges")
    for part in parts[:_MAX_ITEMS]:
        found = _STEP.fullmatch(part)
        if not found:
            yield _error("dump_step", f"{show(part)} in dump_step is not a step or a range", 'write it like "3|5-10"')
            continue
        first, last = found.groups()
        if last and int(first) > int(last):
            yield _error("dump_step", f"the range {part} in dump_step descends", f"write {last}-{first}")


def _kernel_data(dump: Section) -> Iterator[Problem]:
    for part in dump.get("dump_kernel_data", "all").split(","):
        if part.strip() not in _KERNEL_DATA:
            fix = f"list some of {','.join(_KERNEL_DATA)}"
            yield _error("dump_kernel_data", f"{show(part)} is not a kind of dump_kernel_data", fix)


def _models(dump: Section) -> Iterator[Problem]:
    seen = set()
    for index, entry in enumerate(dump.get("dump_list", ())):
        name = entry.get("model_name")
        key = ("dump", "dump_list", index, "model_name")
        if name and name in seen:
            yield Problem("error", key, f"model {show(name)} is listed twice", "merge the two entries")
        if name and name.lower().endswith(".om"):
            fix = f"write {show(without_om(name))}"
            yield Problem("warning", key, "model_name is the file's name without .om", fix)
        seen.add(name)


def _combinations(dump: Section) -> Iterator[Problem]:
    modes = [name for name in ("dump_op_switch", "dump_debug") if dump.get(name) == "on"]
    if "dump_scene" in dump:
        modes.append("dump_scene")
    if len(modes) > 1:
        yield _error(modes[-1], f"{' and '.join(modes)} cannot be used together", "keep only one")
    if dump.get("dump_scene") == "watcher":
        if dump.get("dump_mode", "output") != "output":
            yield _error("dump_mode", "dump_scene watcher needs dump_mode output", 'write "output"')
        if not dump.get("dump_list"):
            yield _error("dump_scene", "dump_scene watcher needs a dump_list with watcher_nodes", "add one")
    if "dump_stats" in dump and dump.get("dump_data") != "stats":
        yield _error("dump_stats", "dump_stats needs dump_data stats", 'add "dump_data": "stats"')
    if dump.get("dump_stats") == []:
        yield _error("dump_stats", "dump_stats is empty", "name a statistic, or remove the key")


def _coverage(dump: Section) -> Iterator[Problem]:
    """Whether the list selects anything."""
    entries = dump.get("dump_list", [])
    key = ("dump", "dump_list")
    if dump.get("dump_op_switch") == "on":
        if any("model_name" in entry for entry in entries):
            cause = "dump_op_switch on is for single operators, and expects an empty dump_list"
            yield Problem("warning", key, cause, "turn it off to dump a model")
    elif "dump_scene" not in dump and dump.get("dump_debug") != "on":
        nothing_left = all(map(_empty_keys, entries))
        for index, entry in enumerate(entries):
            for name in _empty_keys(entry):
                fix = "name the model" if name == "model_name" else "remove layer to dump every operator"
                cause = f"{name} is empty, so this entry dumps nothing"
                yield Problem("error" if nothing_left else "warning", (*key, index, name), cause, fix)
        for index, entry in enumerate(entries):
            if "model_name" not in entry:
                yield Problem("warning", (*key, index), "CANN 6 and older need a model_name here", "name the model")


def _empty_keys(entry: Section) -> list[str]:
    return [name for name in ("model_name", "layer") if name in entry and not entry[name]]


def _entry(dump: Section, entry: Section, key: Key) -> Iterator[Problem]:
    """The keys of one entry of dump_list that need, or rule out, another key."""
    for name in ("optype_blacklist", "opname_blacklist", "opname_range"):
        if entry.get(name) and dump.get("dump_level") != "op":
            yield Problem("error", (*key, name), f"{name} needs dump_level op", 'add "dump_level": "op"')
        if name != "opname_range" and len(entry.get(name, ())) > _MAX_ITEMS:
            yield Problem("error", (*key, name), f"{name} has more than {_MAX_ITEMS} items", "shorten it")
    if entry.get("opname_range") and not entry.get("model_name"):
        yield Problem("error", (*key, "opname_range"), "opname_range needs a model_name", "name the model")
    for index, bounds in enumerate(entry.get("opname_range", ())):
        if not (bounds.get("begin") and bounds.get("end")):
            yield Problem("error", (*key, "opname_range", index), "a range needs a begin and an end", "name both")
    if dump.get("dump_scene") != "watcher":
        if entry.get("watcher_nodes"):
            cause = "watcher_nodes needs dump_scene watcher"
            yield Problem("error", (*key, "watcher_nodes"), cause, 'add "dump_scene": "watcher"')
        return
    if not entry.get("watcher_nodes"):
        yield Problem("error", (*key, "watcher_nodes"), "dump_scene watcher needs watcher_nodes", "list the operators")
    if entry.get("model_name"):
        yield Problem("error", (*key, "model_name"), "dump_scene watcher takes no model_name", "remove it")
