"""Stopping work cleanly. A stop is only a flag: the work notices it at a `checkpoint`, and unwinds from there."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

TICK = 0.05
"""Seconds between looks at the flag."""

LONGEST_CLEAN_UP = 25
"""Seconds after which a stop no longer waits for anything, such as an engine that does not answer."""


class Cancelled(BaseException):
    """The work that this thread was part of has been stopped."""


class Scope:
    """Work that is stopped as one, with the work inside it. It has no lock, so a signal handler may stop it."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.lineage: tuple[Scope, ...] = (self, *parent.lineage) if parent else (self,)
        self.stop_requested = False
        self.unfinished: list[object] = []
        self.wakers: list[Callable[[], None]] = []
        self.leftovers: list[Callable[[], None]] = []

    @property
    def stopped(self) -> bool:
        return any(scope.stop_requested for scope in self.lineage)

    def wake(self) -> None:
        """Free the threads that wait on something outside."""
        for waker in list(self.wakers):
            waker()

    def remove_leftovers(self) -> None:
        """Tidy up for the threads that are stuck."""
        for remove in reversed(list(self.leftovers)):
            with suppress(OSError):
                remove()


PROCESS = Scope()
"""All work. The command line stops it on a signal; nothing does under the Python API."""

current_scope: ContextVar[Scope] = ContextVar("scope", default=PROCESS)


def checkpoint(pause: float = 0) -> None:
    """Wait for `pause` seconds, and raise Cancelled if the work has been stopped."""
    scope, end = current_scope.get(), time.monotonic() + pause
    while not scope.stopped:
        left = end - time.monotonic()
        if left <= 0:
            return
        time.sleep(min(left, TICK))
    raise Cancelled


@contextmanager
def finishing() -> Iterator[None]:
    """A block that a stop waits for, since leaving it halfway would leave something behind. None begins after a stop.

    A long one needs checkpoints of its own.
    """
    with _listed(object(), [scope.unfinished for scope in current_scope.get().lineage]):
        checkpoint()  # after the listing, so that whoever stops the work either sees this block or is seen by it
        yield


@contextmanager
def woken_by(waker: Callable[[], None]) -> Iterator[None]:
    """A block that waits on something outside. `waker` ends that wait, from any thread and any number of times."""
    scope = current_scope.get()
    with _listed(waker, [scope.wakers]):
        if scope.stopped:
            waker()
        yield


@contextmanager
def removing(remove: Callable[[], None]) -> Iterator[None]:
    """Call `remove` after the block; or have it called, if the work is stopped while this thread is stuck."""
    with _listed(remove, [scope.leftovers for scope in current_scope.get().lineage]):
        try:
            yield
        finally:
            remove()


@contextmanager
def _listed(item: Item, lists: list[list[Item]]) -> Iterator[None]:
    for one in lists:
        one.append(item)
    try:
        yield
    finally:
        for one in lists:
            one.remove(item)
