"""The container for `run`: the caller's directory, identity, proxy and devices."""

from __future__ import annotations

import getpass
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError
from docker.types import Mount
from msgspec import Struct

from envgen import progress
from envgen.api.session import Session
from envgen.engine.access import container_options, host_proxies, with_gpu_fallback
from envgen.engine.client import reason
from envgen.engine.steps import container_files
from envgen.engine.terminal import Attachment
from envgen.errors import InputError
from envgen.fetch.settings import CA_VARIABLES, pip_settings
from envgen.files.archives import Entry, bytes_entry, directory, tar_bytes
from envgen.host.devices import Access
from envgen.image import layout
from envgen.inventory.lookup import image_to_run
from envgen.verify.verdict import DeviceChoice, device_access

_HOST_CA = f"{layout.RECORDS}/host-ca.pem"


class RunOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen run`."""

    image: str | None = None
    mounts: Sequence[str] = ()
    env: Sequence[str] = ()
    root: bool = False
    shm_size: str | None = None
    devices: DeviceChoice = DeviceChoice()


def run_in_image(session: Session, command: Sequence[str], options: RunOptions) -> int:
    """Run `command`, or a shell, attached to this terminal. Returns its exit code."""
    mounts = [Mount(layout.WORKSPACE, os.getcwd(), type="bind"), *map(_mount, options.mounts)]
    if options.shm_size and not re.fullmatch(r"(?i)\d+[kmg]?b?", options.shm_size):
        raise InputError(f"--shm-size cannot be {options.shm_size!r}", fix="write a size such as 512m or 8g")
    engine, profile = session.engine, session.profile
    engine.sweep()
    engine.grace = 10  # as `docker stop` gives, so that a job that is interrupted can save its work
    image_id = image_to_run(session, options.image)
    tty = sys.stdin.isatty() and sys.stdout.isatty()
    # Under a rootless engine, the container's root is the caller.
    rootless = any("rootless" in option for option in engine.info.get("SecurityOptions") or ())
    uid, gid = (
        (0, 0) if options.root or rootless else (os.getuid(), os.getgid()) if os.name == "posix" else (1000, 1000)
    )
    env, authority = _environment(session, options.env, tty)

    def start(access: Access, init: bool = True) -> Attachment:
        settings: dict[str, Any] = container_options(session, access)
        settings["mounts"] = list({mount["Target"]: mount for mount in settings["mounts"] + mounts}.values())
        settings["group_add"] += [str(group) for group in os.getgroups()] if uid and os.name == "posix" else []
        settings["shm_size"] = options.shm_size or settings["shm_size"]
        container = engine.client.containers.create(
            image_id,
            list(command) or list(layout.COMMAND),
            user=f"{uid}:{gid}",
            working_dir=layout.WORKSPACE,
            environment=env,
            labels=engine.container_labels(),
            tty=tty,
            stdin_open=True,
            init=init,  # or the command would be process 1, which ignores Ctrl-C
            use_config_proxy=True,
            **settings,
        ).id
        assert container
        files = _identity(session, container, uid, gid) + ([bytes_entry(_HOST_CA[1:], authority)] if authority else [])
        engine.api.put_archive(container, "/", tar_bytes(files, existing=["etc", "home"]))
        attachment = Attachment(engine, container, tty)
        engine.api.start(container)
        return attachment

    def start_anyway(access: Access) -> Attachment:
        try:
            return start(access)
        except APIError as error:
            if "container-init binary not found" not in reason(error):
                raise
        progress.warn("Podman has no init program, so the command may ignore Ctrl-C; install catatonit")
        return start(access, init=False)

    try:
        return with_gpu_fallback(device_access(profile, options.devices, session), start_anyway)[0].wait()
    except APIError as error:
        if "bind source path does not exist" not in reason(error):
            raise
        raise InputError(
            reason(error), fix="an engine on another machine can only mount that machine's paths"
        ) from None


def _mount(text: str) -> Mount:
    found = re.fullmatch(r"(.+?)(?::(/[^:]*))?(?::(ro|rw))?", text)
    host = os.path.abspath(os.path.expanduser(found[1])) if found else ""
    if not found or not os.path.exists(host):
        raise InputError(f"there is no {host or text!r} to mount", where="--mount", fix="write HOST[:/CONTAINER][:ro]")
    return Mount(found[2] or host, host, type="bind", read_only=found[3] == "ro")


def _environment(session: Session, given: Sequence[str], tty: bool) -> tuple[dict[str, str], bytes]:
    """The variables, and the host's CA bundle if it has set one; with those, `pip install` works as on the host."""
    pip = pip_settings()
    env = {"HOME": layout.HOME, **host_proxies(session), **({"TERM": os.environ.get("TERM", "xterm")} if tty else {})}
    indexes = {"PIP_INDEX_URL": pip.index, "PIP_EXTRA_INDEX_URL": " ".join(pip.extra_indexes)}
    indexes["PIP_TRUSTED_HOST"] = " ".join(pip.network.insecure_hosts)
    env |= {name: value for name, value in indexes.items() if value}
    bundles = dict.fromkeys([*pip.network.certificates, *(os.environ.get(name, "") for name in CA_VARIABLES)])
    authority = b"\n".join(Path(path).read_bytes() for path in bundles if os.path.isfile(path))
    env |= dict.fromkeys([*CA_VARIABLES, "PIP_CERT", "GIT_SSL_CAINFO"] if authority else [], _HOST_CA)
    for name, equals, value in (item.partition("=") for item in given):
        if not name:
            raise InputError("a variable needs a name", where="--env", fix="write NAME=VALUE, or NAME for the host's")
        if equals or name in os.environ:
            env[name] = value if equals else os.environ[name]
    return env, authority


def _identity(session: Session, container: str, uid: int, gid: int) -> list[Entry]:
    """A home that the caller owns, and lines in passwd and group, without which many programs stop."""
    home = directory(layout.HOME[1:])
    home.uid, home.gid = uid, gid
    name = "user"
    with suppress(KeyError, OSError):
        name = re.sub(r"[^\w.-]", "_", getpass.getuser())
    groups = [gid, *os.getgroups()] if os.name == "posix" else [gid]
    wanted = {
        "passwd": {uid: f"{name}:*:{uid}:{gid}::{layout.HOME}:/bin/bash\n"},
        "group": {group: f"host{group}:x:{group}:\n" for group in groups},
    }
    entries: list[Entry] = [(home, None)]
    for file, lines in wanted.items() if uid else ():
        with suppress(APIError), container_files(session.engine, container, f"/etc/{file}") as archive:
            member = archive.next()
            if member and member.isreg() and (content := archive.extractfile(member)):
                text = content.read().decode(errors="surrogateescape")
                text += "".join(
                    line for number, line in lines.items() if not re.search(rf"(?m)^[^:]*:[^:]*:{number}:", text)
                )
                entries.append(bytes_entry(f"etc/{file}", text.encode(errors="surrogateescape")))
    return entries
