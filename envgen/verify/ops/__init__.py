"""Seeded inputs for `op` checks, and the results that numpy gives for them on the host.

An op is a function from a seeded generator, and the check's data file if it has one, to its trials.
"""

from __future__ import annotations

import importlib
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from envgen.data.frameworks import frameworks
from envgen.profile.keys import Check

Tensor = NDArray[Any]
Random = numpy.random.RandomState
"""The legacy generator, whose streams numpy promises never to change."""


@dataclass(frozen=True)
class Case:
    """One call of a probe's method `kernel`. Without `rtol` and `atol`, the limits for the type apply."""

    label: str
    kernel: str
    inputs: Sequence[Tensor]
    expected: Sequence[Tensor]
    parameters: dict[str, Any] = field(default_factory=dict)
    rtol: float | None = None
    atol: float | None = None
    device_rtol: dict[str, float] = field(default_factory=dict)
    """Replaces `rtol` on a device whose hardware is less exact."""


@dataclass(frozen=True)
class Trial:
    """One row of the report on each device. `label` is added to the check's name."""

    label: str
    cases: Sequence[Case]


def trials(check: Check) -> list[Trial]:
    """The trials of an `op` check, from the function that frameworks.yaml names. Its name is the seed."""
    ops = frameworks()[check.framework or ""].ops
    module_name, function = ops[check.op or ""].split(":")
    module = importlib.import_module(f"{__name__}.{module_name}")
    make: Callable[[Random, Path | None], list[Trial]] = getattr(module, function)
    seed = zlib.crc32(function.encode())
    return make(Random(seed), Path(check.data) if check.data else None)
