"""Importing the user's functions, and telling of errors in their own terms. `root` is the directory of their files."""

import importlib
import inspect
import os
import sys
import traceback

from .catalogue import LONGEST_ERROR, first_line

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

LONGEST_TRACEBACK = 8000  # characters

_modules = {}  # type: dict[str, Any]


class UnusableError(Exception):
    """The user's code has run, but has not given what a check needs."""


def load_function(named, root):
    # type: (dict[str, str], str) -> Any
    if named["path"] not in _modules:
        _modules[named["path"]] = _import(os.path.join(root, *named["path"].split("/")), root)
    found = _modules[named["path"]]
    for part in named["name"].split("."):
        if not hasattr(found, part):
            raise UnusableError("there is no function {}".format(named["title"]))
        found = getattr(found, part)
    if not callable(found):
        raise UnusableError("{} is of type {}, and not a function".format(named["title"], type(found).__name__))
    if inspect.isclass(found):
        said = "{} is a class; name an instance of it, one of its functions, or a function that calls it"
        raise UnusableError(said.format(named["title"]))
    return found


def _import(path, root):
    # type: (str, str) -> Any
    """As a module of its package if it is in one, and otherwise with its neighbours on the path, as a script has."""
    folder, name = os.path.split(path)
    parts = [os.path.splitext(name)[0]]
    while folder != root and os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    sys.path[:0] = [place for place in (folder, root) if place not in sys.path]
    if len(parts) > 1:
        return importlib.import_module(".".join(parts[:-1] if parts[-1] == "__init__" else parts))
    name = str(parts[0].encode("ascii", "replace").decode().replace(".", "_"))
    while name in sys.modules:
        loaded = os.path.realpath(getattr(sys.modules[name], "__file__", None) or "")
        if loaded == path:  # the other file has imported it
            return sys.modules[name]
        name += "_"  # it shares its name with a module that is in use, as operator.py would
    if sys.version_info[0] == 2:
        return importlib.import_module("imp").load_source(name, path.encode("utf-8"))
    from importlib import machinery, util

    loader = machinery.SourceFileLoader(name, path)
    module = sys.modules[name] = util.module_from_spec(util.spec_from_loader(name, loader))  # type: ignore[arg-type]
    loader.exec_module(module)
    return module


def arity(function):
    # type: (Any) -> list[int | None]
    """The fewest inputs that it takes, and the most. None where there is no bound, or it does not say."""
    if isinstance(getattr(function, "nin", None), int):  # one of numpy's ufuncs
        return [function.nin, function.nin]
    try:
        named, defaults, takes_more = _parameters(getattr(function, "forward", function))  # that of a torch.nn.Module
    except (TypeError, ValueError):
        return [None, None]
    return [None if takes_more and named == defaults else named - defaults, None if takes_more else named]


def _parameters(function):
    # type: (Any) -> tuple[int, int, bool]
    """How many positional ones there are, how many of those have defaults, and whether there is `*args`."""
    if sys.version_info[0] == 2:
        found = inspect.getargspec(function)
        is_bound = getattr(function, "__self__", None) is not None
        return len(found.args) - is_bound, len(found.defaults or ()), bool(found.varargs)
    every = inspect.signature(function).parameters.values()
    named = [one for one in every if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    defaults = [one for one in named if one.default is not one.empty]
    return len(named), len(defaults), any(one.kind == one.VAR_POSITIONAL for one in every)


def _own_frames(root):
    # type: (str) -> list[tuple[str, Any, str, Any]]
    """Those of the error being handled that are in the user's files, which go by their own names."""
    frames = [tuple(frame) for frame in traceback.extract_tb(sys.exc_info()[2])]  # type: list[Any]
    return [(frame[0][len(root) + 1 :], frame[1], frame[2], frame[3]) for frame in frames if _is_in(frame[0], root)]


def _is_in(path, root):
    # type: (Any, str) -> bool
    return (path.decode("utf-8", "replace") if isinstance(path, bytes) else path).startswith(root + os.sep)


def own_words(error):
    # type: (BaseException) -> str
    """Its type, and the first line of its text."""
    return ": ".join(filter(None, [type(error).__name__, first_line(error)[:LONGEST_ERROR]]))


def message_of(error, root):
    # type: (BaseException, str) -> str
    """One line, with the last place in the user's files that led to it."""
    if isinstance(error, UnusableError):
        return first_line(error)
    message = own_words(error)
    frames = _own_frames(root)
    return "{} ({}:{})".format(message, frames[-1][0], frames[-1][1]) if frames else message


def traceback_of(error, root):
    # type: (BaseException, str) -> str
    frames = _own_frames(root)
    if not frames and not isinstance(error, SyntaxError):
        return ""
    lines = ["Traceback (most recent call last):\n"]  # type: list[Any]
    lines += traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
    text = "".join(line.decode("utf-8", "replace") if isinstance(line, bytes) else line for line in lines)
    return text.replace(root + os.sep, "").strip()[:LONGEST_TRACEBACK]
