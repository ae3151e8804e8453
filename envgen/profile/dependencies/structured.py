"""Reading TOML and JSON into records, and finding the line that a value came from."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from envgen.errors import InputError
from envgen.files.reading import first_marker, line_at, read_text
from envgen.profile.document import Text

T = TypeVar("T")

LARGEST_FILE = 32_000_000  # bytes; other tools' locks list the files of every platform

_FIRST_NAME = re.compile(r"""[\s\[{"'-]*(?:name\s*[=:]\s*["']?)?([\w.-]+)""")
_QUOTED_NAME = re.compile(r"""["']([\w.-]+)""")


class StructuredFile:
    """A dependency file whose parser gives no lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path, limit=LARGEST_FILE)

    def toml(self, shape: type[T]) -> T:
        try:
            return msgspec.toml.decode(self.text, type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.invalid(error) from None

    def json(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.text, type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.invalid(error) from None

    def invalid(self, error: Exception) -> InputError:
        """The parsers' errors have no field for the place, so it is read from their text."""
        where = str(self.path)
        if marker := first_marker(self.text):
            return InputError("holds an unfinished merge", where=f"{where}:{marker}", fix="finish the merge")
        if line := re.search(r"\bline:? (\d+)", str(error)):
            where += f":{line[1]}"
        elif byte := re.search(r"\(byte (\d+)\)", str(error)):
            where += f":{line_at(self.text, int(byte[1]))}"
        cause = f"cannot be read: {' '.join(str(error).split())}"
        return InputError(cause, where=where, fix="mend it, or write it again with the tool that it belongs to")

    def located(self, text: str, name: str | None = None) -> Text:
        """`text`, at the line that declares `name`. The default is the name that `text` starts with."""
        first = _FIRST_NAME.match(name or text)
        line = self._lines.get(first[1].lower(), 1) if first else 1
        return Text(text, f"{self.path}:{line}")

    @cached_property
    def _lines(self) -> dict[str, int]:
        """For each name, the first line that starts with it; or else the first that quotes it."""
        starting: dict[str, int] = {}
        quoting: dict[str, int] = {}
        for number, line in enumerate(self.text.lower().split("\n"), 1):
            if first := _FIRST_NAME.match(line):
                starting.setdefault(first[1], number)
            for name in _QUOTED_NAME.findall(line):
                quoting.setdefault(name, number)
        return quoting | starting
