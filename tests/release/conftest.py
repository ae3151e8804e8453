"""These tests hold envgen to what its first release promised, so they use only commands and documented names."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import envgen
from tests.release.registry import serving_registry
from tests.support import ROOT

RELEASE = "cfb9182"
STORED = Path(__file__).parent / "stored"
REPORT_KEYS = """format profile image tag ok verified reused devices differences
    checks.{name status device reason seconds metrics output}"""


def key_paths(value, prefix=""):
    """Every key in a JSON value, such as `checks.name`. The items of a list count as one."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if isinstance(value, dict):
        return {path for key, item in value.items() for path in {prefix + key, *key_paths(item, f"{prefix}{key}.")}}
    return set()


def words(text):
    """The names in a frozen list. `checks.{name status}` stands for `checks.name checks.status`."""
    names = set()
    for prefix, group, single in re.findall(r"(\S*)\{(.*?)\}|(\S+)", text, re.DOTALL):
        names |= {single} if single else {prefix + name for name in group.split()}
    return names


@pytest.fixture(autouse=True)
def no_settings_of_the_user(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working directory, where no lock stands in for a built-in one, and no configured registry."""
    (config := tmp_path_factory.getbasetemp() / "empty-config.yaml").touch()
    monkeypatch.setenv("ENVGEN_CONFIG", str(config))
    monkeypatch.delenv("ENVGEN_REGISTRY", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_store(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(path := tmp_path_factory.mktemp("store")))
    return path


@pytest.fixture
def no_engine(tmp_path, monkeypatch):
    """Also for tests that do not need one: the time to size up an engine's images has no bound."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path.parent}/no-engine")


@pytest.fixture
def profiles(tmp_path):
    """A copy of the stored profiles, with their locks and files."""
    return Path(shutil.copytree(STORED / "profiles", tmp_path / "profiles", symlinks=True))


@pytest.fixture
def stand_in_registry():
    with serving_registry() as server:
        yield server


@pytest.fixture(scope="package")
def command(tmp_path_factory):
    """Like tests.support.envgen, but takes one line as a shell would split it, and starts several times faster."""
    directory = tmp_path_factory.mktemp("output")
    stdout, stderr = directory / "stdout", directory / "stderr"
    server = [sys.executable, "-m", "tests.release.forking"]
    with subprocess.Popen(server, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(line, *paths, code=0, env=None):
            args = [*shlex.split(line), *map(str, paths)]
            stdout.write_bytes(b"")
            stderr.write_bytes(b"")
            request = {"args": args, "cwd": os.getcwd(), "env": {**os.environ, **(env or {})}}
            print(
                json.dumps(request | {"stdout": stdout, "stderr": stderr}, default=str), file=process.stdin, flush=True
            )
            done = subprocess.CompletedProcess(
                args, int(process.stdout.readline()), stdout.read_text(), stderr.read_text()
            )
            assert done.returncode == code, done
            assert "Traceback (most recent call last)" not in done.stderr, done
            return done

        yield run


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    """A directory with the release's code, templates and built-in profiles, from the repository's history."""
    git = ["git", "-C", ROOT, "archive", RELEASE, "envgen", "templates", "profiles"]
    if not shutil.which("git") or (archive := subprocess.run(git, capture_output=True)).returncode:
        pytest.skip(f"this checkout's history lacks the release, commit {RELEASE}")
    directory = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    return directory


@pytest.fixture
def looked_for(engine, stand_in_registry):
    """A function from a profile, its route and NAME=VALUE settings to each NAME:TAG that `pull` asks for in vain."""

    def pull(profile, route="binary", *settings):
        overrides = {"platform": "linux/amd64"} | dict(setting.split("=", 1) for setting in settings)
        loaded = envgen.load_profile(profile, route=route, overrides=overrides)
        with pytest.raises(envgen.MachineError):
            envgen.pull_image(loaded, stand_in_registry.address)
        return stand_in_registry.asked

    return pull
