"""One thing that a profile or a lock asks for, beside what was found."""

from __future__ import annotations

import os
from typing import Literal

from msgspec import Struct

from envgen.lock.entry import Kind
from envgen.text.credentials import redact


class Comparison(Struct, frozen=True, kw_only=True):
    kind: Kind
    name: str
    wanted: str | None
    """As the profile or the lock has it, such as `numpy>=1.18`. None for a package that the lock does not have."""
    found: str | None
    """The version that is installed, with anything that qualifies it."""
    matches: bool
    where: str
    """The `file:line` that asks for it, or the lock's file."""
    absence: str = "is not installed"
    """What to say if nothing was found."""

    @property
    def how(self) -> Literal["missing", "extra", "version"]:
        """In what way it differs, if it does."""
        if self.wanted is None:
            return "extra"
        return "version" if self.found else "missing"

    def describe(self) -> str:
        file = os.path.basename(self.where)
        if self.wanted is None:
            return redact(f"{self.name} {self.found} is extra: {file} has no such {self.kind} package")
        found = f"is {self.found}" if self.found else self.absence
        return redact(f"{self.name} {found}, but {file} wants {self.wanted}")

    def facts(self) -> dict[str, str | None]:
        return {
            "kind": self.kind,
            "name": self.name,
            "how": self.how,
            "wanted": self.wanted,
            "found": self.found,
            "where": self.where,
            "message": self.describe(),
        }
