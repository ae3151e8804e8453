"""A registry as one command uses it: by its API, through the engine, and through cosign."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import cached_property

from envgen.engine.client import Engine
from envgen.engine.registry import RegistryError, Transport
from envgen.engine.registry_settings import RegistrySettings, registry_settings
from envgen.fetch.cosign import Signer, Verifier
from envgen.fetch.registry import Repository
from envgen.fetch.registry_session import RegistrySession, UnreachableError
from envgen.files.paths import StrPath
from envgen.registry.completion import complete_pull
from envgen.store import Store
from envgen.tasks.resource import Resource


class Connection(Resource):
    """To the registry at `host`. Nothing is read or opened until it is used."""

    def __init__(self, host: str, store: Store, engine: Engine) -> None:
        self._host = host
        self._store = store
        self._engine = engine
        self._session: RegistrySession | None = None

    @cached_property
    def _settings(self) -> RegistrySettings:
        return registry_settings(self._engine, self._host)

    def repository(self, path: str, *, writing: bool = False) -> Repository:
        """Raises UnreachableError if this machine cannot connect."""
        self._session = self._session or RegistrySession(self._settings)
        self._session.connect()
        return Repository(self._session, path, writing=writing)

    def transport(self, platform: str) -> Transport:
        return Transport(self._engine, self._store, self._host, platform, self._complete)

    def _complete(self, name: str, digest: str, downloaded: Collection[str]) -> None:
        path = re.split("[:@]", name.partition("/")[2])[0]
        try:
            repository = self.repository(path)
        except UnreachableError as error:
            cause = f"the engine pulled only a part of {name}, and this machine {error.cause}"
            fix = "make the registry reachable from here, or remove the engine's images that have the same base"
            raise RegistryError(cause, fix=fix) from None
        complete_pull(name, digest, downloaded, repository, self._store, self._engine)

    def verifier(self, key: StrPath | None) -> Verifier | None:
        return None if key is None else Verifier(os.fspath(key), "--key", self._settings, self._store)

    def signer(self, key: StrPath | None) -> Signer | None:
        return None if key is None else Signer(os.fspath(key), "--sign", self._settings, self._store)

    def close(self) -> None:
        if self._session:
            self._session.close()
