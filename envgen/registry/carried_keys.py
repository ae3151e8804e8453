"""Making a profile of some of the keys that an image carries, which may hold anything."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import yaml

from envgen.errors import InputError
from envgen.profile.export import dump_yaml
from envgen.profile.keys import Profile
from envgen.profile.load import load_profile

MALFORMED = (yaml.YAMLError, msgspec.ValidationError, ValueError, RecursionError)
"""What reading the profile in an image may raise. PyYAML gives a ValueError for a date that does not exist."""


def profile_of(keys: Mapping[str, Any], directory: Path) -> Profile:
    """It is written in `directory`, to which its paths are relative."""
    path = directory / "profile.yaml"
    path.write_text(dump_yaml(dict(keys)), encoding="utf-8")
    return load_profile(path)


@contextmanager
def refusing_unusable(reference: str, fix: str) -> Iterator[None]:
    """Whatever is wrong with the profile is said of the image at `reference`, and not of a temporary file."""
    try:
        yield
    except (InputError, *MALFORMED) as error:
        why = error.cause if isinstance(error, InputError) else str(error).partition("\n")[0]
        raise InputError(f"has a profile that cannot be used: {why}", where=reference, fix=fix) from None
