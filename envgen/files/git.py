"""Asking git about a directory on this machine, with no network and no program that the repository names."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

# A repository's own configuration can name programs for git to run. These turn off those that reading it would.
_SAFE_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false", "protocol.allow=never", "core.quotePath=false")
_SAFE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def ask_git(directory: Path, *arguments: str, timeout: float | None = None) -> bytes:
    """What git prints; nothing if it is missing, refuses the directory, or takes more than `timeout` seconds."""
    settings = [word for setting in _SAFE_SETTINGS for word in ("-c", setting)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "--no-pager", "--no-optional-locks", *settings, *arguments],
            cwd=directory,
            env=environment | _SAFE_VARIABLES,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return b""
    return done.stdout
