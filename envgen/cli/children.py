"""Ending the programs that a stopped command has started, such as uv and git, and those that they have started."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

_GRACE = 0.1  # seconds between SIGTERM and SIGKILL
_ENGINE_CONNECTION = "dial-stdio"  # the ssh that reaches a remote engine, which tidying up needs

_one_at_a_time = threading.Lock()

Children = Callable[[int], list[tuple[int, str]]]
"""Gives the ID and the command line of each running child of a process."""


def end_children() -> None:
    """On Windows, Ctrl-C has reached them all already."""
    if sys.platform == "win32":
        return
    with _one_at_a_time:
        has_proc = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
        found = list(_descendants(os.getpid(), _from_proc if has_proc else _from_ps()))
        if found:
            _send(signal.SIGTERM, found)
            time.sleep(_GRACE)
            _send(signal.SIGKILL, found)


def _send(number: int, processes: list[int]) -> None:
    for process in processes:
        with suppress(OSError):
            os.kill(process, number)


def _descendants(parent: int, children: Children) -> Iterator[int]:
    for child, command in children(parent):
        if _ENGINE_CONNECTION not in command:
            yield child
            yield from _descendants(child, children)


def _from_proc(parent: int) -> list[tuple[int, str]]:
    try:
        threads = os.listdir(f"/proc/{parent}/task")
    except OSError:
        return []
    children = [child for thread in threads for child in _read(f"/proc/{parent}/task/{thread}/children").split()]
    running = [child for child in children if "State:\tZ" not in _read(f"/proc/{child}/status")]
    return [(int(child), _read(f"/proc/{child}/cmdline")) for child in running]


def _read(path: str) -> str:
    with suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def _from_ps() -> Children:
    import subprocess

    table: dict[int, list[tuple[int, str]]] = {}
    command = ["ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]
    with suppress(OSError, ValueError), subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace") as ps:
        for line in ps.stdout or ():
            child, parent, *words = line.split()
            if int(child) != ps.pid:
                table.setdefault(int(parent), []).append((int(child), " ".join(words)))
    return lambda parent: table.get(parent, [])
