"""The name of a registry, and of the images in it."""

from __future__ import annotations

import re

from msgspec import Struct

from envgen.errors import InputError
from envgen.host.config import config_path, configured_registry
from envgen.profile.keys import Profile

_HOST = r"([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?"
_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"


class Registry(Struct, frozen=True):
    """HOST/PATH, below which each profile has a repository."""

    host: str
    path: str = ""

    def __str__(self) -> str:
        return f"{self.host}/{self.path}".rstrip("/")

    def image(self, profile: Profile, key: str) -> str:
        return f"{self}/{profile.repository}:{key}"

    def report(self, profile: Profile, key: str) -> str:
        return f"{self.image(profile, key)}.report"


def find_registry(given: str | None = None) -> Registry | None:
    """The registry that is `given`, or else the configured one."""
    if (text := configured_registry(given)) is None:
        return None
    if "@" in text:  # never echoed: it may hold a password
        fix = "write HOST[:PORT][/PATH], and log in with `docker login HOST`"
        raise InputError("a registry's name cannot hold a login or a digest", where=text.where, fix=fix)
    host, _, path = re.sub(r"^(https?|docker)://", "", text.strip().lower()).rstrip("/").partition("/")
    if not re.fullmatch(_HOST, host) or not re.fullmatch(rf"({_PART}(/{_PART})*)?", path) or len(text) > 150:
        fix = "write HOST[:PORT][/PATH], such as ghcr.io/our-team, with no image name or tag"
        raise InputError(f"{str(text)!r} is not a registry", where=text.where, fix=fix)
    if host != "localhost" and not re.search(r"[.:]", host):
        fix = f"write docker.io/{host} if you mean that; for a machine called {host}, add its port or its domain"
        raise InputError(f"Docker would take {host!r} for an account on Docker Hub", where=text.where, fix=fix)
    return Registry(host, path)


def require_registry(given: str | None = None) -> Registry:
    if registry := find_registry(given):
        return registry
    fix = f"add --registry HOST/PATH, set ENVGEN_REGISTRY, or write `registry: HOST/PATH` in {config_path()}"
    raise InputError("no registry is set", fix=fix)
