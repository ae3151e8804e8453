"""What fields such as Depends, Conflicts and Provides say."""

from __future__ import annotations

import fnmatch
import operator
from typing import NamedTuple

from debian.deb822 import PkgRelation
from debian.debian_support import Version

_COMPARE = {
    "<<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">>": operator.gt,
    # Old spellings, which dpkg still reads.
    "<": operator.le,
    ">": operator.ge,
}


class Relation(NamedTuple):
    """A package's name, and perhaps a bound on its version and an architecture: `libc6:any (>= 2.34)`."""

    name: str
    operator: str = ""
    version: str = ""
    architecture: str = ""

    def allows(self, version: str | None) -> bool:
        """`version` is None for a virtual package that has none, which meets no bound."""
        if not self.operator:
            return True
        if version is None:
            return False
        if "*" in self.version:
            return fnmatch.fnmatchcase(version, self.version)
        try:
            return bool(_COMPARE.get(self.operator, operator.eq)(Version(version), Version(self.version)))
        except ValueError:  # a profile may ask for what is no version at all
            return False

    def is_for(self, architecture: str) -> bool:
        """Whether a package of that architecture can be meant."""
        return self.architecture in ("", "all", "any", "native", architecture)

    def __str__(self) -> str:
        name = f"{self.name}:{self.architecture}" if self.architecture else self.name
        return f"{name} ({self.operator} {self.version})" if self.operator else name


Alternatives = tuple[Relation, ...]
"""Relations of which any one will do: `mawk | gawk`."""


def requested(spec: str) -> Relation:
    """What a profile means by `NAME[:ARCHITECTURE]`, with any `=VERSION` or `>=VERSION` after it."""
    package, comparison, version = spec.partition(">=" if ">=" in spec else "=")
    name, _, architecture = package.partition(":")
    return Relation(name, comparison, version, architecture)


def parse_relations(text: str) -> list[Alternatives]:
    text = text.strip(", \t\n")
    return [tuple(map(_relation, group)) for group in PkgRelation.parse_relations(text)] if text else []


def _relation(parsed: PkgRelation.ParsedRelation) -> Relation:
    comparison, version = parsed["version"] or ("", "")
    return Relation(parsed["name"], comparison, version, parsed["archqual"] or "")
