"""Checks in a container, started through testcontainers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from docker.errors import APIError
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

from envgen.api.session import Session
from envgen.engine.access import container_options, with_gpu_fallback
from envgen.engine.client import reason
from envgen.engine.steps import container_files
from envgen.errors import InputError, MachineError
from envgen.files.archives import Entry, directory, moved
from envgen.host.devices import Access
from envgen.profile.keys import Profile
from envgen.verify.target import NO_PYTHON, PYTHON, Process, Target
from envgen.verify.traffic import READ_COUNTERS, shows_traffic
from envgen.verify.upload import tar_chunks

_ROOT = "/envgen-checks"
_GRACE = 600

# Each process leads its own group, and notes its number so that a timeout can kill the whole group.
# The image's Python is in the first directory of PATH that has one: an environment's comes before the system's.
_WRAPPER = f"""echo $$ > "$0"
if [ "$1" = '{PYTHON}' ]; then
    shift
    IFS=:
    for folder in $PATH; do
        for python in "$folder/python3" "$folder/python"; do
            if [ -f "$python" ] && [ -x "$python" ]; then exec "$python" "$@"; fi
        done
    done
    echo '{NO_PYTHON}' >&2
    exit 127
fi
exec "$@"
"""
_switch = threading.Lock()


def start_container(
    session: Session, image: str, access: Access, life: float, *, network: bool = True, **extra: Any
) -> DockerContainer:
    """A running container that ends by itself after `life` seconds, and is removed if its owner dies first."""
    engine = session.engine
    options = {**container_options(session, access), "labels": engine.container_labels(), "auto_remove": True, **extra}
    # Not network_mode="none", which testcontainers overrides when envgen itself runs in a container.
    options |= {"network_mode": "default"} if network else {"network": "none"}
    container = DockerContainer(image, command=str(round(life))).with_kwargs(entrypoint=["sleep"], **options)
    container.image = image  # an ID takes no registry prefix
    container.get_docker_client().client.close()
    container.get_docker_client().client = engine.client  # the same engine, whatever ~/.testcontainers.properties says
    # Ryuk is an image from Docker Hub. Its switch is global, so it is put back for the caller's own containers.
    with _switch:
        before, testcontainers_config.ryuk_disabled = testcontainers_config.ryuk_disabled, True
        try:
            return container.start()
        except APIError:
            with suppress(APIError):
                container.get_wrapped_container().remove(force=True, v=True) if container._container else None
            raise
        finally:
            testcontainers_config.ryuk_disabled = before


@contextmanager
def container_target(session: Session, image: str, access: Access, *, network: bool = True) -> Iterator[Target]:
    """A container of `image` for the profile's checks. Without `network` it has only a loopback interface."""
    engine, profile = session.engine, session.profile
    _require_mounts(profile)
    life = _GRACE + sum(check.timeout for check in profile.checks) * 16
    # A check that eats all memory must be what the kernel kills, and before the machine starts to swap.
    memory = os.environ.get("ENVGEN_CHECK_MEMORY") or int(engine.info.get("MemTotal", 0) * 0.9)
    limits = {"mem_limit": memory, "memswap_limit": memory} if memory and engine.info.get("MemoryLimit") else {}
    if isinstance(memory, str) and not memory.lower().rstrip("bkmg").isdecimal():
        raise InputError(f"ENVGEN_CHECK_MEMORY cannot be {memory!r}", fix="write a size such as 512m or 8g")
    try:
        container, access = with_gpu_fallback(
            access, lambda given: start_container(session, image, given, life, network=network, **limits)
        )
    except APIError as error:
        if "executable file not found" not in reason(error):
            raise
        raise MachineError(
            "checks cannot run in this image, which has no `sleep`", fix="add coreutils or busybox"
        ) from None
    try:
        yield _Container(session, container.get_container_id(), access, network)
    finally:
        with suppress(APIError):
            container.get_wrapped_container().remove(force=True, v=True)


def _require_mounts(profile: Profile) -> None:
    """Without one of its mounts, a check would judge whatever the image has at that path."""
    for mount in profile.mounts:
        if not os.path.exists(host := os.path.expanduser(mount.partition(":")[0])):
            cause = f"the checks need {host}, which is not on this machine"
            fix = "create it, correct or remove the mount, or build with --no-verify"
            raise MachineError(cause, where=profile.where("mounts", mount), fix=fix)


class _Container(Target):
    def __init__(self, session: Session, container: str, access: Access, network: bool) -> None:
        self.root, self.access, self._network = _ROOT, access, network
        self._engine, self._id = session.engine, container
        self._api = session.engine.api

    def put(self, entries: Iterable[Entry]) -> None:
        def opened() -> Iterator[Entry]:
            yield directory(_ROOT[1:], 0o777), None
            for info, content in moved(entries, under=_ROOT[1:]):
                info.mode |= 0o777 if info.isdir() else 0
                yield info, content

        self._api.put_archive(self._id, "/", tar_chunks(opened()))

    def used_network(self) -> bool:
        if not self._network:
            return False
        try:
            execution = self._api.exec_create(self._id, ["/bin/sh", "-c", READ_COUNTERS])["Id"]
            return shows_traffic(self._api.exec_start(execution).decode(errors="replace"))
        except APIError:
            return True

    def get(self, directory: str) -> dict[str, bytes]:
        with container_files(self._engine, self._id, f"{_ROOT}/{directory}") as archive:
            found = ((member.name, archive.extractfile(member) if member.isreg() else None) for member in archive)
            return {name.partition("/")[2]: content.read() for name, content in found if content}

    def start(self, command: str | Sequence[str], directory: str | None, env: Mapping[str, str]) -> Process:
        pid_file = f"{_ROOT}/{os.urandom(6).hex()}.pid"
        words = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        where = None if directory is None else f"{_ROOT}/{directory}"
        execution = self._api.exec_create(
            self._id, ["/bin/sh", "-c", _WRAPPER, pid_file, *words], environment=dict(env), workdir=where
        )["Id"]
        stream = self._api.exec_start(execution, stream=True, demux=True)

        def wait() -> int:
            while (state := self._api.exec_inspect(execution))["Running"]:
                time.sleep(0.01)
            return int(state["ExitCode"])

        def kill() -> None:
            with suppress(APIError):
                script = 'read -r pid < "$0"; kill -9 "-$pid" || kill -9 "$pid"'
                self._api.exec_start(self._api.exec_create(self._id, ["/bin/sh", "-c", script, pid_file])["Id"])

        return Process(((out is not None, out or err or b"") for out, err in stream), wait, kill)
