"""Checks under an interpreter on this machine."""

from __future__ import annotations

import os
import queue
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from envgen.errors import InputError
from envgen.files.archives import TarEntry
from envgen.files.hashing import CHUNK
from envgen.host.devices import Access
from envgen.tasks.stopping import checkpoint
from envgen.verify.target import NOT_FOUND, PYTHON, Process, Target

_SAY_VERSION = "import sys; print('python %d' % sys.version_info[0])"
_TIME_TO_START = 120  # seconds
_READ_SIZE = 1 << 16
_LINGER = 2
"""Seconds that output is still read after a command has ended, if something that it detached holds the pipes."""


@contextmanager
def host_target(python: str, access: Access) -> Iterator[Target]:
    """`python` is an interpreter's path or name, or the directory of an environment."""
    found = _find_interpreter(python)
    if not found:
        raise InputError(f"there is no interpreter {python}", where="--python", fix="give the path of a Python program")
    with tempfile.TemporaryDirectory(prefix="envgen-checks-", ignore_cleanup_errors=True) as root:
        target = _HostTarget(os.path.abspath(found), root, access)
        try:
            target.link_interpreter()
            yield target
        finally:
            for process in target.processes:
                _kill(process)


def _find_interpreter(python: str) -> str | None:
    inside = [os.path.join(python, name) for name in ("bin/python", "Scripts/python.exe", "python.exe")]
    for candidate in (os.path.expanduser(python), *inside):
        if found := shutil.which(candidate):
            return found
    return None


class _HostTarget(Target):
    has_sh = os.name == "posix"

    def __init__(self, python: str, root: str, access: Access) -> None:
        self.root = root
        self.access = access
        self._python = python
        self.processes: list[subprocess.Popen[bytes]] = []

    def link_interpreter(self) -> None:
        """Make `python` in a `command` mean this interpreter, even where its directory holds several."""
        process = self.start([PYTHON, "-S", "-c", _SAY_VERSION], "", {})
        process.finish(_TIME_TO_START)
        version = re.search(r"^python (\d)$", process.stdout, re.MULTILINE)
        if not version:
            said = "".join(f": {line}" for line in process.tail.splitlines()[-1:])
            cause = f"{self._python} does not run Python code{said}"
            raise InputError(cause, where="--python", fix="give the path of a Python program")
        if os.name != "posix":
            return
        Path(self.root, "bin").mkdir()
        for name in ("python", f"python{version[1]}"):
            neighbour = Path(self._python).with_name(name)
            if not neighbour.exists() or not neighbour.samefile(self._python):
                # Not a symbolic link, through which a virtual environment would not find itself.
                launcher = Path(self.root, "bin", name)
                launcher.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(self._python)} "$@"\n'))
                launcher.chmod(0o755)

    def put(self, entries: Iterable[TarEntry]) -> None:
        for info, content in entries:
            path = Path(self.root, info.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if info.isdir():
                path.mkdir(exist_ok=True)
            elif info.issym():
                path.symlink_to(info.linkname)
            elif content:
                with path.open("wb") as stream:
                    while chunk := content.read(CHUNK):
                        checkpoint()
                        stream.write(chunk)
                path.chmod(info.mode)

    def get(self, directory: str) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in Path(self.root, directory).iterdir()}

    def path_with(self, folder: str, path: str) -> str:
        """Right after the interpreter's directory, since a `pytest` further on would be another Python's."""
        folders, own = path.split(os.pathsep), os.path.dirname(self._python)
        folders.insert(folders.index(own) + 1 if own in folders else len(folders), folder)
        return os.pathsep.join(folders)

    def start(self, command: str | Sequence[str], directory: str | None, env: Mapping[str, str]) -> Process:
        # As if its environment were activated, so that `command` checks find its programs.
        folders = [os.path.join(self.root, "bin"), os.path.dirname(self._python), os.environ.get("PATH", os.defpath)]
        # PYTHONOPTIMIZE in the caller's shell would turn every check's asserts off.
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}
        if not isinstance(command, str):
            command = [self._python if word == PYTHON else word for word in command]
        try:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=None if directory is None else Path(self.root, directory),
                env={**inherited, "PATH": os.pathsep.join(folders), **self.access.selectors, **env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            stderr = f"{command[0]}: {error.strerror}".encode()
            return Process([(False, stderr)], wait=lambda: NOT_FOUND, kill=lambda: None)
        self.processes.append(process)
        return Process(_chunks(process), process.wait, lambda: _kill(process))


def _chunks(process: subprocess.Popen[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Its output as it comes, each piece with whether it is from stdout. An empty piece ends a stream."""
    pending: queue.Queue[tuple[bool, bytes]] = queue.Queue(maxsize=64)

    def read(stream: IO[bytes]) -> None:
        with stream:
            while data := os.read(stream.fileno(), _READ_SIZE):
                pending.put((stream is process.stdout, data))
        pending.put((False, b""))

    streams = [stream for stream in (process.stdout, process.stderr) if stream]
    for stream in streams:
        # Not `spawn`, whose threads are waited for: a detached process may hold a pipe open for ever.
        threading.Thread(target=read, args=(stream,), daemon=True).start()
    still_open = len(streams)
    ended = None
    while still_open:
        try:
            is_stdout, data = pending.get(timeout=0.02)
        except queue.Empty:
            if ended is None and process.poll() is not None:
                _kill(process)  # whatever it left running would hold the pipes open
                ended = time.monotonic()
            if ended is not None and time.monotonic() - ended > _LINGER:
                return
        else:
            if not data:
                still_open -= 1
            yield is_stdout, data


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
