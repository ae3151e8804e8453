"""The parts that components of every kind are made of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]


def without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def properties(namespace: str = "envgen", /, **values: str | None) -> list[Json]:
    return [{"name": f"{namespace}:{name}", "value": value} for name, value in values.items() if value]


def hashes(sha256: str | None) -> list[Json]:
    return [{"alg": "SHA-256", "content": sha256}] if sha256 else []


def with_cpes(component: Json, products: Sequence[str], version: str) -> Json:
    """`products` are VENDOR:PRODUCT. CycloneDX has room for one CPE, and Grype reads the others from properties."""
    if not products:
        return component
    first, *others = (f"cpe:2.3:a:{product}:{cpe_text(version)}:*:*:*:*:*:*:*" for product in products)
    more = [one for cpe in others for one in properties("syft", cpe23=cpe)]
    return without_empty(component | {"cpe": first, "properties": component.get("properties", []) + more})


def cpe_text(text: str) -> str:
    """`text` as one field of a CPE."""
    printable = re.sub(r"[^!-~]", "_", text.lower())
    return re.sub(r"([^\w.-])", r"\\\1", printable)
