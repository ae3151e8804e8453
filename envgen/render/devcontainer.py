"""devcontainer.json, for the standalone Dockerfile beside it. It gives a container what `envgen run` does."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from envgen import progress
from envgen.data.devices import device_kinds
from envgen.host.devices import find_devices
from envgen.image import layout
from envgen.image.plan import PlacedTree
from envgen.profile.finding import project_root
from envgen.profile.keys import Profile
from envgen.render.instructions import Metadata, Remark, Script

_PROJECT = "${localWorkspaceFolder}"
_USER = "envgen"
_MAKE_IF_MISSING = ("sh", "-c", 'for path; do [ -e "$path" ] || mkdir -p "$path"; done', "sh")


def devcontainer_file(profile: Profile, trees: Sequence[PlacedTree] = (), *, root: Path = Path("/")) -> str:
    """A GPU is optional in the format itself. Other devices cannot be, so they are those found under `root`."""
    gpus = [name for name in profile.devices if device_kinds()[name].gpus]
    access = find_devices([name for name in profile.devices if name not in gpus], root=root)
    for why in access.absent.values():
        progress.warn(f"{why}, so the container is not given one; render it on the machine that has it")
    # Its packages are locked for one platform, which need not be the host's.
    platform = f"--platform={profile.platform}"
    written_to = [_portable(mount.host, profile) for mount in profile.mounted if mount.writable]
    document: dict[str, Any] = {
        "name": profile.repository,
        "build": {"dockerfile": "Dockerfile", "context": ".", "options": [platform]},
        "workspaceFolder": layout.WORKSPACE,
        # The quotes are for a comma in the folder's path.
        "workspaceMount": f'type=bind,"source={_PROJECT}",target={layout.WORKSPACE}',
        # Tools give the host's user ID only to a user with a name, and the image's own USER is a number.
        "containerUser": _USER,
        "remoteUser": _USER,
        "updateRemoteUserUID": True,
        "userEnvProbe": "interactiveShell",
        "init": True,
        "hostRequirements": {"gpu": "optional"} if gpus else None,
        "runArgs": [
            platform,
            "--shm-size=8g",
            *(f"--device={node}" for node in access.nodes),
            *(f"--group-add={group}" for group in access.groups),
        ],
        "initializeCommand": [*_MAKE_IF_MISSING, *written_to] if written_to else None,
        "mounts": [*(_mount(path, path) for path in access.mounts), *_own_mounts(profile, trees)],
        "forwardPorts": [int(port) for port in profile.ports if port.isdecimal()],
    }
    if profile.python or profile.pip:
        interpreter = {"python.defaultInterpreterPath": f"{layout.PREFIX}/bin/python"}
        document["customizations"] = {"vscode": {"extensions": ["ms-python.python"], "settings": interpreter}}
    return json.dumps({key: value for key, value in document.items() if value}, indent=2) + "\n"


def user_instructions(profile: Profile) -> str:
    """The end of the Dockerfile. A base may have its own name for the image's user, who then gets ours too."""
    if not profile.base:
        return ""
    adding = f"grep -q '^{_USER}:' /etc/passwd || echo '{layout.PASSWD_LINE}' >> /etc/passwd"
    instructions = [
        Remark("The name that devcontainer.json knows the user by."),
        Metadata("USER", ["0:0"]),
        Script([[adding]]),
        Metadata("USER", [profile.user or layout.USER]),
    ]
    return "".join(f"{instruction.dockerfile()}\n" for instruction in instructions)


def _own_mounts(profile: Profile, trees: Sequence[PlacedTree]) -> list[str]:
    """The profile's, and each editable project in the place of the image's copy. The later wins at one place."""
    mounts = {}
    for mount in profile.mounted:
        is_fixed = mount.host.startswith("/") and not mount.mode  # one that was relative has a mode
        source = mount.host if is_fixed else _portable(mount.host, profile)
        target = mount.inside or (mount.host if mount.host.startswith("/") else source)
        mounts[target] = _mount(source, target, writable=mount.writable)
    for tree in trees:
        if tree.pin.editable and tree.pin.directory is not None:
            source = _portable(str(profile.directories[tree.pin.directory].directory), profile)
            mounts[tree.directory] = _mount(source, tree.directory, writable=True)
    return list(mounts.values())


def _portable(path: str, profile: Profile) -> str:
    """A path on the host, in a form that holds on a colleague's machine if it is in the project or the home."""
    if path == "~" or path.startswith("~/"):
        return f"${{localEnv:HOME}}{path[1:]}"
    project = project_root(Path(profile.path).parent)
    if profile.builtin or not Path(path).is_relative_to(project):
        return path
    return Path(_PROJECT, Path(path).relative_to(project)).as_posix()


def _mount(source: str, target: str, *, writable: bool = False) -> str:
    """The argument of `docker run --mount`, which is a line of CSV."""
    fields = ["type=bind", f"source={source}", f"target={target}", *([] if writable else ["readonly"])]
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().rstrip("\r\n")
