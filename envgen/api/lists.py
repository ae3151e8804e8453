"""Arguments that stand for a flag which may be repeated. A bare string is one value, and not its letters."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from envgen.files.paths import StrPath

Names = str | Sequence[str]
Paths = StrPath | Sequence[StrPath]
Assignments = Names | Mapping[str, object]
"""NAME=VALUE texts, or the same as a mapping."""


def listed(values: Paths) -> list[str]:
    if isinstance(values, str | os.PathLike):
        return [os.fspath(values)]
    return [os.fspath(value) for value in values]


def assignments_of(values: Assignments) -> list[str]:
    if isinstance(values, Mapping):
        return [f"{name}={value}" for name, value in values.items()]
    return listed(values)
