"""One thing that a profile or a lock asks for, beside what was found."""

from __future__ import annotations

import os

from msgspec import Struct

from envgen.text.credentials import redact


class Comparison(Struct, frozen=True, kw_only=True):
    name: str
    wanted: str
    """As the profile or the lock has it, such as `numpy>=1.18`."""
    found: str | None
    """The version that is installed, with anything that qualifies it."""
    matches: bool
    where: str
    """The `file:line` that asks for it, or the lock's file."""
    absence: str = "is not installed"
    """What to say if nothing was found."""

    def describe(self) -> str:
        found = f"is {self.found}" if self.found else self.absence
        return redact(f"{self.name} {found}, but {os.path.basename(self.where)} wants {self.wanted}")

    def facts(self) -> dict[str, str | None]:
        return {"name": self.name, "wanted": self.wanted, "found": self.found, "where": self.where}
