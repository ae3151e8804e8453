"""Holding a YAML tree to the records in model.py, with errors that name the line."""

from __future__ import annotations

import math
import types
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Struct

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Items, Keys, Node, Text, given_twice
from envgen.profile.keys import Variable

TRUE, FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


class Key(NamedTuple):
    kind: Any
    help: str
    required: bool


@cache
def keys_of(record: type[Struct]) -> dict[str, Key]:
    """The YAML keys of a record."""
    from msgspec.structs import fields

    found = {}
    for field in fields(record):
        kind, text = get_args(field.type) if get_origin(field.type) is Annotated else (field.type, "")
        found[field.encode_name] = Key(kind, text, field.required)
    return found


def options(kind: Any) -> list[Any]:
    """The members of a union, without None."""
    members = get_args(kind) if get_origin(kind) in (Union, types.UnionType) else [kind]
    return [member for member in members if member is not type(None)]


def shape(node: Node, kind: Any, label: str) -> Any:
    """`node` as plain dicts and lists of Text, with keys in their proper spelling. One value may stand for a list."""
    choices = options(kind)
    kind = choices[-1] if isinstance(node, Items) else choices[0]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is tuple:
        items = node if isinstance(node, Items) else [] if _is_null(node) else [node]
        return [shape(item, arguments[0], f"an entry of {label}") for item in items]
    if origin is dict:
        return {key: shape(value, arguments[1], key) for key, value in _mapping(node, label).items()}
    if isinstance(kind, type) and issubclass(kind, Struct):
        return {"default": node} if kind is Variable and isinstance(node, Text) else _record(node, kind, label)
    if not isinstance(node, Text):
        found = "a list" if isinstance(node, Items) else "a mapping"
        fix = "give one value; put it in quotes if it holds brackets or ': '"
        raise InputError(f"{label} must be text, not {found}", where=node.where, fix=fix)
    return node if kind is str else _scalar(node, kind, label)


def _is_null(node: Node) -> bool:
    return isinstance(node, Text) and node.plain and node.lower() in ("", "~", "null")


def _mapping(node: Node, label: str) -> dict[Text, Any]:
    if isinstance(node, Keys):
        return node
    if _is_null(node):
        return {}
    fix = "write it as `key: value`, with a space after the colon"
    found = "a list" if isinstance(node, Items) else f"the text {node[:60]!r}"
    raise InputError(f"{label} must be a mapping, not {found}", where=node.where, fix=fix)


def _record(node: Node, record: type[Struct], label: str) -> dict[Text, Any]:
    known, result, seen = keys_of(record), {}, dict[str, Text]()
    for key, value in _mapping(node, label).items():
        name = key.strip().lower().replace("-", "_")
        if name not in known:
            fix = did_you_mean(name, known) or f"use one of: {', '.join(known)}"
            raise InputError(f"unknown key {key!r} in {label}", where=key.where, fix=fix)
        if name in seen:
            raise given_twice(seen[name], key)
        seen[name] = key
        if not _is_null(value):
            result[key.saying(name)] = shape(value, known[name].kind, name)
    for name, wanted in known.items():
        if wanted.required and name not in result:
            raise InputError(f"{label} has no `{name}`", where=node.where, fix=f"add it. {wanted.help}")
    return result


def _scalar(text: Text, kind: Any, label: str) -> object:
    word = text.strip().lower()
    if kind is bool:
        if word in TRUE + FALSE:
            return word in TRUE
        wanted = "true or false"
    elif get_origin(kind) is Literal:
        if word in get_args(kind):
            return word
        wanted = f"one of: {', '.join(get_args(kind))}"
    else:
        try:
            if 0 < (number := kind(word)) < 1e7 and math.isfinite(number):
                return number
        except ValueError:
            pass
        wanted = "a number above 0, with no unit"
    raise InputError(f"{label} cannot be {text!r}", where=text.where, fix=f"give {wanted}")
