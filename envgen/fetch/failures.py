"""How a download fails, and trying again where that may help."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from envgen import progress
from envgen.errors import MachineError
from envgen.tasks.stopping import checkpoint
from envgen.text.credentials import public

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_WAIT = 120


class DownloadError(MachineError):
    """A file could not be had. `missing` means that a server said it does not exist."""

    status: int | None = None
    """401, 403 or 407, if the server refused access."""

    def __init__(self, cause: str, *, where: object = None, fix: str | None = None, missing: bool = False) -> None:
        super().__init__(cause, where=where and public(str(where)), fix=fix)
        self.missing = missing


class WithdrawnError(DownloadError):
    """A locked Debian package is no longer on the mirrors."""

    def __init__(self, file: str, cause: str) -> None:
        fix = "Debian withdraws superseded packages; build without --locked to move to their successors"
        super().__init__(cause, fix=fix, missing=True)
        self.file = file


class Transient(DownloadError):
    """A failure that may pass. `attempts` is how many tries it is worth, and `wait` what the server asked for."""

    attempts = ATTEMPTS
    wait = 0.0


def retrying(attempt: Callable[[], T], advanced: Callable[[], bool] = lambda: False) -> T:
    """Call `attempt` until it stops failing in passing ways. A try that `advanced` does not count."""
    failures = 0
    while True:
        try:
            return attempt()
        except Transient as error:
            failures = 1 if advanced() else failures + 1
            if failures >= error.attempts or error.wait > LONGEST_WAIT:
                raise
            pause = max(error.wait, 0.25 * 2 ** (failures - 1))
            say = progress.note if pause > 1 else progress.output
            say(f"{error.where}: {error.cause}; trying again in {pause:g} s")
            checkpoint(pause)


def all_failed(what: str, failures: list[DownloadError]) -> DownloadError:
    """One error for several places."""
    lines = "".join(f"\n  {error.where}: {error.cause}" for error in failures)
    fix = next((error.fix for error in failures if error.fix), None)
    return DownloadError(what + lines, fix=fix, missing=any(error.missing for error in failures))
