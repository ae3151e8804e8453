"""Real frameworks in environments of their own, and checks that are run under them."""

import os
import subprocess
import sys

from envgen.host.devices import Access
from envgen.tasks.supervisor import supervise
from envgen.verify.checks import run_checks
from envgen.verify.host import host_target
from tests.support import program


def environment_with(directory, *packages):
    """The interpreter of a new virtual environment."""
    uv, env = program("uv"), {**os.environ, "UV_SYSTEM_CERTS": "1"}
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, directory], check=True, env=env)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", directory, *packages], check=True, env=env)
    return str(directory / "bin/python")


def rows_of(profile, python=sys.executable, present=(), absent=None):
    """The rows of a loaded profile's checks, on a machine that is said to have the `present` devices."""
    with host_target(python, Access(present=present, absent=absent or {})) as target:
        return supervise(lambda: run_checks(profile, target))
