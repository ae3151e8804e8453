"""A container that stays up while Python code runs commands in it: what the API and the pytest fixture give."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.engine.client import Engine
from envgen.engine.idle import IdleContainer, start_idle
from envgen.errors import EnvgenError, InputError
from envgen.files.archives import TarEntry, bytes_entry, path_entries, tar_bytes
from envgen.host.devices import DeviceChoice
from envgen.host.mounts import profile_mounts
from envgen.image import layout
from envgen.inventory.lookup import image_to_run
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.text.wording import quoted_lines
from envgen.verify.devices import device_access


@dataclass(frozen=True)
class Completed:
    """How a command in a container ended."""

    exit_code: int
    stdout: str
    stderr: str


class CommandError(EnvgenError):
    """A command in a container failed or ran out of time. `result` has all that it printed."""

    def __init__(self, cause: str, result: Completed) -> None:
        lines = (result.stdout + result.stderr).splitlines()[-30:]
        super().__init__(cause + quoted_lines(lines))
        self.result = result


class Container:
    """A running container of a profile's image. Relative paths are under /workspace, where commands start too."""

    def __init__(self, running: IdleContainer, engine: Engine) -> None:
        self._running = running
        self._engine = engine
        self.testcontainer = running.testcontainer
        """For whatever else testcontainers and the Docker SDK can do."""
        self.id: str = running.id
        self.devices: tuple[str, ...] = running.access.present
        """The accelerators that it has."""
        self.missing_devices: Mapping[str, str] = running.access.absent
        """Why it does not have the profile's others."""

    def run(
        self,
        command: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        user: str = "",
        timeout: float = 300,
        check: bool = True,
    ) -> Completed:
        """Run a shell line, or a program and its arguments. With `check`, any exit code but 0 is a CommandError."""
        words = [*layout.PLAIN_SHELL, command] if isinstance(command, str) else list(command)
        if timeout <= 0 or not words:
            raise InputError("a command needs a program, and a timeout above 0")
        start = time.monotonic()
        # The engine cannot stop an exec; `timeout` kills its whole process group.
        limited = ["timeout", "-s", "KILL", f"{timeout:f}".rstrip("0").rstrip("."), *words]
        with self._engine.explaining():
            code, stdout, stderr = self._running.run(limited, env, user)
        result = Completed(code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))
        if result.exit_code in (124, 137) and time.monotonic() - start >= timeout:
            raise CommandError(f"timed out after {timeout:g} s: {command}", result)
        if check and result.exit_code:
            raise CommandError(f"exit code {result.exit_code}: {command}", result)
        return result

    def python(self, code: str, *, timeout: float = 300) -> str:
        """What `code` prints when the image's Python runs it."""
        return self.run(["python", "-c", code], timeout=timeout).stdout

    def put(self, content: Path | bytes, path: str) -> None:
        """Copy in a file or a directory, or write bytes, as `path`. It belongs to the image's user."""
        name = PurePosixPath(_absolute(path)[1:])
        uid, gid = self._owner

        def owned() -> Iterator[TarEntry]:
            source = (
                path_entries(content, str(name)) if isinstance(content, Path) else [bytes_entry(str(name), content)]
            )
            for info, data in source:
                info.uid, info.gid = uid, gid
                yield info, data

        with self._engine.explaining():  # the directories above it keep their owners
            self._running.put(tar_bytes(owned(), existing=map(str, name.parents)))

    @cached_property
    def _owner(self) -> tuple[int, int]:
        """The numbers of the image's user and group, which its config may give by name."""
        uid, gid = self.run("id -u && id -g").stdout.split()
        return int(uid), int(gid)

    def read(self, path: str) -> bytes:
        with self._engine.explaining():
            content = self._running.read(_absolute(path))
        if content is None:
            raise InputError("is not a regular file in the container", where=_absolute(path), fix="check the path")
        return content


def open_container(
    profile: ProfileLike, image: str | None = None, *, devices: DeviceChoice = ALL_DEVICES, life: float = 6 * 3600
) -> AbstractContextManager[Container]:
    """A running container with the profile's devices and mounts, for the length of a `with` block.

    If this process is killed, it ends by itself after `life` seconds.
    """
    store = Store()
    return _running(trusted_profile(profile, store), image, devices, life, store)


@contextmanager
def _running(
    profile: Profile, image: str | None, devices: DeviceChoice, life: float, store: Store
) -> Iterator[Container]:
    with closing(Engine()) as engine:
        with engine.explaining():
            engine.remove_abandoned_containers()
            identity = image_to_run(profile, image, store, engine)
            access = device_access(profile, devices, engine)
            mounts = profile_mounts(profile, may_write=True)
            running = start_idle(engine, identity, access, mounts, life=life, directory=layout.WORKSPACE)
        yield Container(running, engine)


def _absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(layout.WORKSPACE, path))
