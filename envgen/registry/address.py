"""The name of a registry, and of the images in it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec import Struct

from envgen.data.platforms import architecture_named, platforms
from envgen.errors import InputError
from envgen.host.config import chosen_registry, config_path, default_registry
from envgen.profile.document import Text
from envgen.profile.finding import SUFFIXES
from envgen.profile.keys import Profile
from envgen.profile.registry import PATH, clean_registry, is_registry_host
from envgen.store import Store

T = TypeVar("T")

_TAG = r"\w[\w.-]{0,127}"
_DIGEST = r"sha256:[0-9a-f]{64}"
_OWN_TAG = r"(sha256-)?[0-9a-f]{64}(\..*)?"


class Reference(Struct, frozen=True):
    """HOST/PATH:TAG or HOST/PATH@DIGEST. Where both are given, the digest decides."""

    host: str
    path: str
    tag: str | None = None
    digest: str | None = None

    def __str__(self) -> str:
        return self.repository + (f"@{self.digest}" if self.digest else f":{self.tag}")

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def at(self, digest: str) -> Reference:
        return Reference(self.host, self.path, digest=digest)


class ImageName(Struct, frozen=True):
    """REGISTRY/NAME:TAG in place of a profile, for `verify` and `run`, with the options that go with it."""

    reference: str
    platform: str | None = None
    trust: bool = False

    @property
    def name(self) -> str:
        """That of its profile, as far as the reference tells."""
        return require_image(self.reference).name

    def refuse(self, flags: Mapping[str, object]) -> None:
        """Refuse any of these options that was given, since they are for a profile."""
        for flag, value in flags.items():
            if value:
                cause = f"is for a profile, and {self.reference} names an image"
                raise InputError(cause, where=flag, fix=f"drop {flag}")


class Registry(Struct, frozen=True):
    """HOST/PATH, below which each profile has a repository."""

    host: str
    path: str = ""

    def __str__(self) -> str:
        return f"{self.host}/{self.path}".rstrip("/")

    def repository(self, profile: Profile) -> str:
        """Its path, without the host."""
        return f"{self.path}/{profile.repository}".lstrip("/")

    def image(self, profile: Profile, tag: str) -> str:
        return f"{self}/{profile.repository}:{tag}"

    def at(self, profile: Profile, digest: str) -> Reference:
        return Reference(self.host, self.repository(profile), digest=digest)

    def report(self, profile: Profile, key: str) -> str:
        return self.image(profile, report_tag(key))

    def without_name(self, profile: Profile) -> Registry | None:
        """What was probably meant, if this ends with the profile's own name."""
        above, _, last = self.path.rpartition("/")
        return Registry(self.host, above) if last == profile.repository else None


def report_tag(key: str) -> str:
    return f"{key}.report"


def named_registry(given: str | None = None) -> Registry | None:
    """That of --registry, which is `given`, or of ENVGEN_REGISTRY. Either overrules what a profile says."""
    return _registry(chosen_registry(given))


def find_registry(given: str | None = None, profile: Profile | None = None) -> Registry | None:
    """The `named_registry`; or else the profile's, which a stranger's needs --trust for; or else the user's own."""
    if registry := named_registry(given):
        return registry
    if profile is None or not profile.registry:
        return _registry(default_registry())
    if profile.may_be_anyones:
        from envgen.profile.trust import require_registry_trust

        require_registry_trust(profile, Store())
    return _registry(Text(profile.registry, profile.where("registry")))


def require_registry(given: str | None = None, profile: Profile | None = None) -> Registry:
    if registry := find_registry(given, profile):
        return registry
    files = f"the profile or in {config_path()}" if profile and not profile.builtin else config_path()
    fix = f"add --registry HOST/PATH, set ENVGEN_REGISTRY, or write `registry: HOST/PATH` in {files}"
    raise InputError("no registry is set", fix=fix)


def _registry(text: Text | None) -> Registry | None:
    if text is None:
        return None
    host, _, path = clean_registry(text).partition("/")
    return Registry(host, path)


def reference_in(text: str) -> Reference | None:
    """The image that an argument names by a tag or a digest. None if that is a profile's name or path instead."""
    written = re.sub(r"^(https?|docker)://", "", text.strip())
    if re.match(r"[^/:]+:[^/]*@[^/]+/", written) and not os.path.lexists(text):
        raise InputError("an image's name cannot hold a login", fix="leave it out, and run `docker login HOST`")
    name, at, digest = written.partition("@")
    host, _, rest = name.partition("/")
    path, colon, tag = rest.partition(":")
    if not is_registry_host(host.lower()) or not (at or colon) or os.path.lexists(text):
        return None
    if not re.fullmatch(PATH, path) or (colon and not re.fullmatch(_TAG, tag, re.ASCII)):
        fix = "write HOST/PATH/NAME:TAG or HOST/PATH/NAME@DIGEST, with the path in lower case"
        if re.search(r"[*?]", name):
            fix = "name each image; a pattern stands only for profiles"
        raise InputError(f"{name!r} is not an image's name", fix=fix)
    return Reference(host.lower(), path, tag or None, checked_digest(digest, name) if at else None)


def image_in(text: str) -> Reference | None:
    """The same; and HOST/PATH/NAME stands for its tag `latest`, as with Docker, unless it could be a profile's path."""
    if reference := reference_in(text):
        return reference
    host, _, path = text.strip().removeprefix("docker://").partition("/")
    could_be_profile = os.path.lexists(host) or path.endswith(SUFFIXES)
    if could_be_profile or not is_registry_host(host.lower()) or not re.fullmatch(PATH, path):
        return None
    return Reference(host.lower(), path, "latest")


def require_image(text: str) -> Reference:
    if reference := image_in(text):
        return reference
    raise InputError(f"{text!r} is not an image's name", fix="write HOST/PATH/NAME:TAG")


def or_image_name(given: T) -> T | ImageName:
    """What a function was given for its profile; but text that names an image, as that."""
    return ImageName(given) if isinstance(given, str) and image_in(given) else given


def checked_platform(text: str | None) -> str | None:
    """The --platform of an image that is named. An architecture alone is Linux's, as for a profile."""
    if not text:
        return None
    system, _, machine = text.strip().lower().rpartition("/")
    name = f"{system or 'linux'}/{architecture_named(machine)}"
    if name not in platforms():
        raise InputError(f"there is no platform {text!r}", where="--platform", fix=f"use {', '.join(platforms())}")
    return name


def checked_digest(text: str, where: str = "--digest") -> str:
    digest = text.strip().lower()
    digest = digest if ":" in digest else f"sha256:{digest}"
    if not re.fullmatch(_DIGEST, digest):
        fix = "write sha256: and all 64 digits, as `envgen push` prints it"
        raise InputError(f"{text!r} is not a digest", where=where, fix=fix)
    return digest


def is_own_tag(tag: str) -> bool:
    """Whether it is a hash, or named for one, and so not a readable tag."""
    return re.fullmatch(_OWN_TAG, tag) is not None


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """The values of `push --tag`, each once."""
    unique = tuple(dict.fromkeys(tags))
    for tag in unique:
        if not re.fullmatch(_TAG, tag, re.ASCII):
            fix = "write only what goes after the colon, such as 1.2 or latest: up to 128 letters, digits and . _ -"
            raise InputError(f"{tag!r} is not a tag", where="--tag", fix=fix)
        if is_own_tag(tag):
            raise InputError(f"{tag!r} looks like a tag of envgen's own", where="--tag", fix="choose a readable one")
    return unique
