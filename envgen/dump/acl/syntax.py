"""Saying why a text is not JSON that CANN reads, in the words of someone who typed it."""

from __future__ import annotations

import json
import re
import unicodedata
from typing import NamedTuple

MAX_NESTING = 10  # CANN's limit, for braces and for brackets

_TOKEN = re.compile(
    r"""
      "(?:[^"\\\n]|\\.)*"?     # a string, so that nothing in it counts
    | [][{}]
    | \b(?:NaN|Infinity)\b
    | [0-9]{400}               # past the range of a double
    """,
    re.VERBOSE,
)
_OPENED_BY = {"}": "{", "]": "["}


class Mistake(NamedTuple):
    cause: str
    fix: str
    offset: int


def beyond_json(text: str) -> Mistake | None:
    """What Python's parser would accept, or choke on, and CANN's would not."""
    fix = "simplify or remove this value"
    depth = {"{": 0, "[": 0}
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word in depth:
            depth[word] += 1
            if depth[word] > MAX_NESTING:
                return Mistake(f"nests more than {MAX_NESTING} levels of {word}", fix, token.start())
        elif word in _OPENED_BY:
            depth[_OPENED_BY[word]] -= 1
        elif not word.startswith('"'):
            return Mistake(f"not valid JSON: {word:.20} is not a number that JSON can hold", fix, token.start())
    return None


def explain_error(error: json.JSONDecodeError) -> Mistake:
    """The usual mistake behind an error of Python's parser, which tells its errors apart only by their text."""
    text, at = error.doc, error.pos
    before, rest = text[:at].rstrip(), text[at:]
    if not text.strip():
        return Mistake("the file is empty", "write {} in it, or run `envgen dump config`", 0)
    if "escape" in error.msg:
        return Mistake("a backslash starts an escape", "write / or \\\\ for each backslash in a path", at)
    if "control character" in error.msg or "Unterminated" in error.msg:
        return Mistake("a string holds a line break or a tab", "close the string with a double quote", at)
    if not rest.strip():
        return Mistake("the file ends too early", "add the missing } or ]", len(before))
    if rest.startswith(("//", "/*", "#")):
        return Mistake("a comment", "remove it; JSON has no comments", at)
    if rest.startswith("```"):
        return Mistake("a Markdown code fence", "remove the ``` lines", at)
    if "trailing comma" in error.msg or (before.endswith(",") and rest[0] in "]}"):
        return Mistake("a comma after the last item", "remove the comma", at if rest[0] == "," else len(before))
    if rest[0] == "'":
        return Mistake("single quotes", "use double quotes", at)
    if not rest[0].isascii() or not rest[0].isprintable():
        name = unicodedata.name(rest[0], "a control character").lower()
        return Mistake(f"U+{ord(rest[0]):04X} ({name})", "use plain ASCII spaces, quotes and punctuation", at)
    if error.msg == "Extra data":
        return Mistake("text after the closing brace", "remove it, or the brace that closes too early", at)
    if "','" in error.msg:
        return Mistake("a comma or a closing bracket is missing", "separate the items with commas", len(before))
    if word := re.match(r"[\w./]+", rest):
        return Mistake(f"{word[0]:.40} has no quotes", "put it in double quotes", at)
    return Mistake(error.msg.lower(), "correct the punctuation on this line", at)
