"""Putting a changed dump section into an acl.json's text. Each value that has not changed stays as it was typed."""

from __future__ import annotations

import json
import re
from typing import Any

from envgen.dump.acl.document import Document, Key
from envgen.files.reading import escape_undecoded


def splice(document: Document, dump: dict[str, Any]) -> str:
    """The document's text with `dump` as its dump section, in the file's own indentation."""
    text = document.text
    indent = match[1] if (match := re.search(r'\n([ \t]+)"', text)) else "    "
    section = _Writer(document, indent).text(dump, ("dump",), document.value.get("dump"), 1)
    if ("dump",) in document.spans:
        _, start, end = document.spans["dump",]
        return text[:start] + section + text[end:]
    close = document.spans[()][2] - 1
    return f'{text[:close].rstrip()}{"," if document.value else ""}\n{indent}"dump": {section}\n{text[close:]}'


class _Writer:
    def __init__(self, document: Document, indent: str) -> None:
        self._document, self._indent = document, indent

    def text(self, value: Any, key: Key, old: Any, depth: int) -> str:
        """`value` as JSON. It takes the place of `old`, which is at `key` in the document."""
        if key in self._document.spans and value == old:
            _, start, end = self._document.spans[key]
            return self._document.text[start:end]
        if isinstance(value, dict) and value:
            members = old if isinstance(old, dict) else {}
            parts = [
                f"{_json(name)}: {self.text(item, (*key, name), members.get(name), depth + 1)}"
                for name, item in value.items()
            ]
            return self._block("{", parts, "}", depth)
        if isinstance(value, list) and value:
            items = dict(enumerate(old if isinstance(old, list) else ()))
            places = [_former_place(item, items) for item in value]
            parts = [
                self.text(item, (*key, place), items.get(place), depth + 1)
                for item, place in zip(value, places, strict=True)
            ]
            return self._block("[", parts, "]", depth)
        return _json(value)

    def _block(self, opening: str, parts: list[str], closing: str, depth: int) -> str:
        margin = "\n" + self._indent * depth
        return opening + ",".join(margin + self._indent + part for part in parts) + margin + closing


def _former_place(item: Any, old: dict[int, Any]) -> int:
    """Where the item stood, or the entry of the same model. -1 if it is new."""
    model = item.get("model_name") if isinstance(item, dict) else None
    for place, other in old.items():
        if other == item or (model and isinstance(other, dict) and other.get("model_name") == model):
            return place
    return -1


def _json(value: Any) -> str:
    return escape_undecoded(json.dumps(value, ensure_ascii=False))
