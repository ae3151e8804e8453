"""How an image is to be made."""

from __future__ import annotations

from msgspec import Struct


class Method(Struct, frozen=True, kw_only=True):
    """The flags of `envgen build` that say how an image is made."""

    target: str = "final"
    plain: bool = False
    no_cache: bool = False
    jobs: int | None = None
