"""What `run` and `verify` both give a container: devices, the profile's mounts and enough shared memory."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

from docker.errors import APIError
from docker.types import DeviceRequest, Mount
from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.engine.client import reason
from envgen.host.devices import Access, device_kinds

T = TypeVar("T")

PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


def container_options(session: Session, access: Access) -> dict[str, Any]:
    """Arguments for the SDK's `containers.create`."""
    mounts = [Mount(path, path, type="bind", read_only=True) for path in access.mounts]
    groups = set(access.groups)
    for host, _, inside in (mount.partition(":") for mount in session.profile.mounts):
        if os.path.exists(host := os.path.expanduser(host)):
            mounts.append(Mount(inside or host, host, type="bind", read_only=True))
            groups |= {os.stat(host).st_gid} - {0}  # checks run as the image's user, who is not the owner
        else:
            progress.warn(f"{host} is not on this machine, so it is not mounted")
    chosen: dict[str, Any] = {"count": -1} if access.gpus == ("all",) else {"device_ids": list(access.gpus)}
    return {
        "mounts": mounts,
        "devices": [f"{node}:{node}:rwm" for node in access.nodes],
        "group_add": [str(group) for group in sorted(groups)],
        "device_requests": [DeviceRequest(capabilities=[["gpu"]], **chosen)] if access.gpus else [],
        # Data loaders pass batches through /dev/shm, which Docker limits to 64 MB. A host allows half its memory.
        "shm_size": max(session.engine.info.get("MemTotal", 0) // 2, 1 << 30),
    }


def host_proxies(session: Session) -> dict[str, str]:
    """The proxy variables in both cases: Docker's config.json first, as the docker command has it, then the host's."""
    configured = session.engine.api._proxy_configs.get_environment()  # type: ignore[attr-defined]
    found = {
        name: configured.get(name) or os.environ.get(name) or os.environ.get(name.upper()) for name in PROXY_VARIABLES
    }
    return {spelling: value for name, value in found.items() if value for spelling in (name, name.upper())}


def with_gpu_fallback(access: Access, start: Callable[[Access], T]) -> tuple[T, Access]:
    """Start a container; without the GPU, if the machine has one but the engine cannot hand it over."""
    try:
        return start(access), access
    except APIError as error:
        if not access.gpus or not any(word in reason(error).lower() for word in ("gpu", "nvidia")):
            raise
        why = f"the engine cannot use the GPU, which needs the NVIDIA Container Toolkit: {reason(error)}"
    lost = [name for name in access.present if device_kinds()[name].gpus]
    present = tuple(name for name in access.present if name not in lost)
    access = replace(access, gpus=(), present=present, absent=access.absent | dict.fromkeys(lost, why))
    progress.warn(why)
    return start(access), access
