"""FILE.py:FUNCTION, by which a check names an operator of the profile's own, and its reference."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from envgen.text.urls import file_name

FUNCTION_KEYS = ("op", "reference")
"""The keys of a check that may name a function."""

# The path may have a colon of its own, after a drive letter. Two colons are how pytest names a function.
_FUNCTION = re.compile(r"(?is)\s*(?P<path>.+\.py)::?\s*(?P<name>[^\W\d]\w*(\.\w+)*)\s*")


class Function(NamedTuple):
    path: str
    name: str
    """It may have dots, as `Gelu.apply` has."""

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    @property
    def title(self) -> str:
        """Without the directory, which differs from one machine to the next."""
        return f"{file_name(self.path)}:{self.name}"


def function_in(text: str | None) -> Function | None:
    """None for any other text, such as the name of a built-in operator."""
    found = _FUNCTION.fullmatch(text or "")
    return Function(found["path"], found["name"]) if found else None


def with_path(text: str, change: Callable[[str], str]) -> str:
    """`text` with `change` applied to its path, if it names a function."""
    function = function_in(text)
    return str(function._replace(path=change(function.path))) if function else text
