"""Where checks run: a container, or the host. Either way a process has a deadline and a limit on its output."""

from __future__ import annotations

import json
import os
import queue
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from envgen.files.archives import TarEntry
from envgen.host.devices import Access
from envgen.tasks.stopping import checkpoint
from envgen.tasks.threads import spawn
from envgen.text.credentials import redact

MAX_OUTPUT = 16_000_000  # bytes
PYTHON = "<python>"
"""As the first word of a command: the interpreter under test."""
NOT_FOUND = 127
"""The exit code of a command whose program does not exist or cannot be loaded."""

_TAIL = 8000  # characters
_REDACTED_TAIL = 20_000  # more than is kept, so that the cut leaves no half of a credential
# Signals by Linux's numbers, since the signal module of Windows lacks some. A shell adds 128 to make an exit code.
_SIGNAL_BASE = 128
_SIGKILL = 9
_CRASHES = (4, 6, 7, 8, 11)  # SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV


def new_mark() -> str:
    """What one process puts before each of its results. It is random, so no other output can be taken for one."""
    return f"@@{os.urandom(16).hex()}@@"


def decode_result(line: bytes | bytearray) -> dict[str, Any]:
    """A JSON object from a probe, without the NaNs and lone surrogates that a report cannot hold."""
    value = json.loads(line, parse_constant=lambda name: None)
    return dict(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))


class Process:
    """A running command. `chunks` gives (is it stdout, bytes); `wait` gives the exit code once those have ended."""

    def __init__(self, chunks: Iterable[tuple[bool, bytes]], wait: Callable[[], int], kill: Callable[[], None]) -> None:
        self._wait = wait
        self._kill = kill
        self._queue: queue.Queue[tuple[bool, bytes] | None] = queue.Queue()
        self._stdout, self._stderr, self._both = bytearray(), bytearray(), bytearray()
        self._scanned = 0  # how much of stdout `next_result` has gone through
        self._size = 0
        self._reading = spawn(self._read, chunks)
        self.failure: str | None = None
        """Why it was stopped, or how it died."""
        self.exit_code: int | None = None
        """None while it runs, and if it was stopped."""

    def _read(self, chunks: Iterable[tuple[bool, bytes]]) -> None:
        try:
            for chunk in chunks:
                # Past the limit, output is read and dropped: the engine deadlocks on a process whose output is unread.
                if self._size <= MAX_OUTPUT:
                    self._size += len(chunk[1])
                    self._queue.put(chunk if self._size <= MAX_OUTPUT else None)
        finally:
            self._queue.put(None)

    def next_result(self, mark: str, timeout: float) -> dict[str, Any] | None:
        """The next line that starts with `mark`; None if the process ends first, or is stopped for taking too long."""
        deadline = time.monotonic() + timeout
        prefix = mark.encode() + b"{"
        while True:
            line = self._next_line()
            if line is None and not self._advance(deadline, timeout):
                return None
            if line and line.startswith(prefix):
                return decode_result(line[len(mark) :])

    def _next_line(self) -> bytearray | None:
        end = self._stdout.find(b"\n", self._scanned)
        if end < 0:
            return None
        line = self._stdout[self._scanned : end]
        self._scanned = end + 1
        return line

    def finish(self, timeout: float) -> None:
        """Wait for the end, and stop the process if that takes longer than `timeout`."""
        deadline = time.monotonic() + timeout
        while self._advance(deadline, timeout):
            pass

    def _advance(self, deadline: float, timeout: float) -> bool:
        """Take in some output. False once there will be no more."""
        checkpoint()
        if time.monotonic() > deadline:
            return self._stop(f"timed out after {timeout:g} s")
        try:
            chunk = self._queue.get(timeout=0.1)
        except queue.Empty:
            return True
        if chunk:
            is_stdout, data = chunk
            stream = self._stdout if is_stdout else self._stderr
            stream.extend(data)
            self._both += data
            return True
        if self._size > MAX_OUTPUT:
            return self._stop(f"printed more than the limit of {MAX_OUTPUT // 10**6} MB")
        self._reading.result()
        exited = spawn(self._wait)  # it may have closed its output and gone on
        while not exited.done():
            if time.monotonic() > deadline:
                return self._stop(f"timed out after {timeout:g} s")
            checkpoint(0.002)
        self.exit_code = exited.result()
        self.failure = _describe_exit(self.exit_code)
        return False

    def _stop(self, why: str) -> bool:
        self.failure = why
        self._kill()
        return False

    @property
    def stdout(self) -> str:
        return self._stdout.decode(errors="replace").replace("\r\n", "\n")

    @property
    def tail(self) -> str:
        """The last of stdout and stderr together."""
        return _tail(self._both)

    @property
    def stderr_tail(self) -> str:
        return _tail(self._stderr)


def _tail(output: bytearray) -> str:
    return redact(output[-_REDACTED_TAIL:].decode(errors="replace").strip())[-_TAIL:]


def _describe_exit(code: int) -> str | None:
    """What went wrong; None for 0. A signal comes as a negative code from the host, and above 128 from a container."""
    number = -code if code < 0 else code - _SIGNAL_BASE
    if number == _SIGKILL:
        return "killed (exit code 137), which usually means that it ran out of memory"
    if number in _CRASHES and number in list(signal.Signals):
        return f"crashed with {signal.Signals(number).name} (exit code {_SIGNAL_BASE + number})"
    return f"exit code {code}" if code else None


class Target(ABC):
    """A place where checks run. It has a scratch directory, `root`, to which the paths below are relative."""

    root: str
    access: Access
    has_sh: bool = True
    """False on Windows, where a shell line is cmd's."""

    @abstractmethod
    def put(self, entries: Iterable[TarEntry]) -> None:
        """Add files, which the checks' user may write beside."""

    @abstractmethod
    def get(self, directory: str) -> dict[str, bytes]:
        """The files in a directory, by name."""

    @abstractmethod
    def start(self, command: str | Sequence[str], directory: str | None, env: Mapping[str, str]) -> Process:
        """Start a shell line or a program; with no `directory`, in the target's usual one."""

    def path_with(self, folder: str, path: str) -> str:
        """`path`, which is PATH here, with `folder` where it hides no program of the install under test."""
        return f"{path}:{folder}"

    def lacks_python(self) -> bool:
        """Whether PYTHON stands for nothing here. False unless that is known."""
        return False

    def used_network(self) -> bool:
        """Whether anything here may have opened a connection or sent a datagram. True unless it is known not to."""
        return True


class AlteredTarget(Target):
    """Another target as some checks see it: with more variables, or with other devices."""

    def __init__(self, target: Target, *, env: Mapping[str, str] | None = None, access: Access | None = None) -> None:
        self.root = target.root
        self.access = access or target.access
        self.has_sh = target.has_sh
        self._target = target
        self._env = env or {}

    def put(self, entries: Iterable[TarEntry]) -> None:
        self._target.put(entries)

    def get(self, directory: str) -> dict[str, bytes]:
        return self._target.get(directory)

    def start(self, command: str | Sequence[str], directory: str | None, env: Mapping[str, str]) -> Process:
        return self._target.start(command, directory, {**self._env, **env})

    def path_with(self, folder: str, path: str) -> str:
        return self._target.path_with(folder, path)

    def lacks_python(self) -> bool:
        return self._target.lacks_python()

    def used_network(self) -> bool:
        return self._target.used_network()
