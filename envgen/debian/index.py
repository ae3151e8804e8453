"""Packages files, and dpkg's status file, which has the same form."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from debian.deb822 import Deb822

from envgen.debian.preferences import Origin, Pin, priority_of
from envgen.debian.relations import Alternatives, Relation, parse_relations

_INDEXED_LINE = re.compile(
    r"^(?:Package: (?P<name>\S+)|Provides: (?P<provides>.*)|Essential: yes|Priority: required)$", re.MULTILINE
)
_NAME_NOT_FIRST = re.compile(r"\n\n(?!Package: |\n|\Z)")
_NO_ORIGIN = Origin()
_WITHOUT_FILES = ("not-installed", "config-files")
_CONFIGURED = ("installed", "triggers-pending", "triggers-awaited")
_NAMING_FIELD = re.compile(r"(Package|(Pre-)?Depends|Recommends|Suggests|Conflicts|Breaks|Replaces|Enhances|Provides):")


@dataclass(frozen=True, eq=False)
class Deb:
    """One paragraph of a Packages or dpkg status file, parsed only if it is looked at."""

    name: str
    text: str
    origin: Origin = _NO_ORIGIN

    @cached_property
    def fields(self) -> Deb822:
        return Deb822(self.text)

    @cached_property
    def version(self) -> str:
        return str(self.fields["Version"])

    @property
    def source(self) -> str:
        """The name of the source package that it is built from."""
        return str(self.fields.get("Source", self.name)).partition(" ")[0]

    @cached_property
    def depends(self) -> list[Alternatives]:
        return self._relations("Pre-Depends") + self._relations("Depends")

    @cached_property
    def conflicts(self) -> list[Relation]:
        return [relation for group in self._relations("Conflicts") + self._relations("Breaks") for relation in group]

    @cached_property
    def provides(self) -> list[Relation]:
        return [relation for group in self._relations("Provides") for relation in group]

    @property
    def is_essential(self) -> bool:
        """Whether apt refuses to remove it."""
        return any(self.fields.get(field) == "yes" for field in ("Essential", "Protected", "Important"))

    @property
    def is_held(self) -> bool:
        """Whether `apt-mark hold` keeps it at its version."""
        return str(self.fields.get("Status", "")).startswith("hold ")

    @property
    def state(self) -> str:
        """How far dpkg has got with it. The records of a distroless image do not say, and are of whole packages."""
        return str(self.fields.get("Status", "installed")).rpartition(" ")[2]

    @property
    def is_configured(self) -> bool:
        return self.state in _CONFIGURED

    def satisfies(self, relation: Relation) -> bool:
        """Whether it is, or provides, what `relation` names."""
        if self.name == relation.name and relation.allows(self.version):
            return True
        return any(one.name == relation.name and relation.allows(one.version or None) for one in self.provides)

    def conflicts_with(self, other: Deb) -> bool:
        return any(map(other.satisfies, self.conflicts)) or any(map(self.satisfies, other.conflicts))

    def _relations(self, field: str) -> list[Alternatives]:
        return parse_relations(self.fields.get(field, ""))

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class PackageIndex:
    """Packages by name and by what they provide. Parsing all 60,000 in full would take many seconds."""

    def __init__(self, architecture: str = "", pins: Sequence[Pin] = ()) -> None:
        self.architecture = architecture
        self._pins = pins
        self.named: dict[str, list[Deb]] = defaultdict(list)
        self.providers: dict[str, list[Deb]] = defaultdict(list)
        self.required: set[str] = set()
        self.texts: list[str] = []

    def add(self, text: str, origin: Origin = _NO_ORIGIN) -> None:
        """Take in every paragraph of one file."""
        text = _with_names_first(text)
        self.texts.append(text)
        deb = None
        for line in _INDEXED_LINE.finditer(text):
            if line["name"]:
                end = text.find("\n\n", line.end())
                deb = Deb(line["name"], text[line.start() : end if end >= 0 else None], origin)
                self.named[deb.name].append(deb)
            elif deb and line["provides"]:
                for provided in re.findall(r"(?:^|,)\s*([^\s,:(]+)", line["provides"]):
                    self.providers[provided].append(deb)
            elif deb:
                self.required.add(deb.name)

    def priority(self, deb: Deb) -> int:
        """What apt gives that version. It takes the version with the highest, and none that is below 1."""
        origins = [
            other.origin for other in self.named[deb.name] if other.version == deb.version and self.is_native(other)
        ]
        own = [pin for pin in self._pins if pin.is_about(deb.name, deb.source, self.architecture)]
        return priority_of(deb.version, origins, own, [pin for pin in self._pins if not pin.packages])

    def first_mention(self, name: str) -> tuple[int, int]:
        """The file and the place where a package is first named. apt numbers packages in this order."""
        word = re.compile(rf" {re.escape(name)}(?![^\s,:])")
        for number, text in enumerate(self.texts):
            for found in word.finditer(text):
                if _NAMING_FIELD.match(text, text.rfind("\n", 0, found.start()) + 1):
                    return number, found.start()
        return len(self.texts), 0

    def is_native(self, deb: Deb) -> bool:
        """A flat repository lists the packages of every architecture, and a base may have foreign ones installed."""
        return deb.fields.get("Architecture", "all") in ("all", self.architecture)


def _with_names_first(text: str) -> str:
    """`text` as Debian writes it. Other repositories may have CRLF, or their fields in any order."""
    if "\r" not in text and text.startswith("Package: ") and not _NAME_NOT_FIRST.search(text):
        return text
    paragraphs = re.split(r"\n\n+", text.replace("\r\n", "\n").strip("\n"))
    return "\n".join(
        re.sub(r"(?msi)\A(.*?)^Package:[ \t]*(\S+)[ \t]*\n", r"Package: \2\n\1", f"{one}\n") for one in paragraphs
    )


def present_debs(status: bytes) -> list[Deb]:
    """The packages in dpkg's status file whose files are there, configured or not."""
    index = PackageIndex()
    index.add(status.decode(errors="replace"))
    debs = (deb for named in index.named.values() for deb in named)
    return [deb for deb in debs if deb.fields.get("Version") and deb.state not in _WITHOUT_FILES]


def installed_debs(status: bytes) -> list[Deb]:
    """Those of them that are configured, and so can meet a dependency."""
    return [deb for deb in present_debs(status) if deb.is_configured]
