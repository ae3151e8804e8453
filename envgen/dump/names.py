"""What the names of dump files and their directories say."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from envgen.dump.tensors import Place
from envgen.errors import InputError
from envgen.files.reading import read_text, refuse_undecoded

MAPPING = "mapping.csv"
_LARGEST_MAPPING = 32 * 2**20  # bytes
_NUMBER = re.compile(r"[0-9]{1,20}")
_TIME = re.compile(r"[0-9]{14}")
# By the count of numbers after the operator's name: the positions of task, stream and timestamp.
_FORMS = {2: (0, None, 1), 3: (0, 1, 2), 6: (0, None, 1), 7: (1, 0, 2)}


class FileName(msgspec.Struct, frozen=True):
    name: str
    type: str | None = None
    task_id: int | None = None
    stream_id: int | None = None
    timestamp: int | None = None


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def parse_file_name(text: str) -> FileName | None:
    """Read `<op_type>.<op_name>.<numbers>` in any of the forms that CANN has used."""
    fields = text.split(".")
    if len(fields) - 2 not in _FORMS or not all(fields[:2]) or not all(map(is_number, fields[2:])):
        return None
    task, stream, timestamp = (None if at is None else int(fields[2 + at]) for at in _FORMS[len(fields) - 2])
    return FileName(fields[1], fields[0], task, stream, timestamp)


def as_in_file_name(name: str) -> str:
    """An operator's name as CANN spells it in a file name."""
    return re.sub(r"[./\\ ]", "_", name)


def parse_place(parts: Sequence[str]) -> Place:
    """Where the directory with these path components stands in a tree of model or single-operator dumps."""
    if len(parts) >= 3 and is_number(parts[-1]) and is_number(parts[-2]) and not _TIME.fullmatch(parts[-2]):
        time, device = (["", "", *parts])[-5:-3]
        known_time, known_device = time if _TIME.fullmatch(time) else None, int(device) if is_number(device) else None
        return Place(known_time, known_device, parts[-3], int(parts[-2]), int(parts[-1]))
    if len(parts) >= 2 and _TIME.fullmatch(parts[-2]) and is_number(parts[-1]):
        return Place(parts[-2], int(parts[-1]))
    return Place()


def read_mapping(directory: Path) -> dict[str, str]:
    """The real names of files that were given a hash because their name was too long."""
    path = directory / MAPPING
    if not path.is_file():
        return {}
    text = read_text(path, limit=_LARGEST_MAPPING)
    refuse_undecoded(text, path)
    names: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        # A spreadsheet may have added quotes and empty cells, or changed the separator.
        cells = [cell for part in re.split(r"[,;\t]", line) if (cell := part.strip().strip('"'))]
        if not cells:
            continue
        if len(cells) != 2 or not is_number(cells[0].removesuffix(".npy")):
            fix = "restore the file as CANN wrote it: no header, and the hash in full"
            raise InputError("a row must be `<hash>,<original name>`", where=f"{path}:{number}", fix=fix)
        if names.setdefault(cells[0], cells[1]) != cells[1]:
            raise InputError(f"{cells[0]} is given two names", where=f"{path}:{number}", fix="remove the wrong row")
    return names


def as_text(name: str) -> str:
    """`name` with any bytes that are not UTF-8 spelt out, so that it can be printed and encoded."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
