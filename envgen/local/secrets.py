"""Telling which of the user's files hold credentials, by the patterns of data/secrets.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import NamedTuple

from envgen.data.tables import load_table
from envgen.files.reading import decode
from envgen.profile.keys import Profile
from envgen.text.credentials import holds_concealed, holds_credential, sets_credential


class _Patterns(NamedTuple):
    """The lists of data/secrets.yaml, which explains them, each as one expression."""

    paths: re.Pattern[str]
    harmless: re.Pattern[str]
    configurations: re.Pattern[str]
    beginnings: re.Pattern[str]
    contents: re.Pattern[str]


def has_secret_name(directory: str, name: str) -> bool:
    """Whether a path such as .ssh/id_rsa says so by itself. `name` is relative to a directory called `directory`."""
    known = _patterns()
    return bool(known.paths.match(f"/{directory}/{name}") and not known.harmless.match(f"/{name}"))


def is_configuration(name: str) -> bool:
    """Whether it is a kind of file, such as pip.conf, that is secret only if it holds a credential."""
    return _patterns().configurations.match(f"/{name}") is not None


def configuration_holds_secret(path: Path) -> bool:
    text = decode(path.read_bytes())
    return holds_credential(text) or sets_credential(text)


def profile_file_holds_secret(path: Path, profile: Profile) -> bool:
    """Whether one of the files that `profile` was read from spells out a credential."""
    text = decode(path.read_bytes())
    has_private_url = any(url in text for url in profile.private_urls.values() if "${" not in url)
    return has_private_url or holds_credential(text) or holds_concealed(text)


def holds_key(path: Path, head: bytes) -> bool:
    """Whether the file is a private key or the like. It is read only if `head`, its start, is that of one."""
    known = _patterns()
    if not known.beginnings.match(decode(head)):
        return False
    return known.contents.search(decode(path.read_bytes())) is not None


@cache
def _patterns() -> _Patterns:
    table = load_table("secrets", dict[str, list[str]])

    def endings(patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(translate(f"*/{pattern}") for pattern in patterns), re.IGNORECASE)

    return _Patterns(
        paths=endings(table["paths"]),
        harmless=endings(table["harmless"]),
        configurations=endings(table["configurations"]),
        beginnings=re.compile("|".join(table["beginnings"])),
        contents=re.compile("|".join(table["contents"])),
    )
