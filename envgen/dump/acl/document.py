"""An acl.json as text and as a value, with the place of every key in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from envgen.dump.acl.syntax import beyond_json, explain_error
from envgen.errors import InputError
from envgen.files.reading import decode, line_at, read_bytes, refuse_undecoded, tidy

Key = tuple[str | int, ...]
"""The way to a value from the top of the file: names in objects, and positions in lists."""

MAX_BYTES = 4 * 2**20
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\n]*")
_SEPARATOR = re.compile(r"[ \t\n]*[,:]?[ \t\n]*")


class Finding(msgspec.Struct, frozen=True):
    """An error or a warning, at its line."""

    severity: Literal["error", "warning"]
    line: int
    cause: str
    fix: str

    def at(self, path: Path) -> InputError:
        return InputError(self.cause, where=f"{path}:{self.line}", fix=self.fix)


class Problem(msgspec.Struct, frozen=True):
    """Something wrong with the value at `key`."""

    severity: Literal["error", "warning"]
    key: Key
    cause: str
    fix: str


class Span(NamedTuple):
    """Offsets in the text: where a value's name starts, and where the value starts and ends."""

    name: int
    start: int
    end: int


class Document(msgspec.Struct, frozen=True):
    """Valid JSON: its text, its value, and where each part of the value is in the text."""

    text: str
    value: Any
    spans: dict[Key, Span]
    repeats: list[tuple[Key, int]]  # keys given twice, with where they stood before

    def locate(self, problem: Problem) -> Finding:
        """`problem` at the line of its key, or of the nearest enclosing one."""
        key = problem.key
        while key not in self.spans:
            key = key[:-1]
        return Finding(problem.severity, line_at(self.text, self.spans[key].name), problem.cause, problem.fix)

    def repeated_keys(self) -> Iterator[Problem]:
        for key, earlier in self.repeats:
            cause = f"{key[-1]} was already given on line {line_at(self.text, earlier)}"
            yield Problem("error", key, cause, "keep only one")


class Saved(msgspec.Struct, frozen=True):
    """A file's text, and how it was saved."""

    text: str
    encoding: str = "utf-8"
    crlf: bool = False

    def findings(self) -> Iterator[Finding]:
        fix = "save it as plain UTF-8, or run `envgen dump config` on it"
        if self.encoding == "utf-8-sig":
            yield Finding("warning", 1, "starts with a byte-order mark, which a JSON reader may refuse", fix)
        elif self.encoding != "utf-8":
            yield Finding("error", 1, f"is saved as {self.encoding.upper()}, and JSON must be UTF-8", fix)


def read_saved(path: Path) -> Saved:
    """Refuses U+FFFD anywhere, so that an edit never writes one over the bytes that it stands for."""
    data = read_bytes(path, limit=MAX_BYTES)
    as_saved = decode(data)
    text = tidy(as_saved)
    refuse_undecoded(text, path)
    return Saved(text, encoding=json.detect_encoding(data), crlf="\r\n" in as_saved)


def parse(text: str) -> Document | Finding:
    """The document, or the first reason why `text` is not JSON that CANN reads."""
    if mistake := beyond_json(text):
        return Finding("error", line_at(text, mistake.offset), mistake.cause, mistake.fix)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        mistake = explain_error(error)
        return Finding("error", line_at(text, mistake.offset), f"not valid JSON: {mistake.cause}", mistake.fix)
    document = Document(text, value, spans={}, repeats=[])
    start = _skip(_SPACE, text, 0)
    _record_spans(document, (), start, start)
    return document


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _record_spans(document: Document, key: Key, name_at: int, start: int) -> int:
    """Record the span of the valid JSON value at `start`, and of all that is in it. Returns its end."""
    if document.text[start] in "{[":
        end = _record_members(document, key, start)
    else:
        _, end = _DECODER.raw_decode(document.text, start)
    document.spans[key] = Span(name_at, start, end)
    return end


def _record_members(document: Document, key: Key, start: int) -> int:
    """The same for each member of the object or list at `start`. Returns its end."""
    text = document.text
    seen: dict[str | int, int] = {}
    at = _skip(_SPACE, text, start + 1)
    while text[at] not in "}]":
        if text[start] == "{":
            name, name_end = _DECODER.raw_decode(text, at)
            value_start = _skip(_SEPARATOR, text, name_end)
        else:
            name = len(seen)
            value_start = at
        if name in seen:
            document.repeats.append(((*key, name), seen[name]))
        seen[name] = at
        value_end = _record_spans(document, (*key, name), at, value_start)
        at = _skip(_SEPARATOR, text, value_end)
    return at + 1
