"""The keys of acl.json's dump section, and the check of each value on its own."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from envgen.dump.acl.document import Key, Problem
from envgen.errors import did_you_mean

# `str` is any string, a tuple is a choice, a list holds items of one kind, and a dict is an object.
_SWITCH = ("on", "off")
_BLACKLIST = [{"name": str, "pos": [str]}]
DUMP_KEYS: dict[str, Any] = {
    "dump_path": str,
    "dump_mode": ("input", "output", "all"),
    "dump_op_switch": _SWITCH,
    "dump_list": [
        {
            "model_name": str,
            "layer": [str],
            "optype_blacklist": _BLACKLIST,
            "opname_blacklist": _BLACKLIST,
            "opname_range": [{"begin": str, "end": str}],
            "watcher_nodes": [str],
        }
    ],
    "dump_level": ("op", "kernel", "all"),
    "dump_data": ("tensor", "stats"),
    "dump_stats": [("Max", "Min", "Avg", "Nan", "Negative Inf", "Positive Inf", "L2norm")],
    "dump_step": str,
    "dump_debug": _SWITCH,
    "dump_scene": ("lite_exception", "aic_err_brief_dump", "aic_err_norm_dump", "aic_err_detail_dump", "watcher"),
    "dump_kernel_data": str,
}
_LONGEST_SHOWN = 80
_JSON_TYPES: dict[type, tuple[str, str]] = {str: ("a string", '""'), list: ("a list", "[]"), dict: ("an object", "{}")}


def show(value: object) -> str:
    """A value as JSON, short enough for a message, with anything invisible spelt out."""
    text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = json.dumps(value)
    if len(text) > _LONGEST_SHOWN:
        return text[: _LONGEST_SHOWN - len("...")] + "..."
    return text


def without_om(file_name: str) -> str:
    """The name of the model in a file that ends in .om, in any letter case."""
    return file_name[: -len(".om")]


def _bare(name: str) -> str:
    """`name` without what people vary by mistake: letter case, separators and full-width letters."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).lower()


def check_top_level(value: Any) -> Iterator[Problem]:
    """Every unknown or misspelt key in a parsed acl.json, and every value of the wrong kind."""
    if not isinstance(value, dict):
        yield Problem("error", (), "the file must hold one JSON object", 'write {"dump": {...}}')
        return
    for name in value:
        if name == "dump":
            yield from _check(value[name], DUMP_KEYS, (name,))
        elif _bare(name) == "dump":
            yield _misspelt((name,), "dump")
        elif _bare(name) in map(_bare, DUMP_KEYS):
            yield Problem("error", (name,), f"{show(name)} is outside the dump section", 'move it into "dump"')
        elif "dump" not in value and did_you_mean(name, ["dump"]):
            yield Problem("warning", (name,), f"unknown key {show(name)}", "did you mean dump?")


def _misspelt(key: Key, right: str) -> Problem:
    return Problem("error", key, f"{show(key[-1])} is not a key: letter case and spacing count", f'write "{right}"')


def _check(value: Any, kind: Any, key: Key) -> Iterator[Problem]:
    """The problems of the value at `key`. `kind` is what it should be, as in DUMP_KEYS."""
    name = key[-1] if isinstance(key[-1], str) else f"each item of {key[-2]}"
    wanted = str if kind is str else type(kind)
    if isinstance(kind, tuple):
        if value not in kind:
            cause = f"{name} must be one of {', '.join(kind)}; not {show(value)}"
            yield Problem("error", key, cause, _fix_for_choice(value, kind))
    elif not isinstance(value, wanted):
        what, marks = _JSON_TYPES[wanted]
        fix = "remove it, or give it a value" if value is None else f"write it as {marks[0]}...{marks[1]}"
        yield Problem("error", key, f"{name} must be {what}, not {show(value)}", fix)
    elif isinstance(value, str):
        if value != value.strip():
            yield Problem("warning", key, f"{show(value)} has white space around it, which counts", "remove the space")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _check(item, kind[0], (*key, index))
    else:
        yield from _check_members(value, kind, key)


def _check_members(members: dict[str, Any], kinds: dict[str, Any], key: Key) -> Iterator[Problem]:
    spellings = {_bare(known): known for known in kinds}
    for name, value in members.items():
        if name in kinds:
            yield from _check(value, kinds[name], (*key, name))
        elif _bare(name) in spellings:
            yield _misspelt((*key, name), spellings[_bare(name)])
        else:
            fix = did_you_mean(name, kinds) or "remove it, unless your CANN documents it"
            yield Problem("warning", (*key, name), f"unknown key {show(name)}", fix)


def _fix_for_choice(value: Any, choices: tuple[str, ...]) -> str:
    written = _bare(str(value))
    meant = {"true": "on", "false": "off"}.get(written, written)
    for choice in choices:
        if _bare(choice) == meant:
            return f'write "{choice}"'
    return "use one of those"
