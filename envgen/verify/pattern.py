"""Matching a check's `stdout`, within a time limit.

Python's `re` can take for ever, and no signal or thread can stop it. So a pattern that could backtrack is matched in
a process of its own.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
import time

from envgen.errors import MachineError
from envgen.tasks.stopping import checkpoint

_BRANCHING = frozenset("*+?{|")  # without these, a pattern cannot backtrack
_MOST_STEPS = 10_000_000
_NO_MATCH = 3  # an exit code that Python does not use itself
_LONGEST_ALARM = 10**6  # seconds; it must fit a C int
_ALARM_MARGIN = 5  # seconds, so that envgen's own deadline comes first

# The alarm ends it even if envgen is killed first.
_MATCHER = f"""
import json, re, signal, sys
pattern, text, seconds = json.load(sys.stdin)
if hasattr(signal, "alarm"):
    signal.alarm(seconds)
sys.exit(0 if re.search(pattern, text, re.MULTILINE) else {_NO_MATCH})
"""


def holds_pattern(text: str, pattern: str, timeout: float) -> bool:
    """Whether `pattern` matches anywhere in `text`. Raises TimeoutError if that is not known in time."""
    if _BRANCHING.isdisjoint(pattern) and len(pattern) * len(text) <= _MOST_STEPS:
        return re.search(pattern, text, re.MULTILINE) is not None
    deadline = time.monotonic() + timeout
    alarm = int(min(timeout, _LONGEST_ALARM)) + _ALARM_MARGIN
    with tempfile.TemporaryFile() as question:
        question.write(json.dumps([pattern, text, alarm]).encode())
        question.seek(0)
        command = [sys.executable, "-I", "-S", "-c", _MATCHER]
        matcher = subprocess.Popen(command, stdin=question, stderr=subprocess.DEVNULL)
    try:
        while matcher.poll() is None:
            if time.monotonic() > deadline:
                raise TimeoutError
            checkpoint(0.002)
    finally:
        matcher.kill()
        matcher.wait()
    if matcher.returncode not in (0, _NO_MATCH):
        cause = f"the process that matches /{pattern}/ ended with exit code {matcher.returncode}"
        raise MachineError(cause, fix="simplify the check's `stdout`, or have it print less")
    return matcher.returncode == 0
