"""What an `op` check must satisfy. The files of a profile's own operator are parsed here, and never run."""

from __future__ import annotations

import ast
import codecs
import os
import re
import symtable
import warnings
from pathlib import Path

from envgen.data.frameworks import frameworks
from envgen.errors import InputError, did_you_mean
from envgen.files.reading import read_bytes
from envgen.profile.document import Text
from envgen.profile.functions import Function, function_in, with_path
from envgen.profile.merge import Tree
from envgen.profile.normalise import existing
from envgen.profile.operands import check_operands
from envgen.text.urls import file_name

_ONLY_FOR_OWN = ("reference", "inputs", "files")
_LARGEST_SOURCE = 16_000_000  # bytes
_WINDOWS_PATH = re.compile(r"(?:^|/)([A-Za-z]:[\\/].*)")
_NAMES_AT_RUN_TIME = re.compile(rb"import\s*\*|\b(globals|locals|vars|exec|global|setattr|__getattr__)\b")
_HOW_TO_NAME = "write FILE.py:FUNCTION, such as ours.py:fused_gelu"


def check_operator(check: Tree) -> None:
    op = check["op"]
    name = check.get("framework")
    if name not in frameworks():
        fix = did_you_mean(name or "", frameworks()) or f"set `framework` to one of: {', '.join(frameworks())}"
        cause = f"unknown framework {name!r}" if name else f"op {with_path(op, file_name)} has no framework"
        raise InputError(cause, where=(name or op).where, fix=fix)
    if function := function_in(op):
        _check_own_operator(check, function)
    elif frameworks()[name].has(op):
        for key in filter(check.get, _ONLY_FOR_OWN):
            cause = f"`{key}` does not apply to the built-in op {op}"
            raise InputError(cause, where=op.where, fix=f"remove it; or for an op of your own, {_HOW_TO_NAME}")
    elif check.get("reference") or ".py" in op:
        raise InputError(f"op {op!r} does not name a function in a file", where=op.where, fix=_HOW_TO_NAME)
    else:
        raise InputError(f"there is no op {op!r} for {name}", where=op.where, fix=frameworks()[name].advice(op))


def _check_own_operator(check: Tree, function: Function) -> None:
    where = check["op"].where
    if not frameworks()[check["framework"]].runs_functions:
        able = ", ".join(name for name, framework in frameworks().items() if framework.runs_functions)
        fix = f"use one of: {able}. With numpy, the function takes arrays and may hand them to anything"
        raise InputError(f"an op of your own cannot be for {check['framework']}", where=where, fix=fix)
    if check.get("data"):
        raise InputError("`data` does not apply to an op of your own", where=where, fix="list it under `files`")
    _check_defined(function, where)
    if not check.get("reference"):
        fix = "add `reference: FILE.py:FUNCTION`, a function that computes the same with numpy"
        raise InputError(f"op {function.title} has no `reference` to be compared with", where=where, fix=fix)
    written: Text = check["reference"]
    reference = function_in(written)
    if not reference:
        cause = f"reference {written!r} does not name a function in a file"
        raise InputError(cause, where=written.where, fix="write FILE.py:FUNCTION, such as ours.py:gelu_in_numpy")
    _check_defined(reference, written.where)
    if reference.name == function.name and os.path.samefile(reference.path, function.path):
        cause = f"{function.title} is its own reference, so the check could not fail"
        raise InputError(cause, where=written.where, fix="name another function, which computes the same with numpy")
    check_operands(check.get("inputs", []), where)


def _check_defined(function: Function, where: str) -> None:
    elsewhere = _WINDOWS_PATH.search(function.path)
    if elsewhere and os.name != "nt" and not os.path.exists(function.path):
        fix = "give the path relative to the profile, so that it holds on every machine"
        raise InputError(f"{elsewhere[1]} is a path on Windows, and is not on this machine", where=where, fix=fix)
    path = Path(existing(Text(function.path, where)))
    if not path.is_file():
        raise InputError(f"{path} is not a file", where=where, fix=_HOW_TO_NAME)
    source = read_bytes(path, limit=_LARGEST_SOURCE)
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path} is in UTF-16, which Python cannot import", where=where, fix="save it as UTF-8")
    names = _top_level_names(source)
    wanted = function.name.partition(".")[0]
    if names is not None and wanted not in names:
        fix = did_you_mean(wanted, names) or "define it at the top level of that file, or import it there"
        raise InputError(f"{path} has no function {wanted}", where=where, fix=fix)


def _top_level_names(source: bytes) -> set[str] | None:
    """None if only running it would tell. It may be for another Python, so the image has the last word."""
    if _NAMES_AT_RUN_TIME.search(source):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of escapes in its strings, for one
            table = symtable.symtable(ast.unparse(ast.parse(source)), "operator", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
