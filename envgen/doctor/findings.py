"""What `doctor` knows of a machine, and what it says."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warning", "problem"]


class Finding(Struct, frozen=True):
    """One line of what `doctor` prints."""

    topic: str
    status: Status
    """A problem means that the profile cannot run; a warning, that it may not, or that the tables cannot tell."""
    text: str
    fix: str | None = None


class Examination(Struct, frozen=True, kw_only=True):
    profile: str | None
    ok: bool
    """Nothing is known to stand in the way."""
    findings: tuple[Finding, ...]


class Gpu(Struct, frozen=True):
    name: str
    capability: str | None
    index: int = 0

    def __str__(self) -> str:
        if not self.name:
            return f"a GPU of compute capability {self.capability}"
        return f"{self.name} (compute capability {self.capability})" if self.capability else self.name


class Nvidia(Struct, frozen=True):
    """A machine's NVIDIA cards and the version of their driver."""

    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    failure: str | None = None
    """What nvidia-smi said, if it is installed but does not work."""


class Ascend(Struct, frozen=True):
    """A machine's NPUs, by their names in /dev, and the version of their driver."""

    devices: tuple[str, ...] = ()
    driver: str | None = None
