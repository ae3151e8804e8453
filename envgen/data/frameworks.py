"""The frameworks that `op` checks can drive: each is one probe, and one entry in data/frameworks.yaml."""

from __future__ import annotations

from functools import cache

from msgspec import Struct

from envgen.data.tables import load_table
from envgen.errors import did_you_mean

ALL = "all"
"""As an `op`: every operator that there is for the framework."""
OPINFO = "opinfo"
"""As an `op`: the framework's own catalogue. `opinfo:PATTERN` is some of its entries."""


class Framework(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of frameworks.yaml."""

    module: str
    """The module that the probe imports. `import` checks of it share the probe's process."""
    devices: tuple[str, ...]
    """The accelerators that the probe can use."""
    ops: dict[str, str]
    """For each op, the function in envgen.verify.ops that makes its cases: `module:function`."""
    catalogue: dict[str, tuple[str, ...]] = {}
    """The operators that are checked in every type, by their module in envgen.verify.catalogue.operators."""
    only_floats: tuple[str, ...] = ()
    """Those of `catalogue` that are not tried on integers and booleans."""
    has_opinfo: bool = False
    runs_functions: bool = False
    """Whether an operator of the profile's own can be a Python function of its tensors."""
    has_strides: bool = False
    """Whether a tensor can be a view of other memory."""
    has_gradients: bool = False

    @property
    def names(self) -> list[str]:
        """What an `op` may be, apart from `opinfo:PATTERN`."""
        listed = [name for family in self.catalogue.values() for name in family]
        return list(dict.fromkeys([ALL, *self.ops, *listed, *([OPINFO] if self.has_opinfo else [])]))

    def has(self, op: str) -> bool:
        return op in self.names or (self.has_opinfo and op.startswith(f"{OPINFO}:"))

    def is_in_catalogue(self, op: str) -> bool:
        """An op that is in `ops` too is the quick check there, unless it comes with all the others."""
        return bool(self.catalogue) and op not in self.ops

    def advice(self, unknown: str) -> str:
        """The fix for an op that it does not have."""
        listed = f"use one of: {', '.join([ALL, *self.ops])}"
        if self.catalogue:
            listed += f", or an operator from the table that `{ALL}` prints"
        similar = did_you_mean(unknown, self.ops) or did_you_mean(unknown, self.names)
        return similar or f"{listed}; or write a `script` check"


@cache
def frameworks() -> dict[str, Framework]:
    return load_table("frameworks", dict[str, Framework])
