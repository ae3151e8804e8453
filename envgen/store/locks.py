"""Locks between the threads and processes that share a store. Nobody waits for one in silence."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from envgen import progress
from envgen.tasks.stopping import checkpoint

_SILENCE = 1  # seconds of waiting that need no explanation

_held: set[Path] = set()
"""The locks that threads of this process hold. Waiting for one of those is only waiting for its own work."""


class NamedLocks:
    """Exclusive locks, each a file in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._said: dict[str, object] = {}

    @contextmanager
    def exclusive(self, name: str, doing: str) -> Iterator[None]:
        import filelock

        self._directory.mkdir(parents=True, exist_ok=True)
        path = self._directory / name
        lock = filelock.FileLock(path)
        waiting_since, explained = time.monotonic(), False
        while not lock.is_locked:
            checkpoint()
            if path in _held:
                waiting_since = time.monotonic()
            elif not explained and time.monotonic() - waiting_since > _SILENCE:
                self._say_once(f"waiting for another envgen{_holders(path)} that is {doing}")
                explained = True
            with suppress(filelock.Timeout):
                lock.acquire(timeout=0.25, poll_interval=0.02)
        _held.add(path)
        try:
            checkpoint()
            yield
        finally:
            _held.discard(path)
            lock.release()

    def if_abandoned(self, name: str, tidy: Callable[[], None]) -> None:
        """If nobody holds the lock, call `tidy` and remove the lock."""
        import filelock

        self._directory.mkdir(parents=True, exist_ok=True)
        with suppress(filelock.Timeout):
            with filelock.FileLock(self._directory / name, timeout=0):
                tidy()
            (self._directory / name).unlink(missing_ok=True)

    def _say_once(self, text: str) -> None:
        """Many threads may be waiting for the same process, each for a layer of its own."""
        mine = object()
        if self._said.setdefault(text, mine) is mine:
            progress.note(text)


def wait_for_lock(path: Path, *, alone: bool) -> BinaryIO:
    """Lock `path` until the file that this gives is closed: beside any number of others, or `alone`."""
    stream = path.open("a+b")
    try:
        if not _try_lock(stream, alone):
            others = "builds that use the store" if alone else "`envgen cache prune`"
            progress.note(f"waiting for {others}{_holders(path)}")
            while not _try_lock(stream, alone):
                checkpoint(0.1)
    except BaseException:
        stream.close()
        raise
    return stream


def lock_if_free(path: Path) -> BinaryIO | None:
    """As `wait_for_lock` does `alone`, but None if anyone has the lock."""
    stream = path.open("a+b")
    if _try_lock(stream, alone=True):
        return stream
    stream.close()
    return None


def _try_lock(stream: BinaryIO, alone: bool) -> bool:
    """A lock for many readers or one writer, without filelock, whose import would slow an unchanged build."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # There is no shared lock, so each reader takes a byte of its own, and the writer takes them all.
            stream.seek(0 if alone else int.from_bytes(os.urandom(3), "big"))
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1 << 24 if alone else 1)
        else:
            import fcntl

            fcntl.flock(stream, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _holders(path: Path) -> str:
    """The other processes that have `path` locked, as in " (process 12)". Empty where the system does not say."""
    with suppress(OSError):
        facts = path.stat()
        table = Path("/proc/locks").read_text()
        file = f"{os.major(facts.st_dev):02x}:{os.minor(facts.st_dev):02x}:{facts.st_ino}"
        found = set(map(int, re.findall(rf"(?m)^\d+: FLOCK +\w+ +\w+ +(\d+) {file} ", table))) - {0, os.getpid()}
        if found:
            return f" (process {', '.join(map(str, sorted(found)))})"
    return ""
