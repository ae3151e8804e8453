"""The names under which advisories know conda's packages."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from envgen.data.tables import load_table


class Identities(Struct, frozen=True, forbid_unknown_fields=True):
    """identities.yaml, which explains the fields."""

    pypi: dict[str, str]
    cpe: dict[str, tuple[str, ...]]
    no_cpe: tuple[str, ...]


@cache
def identities() -> Identities:
    return load_table("identities", Identities)


def known_products(name: str) -> list[str]:
    """Each VENDOR:PRODUCT that the National Vulnerability Database has for a package."""
    return [product for product, names in identities().cpe.items() if name in names]


def has_no_product(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in identities().no_cpe)
