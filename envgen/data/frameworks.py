"""The frameworks that `op` checks can drive: each is one probe, and one entry in data/frameworks.yaml."""

from __future__ import annotations

from functools import cache

from msgspec import Struct

from envgen.data.tables import load_table


class Framework(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of frameworks.yaml."""

    module: str
    """The module that the probe imports. `import` checks of it share the probe's process."""
    devices: tuple[str, ...]
    """The accelerators that the probe can use."""
    ops: dict[str, str]
    """For each op, the function in envgen.verify.ops that makes its cases: `module:function`."""


@cache
def frameworks() -> dict[str, Framework]:
    return load_table("frameworks", dict[str, Framework])
