"""What an engine says of itself and of its machine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct


class EngineFacts(Struct, frozen=True, kw_only=True):
    """The fields of `docker info` that envgen goes by."""

    id: str = ""
    version: str = ""
    system: str = "linux"
    """What its containers run: linux or windows."""
    machine: str = ""
    kernel: str = ""
    cores: int = 0
    memory: int = 0
    """In bytes."""
    can_limit_memory: bool = False
    directory: str | None = None
    """Where it keeps its images."""
    runtimes: tuple[str, ...] = ()
    default_runtime: str = ""
    is_rootless: bool = False
    is_podman: bool = False
    is_docker_desktop: bool = False
    has_containerd_store: bool = False

    @classmethod
    def from_info(cls, info: Mapping[str, Any]) -> EngineFacts:
        """`info` is the engine's answer to GET /info."""
        return cls(
            id=info.get("ID") or "",
            version=info.get("ServerVersion") or "",
            system=info.get("OSType") or "linux",
            machine=info.get("Architecture") or "",
            kernel=info.get("KernelVersion") or "",
            cores=info.get("NCPU") or 0,
            memory=info.get("MemTotal") or 0,
            can_limit_memory=bool(info.get("MemoryLimit")),
            directory=info.get("DockerRootDir"),
            runtimes=tuple(info.get("Runtimes") or ()),
            default_runtime=info.get("DefaultRuntime") or "",
            is_rootless=any("rootless" in option for option in info.get("SecurityOptions") or ()),
            is_podman="BuildahVersion" in info,
            is_docker_desktop=info.get("OperatingSystem") == "Docker Desktop",
            has_containerd_store="io.containerd.snapshotter" in str(info.get("DriverStatus")),
        )
