"""Progress on stderr: live bars on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from envgen.progress import Listener, listening, size_text
from envgen.terminal.output import paint, print_warning, printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_WORTH_A_LINE = 10_000_000  # bytes; smaller transfers are only in the log
_HEARTBEAT = 30  # seconds; CI systems stop a job that says nothing for long
_LONGEST_DETAIL = 200  # characters


def _is_small_transfer(total: int | None) -> bool:
    return total is not None and total < _WORTH_A_LINE


class Lines(Listener):
    """Progress as plain lines, for logs and pipes."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self._totals: dict[str, int | None] = {}
        self._warned: set[str] = set()
        self._last_said = time.monotonic()

    def say(self, text: str) -> None:
        self._last_said = time.monotonic()
        sys.stderr.write(f"{printable(text)}\n")

    def started(self, task: str, total: int | None) -> None:
        self._totals[task] = total
        if not _is_small_transfer(total):
            self.say(f"... {task}" + (f" ({size_text(total)})" if total else ""))

    def advanced(self, task: str, done: int) -> None:
        if time.monotonic() - self._last_said > _HEARTBEAT:
            self.say(f"    {task}: {size_text(done)} so far")

    def finished(self, task: str, seconds: float, ok: bool) -> None:
        if ok and not _is_small_transfer(self._totals.get(task)):
            self.say(f"ok  {task} ({seconds:.1f} s)")

    def output(self, line: str) -> None:
        if self.verbose or time.monotonic() - self._last_said > _HEARTBEAT:
            self.say(f"    {line}")

    def note(self, text: str) -> None:
        self.say(text)

    def warning(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            print_warning(text)


class Bars(Lines):
    """Progress as live bars. They exist only while a task does, so nothing else has to share the terminal."""

    def __init__(self, verbose: bool) -> None:
        super().__init__(verbose)
        self._bars: Progress | None = None
        self._rows: dict[str, list[TaskID]] = {}
        self._guard = threading.RLock()
        self._closed = False

    def started(self, task: str, total: int | None) -> None:
        with self._guard:
            if not self._closed:
                self._totals[task] = total
                self._bars = self._bars or _new_bars()
                row = self._bars.add_task(printable(task), total=total or None, detail="")
                self._rows.setdefault(task, []).append(row)

    def advanced(self, task: str, done: int) -> None:
        with self._guard:
            if self._bars and self._rows.get(task):
                self._bars.update(self._rows[task][0], completed=done, detail=size_text(done))

    def finished(self, task: str, seconds: float, ok: bool) -> None:
        with self._guard:
            if self._bars and self._rows.get(task):
                self._bars.remove_task(self._rows[task].pop())
                if not self._bars.tasks:
                    self._bars.stop()
                    self._bars = None
                if ok and not _is_small_transfer(self._totals.get(task)):
                    # While bars are shown, sys.stderr is rich's stand-in for the terminal.
                    label = paint("ok", "green", sys.__stderr__ or sys.stderr)
                    sys.stderr.write(f"{label}  {printable(task)} ({seconds:.1f} s)\n")

    def output(self, line: str) -> None:
        with self._guard:
            if self.verbose:
                self.say(f"    {line}")
            elif self._bars:
                steps = [row for row in self._bars.tasks if row.total is None]  # the others are transfers
                if steps:
                    detail = printable(line).replace("\n", " ")
                    self._bars.update(steps[-1].id, detail=detail[:_LONGEST_DETAIL])

    def close(self) -> None:
        with self._guard:
            self._closed = True
            if self._bars:
                self._bars.stop()
                self._bars = None


def _new_bars() -> Progress:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=3)),
        progress.BarColumn(bar_width=16),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", "dim", markup=False, table_column=Column(no_wrap=True, ratio=2)),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,
        refresh_per_second=6,
    )
    bars.start()
    return bars


@contextmanager
def showing_progress(verbose: bool) -> Iterator[None]:
    """Show the progress of all work within the block."""
    bars = Bars(verbose) if sys.stderr.isatty() else None
    try:
        with listening(bars or Lines(verbose)):
            yield
    finally:
        if bars:
            bars.close()
