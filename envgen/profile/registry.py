"""How a registry is written: in a profile, on the command line, in a variable or in the user's configuration."""

from __future__ import annotations

import re

from envgen.errors import InputError
from envgen.profile.document import Text

HOST = r"([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?"
_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
PATH = rf"{_PART}(/{_PART})*"

_LONGEST = 150


def is_registry_host(host: str) -> bool:
    """Docker takes any other first part of a name for an account on Docker Hub."""
    return bool(re.fullmatch(HOST, host) and (host == "localhost" or re.search(r"[.:]", host)))


def clean_registry(text: Text) -> Text:
    """A registry as HOST[:PORT][/PATH], in lower case. No error repeats the text, since it may hold a password."""
    if "@" in text:
        fix = "write HOST[:PORT][/PATH], and log in with `docker login HOST`"
        raise InputError("a registry's name cannot hold a login or a digest", where=text.where, fix=fix)
    name = re.sub(r"^(https?|docker)://", "", text.strip().lower()).rstrip("/")
    if len(name) > _LONGEST or not re.fullmatch(rf"{HOST}(/{PATH})?", name):
        raise InputError("this is not a registry", where=text.where, fix=_fix_for(name[:_LONGEST]))
    if not is_registry_host(name.partition("/")[0]):
        fix = "put the registry's host in front, as in docker.io/our-team; a machine needs its port or its domain"
        raise InputError("Docker would take this for an account on Docker Hub", where=text.where, fix=fix)
    return text.saying(name)


def _fix_for(name: str) -> str:
    if "$" in name:
        return "write it out; to take the registry from a variable, set ENVGEN_REGISTRY"
    if re.fullmatch(rf"{HOST}/{PATH}:[\w.-]+", name):
        return "leave out the image's name and its tag; those go in `envgen pull HOST/PATH/NAME:TAG`"
    return "write HOST[:PORT][/PATH], such as ghcr.io/our-team, with no image name or tag"
