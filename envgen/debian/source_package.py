"""The source package that a Debian package was built from. Debian's advisories name that, and its version.

Only a package's control fields state it. A lock has none of those, but its file's path names the source, and the
version is the package's own but for a rebuild's suffix and for the exceptions in data/debian_sources.tsv.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from envgen.data.rows import load_rows

EVERY_PACKAGE = "*"
"""In the table: all the packages of a source."""
ANY_REST = "*"
"""In the table: the end that a package's version and its source's have in common."""

_STATED = re.compile(r"\s*([^\s(]+)\s*(?:\(\s*([^\s)]+)\s*\))?")
_POOL = re.compile(r"(?:.*/)?pool/(?:[^/]+/)*(?P<initial>(?:lib)?[a-z0-9])/(?P<source>(?P=initial)[^/]+)/[^/]+")


class SourcePackage(NamedTuple):
    name: str
    version: str
    is_assumed: bool = False
    """Whether it is only what is usual for such a package, with nothing to confirm it."""


class _Exception(NamedTuple):
    """A row of the table."""

    packages: list[str]
    version: str
    source_version: str

    def is_about(self, name: str) -> bool:
        return name in self.packages or self.packages == [EVERY_PACKAGE]

    def applied_to(self, version: str) -> str | None:
        """The source's version, if the row knows it for this version of the package."""
        if not self.version.endswith(ANY_REST):
            return self.source_version if version == self.version else None
        start = self.version.removesuffix(ANY_REST)
        if not version.startswith(start) or ":" in version.removeprefix(start):
            return None
        return self.source_version.removesuffix(ANY_REST) + version.removeprefix(start)


def stated_source(name: str, version: str, field: str | None) -> SourcePackage:
    """`field` is the package's Source, such as `bash (5.2.15-2)`. It leaves out what is the same as the package's."""
    stated = _STATED.match(field or "")
    return SourcePackage(stated[1], stated[2] or version) if stated else SourcePackage(name, version)


def derived_source(name: str, version: str, file: str) -> SourcePackage:
    """That of a package of Debian 12, whose path in the archive is `file`."""
    usual = without_rebuild(version)
    source = source_in_path(file)
    if not source:
        return SourcePackage(name, usual, is_assumed=True)
    rows = [row for row in _exceptions().get(source, ()) if row.is_about(name)]
    known = next(filter(None, (row.applied_to(usual) for row in rows)), None)
    return SourcePackage(source, known or usual, is_assumed=bool(rows) and not known)


def source_in_path(file: str) -> str | None:
    """The name of the source, where the file lies in an archive's pool."""
    in_pool = _POOL.fullmatch(file)
    return in_pool["source"] if in_pool else None


def without_rebuild(version: str) -> str:
    """A package that is built again from the same source gets +b1, +b2 and so on."""
    return re.sub(r"\+b\d+$", "", version)


@cache
def _exceptions() -> dict[str, list[_Exception]]:
    by_source = defaultdict(list)
    for source, version, source_version, packages in load_rows("debian_sources"):
        by_source[source].append(_Exception(packages.split(), version, source_version))
    return by_source
