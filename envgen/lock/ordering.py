"""Which of two versions is the newer, by the rules of pip, conda or Debian."""

from __future__ import annotations

import re
from typing import Any

from packaging.version import InvalidVersion, Version

from envgen.lock.entry import Kind, Package


def parsed_version(text: str) -> Version | None:
    """None for a legacy version of a pip package, such as 2013d."""
    try:
        return Version(text)
    except InvalidVersion:
        return None


def version_order(text: str) -> tuple[Any, ...]:
    """A sort key for pip's versions. As in the pips that took them, legacy versions come before all others."""
    if (parsed := parsed_version(text)) is not None:
        return (1, parsed)
    return (0, [part.zfill(12) if part.isdigit() else part for part in re.findall(r"\d+|[a-z]+", text.lower())])


def version_key(kind: Kind, version: str) -> Any:
    """A sort key for the versions of one package."""
    if kind == "conda":
        import rattler

        return rattler.Version(version)
    if kind == "apt":
        from debian import debian_support

        return debian_support.Version(version)
    return version_order(version)


def build_number(package: Package) -> int:
    """What a conda package's build string ends in. Any other package has 0."""
    digits = package.build.rpartition("_")[2] if package.kind == "conda" else ""
    return int(digits) if digits.isdecimal() else 0


def is_newer(package: Package, other: Package) -> bool:
    """Whether it is a later version of the same package, or a later build of the same version."""
    ours, theirs = ((version_key(one.kind, one.version), build_number(one)) for one in (package, other))
    return ours > theirs
