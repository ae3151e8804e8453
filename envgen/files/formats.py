"""The version of a stored JSON document, which is read before the rest so that a newer one is refused as that."""

from __future__ import annotations

import msgspec
from msgspec import Struct


class _Header(Struct):
    format: int


def format_of(document: str | bytes) -> int:
    """Raises msgspec's DecodeError if it states none."""
    return msgspec.json.decode(document, type=_Header).format
