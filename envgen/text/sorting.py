"""Sorting names as people expect."""

from __future__ import annotations

import re


def natural_key(text: str) -> list[tuple[str, int]]:
    """A sort key under which x_2 comes before x_10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"([^0-9]*)([0-9]{0,20})", text)]
