"""The reference of profile keys, from the annotations that the loader and the JSON Schema read."""

from __future__ import annotations

from typing import Any, Literal, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields

from envgen.profile.keys import ProfileFile
from envgen.profile.shape import keys_of, union_members
from tools.markdown import paragraphs, prose, table

_INTRODUCTION = "[Write a profile](../guides/profiles.md) has the syntax, and how parents, routes and conditions merge."
_SCALARS = {str: "text", bool: "true or false", int: "number", float: "number"}


def keys_page() -> str:
    blocks = ["# Profile keys", _INTRODUCTION, _table(ProfileFile)]
    for record in dict.fromkeys(record for key in keys_of(ProfileFile).values() for record in _records(key.kind)):
        blocks += [f"## {record.__name__}", _subset(record) if issubclass(ProfileFile, record) else _table(record)]
    return paragraphs(blocks)


def _records(kind: Any) -> list[type[Struct]]:
    """The records that a value of this type may hold, at any depth."""
    if isinstance(kind, type) and not get_origin(kind) and issubclass(kind, Struct):
        return [kind, *(record for key in keys_of(kind).values() for record in _records(key.kind))]
    return [record for argument in get_args(kind) for record in _records(argument)]


def _subset(record: type[Struct]) -> str:
    lacking = [f"`{name}`" for name in keys_of(ProfileFile) if name not in keys_of(record)]
    return f"The keys of a profile, except {', '.join(lacking)}."


def _table(record: type[Struct]) -> str:
    defaults = {field.encode_name: field.default for field in fields(record)}
    rows = []
    for name, key in keys_of(record).items():
        remark = " Required." if key.required else _default(defaults[name])
        rows.append([f"`{name}`", _value(key.kind), prose(key.help) + remark])
    return table(["Key", "Value", "Meaning"], rows)


def _default(value: object) -> str:
    if isinstance(value, bool):
        return f" Default: `{str(value).lower()}`."
    return f" Default: `{value:g}`." if isinstance(value, int | float) else ""


def _value(kind: Any) -> str:
    """A type in words."""
    if len(members := union_members(kind)) > 1:
        return ", or ".join(map(_value, members))
    kind = members[0]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is tuple:
        return f"list of {_value(arguments[0])}"
    if origin is dict:
        return f"name: {_value(arguments[1])}"
    if origin is Literal:
        return " or ".join(f"`{choice}`" for choice in arguments)
    return _SCALARS.get(kind) or f"[{kind.__name__}](#{kind.__name__.lower()})"
