"""What `run` and `verify` both give a container: devices, the profile's mounts and enough shared memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from docker import types
from docker.errors import APIError
from msgspec.structs import replace

from envgen import progress
from envgen.data.devices import device_kinds
from envgen.engine.client import Engine
from envgen.engine.failures import reason
from envgen.host.devices import Access
from envgen.host.mounts import Mount

T = TypeVar("T")

_LEAST_SHARED_MEMORY = 1 << 30


def container_options(engine: Engine, access: Access, mounts: Sequence[Mount]) -> dict[str, Any]:
    """Arguments for the SDK's `containers.create`. Of two mounts at one place, the later wins."""
    drivers = [Mount(path, path) for path in access.mounts]
    by_place = {mount.inside: mount for mount in [*drivers, *mounts]}
    groups = {*access.groups, *(mount.group for mount in mounts if mount.group)}
    chosen: dict[str, Any] = {"count": -1} if access.gpus == ("all",) else {"device_ids": list(access.gpus)}
    return {
        "mounts": [
            types.Mount(mount.inside, mount.host, type="bind", read_only=mount.read_only) for mount in by_place.values()
        ],
        "devices": [f"{node}:{node}:rwm" for node in access.nodes],
        "group_add": [str(group) for group in sorted(groups)],
        "device_requests": [types.DeviceRequest(capabilities=[["gpu"]], **chosen)] if access.gpus else [],
        # Data loaders pass batches through /dev/shm, which Docker limits to 64 MB. A host allows half its memory.
        "shm_size": max(engine.facts.memory // 2, _LEAST_SHARED_MEMORY),
        "labels": engine._container_labels(),
    }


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
