"""The data tables in envgen/data/, which hold what the core must not know: facts about particular stacks."""

from __future__ import annotations

from typing import TypeVar

import msgspec
import yaml

from envgen.data.paths import PACKAGE

T = TypeVar("T")


def load_table(name: str, kind: type[T]) -> T:
    """envgen/data/`name`.yaml, checked against `kind`."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return msgspec.convert(yaml.load((PACKAGE / "data" / f"{name}.yaml").read_bytes(), loader), kind)
