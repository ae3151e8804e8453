"""What an sdist says about itself, read without running any of it."""

from __future__ import annotations

import email
import re
from pathlib import Path

import msgspec

from envgen.errors import InputError
from envgen.files.archives import archive_entries

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".pyx")
_WANTED = re.compile(r"[^/]+/(PKG-INFO|pyproject\.toml|(?:[^/]+/)?[^/]+\.egg-info/requires\.txt)")


class Sdist(msgspec.Struct, frozen=True):
    """What an sdist needs in order to run and to be built, and whether it has C or C++ to compile."""

    requires: list[str]
    extras: list[str]
    build_requires: list[str]
    compiles: bool


def read_sdist(path: Path, name: str) -> Sdist:
    texts, compiles = {}, False
    for info, content in archive_entries(path, name):
        compiles |= info.name.endswith(_COMPILED) and not re.search(r"/(tests?|docs?|examples?)/", info.name)
        if content and (found := _WANTED.fullmatch(info.name)):
            texts[found[1].rpartition("/")[2]] = content.read(4_000_000).decode(errors="replace")
    try:
        project = msgspec.toml.decode(texts.get("pyproject.toml", ""))
    except msgspec.DecodeError as error:
        raise InputError(
            f"its pyproject.toml is not valid: {error}", where=name, fix="choose another version"
        ) from None
    requires = [str(line) for line in email.message_from_string(texts.get("PKG-INFO", "")).get_all("Requires-Dist", [])]
    requires = requires or _egg_requires(texts.get("requires.txt", ""))
    requires = requires or project.get("project", {}).get("dependencies", [])
    build = project.get("build-system", {}).get("requires", ["setuptools"])
    return Sdist(
        requires=requires,
        extras=sorted({extra for line in requires for extra in re.findall(r"extra\s*==\s*['\"]([^'\"]+)", line)}),
        # Older setuptools asks for wheel only once the build has begun, when there is no network.
        build_requires=[*build, "wheel"] if any(line.lower().startswith("setuptools") for line in build) else build,
        compiles=compiles,
    )


def _egg_requires(text: str) -> list[str]:
    """setuptools lists requirements under `[extra:marker]` headings."""
    requires = []
    conditions: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            conditions = [f"({marker})"] if marker else []
            if extra:
                conditions.append(f'extra == "{extra}"')
        else:
            requires.append(f"{line} ; {' and '.join(conditions)}" if conditions else line)
    return requires
