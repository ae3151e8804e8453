"""Putting a changed dump section into an acl.json's text. Each value that has not changed stays as it was typed."""

from __future__ import annotations

import json
import re
from typing import Any

from envgen.dump.acl.document import Document, Key
from envgen.files.reading import escape_undecoded

_DUMP = ("dump",)
_FIRST_INDENT = re.compile(r'\n([ \t]+)"')
_NEW = -1  # a position that no list has


def splice(document: Document, dump: dict[str, Any]) -> str:
    """The document's text with `dump` as its dump section, in the file's own indentation."""
    text = document.text
    indented = _FIRST_INDENT.search(text)
    indent = indented[1] if indented else "    "
    section = _Writer(document, indent).text(dump, _DUMP, document.value.get("dump"), depth=1)
    if _DUMP in document.spans:
        span = document.spans[_DUMP]
        return text[: span.start] + section + text[span.end :]
    last_brace = document.spans[()].end - 1
    comma = "," if document.value else ""
    return f'{text[:last_brace].rstrip()}{comma}\n{indent}"dump": {section}\n{text[last_brace:]}'


class _Writer:
    """Writes JSON, copying from the document's text whatever has not changed."""

    def __init__(self, document: Document, indent: str) -> None:
        self._document = document
        self._indent = indent

    def text(self, value: Any, key: Key, old: Any, depth: int) -> str:
        """`value` as JSON. It takes the place of `old`, which is at `key` in the document."""
        if key in self._document.spans and value == old:
            span = self._document.spans[key]
            return self._document.text[span.start : span.end]
        if isinstance(value, dict) and value:
            return self._object(value, key, old if isinstance(old, dict) else {}, depth)
        if isinstance(value, list) and value:
            return self._list(value, key, old if isinstance(old, list) else [], depth)
        return _json(value)

    def _object(self, members: dict[str, Any], key: Key, old: dict[str, Any], depth: int) -> str:
        parts = []
        for name, value in members.items():
            text = self.text(value, (*key, name), old.get(name), depth + 1)
            parts.append(f"{_json(name)}: {text}")
        return self._block("{", parts, "}", depth)

    def _list(self, items: list[Any], key: Key, old: list[Any], depth: int) -> str:
        parts = []
        for item in items:
            place = _former_place(item, old)
            former = None if place == _NEW else old[place]
            parts.append(self.text(item, (*key, place), former, depth + 1))
        return self._block("[", parts, "]", depth)

    def _block(self, opening: str, parts: list[str], closing: str, depth: int) -> str:
        margin = "\n" + self._indent * depth
        return opening + ",".join(margin + self._indent + part for part in parts) + margin + closing


def _former_place(item: Any, old: list[Any]) -> int:
    """Where the item stood, or the entry of the same model."""
    model = item.get("model_name") if isinstance(item, dict) else None
    for place, other in enumerate(old):
        if other == item or (model and isinstance(other, dict) and other.get("model_name") == model):
            return place
    return _NEW


def _json(value: Any) -> str:
    return escape_undecoded(json.dumps(value, ensure_ascii=False))
