"""What one piece of work on one profile shares: the store, the engine and the connections, each opened on first use."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from envgen.errors import from_os_error
from envgen.profile.keys import Profile
from envgen.profile.trust import require_trust
from envgen.store import Store
from envgen.tasks.stopping import TICK, checkpoint, finishing
from envgen.tasks.threads import scope, shielded, spawn

if TYPE_CHECKING:
    from envgen.debian.sources import Repository
    from envgen.engine.client import Engine
    from envgen.fetch.fetcher import Fetcher
    from envgen.image.base import BaseImage
    from envgen.lock.entry import BasePin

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
                from envgen.image.base import BaseImage

                self.hold_store()
                self._base = BaseImage(self, pin)
            return self._base

    def _base_repositories(self) -> list[Repository]:
        with self._guard:
            return self._base.repositories() if self._base else []

    def run(self, work: Callable[[Session], T], *, watch_engine: bool = True) -> T:
        """Do `work` in a thread, while another watches for a stop and for an engine that no longer answers.

        However it ends, the containers and temporary images that it made are gone afterwards.
        """
        return shielded(lambda: self._supervise(work, watch_engine))

    def _supervise(self, work: Callable[[Session], T], watch_engine: bool) -> T:
        with finishing():
            try:
                self.store.sweep()
                with scope(unblock=lambda: self._engine.stop_containers() if self._engine else None):
                    return self._result(spawn(work, self), watch_engine)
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

    def _result(self, future: Future[T], watch_engine: bool) -> T:
        last_ping = time.monotonic()
        while not wait([future], timeout=TICK).done:
            checkpoint()
            if self._engine and watch_engine and time.monotonic() - last_ping > _PULSE:
                self._engine.ping()
                last_ping = time.monotonic()
        checkpoint()  # what stopped work gives is neither a result nor a failure
        return future.result()
