"""Saying what a wait for another process's lock is for, and whose lock it is."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

SILENCE = 1
"""Seconds of waiting that need no explanation."""


def lock_holders(path: Path) -> str:
    """The other processes that have `path` locked, as in " (process 12)". Empty where the system does not say."""
    with suppress(OSError):
        facts = path.stat()
        table = Path("/proc/locks").read_text()
        file = f"{os.major(facts.st_dev):02x}:{os.minor(facts.st_dev):02x}:{facts.st_ino}"
        found = set(map(int, re.findall(rf"(?m)^\d+: FLOCK +\w+ +\w+ +(\d+) {file} ", table))) - {0, os.getpid()}
        if found:
            return f" (process {', '.join(map(str, sorted(found)))})"
    return ""
