"""Labels that say which process a container or a temporary image belongs to, so that leftovers can be swept."""

from __future__ import annotations

import os
import re
import socket
from contextlib import suppress
from pathlib import Path

OWNER = "envgen.owner"


def new_owner() -> str:
    return f"{_host()} {os.getpid()} {_birth(os.getpid())} {os.urandom(4).hex()}"


def is_dead(owner: str) -> bool:
    """Whether the owner was a process on this machine that has ended. Another machine's may be alive."""
    found = re.match(r"(?P<host>\S+) (?P<pid>[0-9]+) (?P<birth>\S+)", owner)
    if not found or found["host"] != _host() or os.name != "posix":
        return False
    return _birth(int(found["pid"])) != found["birth"]


def _host() -> str:
    """CI jobs in containers may share a host name and an engine, but not a set of process numbers."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return socket.gethostname()


def _birth(pid: int) -> str | None:
    """When the process started, which tells it from a later one with the same number. None if it has ended.

    It is in ticks since boot. psutil's `create_time` moves with the clock, and a live owner would then pass for dead.
    """
    if os.path.isdir("/proc/self"):
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
            state, start_time = fields[0], fields[19]  # see proc_pid_stat(5)
            return None if state == "Z" else start_time
    if os.name == "posix":
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return None
        except PermissionError:
            pass
    return "-"
