"""Packages files, and dpkg's status file, which has the same form."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from debian.deb822 import Deb822

_INDEXED_LINE = re.compile(
    r"^(?:Package: (?P<name>\S+)|Provides: (?P<provides>.*)|Essential: yes|Priority: required)$", re.MULTILINE
)


@dataclass(frozen=True, eq=False)
class Deb:
    """One paragraph of a Packages or dpkg status file, parsed only if it is looked at."""

    name: str
    text: str

    @cached_property
    def fields(self) -> Deb822:
        return Deb822(self.text)

    @property
    def version(self) -> str:
        return str(self.fields["Version"])


class PackageIndex:
    """Packages by name and by what they provide. Parsing all 60,000 in full would take many seconds."""

    def __init__(self) -> None:
        self.named: dict[str, list[Deb]] = defaultdict(list)
        self.providers: dict[str, list[Deb]] = defaultdict(list)
        self.required: set[str] = set()

    def add(self, text: str) -> None:
        """Take in every paragraph of one file."""
        deb = None
        for line in _INDEXED_LINE.finditer(text):
            if line["name"]:
                end = text.find("\n\n", line.end())
                deb = Deb(line["name"], text[line.start() : end if end >= 0 else None])
                self.named[deb.name].append(deb)
            elif deb and line["provides"]:
                for provided in line["provides"].split(","):
                    self.providers[provided.split()[0]].append(deb)
            elif deb:
                self.required.add(deb.name)


def installed_debs(status: bytes) -> list[Deb]:
    """The packages that dpkg's status file lists as installed."""
    index = PackageIndex()
    index.add(status.decode(errors="replace"))
    debs = (deb for named in index.named.values() for deb in named)
    return [deb for deb in debs if deb.fields.get("Status", "").endswith(" installed")]
