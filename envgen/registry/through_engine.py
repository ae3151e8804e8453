"""Having the engine push: a Windows image, or to a registry that only the engine reaches. Nothing is attached."""

from __future__ import annotations

from collections.abc import Sequence

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError
from envgen.fetch.registry_session import UnreachableError
from envgen.image.value import Image
from envgen.registry.address import Registry
from envgen.registry.candidates import Candidate
from envgen.registry.connection import Connection
from envgen.registry.publication import Publication, load_publication
from envgen.store import Store


class EnginePusher:
    """Publishes an image, its readable tags and its reports, and gives the publication with the registry's digest."""

    def __init__(self, registry: Registry, connection: Connection, store: Store, engine: Engine) -> None:
        self._registry = registry
        self._connection = connection
        self._store = store
        self._engine = engine

    def push(self, candidate: Candidate, tags: Sequence[str]) -> Publication:
        profile, engine, registry = candidate.profile, self._engine, self._registry
        assert isinstance(candidate.image, Image)
        transport = self._connection.transport(profile.platform)
        references = [registry.image(profile, tag) for tag in (candidate.publication.inputs, *tags)]
        publication = candidate.publication.with_digest(transport.push(candidate.image.id, references, keep=True))
        carrier = engine.temporary(load_publication(publication, profile.platform, self._store, engine))
        transport.push(carrier, [registry.report(profile, key) for key in publication.keys], keep=False)
        return publication

    def push_instead(self, candidate: Candidate, tags: Sequence[str], unreachable: UnreachableError) -> Publication:
        """A remote engine, or one with a proxy or keys of its own, may reach what this machine cannot."""
        progress.note(f"{unreachable.cause}; trying through the engine")
        try:
            publication = self.push(candidate, tags)
        except RegistryError as error:
            fix = "; or ".join(filter(None, dict.fromkeys([unreachable.fix, error.fix])))
            raise RegistryError(f"{unreachable.cause}\n  nor could the engine: {error.cause}", fix=fix) from None
        progress.warn(
            f"only the engine reaches {self._registry.host}, and it compresses in its own way: "
            "the image has another digest there, and no SBOM, verdict or check's file is attached"
        )
        return publication
