"""Work in threads that can all be stopped at once, by Ctrl-C or by the first failure."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager, suppress
from typing import ParamSpec, TypeVar

from envgen.tasks.stopping import LONGEST_CLEAN_UP, TICK, Scope, current_scope

P = ParamSpec("P")
T = TypeVar("T")

_PATIENCE = 2  # seconds that stopped threads get to tidy up; one stuck on a socket is abandoned


class _Threads(Scope):
    """A scope that knows the threads that were spawned in it."""

    def __init__(self, parent: Scope) -> None:
        super().__init__(parent)
        self.threads: list[threading.Thread] = []

    def join(self) -> None:
        """Wait for the threads: briefly, unless one is in a `finishing` block."""
        start = last_busy = time.monotonic()
        for thread in self.threads:
            while thread.is_alive():
                now = time.monotonic()
                if self.unfinished:
                    last_busy = now
                if now > min(last_busy + _PATIENCE, start + LONGEST_CLEAN_UP):
                    return
                thread.join(TICK)


@contextmanager
def scope(unblock: Callable[[], None] = lambda: None) -> Iterator[None]:
    """No thread spawned in the block outlives it. `unblock` frees those that wait on something outside."""
    inner = _Threads(current_scope.get())
    token = current_scope.set(inner)
    try:
        yield
    finally:
        current_scope.reset(token)
        inner.stop_requested = True
        inner.wake()
        unblock()
        inner.join()
        inner.remove_leftovers()


def shielded(function: Callable[[], T]) -> T:
    """Call `function` in a thread of its own, where no KeyboardInterrupt can land inside a lock or a clean-up.

    One that lands in this thread stops the work, and is raised once the work has tidied up.
    """
    inner = Scope(current_scope.get())
    future = Future[T]()
    ended = threading.Lock()
    ended.acquire()  # a bare lock, since an interrupt can leave an Event's or a Future's own lock held

    def work() -> None:
        current_scope.set(inner)
        _settle(future, function)
        ended.release()

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    try:
        thread.start()
        while not ended.acquire(timeout=TICK):  # on Windows, Ctrl-C cannot end a wait that has no limit
            pass
    except BaseException:
        inner.stop_requested = True
        deadline = time.monotonic() + LONGEST_CLEAN_UP
        while thread.is_alive() and time.monotonic() < deadline:
            with suppress(KeyboardInterrupt):
                time.sleep(TICK)
        raise
    return future.result()


def spawn(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Call `function` in a new thread, which shares this one's scope and progress listeners."""
    future: Future[T] = Future()
    arguments = (_settle, future, lambda: function(*args, **kwargs))
    thread = threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True)
    thread.start()
    current = current_scope.get()
    if isinstance(current, _Threads):
        current.threads.append(thread)
    return future


def _settle(future: Future[T], function: Callable[[], T]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


def gather(futures: Iterable[Future[T]]) -> list[T]:
    """Every result in order, or the first failure as soon as it happens."""
    pending = list(futures)
    for future in wait(pending, return_when=FIRST_EXCEPTION).done:
        future.result()
    return [future.result() for future in pending]
