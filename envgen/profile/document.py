"""YAML as a tree of text that remembers its lines. `3.10`, `off` and `0755` stay as they were typed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from envgen.errors import InputError
from envgen.files.reading import UNDECODED, read_text, refuse_undecoded

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_TEXT = 4 * MAX_BYTES

_QUOTE = "put the value in quotes"


class Text(str):
    """A scalar, and the `file:line` that it came from."""

    where: str
    plain: bool

    def __new__(cls, value: str, where: str, plain: bool = False) -> Text:
        text = super().__new__(cls, value)
        text.where, text.plain = where, plain
        return text

    def saying(self, value: str) -> Text:
        """Other text from the same place."""
        return Text(value, self.where)


class Items(list[Any]):
    where: str


class Keys(dict[Text, Any]):
    where: str


Node: TypeAlias = Text | Items | Keys


def read_document(path: Path) -> Node:
    """The one YAML document in a file."""
    source = read_text(path, limit=MAX_BYTES)
    try:
        return _Reader(path, source).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, source, error) from None
    except yaml.YAMLError:
        bad = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", source)
        line = source.count("\n", 0, bad.start()) + 1 if bad else 1
        cause = f"holds the control character U+{ord(bad[0]):04X}" if bad else "is not text"
        raise InputError(cause, where=f"{path}:{line}", fix="remove it, or save the file as plain text") from None


def refuse_undecoded_scalar(scalar: Any, source: str, path: Path) -> None:
    """Refuse a parser's scalar event if `source` has U+FFFD in it. One written as an escape is the user's own."""
    if UNDECODED not in scalar.value:
        return
    start = scalar.start_mark.index
    if scalar.style in ("|", ">"):
        start = source.index("\n", start)  # the first line has only the sign, and perhaps a comment
    refuse_undecoded(source, path, start, scalar.end_mark.index)


class _Reader:
    """Builds the tree from parser events, so that the limits hold before any memory is spent."""

    def __init__(self, path: Path, source: str) -> None:
        self.path, self.source = path, source
        self.events: Iterator[Any] = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.nodes = self.characters = self.deepest = 0

    def document(self) -> Node:
        found: list[Node] = []
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (node := self.node(event, 1)) != "":
                if found:
                    raise InputError("a second YAML document starts here", where=node.where, fix="remove the --- line")
                found.append(node)
        return found[0] if found else Text("", f"{self.path}:1", plain=True)

    def node(self, event: Any, depth: int) -> Node:
        where = f"{self.path}:{event.start_mark.line + 1}"
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f"*{event.anchor} refers to no finished anchor", where=where, fix=_QUOTE)
            target, nodes, characters, height = self.anchors[event.anchor]
            self.spend(nodes, characters, depth + height, where)
            return target
        if (event.tag and not event.tag.startswith("tag:yaml.org,2002:")) or "python/" in (event.tag or ""):
            raise InputError(f"YAML reads {event.tag} as a tag, which profiles do not use", where=where, fix=_QUOTE)
        before, outer, self.deepest = (self.nodes, self.characters), self.deepest, depth
        self.spend(1, len(getattr(event, "value", "")), depth, where)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            refuse_undecoded_scalar(event, self.source, self.path)
            node = Text(event.value, where, plain=not event.style and not event.tag)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Items(self.node(item, depth + 1) for item in self.until(yaml.SequenceEndEvent))
        else:
            node = self.mapping(depth, flow=bool(event.flow_style))
        node.where = where
        if event.anchor:
            spent = (self.nodes - before[0], self.characters - before[1])
            self.anchors[event.anchor] = (node, *spent, self.deepest - depth)
        self.deepest = max(outer, self.deepest)
        return node

    def mapping(self, depth: int, flow: bool) -> Keys:
        keys, inherited, seen = Keys(), Keys(), dict[str, Text]()
        for event in self.until(yaml.MappingEndEvent):
            key = self.node(event, depth + 1)
            following = next(self.events)
            value = self.node(following, depth + 1)
            if not isinstance(key, Text):
                raise InputError("YAML reads the brackets or braces here as a key", where=key.where, fix=_QUOTE)
            if flow and value == "" and ":" not in self.source[event.end_mark.index : following.end_mark.index]:
                fix = "put a space after its colon, or put quotes around a value that holds a comma"
                raise InputError(f"{key!r} has no value", where=key.where, fix=fix)
            if key == "<<" and key.plain:
                for other in reversed(value if isinstance(value, Items) else [value]):
                    if not isinstance(other, Keys):
                        raise InputError("<< takes mappings", where=key.where, fix="give it an alias of a mapping")
                    inherited.update(other)
                continue
            if key in seen:
                raise given_twice(seen[key], key)
            seen[key], keys[key] = key, value
        return Keys({**inherited, **keys})

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def spend(self, nodes: int, characters: int, depth: int, where: str) -> None:
        self.nodes, self.characters = self.nodes + nodes, self.characters + characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise _too_deep(where)
        if self.nodes > MAX_NODES or self.characters > MAX_TEXT:
            cause = f"past the limit of {MAX_NODES:,} values or {MAX_TEXT:,} characters, with aliases expanded"
            raise InputError(cause, where=where, fix="use fewer aliases, or split the file")


def _too_deep(where: str) -> InputError:
    return InputError(f"nested past the limit of {MAX_DEPTH} levels", where=where, fix="flatten it")


def given_twice(first: Text, second: Text) -> InputError:
    lines = [key.where.rpartition(":")[2] for key in (first, second)]
    cause = f"{second} is given twice, on line {lines[0]} and line {lines[1]}"
    return InputError(cause, where=second.where, fix="join the two")


def _syntax_error(path: Path, source: str, error: yaml.MarkedYAMLError) -> InputError:
    """Name the usual causes, which the parser's own words do not."""
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    lines = source.split("\n")
    if "nesting depth" in (error.problem or ""):  # the parser's own limit, which it may reach before we see an event
        return _too_deep(f"{path}:{marks[0] + 1}")
    # A key whose colon is wrong reads as text, and the parser only objects at the next key.
    earlier = [number for number, line in enumerate(lines[: marks[0]]) if line.partition("#")[0].strip()]
    for number in marks + earlier[-1:]:
        line, where = lines[min(number, len(lines) - 1)], f"{path}:{number + 1}"
        if line.startswith("```"):
            return InputError("a Markdown code fence, which is not YAML", where=where, fix="remove the ``` lines")
        if re.match(r"[ -]*\t", line):
            return InputError("a tab in the indentation, which YAML does not allow", where=where, fix="use spaces")
        if odd := re.search("[\u00a0\u3000\uff1a]", line):
            cause = f"U+{ord(odd[0]):04X} looks like a space or a colon, but is not one"
            return InputError(cause, where=where, fix="type it again in ASCII")
        if re.match(r"\s*[\w-]+:[^\s/]", line):
            return InputError("not valid YAML", where=where, fix="put a space after the colon")
    line = lines[min(marks[0], len(lines) - 1)]
    fix = "check the indentation, brackets and quotes"
    if re.search(r":\s+[>|*&!%@`]\S|\w\[|\$\{|: .*: ", line):
        fix = f"{_QUOTE}: YAML has its own meaning for [ ] {{ }} ': ' and a leading > | * & ! % @"
    cause = ", ".join(filter(None, [error.problem, error.context]))
    if error.context_mark and error.context_mark.line != marks[0]:
        cause += f" from line {error.context_mark.line + 1}"
    return InputError(f"not valid YAML: {cause}", where=f"{path}:{min(marks[0], len(lines) - 1) + 1}", fix=fix)
