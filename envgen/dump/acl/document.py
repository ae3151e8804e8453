"""An acl.json as text and as a value, with the place of every key in it."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from envgen.errors import InputError
from envgen.files.reading import decode, read_bytes, refuse_undecoded, tidy

Key = tuple[str | int, ...]

MAX_BYTES = 4 << 20
MAX_NESTING = 10  # CANN's limit, for braces and for brackets
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_SPACE = re.compile(r"[ \t\n]*")
_SEPARATOR = re.compile(r"[ \t\n]*[,:]?[ \t\n]*")


class Finding(msgspec.Struct, frozen=True):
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


class Document(msgspec.Struct, frozen=True):
    text: str
    value: Any
    spans: dict[Key, tuple[int, int, int]]  # where its name starts, and where its value starts and ends
    repeats: list[tuple[Key, int]]  # keys given twice, with where they stood before

    def line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def locate(self, problem: Problem) -> Finding:
        """`problem` at the line of its key, or of the nearest enclosing one."""
        key = problem.key
        while key not in self.spans:
            key = key[:-1]
        return Finding(problem.severity, self.line(self.spans[key][0]), problem.cause, problem.fix)

    def repeated_keys(self) -> Iterator[Problem]:
        for key, earlier in self.repeats:
            yield Problem("error", key, f"{key[-1]} was already given on line {self.line(earlier)}", "keep only one")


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
    if finding := _beyond_json(text):
        return finding
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        cause, fix, offset = _explain(error)
        return Finding("error", text.count("\n", 0, offset) + 1, f"not valid JSON: {cause}", fix)
    document = Document(text, value, {}, [])
    start = _skip(_SPACE, text, 0)
    _index(document, (), start, start)
    return document


def _beyond_json(text: str) -> Finding | None:
    """What Python's parser would accept, or choke on, and CANN's would not."""
    depth = {"{": 0, "[": 0}
    for token in re.finditer(rf"{_STRING}?|[][{{}}]|\b(?:NaN|Infinity)\b|[0-9]{{400}}", text):
        word, cause = token[0], None
        if word in depth:
            depth[word] += 1
            cause = f"nests more than {MAX_NESTING} levels of {word}" if depth[word] > MAX_NESTING else None
        elif word in ("}", "]"):
            depth["{" if word == "}" else "["] -= 1
        elif word[0] != '"':
            cause = f"not valid JSON: {word[:20]} is not a number that JSON can hold"
        if cause:
            return Finding("error", text.count("\n", 0, token.start()) + 1, cause, "simplify or remove this value")
    return None


def _explain(error: json.JSONDecodeError) -> tuple[str, str, int]:
    text, at = error.doc, error.pos
    before, rest = text[:at].rstrip(), text[at:]
    if not text.strip():
        return "the file is empty", "write {} in it, or run `envgen dump config`", 0
    if "escape" in error.msg:
        return "a backslash starts an escape", "write / or \\\\ for each backslash in a path", at
    if "control character" in error.msg or "Unterminated" in error.msg:
        return "a string holds a line break or a tab", "close the string with a double quote", at
    if not rest.strip():
        return "the file ends too early", "add the missing } or ]", len(before)
    if rest.startswith(("//", "/*", "#")):
        return "a comment", "remove it; JSON has no comments", at
    if rest.startswith("```"):
        return "a Markdown code fence", "remove the ``` lines", at
    if "trailing comma" in error.msg or (before.endswith(",") and rest[0] in "]}"):
        return "a comma after the last item", "remove the comma", at if rest[0] == "," else len(before)
    if rest[0] == "'":
        return "single quotes", "use double quotes", at
    if not rest[0].isascii() or not rest[0].isprintable():
        name = unicodedata.name(rest[0], "a control character").lower()
        return f"U+{ord(rest[0]):04X} ({name})", "use plain ASCII spaces, quotes and punctuation", at
    if error.msg == "Extra data":
        return "text after the closing brace", "remove it, or the brace that closes too early", at
    if "','" in error.msg:
        return "a comma or a closing bracket is missing", "separate the items with commas", len(before)
    if word := re.match(r"[\w./]+", rest):
        return f"{word[0][:40]} has no quotes", "put it in double quotes", at
    return error.msg.lower(), "correct the punctuation on this line", at


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _index(document: Document, key: Key, name_at: int, start: int) -> int:
    """Record the span of the valid JSON value at `start`, and of all that is in it. Returns its end."""
    text, decoder = document.text, json.JSONDecoder()
    if text[start] in "{[":
        at, names = _skip(_SPACE, text, start + 1), dict[str | int, int]()
        while text[at] not in "}]":
            name, end = decoder.raw_decode(text, at) if text[start] == "{" else (len(names), at)
            if name in names:
                document.repeats.append(((*key, name), names[name]))
            names[name] = at
            at = _skip(_SEPARATOR, text, _index(document, (*key, name), at, _skip(_SEPARATOR, text, end)))
        end = at + 1
    else:
        end = decoder.raw_decode(text, start)[1]
    document.spans[key] = name_at, start, end
    return end
