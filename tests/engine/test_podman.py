"""Podman through its Docker socket. The service has its own storage, and its own network and mount namespaces."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support import envgen, missing, program, report_of, small_profile

SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
events_logger = "file"
cgroup_manager = "cgroupfs"
[network]
network_config_dir = "{directory}/networks"
"""


@pytest.fixture(scope="module")
def podman():
    """The environment that points envgen at it."""
    if os.geteuid():
        missing("a Podman service of the tests' own needs root")
    command = [program("unshare"), "--net", "--mount", program("podman"), "--storage-driver=overlay"]
    if fuse := shutil.which("fuse-overlayfs"):  # overlay cannot be stacked on overlay
        command.append(f"--storage-opt=overlay.mount_program={fuse}")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        directory = Path(name)
        (directory / "containers.conf").write_text(SETTINGS.format(directory=directory))
        command += [f"--{option}={directory / option}" for option in ("root", "runroot", "tmpdir")]
        command += ["system", "service", "--time=600", f"unix://{directory}/socket"]
        env = {**os.environ, "CONTAINERS_CONF": str(directory / "containers.conf")}
        with (directory / "log").open("w") as log, subprocess.Popen(command, env=env, stderr=log) as service:
            try:
                while not (directory / "socket").exists():
                    assert service.poll() is None, (directory / "log").read_text()
                    time.sleep(0.05)
                yield {"DOCKER_HOST": f"unix://{directory}/socket", "DOCKER_CONTEXT": None, "DOCKER_TLS_VERIFY": None}
            finally:
                service.terminate()


def test_build_verify_and_run(podman, small):
    done = envgen("build", small, "--no-verify", env=podman | {"ENVGEN_VERBOSE": "1"})
    uploads = re.findall(r"sending (\d+) of (\d+) layers", done.stderr)
    assert uploads and all(sent == total for sent, total in uploads)  # Podman refuses fewer, but only afterwards
    assert report_of("verify", small, env=podman)["verified"]
    script = "python -V; cat; echo warned >&2; exit 7"
    done = envgen("run", small, "--", "sh", "-c", script, env=podman, stdin="typed", code=7)
    assert done.stdout == "Python 3.7.5\ntyped" and "warned" in done.stderr


@pytest.mark.slow
def test_debian_packages_and_run_steps(podman, tmp_path):
    text = f"""
        apt: [tree]
        run: [echo {os.urandom(4).hex()} > /opt/ran, rm /usr/bin/tac]
        checks: [command: tree --version && cat /opt/ran && ! test -e /usr/bin/tac]
    """
    env = podman | {"ENVGEN_CACHE_DIR": tmp_path / "store"}  # so that Podman makes every layer
    assert report_of("build", small_profile(tmp_path, text), env=env)["verified"]
    said = envgen("build", small_profile(tmp_path, "run: ['echo oops; exit 5']"), env=env, code=4).stderr
    assert "exit code 5" in said and "oops" in said
