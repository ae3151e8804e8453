"""Pulling an image by its tag or its digest, with whatever is attached to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.registry import NoMatchError, RegistryError, digests_in
from envgen.fetch.cosign import Verifier
from envgen.fetch.registry import Repository
from envgen.fetch.registry_session import UnreachableError
from envgen.image.value import Image
from envgen.inventory.carried import is_as_built
from envgen.registry.address import Reference, is_own_tag
from envgen.registry.connection import Connection
from envgen.registry.documents import digest_for, parsed
from envgen.registry.referrers import CHECKS_TYPE, VERDICT_TYPE, Referrers
from envgen.text.sorting import natural_key
from envgen.text.wording import first_few
from envgen.verify.report import Report

_MOST_TAGS = 10


class Attached:
    """What `push` attached to one image. There is nothing where only the engine reaches the registry."""

    def __init__(self, repository: Repository | None, digest: str | None, cosign: Verifier | None) -> None:
        self.digest = digest
        self._repository = repository
        self._referrers = Referrers(repository, digest) if repository and digest else None
        self._cosign = cosign

    def verdict(self) -> Report | None:
        """That of whoever pushed it last."""
        if self._repository and self._referrers and (latest := self._referrers.latest(VERDICT_TYPE)):
            try:
                return parsed(self._referrers.content(latest), Report, self._repository)
            except RegistryError as error:  # the image is checked here in any case
                progress.warn(f"the published verdict is left out: {error.cause}")
        return None

    def check_files(self) -> bytes | None:
        """A tar, which is empty if they were held back. These get run, so they must be signed as the image is."""
        if not self._referrers or not (latest := self._referrers.latest(CHECKS_TYPE)):
            return None
        if self._cosign:
            self._cosign.verify(f"{self._repository}@{latest.digest}", "the checks' files")
        return self._referrers.content(latest)


class NamedImage(NamedTuple):
    """An image of envgen's that has been pulled."""

    image: Image
    digest: str | None
    """Its own, even if the name was that of an index. None if it was, and only the engine reaches the registry."""
    attached: Attached


class NamedPuller:
    """Pulls from one registry. With `cosign`, an image's signature is verified before any of it is downloaded."""

    def __init__(self, connection: Connection, cosign: Verifier | None, engine: Engine) -> None:
        self._connection = connection
        self._cosign = cosign
        self._engine = engine

    @contextmanager
    def pulled(self, reference: Reference, platform: str, keep: Callable[[str], bool]) -> Iterator[NamedImage]:
        """After the block the image is gone again, unless it has another name or `keep` wants its ID."""
        repository = self._repository(reference)
        manifest = repository.manifest(reference.digest or reference.tag or "") if repository else None
        if repository and manifest is None:
            raise NoMatchError(f"there is no image {reference}", fix=_what_there_is(reference, repository))
        transport = self._connection.transport(platform)
        digest: str | None
        if repository and manifest:
            if self._cosign:
                self._cosign.verify(str(reference.at(manifest.digest)))
            digest = digest_for(platform, manifest, repository)
        else:
            digest = transport.own_digest(str(reference))
        exact = reference.at(digest) if digest else reference  # so that a tag which moves meanwhile changes nothing
        with transport.pulled(str(exact), keep=keep) as image:
            if image.platform != platform:
                raise NoMatchError(f"{reference} is for {image.platform}", fix=f"add --platform {image.platform}")
            require_as_built(image, reference, self._engine)
            yield NamedImage(image, digest, Attached(repository, digest, self._cosign))

    def attached_to(self, image: Image, reference: Reference, digest: str | None) -> Attached:
        """For an image that is in the engine already, wherever its tag points by now. `digest` is a guess at its."""
        repository = self._connection.repository(reference.path)
        for known in filter(None, [*digests_in(image, str(reference)), digest]):
            if manifest := repository.manifest(known):
                return Attached(repository, digest_for(image.platform, manifest, repository), self._cosign)
        return Attached(None, None, None)

    def _repository(self, reference: Reference) -> Repository | None:
        try:
            return self._connection.repository(reference.path)
        except UnreachableError as error:
            if self._cosign:
                raise
            progress.warn(f"{error.cause}\n  trying through the engine, which cannot read what is attached to an image")
            return None


def require_as_built(image: Image, reference: Reference, engine: Engine) -> None:
    """An image that is derived from envgen's carries the same profile, which then says nothing of it."""
    if not is_as_built(image, engine):
        fix = "get it with `docker pull`, and give it to `envgen verify PROFILE` or `envgen run PROFILE` as --image"
        raise RegistryError(f"refused {reference}: it is not an image as envgen built it", fix=fix)


def _what_there_is(reference: Reference, repository: Repository) -> str:
    """The fix for a tag or a digest that the repository does not have."""
    tags = [] if reference.digest else repository.tags()
    if not tags:
        return "check the name, and that it was pushed"
    if readable := sorted((tag for tag in tags if not is_own_tag(tag)), key=natural_key, reverse=True):
        return f"name one of its tags, as {repository}:TAG: {first_few(readable, _MOST_TAGS)}"
    return f"it has no readable tag; pull it by its profile or digest, or have it pushed with --tag {reference.tag}"
