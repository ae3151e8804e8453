"""YAML as a tree of text that remembers its lines. `3.10`, `off` and `0755` stay as they were typed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import yaml

from envgen.errors import InputError
from envgen.files.reading import UNDECODED, first_marker, line_at, read_text, refuse_undecoded

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_NODES = 100_000
MAX_TEXT = 4 * MAX_BYTES

_QUOTE = "put the value in quotes"
_STANDARD_TAGS = "tag:yaml.org,2002:"
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_LOOKALIKE = re.compile("[\u00a0\u3000\uff1a]")  # a no-break space, and the space and colon of CJK keyboards
_NEEDS_QUOTES = re.compile(
    r"""
      :\s+[>|*&!%@`]\S  # a value that starts with one of YAML's signs
    | \w\[              # pip's extras
    | \$\{              # a variable
    | :[ ].*:[ ]        # a second colon
    """,
    re.VERBOSE,
)


class Text(str):
    """A scalar, and the `file:line` that it came from."""

    where: str
    plain: bool
    """Whether it was written without quotes or a tag."""

    def __new__(cls, value: str, where: str, plain: bool = False) -> Text:
        text = super().__new__(cls, value)
        text.where = where
        text.plain = plain
        return text

    def saying(self, value: str) -> Text:
        """Other text from the same place."""
        return Text(value, self.where)


class Items(list[Any]):
    """A YAML list, and the `file:line` where it starts."""

    where: str


class Keys(dict[Text, Any]):
    """A YAML mapping, and the `file:line` where it starts."""

    where: str


Node: TypeAlias = Text | Items | Keys


def read_document(path: Path) -> Node:
    """The one YAML document in a file."""
    return parse_document(read_text(path, limit=MAX_BYTES), path)


def parse_document(source: str, path: Path) -> Node:
    """The one YAML document in the text of a file."""
    if marker := first_marker(source):
        fix = "finish the merge in this file; `envgen lock` then merges the lock"
        raise InputError("holds an unfinished merge", where=f"{path}:{marker}", fix=fix)
    try:
        return _Reader(path, source).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, source, error) from None
    except yaml.YAMLError:
        raise _character_error(path, source) from None


def is_null(node: Node) -> bool:
    """Whether YAML would read the node as no value at all."""
    return isinstance(node, Text) and node.plain and node.lower() in ("", "~", "null")


def refuse_undecoded_scalar(scalar: Any, source: str, path: Path) -> None:
    """Refuse a parser's scalar event if `source` has U+FFFD in it. One written as an escape is the user's own."""
    if UNDECODED not in scalar.value:
        return
    start = scalar.start_mark.index
    if scalar.style in ("|", ">"):
        start = source.index("\n", start)  # the first line has only the sign, and perhaps a comment
    refuse_undecoded(source, path, start, scalar.end_mark.index)


class _Anchor(NamedTuple):
    """A node that aliases may repeat, and what each repeat counts towards the limits."""

    node: Node
    nodes: int
    characters: int
    height: int


class _Reader:
    """Builds the tree from parser events, so that the limits hold before any memory is spent."""

    def __init__(self, path: Path, source: str) -> None:
        self.path = path
        self.source = source
        self.events: Iterator[Any] = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.anchors: dict[str, _Anchor] = {}
        self.nodes = 0
        self.characters = 0
        self.deepest = 0

    def document(self) -> Node:
        """The only document that is not empty."""
        found: Node | None = None
        for event in self.events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self.node(event, 1)
            if node == "":
                continue
            if found is not None:
                raise InputError("a second YAML document starts here", where=node.where, fix="remove the --- line")
            found = node
        return Text("", f"{self.path}:1", plain=True) if found is None else found

    def node(self, event: Any, depth: int) -> Node:
        """The node that starts with `event`."""
        where = f"{self.path}:{event.start_mark.line + 1}"
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event.anchor, depth, where)
        if event.tag and (not event.tag.startswith(_STANDARD_TAGS) or "python/" in event.tag):
            raise InputError(f"YAML reads {event.tag} as a tag, which profiles do not use", where=where, fix=_QUOTE)
        nodes_before = self.nodes
        characters_before = self.characters
        deepest_before = self.deepest
        self.deepest = depth
        self.count(1, len(getattr(event, "value", "")), depth, where)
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
            self.anchors[event.anchor] = _Anchor(
                node,
                nodes=self.nodes - nodes_before,
                characters=self.characters - characters_before,
                height=self.deepest - depth,
            )
        self.deepest = max(deepest_before, self.deepest)
        return node

    def alias(self, name: Any, depth: int, where: str) -> Node:
        if name not in self.anchors:
            raise InputError(f"*{name} refers to no finished anchor", where=where, fix=_QUOTE)
        anchor = self.anchors[name]
        self.count(anchor.nodes, anchor.characters, depth + anchor.height, where)
        return anchor.node

    def mapping(self, depth: int, flow: bool) -> Keys:
        """The rest of a mapping that has started. `flow` means that it is written in braces."""
        own = Keys()
        inherited = Keys()
        seen: dict[str, Text] = {}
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
                inherited.update(_merged(value, key.where))
                continue
            if key in seen:
                raise given_twice(seen[key], key)
            seen[key] = key
            own[key] = value
        return Keys({**inherited, **own})

    def until(self, end: type) -> Iterator[Any]:
        """The next events, up to one of the type `end`."""
        return takewhile(lambda event: not isinstance(event, end), self.events)

    def count(self, nodes: int, characters: int, depth: int, where: str) -> None:
        """Add to the totals, and refuse a document that is past a limit."""
        self.nodes += nodes
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise _too_deep(where)
        if self.nodes > MAX_NODES or self.characters > MAX_TEXT:
            cause = f"past the limit of {MAX_NODES:,} values or {MAX_TEXT:,} characters, with aliases expanded"
            raise InputError(cause, where=where, fix="use fewer aliases, or split the file")


def _merged(value: Node, where: str) -> Keys:
    """The keys that `<<: value` brings in. In a list of mappings, the earlier wins."""
    merged = Keys()
    for mapping in reversed(value if isinstance(value, Items) else [value]):
        if not isinstance(mapping, Keys):
            raise InputError("<< takes mappings", where=where, fix="give it an alias of a mapping")
        merged.update(mapping)
    return merged


def _too_deep(where: str) -> InputError:
    return InputError(f"nested past the limit of {MAX_DEPTH} levels", where=where, fix="flatten it")


def given_twice(first: Text, second: Text) -> InputError:
    """The error for a key that is repeated."""
    first_line, second_line = (key.where.rpartition(":")[2] for key in (first, second))
    cause = f"{second} is given twice, on line {first_line} and line {second_line}"
    return InputError(cause, where=second.where, fix="join the two")


def _character_error(path: Path, source: str) -> InputError:
    """For a file that holds a character which YAML does not allow."""
    fix = "remove it, or save the file as plain text"
    found = _CONTROL_CHARACTER.search(source)
    if not found:
        return InputError("is not text", where=f"{path}:1", fix=fix)
    cause = f"holds the control character U+{ord(found[0]):04X}"
    return InputError(cause, where=f"{path}:{line_at(source, found.start())}", fix=fix)


def _syntax_error(path: Path, source: str, error: yaml.MarkedYAMLError) -> InputError:
    """Name the usual causes, which the parser's own words do not."""
    marked = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]  # counted from 0
    if "nesting depth" in (error.problem or ""):  # the parser's own limit, which it may reach before we see an event
        return _too_deep(f"{path}:{marked[0] + 1}")
    lines = source.split("\n")
    last = len(lines) - 1
    # A key whose colon is wrong reads as text, and the parser only objects at the next key.
    earlier = [index for index, line in enumerate(lines[: marked[0]]) if line.partition("#")[0].strip()]
    for index in marked + earlier[-1:]:
        if mistake := _usual_mistake(lines[min(index, last)], where=f"{path}:{index + 1}"):
            return mistake

    index = min(marked[0], last)
    fix = "check the indentation, brackets and quotes"
    if _NEEDS_QUOTES.search(lines[index]):
        fix = f"{_QUOTE}: YAML has its own meaning for [ ] {{ }} ': ' and a leading > | * & ! % @"
    cause = ", ".join(filter(None, [error.problem, error.context]))
    if error.context_mark and error.context_mark.line != marked[0]:
        cause += f" from line {error.context_mark.line + 1}"
    return InputError(f"not valid YAML: {cause}", where=f"{path}:{index + 1}", fix=fix)


def _usual_mistake(line: str, where: str) -> InputError | None:
    if line.startswith("```"):
        return InputError("a Markdown code fence, which is not YAML", where=where, fix="remove the ``` lines")
    if re.match(r"[ -]*\t", line):
        return InputError("a tab in the indentation, which YAML does not allow", where=where, fix="use spaces")
    if lookalike := _LOOKALIKE.search(line):
        cause = f"U+{ord(lookalike[0]):04X} looks like a space or a colon, but is not one"
        return InputError(cause, where=where, fix="type it again in ASCII")
    if re.match(r"\s*[\w-]+:[^\s/]", line):
        return InputError("not valid YAML", where=where, fix="put a space after the colon")
    return None
