"""What one piece of work on one profile shares: the store, the engine and the connections, each opened on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import wait
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from envgen.errors import from_os_error
from envgen.profile.model import Profile
from envgen.profile.trust import require_trust
from envgen.store import Store
from envgen.tasks import scope, spawn

if TYPE_CHECKING:
    from envgen.debian.sources import Repository
    from envgen.engine.client import Engine
    from envgen.fetch.fetcher import Fetcher
    from envgen.lock.base import BaseImage
    from envgen.lock.model import BasePin

T = TypeVar("T")

_PULSE = 5  # seconds between checks that the engine still answers


class Session:
    def __init__(self, profile: Profile | None = None, *, offline: bool = False, store: Store | None = None) -> None:
        self._profile, self.offline, self.store = profile, offline, store or Store()
        if profile:
            require_trust(profile, self.store)
        self._hold: BinaryIO | None = None
        self._guard = threading.RLock()
        self._engine: Engine | None = None
        self._fetcher: Fetcher | None = None
        self._base: BaseImage | None = None

    @property
    def profile(self) -> Profile:
        assert self._profile, "this work needs a session with a profile"
        return self._profile

    def hold_store(self) -> None:
        """Make `cache prune` wait until this work has ended."""
        with self._guard:
            self._hold = self._hold or self.store.hold()

    @property
    def engine(self) -> Engine:
        with self._guard:
            if self._engine is None:
                from envgen.engine.client import Engine

                self._engine = Engine()
            return self._engine

    @property
    def fetcher(self) -> Fetcher:
        with self._guard:
            if self._fetcher is None:
                from envgen.fetch.fetcher import Fetcher

                self.hold_store()
                self._fetcher = Fetcher(self.profile, self.store, self._base_repositories, offline=self.offline)
            return self._fetcher

    def base_image(self, pin: BasePin) -> BaseImage:
        with self._guard:
            if self._base is None or pin.layers not in (None, self._base.pin.layers):
                from envgen.lock.base import BaseImage

                self.hold_store()
                self._base = BaseImage(self, pin)
            return self._base

    def _base_repositories(self) -> list[Repository]:
        with self._guard:
            return self._base.repositories() if self._base else []

    def run(self, work: Callable[[Session], T], *, watch_engine: bool = True) -> T:
        """Do `work` in a thread while this one watches for Ctrl-C and for an engine that stops answering.

        However it ends, the containers and temporary images that it made are gone afterwards.
        """
        try:
            self.store.sweep()
            with scope(unblock=lambda: self._engine.stop_containers() if self._engine else None):
                future = spawn(work, self)
                while not wait([future], timeout=_PULSE).done:
                    if self._engine and watch_engine:
                        self._engine.ping()
                return future.result()
        except Exception as error:
            explained = self._engine.explain(error) if self._engine else None
            if explained or (isinstance(error, OSError) and not isinstance(error, BrokenPipeError)):
                raise explained or from_os_error(error) from None  # type: ignore[arg-type]
            raise
        finally:
            for opened in (self._engine, self._fetcher, self._hold):
                if opened:
                    opened.close()
            self._engine = self._fetcher = self._hold = None
