"""The text of a lock: sorted JSON, with one package to a line.

A lock is written in the lowest format that holds its content, so one that uses nothing new keeps its bytes, and an
older envgen still reads it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from envgen.errors import InputError
from envgen.files.formats import format_of
from envgen.files.reading import first_marker, line_at
from envgen.lock.entry import NEWEST_FORMAT, Entry, Lock

LARGEST_LOCK = 64_000_000  # bytes

_RESTORE = "restore it from version control, or delete it and run `envgen lock`"


def parse_lock(text: str, where: object) -> Lock:
    """The lock in `text`. `where` names the file in errors."""
    try:
        version = format_of(text)
        if not 1 <= version <= NEWEST_FORMAT:
            cause = f"this is lock format {version}, and this envgen reads up to format {NEWEST_FORMAT}"
            raise InputError(cause, where=where, fix="upgrade envgen" if version > NEWEST_FORMAT else _RESTORE)
        return msgspec.json.decode(text, type=Lock)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _explained(error, text, where) from None


def lock_text(entries: Iterable[Entry]) -> str:
    """The text of a lock that holds `entries`."""
    ordered = sorted(entries, key=lambda entry: (entry.route, entry.platform, sorted(entry.set.items())))
    blocks = ",\n".join(map(_entry_text, ordered))
    return f'{{\n  "format": {lowest_format(ordered)},\n  "entries": [\n{blocks}\n  ]\n}}\n'


def lowest_format(entries: Iterable[Entry]) -> int:
    """The oldest format that has every key which `entries` use."""
    formats = [1]
    for entry in entries:
        for record in filter(None, [entry, entry.base, *entry.sources, *entry.packages]):
            # A key that has its default is not written.
            formats += [added for key, added in record.added_in.items() if key in msgspec.to_builtins(record)]
    return max(formats)


def _entry_text(entry: Entry) -> str:
    lines = []
    for key, value in msgspec.to_builtins(entry).items():
        if key in ("sources", "trees", "downloads", "models", "packages"):
            text_of = _model_text if key == "models" else json.dumps
            items = ",\n".join(f"        {text_of(item)}" for item in value)
            text = f"[\n{items}\n      ]"
        else:
            text = json.dumps(value, sort_keys=key != "base")
        lines.append(f'      "{key}": {text}')
    return "    {\n" + ",\n".join(lines) + "\n    }"


def _model_text(model: dict[str, Any]) -> str:
    """With one file to a line."""
    files = ",\n".join(f"          {json.dumps(file)}" for file in model.pop("files"))
    return f'{json.dumps(model).removesuffix("}")}, "files": [\n{files}\n        ]}}'


def _explained(error: Exception, text: str, where: object) -> InputError:
    """Why `text` is not a lock. msgspec's errors have no fields, so the key and the position are read from its text."""

    def place(offset: int) -> str:
        return f"{where}:{line_at(text, offset)}"

    if line := first_marker(text):
        fix = "run `envgen lock` on its profile, which keeps what both sides chose"
        return InputError("holds an unfinished merge", where=f"{where}:{line}", fix=fix)
    if unknown := re.search(r"unknown field `(.*?)`", str(error)):
        cause = f"has the key {unknown[1]!r}, which this envgen does not know"
        fix = "upgrade envgen if a newer one wrote it; otherwise remove the key"
        key = re.search(rf'"{re.escape(unknown[1])}"\s*:', text)
        return InputError(cause, where=place(key.start()) if key else where, fix=fix)
    byte = re.search(r"\(byte (\d+)\)", str(error))
    return InputError(f"is not an envgen lock: {error}", where=place(int(byte[1])) if byte else where, fix=_RESTORE)
