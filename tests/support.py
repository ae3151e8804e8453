"""What tests share: running the real command, and finding outside programs."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
_SCRATCH = tempfile.TemporaryDirectory(prefix="envgen-tests-")
SMALL = Path(shutil.copytree(ROOT / "tests/small", Path(_SCRATCH.name, "profiles"))) / "small.yaml"
"""A copy, so that the `engine` fixture can bring its lock up to date when Debian has withdrawn a package."""
PREFIX = f"test-{os.urandom(3).hex()}-"
"""Starts the name of every profile and image that this run of the tests makes."""


def envgen(*args, cwd=None, env=None, code=0, stdin=None, timeout=3600):
    """Run the command as a user would. Fails unless it exits with `code` (None: any) and prints no traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "envgen", *map(str, args)],
        cwd=cwd,
        env={key: str(value) for key, value in {**os.environ, **(env or {})}.items() if value is not None},
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    said = f"envgen {' '.join(map(str, args))} exited {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-6000:]}"
    assert code is None or done.returncode == code, said
    assert f'File "{ROOT / "envgen"}' not in done.stderr, said
    return done


def missing(reason):
    """Skip for want of something outside the project. CI installs those things, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of an outside program: in the virtual environment, in .tools/bin or on PATH."""
    search = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"]])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def report_of(*args, **options):
    """Run a command with --json, and parse what it prints."""
    return json.loads(envgen(*args, "--json", **options).stdout)


def tasks_in(stderr):
    """The pieces of work that a command announced, in order."""
    return re.findall(r"(?m)^\.\.\. (.*?)(?: \([\d.]+ .?B\))?$", stderr)


def quoted_in(error):
    """The lines of a step's output that an error shows."""
    return re.findall(r"(?m)^  \| (.*)", error)


def statuses(report):
    return {(check["name"], check["device"]): check["status"] for check in report["checks"]}


def output_of(engine, image, *command, **options):
    """What a command prints in a container of `image`, started without envgen."""
    container = engine.containers.run(image, list(command), detach=True, **options)
    try:
        # Read once it has ended: following the log of a quick command can miss its output.
        assert container.wait()["StatusCode"] == 0, container.logs().decode()
        return container.logs(stderr=False).decode()
    finally:
        container.remove(force=True)


def small_profile(directory, text="", name=None):
    """A profile that extends tests/small/small.yaml, so that it shares that one's locked base and Python.

    Its name, and so its tag, is unique. The `engine` fixture removes the tag when the tests end.
    """
    path = Path(directory) / f"{name or PREFIX + os.urandom(4).hex()}.yaml"
    path.write_text(f"extends: {json.dumps(str(SMALL))}\n{textwrap.dedent(text)}", encoding="utf-8")
    return path
