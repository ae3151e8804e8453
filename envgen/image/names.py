"""The names that an image may have."""

from __future__ import annotations

import re

from envgen.errors import InputError

_REFERENCE = re.compile(
    r"([\w.-]+(:\d+)?/)?[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*(:\w[\w.-]{0,127})?",
    re.ASCII,
)


def check_tag(tag: str | None) -> None:
    if tag is not None and (len(tag) > 255 or not _REFERENCE.fullmatch(tag)):
        raise InputError(f"{tag!r} is not an image name", where="--tag", fix="write NAME:TAG in lower case")
