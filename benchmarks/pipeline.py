"""`make bench`: each row of docs/reference/performance.md, as a ratio measured in this one run.

Usage: python -m benchmarks.pipeline [builds] [commands] [scaling]
"""

from __future__ import annotations

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import docker

from benchmarks.baseline import hpccm_command, write_dockerfile
from envgen.engine.client import Engine
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.settings import CA_VARIABLES, certificate_files, pip_settings
from envgen.files.archives import bytes_entry, tar_bytes
from envgen.image.plan import make_plan
from envgen.layers.assemble import Assembler
from envgen.layers.cache import LayerCache
from envgen.local.files import local_files
from envgen.profile import load_profile
from envgen.profile.keys import Profile
from envgen.resolve.current import require_locked_entry
from envgen.store import Store
from envgen.store.records import Attempt
from envgen.tasks.supervisor import supervise
from tests.servers import wheel

ENVGEN = str(Path(sys.executable).with_name("envgen"))
IMAGE = "envgen/gpu-dump:latest"
ROOT = Path(__file__).resolve().parent.parent
DUMP_CHECK = ROOT / "envgen/dumper/check_dump.py"
NAME = f"bench-{os.urandom(3).hex()}"

Row = tuple[str, float, float, str, str]
"""The work, envgen's figure, the figure that it is held against, the unit and any target."""


def run(*command: object, store: Path | None = None) -> tuple[float, float]:
    """Seconds, and the process's own peak memory in MB."""
    env = {**os.environ, "DOCKER_BUILDKIT": "0", **({"ENVGEN_CACHE_DIR": str(store)} if store else {})}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{output.read().decode()[-3000:]}")
    return seconds, usage.ru_maxrss / 1000


def medians(ours: Sequence[object], theirs: Sequence[object], runs: int) -> tuple[float, float]:
    """Taken in turns, after one run of each to warm the caches."""
    times = [(run(*ours)[0], run(*theirs)[0]) for _ in range(runs + 1)][1:]
    return statistics.median(pair[0] for pair in times), statistics.median(pair[1] for pair in times)


def debian_base(profile: Profile) -> str:
    """The name of the base that envgen makes of the profile's locked Debian packages."""
    store, engine = Store(), Engine()
    fetcher, plan = Fetcher(profile, store), make_plan(profile, require_locked_entry(profile, store))
    with local_files(profile, store) as files:
        assembler = Assembler(plan, None, files, fetcher, engine, LayerCache(store, profile.platform, Attempt()))
        return supervise(assembler.own_base, store, fetcher, engine)


@contextmanager
def new_base(client: docker.DockerClient) -> Iterator[str]:
    """gpu-dump's Debian base, with the host's CA and index and a random file, so that no layer above it is cached."""
    debian = debian_base(load_profile("gpu-dump"))
    pip = pip_settings()
    bundle = b"".join(Path(path).read_bytes() for path in certificate_files(pip.network))
    variables = dict.fromkeys([*CA_VARIABLES, "PIP_CERT", "MAMBA_SSL_VERIFY"], "/etc/ssl/certs/ca-certificates.crt")
    variables |= {"PIP_INDEX_URL": pip.index} if pip.index else {}
    settings = " ".join(f"{name}={value}" for name, value in variables.items())
    text = f"FROM {debian}\nCOPY ca.crt /usr/local/share/ca-certificates/{NAME}.crt\nENV {settings}\n"
    text += f"RUN cat /usr/local/share/ca-certificates/{NAME}.crt > {variables['PIP_CERT']}"
    context = tar_bytes([bytes_entry("Dockerfile", text.encode()), bytes_entry("ca.crt", bundle)])
    client.images.build(fileobj=io.BytesIO(context), custom_context=True, tag=f"{NAME}:base", rm=True)
    try:
        yield f"{NAME}:base"
    finally:
        remove_images(client)


def remove_images(client: docker.DockerClient) -> None:
    for tag in [tag for image in client.images.list() for tag in image.tags if NAME in tag]:
        with suppress(docker.errors.APIError):
            client.images.remove(tag)


def builds(directory: Path, client: docker.DockerClient) -> Iterator[Row]:
    profile, store, context = directory / f"{NAME}.yaml", directory / "store", directory / "baseline"
    context.mkdir()
    with new_base(client) as base:
        profile.write_text(f"extends: gpu-dump\nbase: {base}\n")
        run(ENVGEN, "lock", profile, store=directory / "another store")
        ours, memory = run(ENVGEN, "build", profile, "--no-verify", "--tag", f"{NAME}:ours", store=store)
        write_dockerfile(context, base)
        theirs = run("docker", "build", "--tag", f"{NAME}:theirs", context)[0]
        yield "gpu-dump from an empty store, base present, no checks", ours, theirs, "s", "0.5"

        profile.write_text(profile.read_text() + "pip: [six]\n")
        ours = run(ENVGEN, "build", profile, "--no-verify", "--tag", f"{NAME}:ours-2", store=store)[0]
        write_dockerfile(context, base, "six")
        theirs = run("docker", "build", "--tag", f"{NAME}:theirs-2", context)[0]
        yield "The same after adding one small pip package", ours, theirs, "s", "0.1"

        ours, theirs = (client.images.get(f"{NAME}:{tag}").attrs["Size"] / 1e6 for tag in ("ours", "theirs"))
        yield "Image size", ours, theirs, "MB", "1"
        yield "envgen's peak memory in the first build, against 300 MB", memory, 300, "MB", "1"


def commands(directory: Path, client: docker.DockerClient) -> Iterator[Row]:
    container = ["docker", "run", "--rm", IMAGE]
    pair = medians([ENVGEN, "build", "gpu-dump"], [*container, "true"], 9)
    yield "`build` when nothing changed, against `docker run --rm IMAGE true`", *pair, "s", "1"
    torch = [*container, "python", "-c", "import torch"]
    pair = medians([ENVGEN, "verify", "gpu-dump"], torch, 9)
    yield '`verify gpu-dump`, against `docker run … python -c "import torch"`', *pair, "s", "2"
    check = ["docker", "run", "--rm", "-v", f"{DUMP_CHECK}:/check.py:ro", IMAGE, "python", "/check.py"]
    start = "import os, sys, typer, yaml, testcontainers.core.container; os.execvp('docker', sys.argv[1:])"
    pair = medians([sys.executable, "-c", start, *check], torch, 9)
    yield "Its floor: importing Typer, PyYAML and testcontainers, then the dump check alone", *pair, "s", ""
    hpccm = hpccm_command(directory, "debian:12-slim")
    yield "`render gpu-dump`, against `hpccm`", *medians([ENVGEN, "render", "gpu-dump"], hpccm, 25), "s", "1.25"
    pair = medians([sys.executable, "-c", "import os, typer, yaml, jinja2; os._exit(0)"], hpccm, 25)
    yield "Its floor: importing Typer, PyYAML and Jinja", *pair, "s", ""


def scaling(directory: Path, client: docker.DockerClient) -> Iterator[Row]:
    parent = ROOT / "tests/small/small.yaml"

    def profile(label: str, text: str) -> Path:
        (path := directory / f"{NAME}-{label}.yaml").write_text(f"extends: {parent}\n{text}")
        return path

    def packages(count: int) -> float:
        wheels = dict(wheel(f"p{NAME[-6:]}{count}x{number}", "1") for number in range(count))
        for name, content in wheels.items():
            (directory / name).write_bytes(content)
        names = ", ".join(name.partition("-")[0] for name in wheels)
        return run(ENVGEN, "build", profile(f"packages{count}", f"find_links: .\npip: [{names}]"))[0]

    def profiles(count: int) -> float:
        return run(ENVGEN, "build", *(profile(f"{count}-{n}", f"env: {{N: {n}}}") for n in range(count)))[0]

    def checks(count: int) -> float:
        listed = ", ".join(f"{{command: echo {number}}}" for number in range(count))
        return run(ENVGEN, "build", profile(f"checks{count}", f"checks: [{listed}]"))[0]

    try:
        profiles(1)
        for work, small in ((packages, 30), (profiles, 2), (checks, 20)):
            yield f"{10 * small} {work.__name__}, against {small}", work(10 * small), work(small), "s", "10"
    finally:
        remove_images(client)


def main(names: Sequence[str]) -> None:
    parts, client = {part.__name__: part for part in (builds, commands, scaling)}, docker.from_env(timeout=1200)
    print("| Work | envgen | Against | Ratio | Target, at most |\n|---|---|---|---|---|")
    for name in names or parts:
        with tempfile.TemporaryDirectory() as directory:
            for work, ours, theirs, unit, target in parts[name](Path(directory), client):
                figures = " | ".join(f"{value:.{2 if value < 10 else 0}f} {unit}" for value in (ours, theirs))
                print(f"| {work} | {figures} | {ours / theirs:.2f} | {target} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
