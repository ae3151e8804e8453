"""The directories of this machine that a container is given."""

from __future__ import annotations

import os
import re

from msgspec import Struct

from envgen import progress
from envgen.errors import InputError, MachineError
from envgen.profile.keys import Profile


class Mount(Struct, frozen=True):
    """A path on this machine, and where a container sees it."""

    host: str
    inside: str
    read_only: bool = True
    group: int = 0
    """The group that the container's user must be in to read it. 0 for none."""


def profile_mounts(profile: Profile) -> list[Mount]:
    """Those of the profile's `mounts` that are on this machine."""
    mounts = []
    for text in profile.mounts:
        host = _host_path(text)
        if os.path.exists(host):
            # Checks run as the image's user, who is not the owner.
            mounts.append(Mount(host, text.partition(":")[2] or host, group=os.stat(host).st_gid))
        else:
            progress.warn(f"{host} is not on this machine, so it is not mounted")
    return mounts


def require_mounts(profile: Profile) -> None:
    """Without one of its mounts, a check would judge whatever the image has at that path."""
    for text in profile.mounts:
        if not os.path.exists(_host_path(text)):
            cause = f"the checks need {_host_path(text)}, which is not on this machine"
            fix = "create it, correct or remove the mount, or build with --no-verify"
            raise MachineError(cause, where=profile.where("mounts", text), fix=fix)


def parse_mount(text: str) -> Mount:
    """The value of --mount, which is writable unless it ends in :ro."""
    found = re.fullmatch(r"(?P<host>.+?)(?::(?P<inside>/[^:]*))?(?::(?P<mode>ro|rw))?", text)
    host = os.path.abspath(os.path.expanduser(found["host"])) if found else ""
    if not found or not os.path.exists(host):
        raise InputError(f"there is no {host or text!r} to mount", where="--mount", fix="write HOST[:/CONTAINER][:ro]")
    return Mount(host, found["inside"] or host, read_only=found["mode"] == "ro")


def _host_path(text: str) -> str:
    return os.path.expanduser(text.partition(":")[0])
