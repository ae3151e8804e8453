"""A container that stays up while Python code runs commands in it: what the API and the pytest fixture give."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from docker.errors import NotFound

from envgen.api.session import Session
from envgen.engine.access import with_gpu_fallback
from envgen.engine.steps import container_files
from envgen.errors import EnvgenError, InputError
from envgen.files.archives import Entry, bytes_entry, path_entries, tar_bytes
from envgen.image import layout
from envgen.inventory.lookup import image_to_run
from envgen.verify.container import start_container
from envgen.verify.verdict import DeviceChoice, device_access

if TYPE_CHECKING:
    from testcontainers.core.container import DockerContainer

    from envgen.host.devices import Access


@dataclass(frozen=True)
class Completed:
    exit_code: int
    stdout: str
    stderr: str


class CommandError(EnvgenError):
    """A command in a container failed or ran out of time. `result` has all that it printed."""

    def __init__(self, cause: str, result: Completed) -> None:
        lines = (result.stdout + result.stderr).splitlines()[-30:]
        super().__init__(cause + "".join(f"\n  | {line[:300]}" for line in lines))
        self.result = result


class Container:
    """Relative paths are under /workspace, which is also where commands start."""

    def __init__(self, session: Session, testcontainer: DockerContainer, access: Access) -> None:
        self._engine = session.engine
        self.testcontainer = testcontainer
        """For whatever else testcontainers and the Docker SDK can do."""
        self.id: str = testcontainer.get_container_id()
        self.devices: tuple[str, ...] = access.present
        """The accelerators that it has."""
        self.missing_devices: Mapping[str, str] = access.absent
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
        with self._explaining():
            # The engine cannot stop an exec; `timeout` kills its whole process group.
            limited = ["timeout", "-s", "KILL", f"{timeout:f}".rstrip("0").rstrip("."), *words]
            api = self._engine.api
            execution = api.exec_create(self.id, limited, environment=dict(env or {}), user=user)["Id"]
            outputs = api.exec_start(execution, demux=True)
            while (state := api.exec_inspect(execution))["Running"]:
                time.sleep(0.01)
        stdout, stderr = ((output or b"").decode(errors="replace") for output in outputs)
        result = Completed(state["ExitCode"], stdout, stderr)
        if result.exit_code in (124, 137) and time.monotonic() - start >= timeout:
            raise CommandError(f"timed out after {timeout:g} s: {command}", result)
        if check and result.exit_code:
            raise CommandError(f"exit code {result.exit_code}: {command}", result)
        return result

    def python(self, code: str, *, timeout: float = 300) -> str:
        """What `code` prints when the image's Python runs it."""
        return self.run(["python", "-c", code], timeout=timeout).stdout

    def put(self, content: Path | bytes, path: str) -> None:
        """Copy in a file or a directory, or write bytes, as `path`. It belongs to envgen's user."""
        name = PurePosixPath(_absolute(path)[1:])
        uid, gid = map(int, layout.USER.split(":"))

        def owned() -> Iterator[Entry]:
            source = (
                path_entries(content, str(name)) if isinstance(content, Path) else [bytes_entry(str(name), content)]
            )
            for info, data in source:
                info.uid, info.gid = uid, gid
                yield info, data

        with self._explaining():  # the directories above it keep their owners
            self._engine.api.put_archive(self.id, "/", tar_bytes(owned(), existing=map(str, name.parents)))

    def read(self, path: str) -> bytes:
        with self._explaining(), suppress(NotFound), container_files(self._engine, self.id, _absolute(path)) as archive:
            if (member := archive.next()) and member.isreg() and (content := archive.extractfile(member)):
                return content.read()
        raise InputError("is not a regular file in the container", where=_absolute(path), fix="check the path")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._engine.explain(error) or error from None


@contextmanager
def running(session: Session, image: str | None, choice: DeviceChoice, life: float) -> Iterator[Container]:
    """A container of `image`, or of the profile's own. It ends by itself after `life` seconds."""
    engine, profile = session.engine, session.profile
    try:
        try:
            engine.sweep()
            identity = image_to_run(session, image)
            started, access = with_gpu_fallback(
                device_access(profile, choice, session),
                lambda given: start_container(session, identity, given, life, working_dir=layout.WORKSPACE),
            )
        except Exception as error:
            raise engine.explain(error) or error from None
        yield Container(session, started, access)
    finally:
        engine.close()


def _absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(layout.WORKSPACE, path))
