"""The keys that say how an image is run: `cmd`, `entrypoint`, `ports`, `user`, `tasks` and `mounts`."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from envgen.errors import InputError
from envgen.profile.document import Text, is_null

_MOUNT = re.compile(r"(?P<host>(?:[A-Za-z]:\\)?[^:]+)(?::(?P<inside>/[^:]*))?(?::(?P<mode>ro|rw))?")
_NOT_RELATIVE = re.compile(r"[/~\\]|[A-Za-z]:\\")
_PORT = re.compile(r"(?P<number>[0-9]{1,5})(?:/tcp|(?P<udp>/udp))?")
_HIGHEST_PORT = 65535
_ACCOUNT = re.compile(r"[0-9]+|[A-Za-z0-9_][A-Za-z0-9_.-]*")
_WINDOWS_ACCOUNT = re.compile(r"(?![0-9]+$)\w[\w .-]*(\\\w[\w .-]*)?")
_HIGHEST_ID = 2**31 - 1  # that Docker and Kubernetes take
_TASK_NAME = re.compile(r"\w[\w.:-]*")


class ProfileMount(NamedTuple):
    """An entry of `mounts`, taken apart."""

    text: str
    """As the profile has it, for `Profile.where`."""
    host: str
    """An absolute path, or one that starts with ~."""
    inside: str | None
    """None stands for the same path as on the host."""
    mode: str | None
    """`ro` or `rw`. A mount without one is read-only."""

    @property
    def writable(self) -> bool:
        return self.mode == "rw"

    @property
    def host_path(self) -> str:
        return os.path.expanduser(self.host)

    @property
    def container_path(self) -> str:
        return self.inside or self.host_path

    def written(self) -> str:
        """The entry that these parts make."""
        return ":".join(filter(None, [self.host, self.inside, self.mode]))


def profile_mount(text: str) -> ProfileMount:
    """The parts of an entry of `mounts`. A text of no such form is all host."""
    found = _MOUNT.fullmatch(text)
    if not found:
        return ProfileMount(text, text, None, None)
    return ProfileMount(text, found["host"], found["inside"], found["mode"])


def anchor_mount(text: Text, directory: os.PathLike[str]) -> Text:
    """A relative mount as an absolute one with a mode, which keeps this machine's path out of the image."""
    if _NOT_RELATIVE.match(text) or not _MOUNT.fullmatch(text):
        return text
    mount = profile_mount(text)
    host = os.path.abspath(os.path.join(directory, mount.host.replace("\\", "/")))
    return text.saying(mount._replace(host=host, mode=mount.mode or "ro").written())


def check_mount(text: Text) -> None:
    if not _MOUNT.fullmatch(text):
        fix = "write HOST[:/CONTAINER][:ro|:rw], such as ./data:/data:rw"
        raise InputError(f"{text!r} is not a mount", where=text.where, fix=fix)


def clean_port(text: Text) -> Text:
    """A port as NUMBER or NUMBER/udp."""
    found = _PORT.fullmatch(text.strip().lower())
    if found and 0 < int(found["number"]) <= _HIGHEST_PORT:
        return text.saying(f"{int(found['number'])}{found['udp'] or ''}")
    fix = f"write a number from 1 to {_HIGHEST_PORT}, with /udp after it if need be"
    if ":" in text:
        fix = f"give the container's port alone, and choose the host's with `envgen run -p {text}`"
    raise InputError(f"{text!r} is not a port", where=text.where, fix=fix)


def clean_user(text: Text, *, is_linux: bool) -> Text:
    """`user` as USER or USER:GROUP, each a name or a number with no leading zero."""
    if not is_linux:
        if _WINDOWS_ACCOUNT.fullmatch(text.strip()):
            return text.saying(text.strip())
        raise InputError(f"{text!r} is not a Windows account", where=text.where, fix="write one such as ContainerUser")
    parts = [part.strip() for part in text.split(":")]
    if len(parts) > 2 or not all(map(_ACCOUNT.fullmatch, parts)):
        fix = "write USER or USER:GROUP, each a name or a number, such as 1000:1000"
        raise InputError(f"{text!r} is not a user", where=text.where, fix=fix)
    if any(part.isdecimal() and float(part) > _HIGHEST_ID for part in parts):
        raise InputError(f"{text!r} is not a user", where=text.where, fix=f"use numbers from 0 to {_HIGHEST_ID}")
    return text.saying(":".join((part.lstrip("0") or "0") if part.isdecimal() else part for part in parts))


def check_tasks(tasks: dict[Text, Any]) -> None:
    for name, command in tasks.items():
        if not _TASK_NAME.fullmatch(name):
            fix = "use letters, digits and . _ : -, and start with a letter or a digit"
            raise InputError(f"{name!r} is not a name for a task", where=name.where, fix=fix)
        words = [command] if isinstance(command, Text) else command
        if not words or not words[0].strip() or is_null(words[0]):
            fix = "give it a shell line, or a list of a program and its arguments"
            raise InputError(f"task {name} has no command", where=name.where, fix=fix)


def check_entrypoint(command: Text | list[Text]) -> None:
    """An empty list is allowed: it takes away the entrypoint of a parent or a base."""
    for program in [command] if isinstance(command, Text) else command[:1]:
        if not program.strip():
            raise InputError("`entrypoint` names no program", where=program.where, fix="for none, write []")
