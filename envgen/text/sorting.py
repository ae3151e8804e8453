"""Sorting names as people expect."""

from __future__ import annotations

import re

_WORD_AND_NUMBER = re.compile(r"([^0-9]*)([0-9]{0,20})")  # bounded, since int() refuses very long numbers
_NO_NUMBER = -1  # so that x comes before x0


def natural_key(text: str) -> list[tuple[str, int]]:
    """A sort key under which x_2 comes before x_10."""
    return [(word, int(digits) if digits else _NO_NUMBER) for word, digits in _WORD_AND_NUMBER.findall(text)]
