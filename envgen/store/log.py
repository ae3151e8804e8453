"""The full log of a build, in the store. It is made only once there is something to put in it."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from envgen.progress import Listener
from envgen.store import Store

KEEP = 100
LOG_NAMES = f"{'[0-9]' * 8}-{'[0-9]' * 6}-*-{'[0-9a-f]' * 4}.log"


class BuildLog(Listener):
    """Writes all progress to a file."""

    def __init__(self, store: Store, name: str) -> None:
        self.path = store.root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.urandom(2).hex()}.log"
        self._stream: TextIO | None = None
        self._guard = threading.Lock()
        self._closed = False

    def started(self, task: str, total: int | None) -> None:
        self.output(f"==> {task}")

    def finished(self, task: str, seconds: float, ok: bool) -> None:
        self.output(f"<== {task}: {'done in' if ok else 'stopped after'} {seconds:.1f} s")

    def warning(self, text: str) -> None:
        self.output(f"warning: {text}")

    def output(self, line: str) -> None:
        # A full disk is reported by the work itself, which has more to say about it.
        with self._guard, suppress(OSError):
            if self._stream is None and not self._closed:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                _remove_old_logs(self.path.parent)
                self._stream = self.path.open("w", encoding="utf-8", errors="replace", buffering=1)
            if self._stream:
                self._stream.write(f"{line}\n")

    def close(self) -> Path | None:
        """The path, if anything was written."""
        with self._guard, suppress(OSError):
            stream = self._stream
            self._stream = None
            self._closed = True
            if stream:
                stream.close()
        return self.path if self.path.exists() else None


def _remove_old_logs(directory: Path) -> None:
    """A log that was written to today stays, since its build may still be running."""
    for old in sorted(directory.glob(LOG_NAMES))[:-KEEP]:
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > 24 * 3600:
                old.unlink()
