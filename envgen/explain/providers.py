"""What provides a missing header, library, module or command, as a change to the profile."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import cache

import msgspec

from envgen.explain.catalogue import Thing, load

_BUILD_ONLY: tuple[Thing, ...] = ("header", "link", "package")
_VERSION = re.compile(
    r"(?<=\.so\.)\d+(?:\.\d+)?"  # libcudart.so.10.2
    r"|(?<=-)\d+(?:\.\d+)?$"  # llvm-config-9
)


class Provider(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of providers.yaml, which explains the fields."""

    apt: str = ""
    conda: str = ""
    pip: str = ""
    fix: str = ""
    tool: bool = False
    header: str = ""
    link: str = ""
    library: str = ""
    module: str = ""
    command: str = ""
    package: str = ""


@cache
def providers() -> list[Provider]:
    return load("providers.yaml", list[Provider])


def remedy(thing: Thing, name: str) -> str | None:
    """How to get the `thing` called `name`, if that is known."""
    name = name.lower().replace("\\", "/")
    if thing in ("library", "command"):
        name = name.rpartition("/")[2]
    elif thing == "module":
        name = name.partition(".")[0]
    for provider in providers():
        if any(fnmatchcase(name, glob) for glob in getattr(provider, thing).lower().split()):
            return provider.fix or _addition(provider, thing, name)
    return None


def _addition(provider: Provider, thing: Thing, name: str) -> str:
    """The advice to add the provider's packages to the profile."""
    version = _VERSION.search(name)
    key = next((key for key in ("apt", "conda") if getattr(provider, key)), "pip")
    packages = getattr(provider, key).replace("$version", version[0] if version else "*")
    entry = f"{key}: [{packages}]"
    if thing in _BUILD_ONLY:
        return f"Add `toolchain: {{{entry}}}` to the profile (or `{entry}`, if a `run` step does the compiling)."
    if provider.tool:
        return f"Add `toolchain: {{{entry}}}` to the profile (or `{entry}`, if a `run` step or the image needs it)."
    return f"Add `{entry}` to the profile (under `toolchain`, if only a build needs it)."
