"""The images that `sbom` and `diff` are given in place of a profile: in the engine, or in a registry."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from envgen.errors import InputError, MachineError
from envgen.profile.finding import SUFFIXES, NoProfileError, find_profile
from envgen.store import Store
from envgen.tasks.supervisor import supervise

if TYPE_CHECKING:
    from envgen.engine.client import Engine
    from envgen.image.value import Image
    from envgen.inventory.installed.values import Contents, ImageContents
    from envgen.lock.entry import BasePin

T = TypeVar("T")

_IMAGE = re.compile(r"(docker://)?(\[[0-9a-f:]+\]|\w)[\w.:/-]*(@\w+:\w+)?", re.ASCII)
_SURELY_AN_IMAGE = re.compile(r".*[:@].*|[0-9a-f]{12,64}")


class ImageToRead(NamedTuple):
    """An argument that is no profile, and so may be an image."""

    text: str
    platform: str | None
    no_profile: InputError
    """Why it is no profile, in case one was meant."""
    others: str
    """What else it could have been, for errors."""


def is_image_name(text: str) -> bool:
    return bool(_IMAGE.fullmatch(text)) and ".." not in text and not text.lower().endswith((*SUFFIXES, "/"))


def image_to_read(text: str, platform: str | None = None, others: str = "profile") -> ImageToRead | None:
    """None for a profile, which wins over an image of the same name, and for what no image can be called."""
    try:
        find_profile(text, Path())
    except InputError as no_profile:
        return ImageToRead(text, platform, no_profile, others) if is_image_name(text) else None
    return None


def with_images(work: Callable[[Images], T], *, offline: bool) -> T:
    """Do work that reads images. What it pulls is removed afterwards, so the engine has the names that it had."""
    from envgen.engine.client import Engine

    store, engine = Store(), Engine()

    def reading() -> T:
        with ExitStack() as pulled:
            return work(Images(store, engine, pulled, offline))

    return supervise(reading, store, engine)


class Images:
    """Finds and reads images. One that is pulled stays until `pulled` ends, so that the next can share its layers."""

    def __init__(self, store: Store, engine: Engine, pulled: ExitStack, offline: bool) -> None:
        self.store = store
        self.engine = engine
        self._pulled = pulled
        self._offline = offline

    def read(self, name: ImageToRead) -> ImageContents:
        from envgen.inventory.installed.images import read_image

        platform = _full_platform(name.platform)
        image = self._local(name, platform) or self._pull(name, platform)
        if platform not in (None, image.platform):
            fix = "drop --platform, or name an image for that platform"
            raise InputError(f"{name.text} is for {image.platform}", where="--platform", fix=fix)
        return read_image(name.text, image, self.store, self.engine)

    def base(self, pin: BasePin, platform: str) -> Contents | None:
        from envgen.inventory.installed.images import base_contents

        return base_contents(pin, platform, self.store, self.engine)

    def _local(self, name: ImageToRead, platform: str | None) -> Image | None:
        text = name.text.removeprefix("docker://")
        try:
            return self.engine.image_for(text, platform) if platform else self.engine.image(text)
        except InputError:
            return None
        except MachineError as error:
            cause = f"{name.text!r} is no {name.others.replace(', ', ' or ')}, and {error.cause}"
            if _SURELY_AN_IMAGE.fullmatch(text):
                raise MachineError(cause, fix=error.fix) from None
            raise InputError(cause, fix=name.no_profile.fix) from None

    def _pull(self, name: ImageToRead, platform: str | None) -> Image:
        """Only a name with a registry's host and a tag or a digest, so that a misspelt profile downloads nothing."""
        from envgen.engine.registry import NoMatchError
        from envgen.registry.address import reference_in
        from envgen.registry.connection import Connection

        reference = reference_in(name.text)
        if reference is None:
            raise _not_found(name)
        if self._offline:
            raise MachineError(
                f"{reference} is not here, and --offline is set", fix="drop --offline, or `docker load` it"
            )
        connection = self._pulled.enter_context(closing(Connection(reference.host, self.store, self.engine)))
        try:
            return self._pulled.enter_context(connection.transport(platform or "").pulled(str(reference)))
        except NoMatchError:
            raise NoMatchError(f"there is no image {reference}", fix="check the name, and that it was pushed") from None


def _full_platform(platform: str | None) -> str | None:
    """As the engine spells it."""
    if not platform:
        return None
    return platform.lower() if "/" in platform else f"linux/{platform.lower()}"


def _not_found(name: ImageToRead) -> InputError:
    no_profile = name.no_profile
    if not isinstance(no_profile, NoProfileError):  # a project's directory that has none yet
        return no_profile
    fix = "check the name; an image is pulled only if it is written in full, as REGISTRY/NAME:TAG"
    if not _SURELY_AN_IMAGE.fullmatch(name.text):
        fix = no_profile.suggestion or f"{no_profile.fix}, or an image from `docker images`"
    return InputError(f"there is no {name.others} or local image {name.text!r}", fix=fix)
