"""Running build steps: a Dockerfile through the SDK's builder, or one of envgen's own scripts in a container."""

from __future__ import annotations

import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from docker.errors import APIError

from envgen.engine.blame import engine_fault
from envgen.engine.builder import Transcript, build_events
from envgen.engine.client import TOO_DEEP, Engine, StreamError, reason, successful
from envgen.engine.output import Lines, utf8_decoder
from envgen.engine.transfer import open_stream, tar_stream
from envgen.errors import BuildError, MachineError
from envgen.files.hashing import CHUNK

JOB = "/envgen-job"
"""A volume for a job's inputs and outputs, so that they are in no layer."""

_TAIL = 20
_LONGEST_STEP = 600
_ANY_COMMAND_COUNTS = "a failure in any line or pipe fails the step; after a command that may fail, add `|| true`"
_EXIT_CODE = re.compile(r"(?:non-zero code:|exit status|Code:) (\d+)")


class StepError(BuildError):
    """A step failed. `output` is the end of what it printed, long enough to diagnose."""

    def __init__(self, step: str, outcome: str, lines: Iterable[str], fix: str | None = None) -> None:
        self.output = "\n".join(lines := [*lines, outcome])
        tail = "".join(f"\n  | {line[:300]}" for line in lines[-_TAIL - 1 : -1])
        super().__init__(f"the step failed ({outcome}): {step}{tail}", fix=fix)


def _failure(
    engine: Engine, image: str | None, step: str, code: object, lines: Lines, fix: str | None = None
) -> BuildError | MachineError:
    return engine_fault(engine, image, step, list(lines.last)) or StepError(step, f"exit code {code}", lines.last, fix)


@contextmanager
def job(
    engine: Engine,
    image: str,
    title: str,
    script: str,
    inputs: Mapping[str, Path | bytes],
    *,
    volumes: Iterable[str] = (),
    shell: str = "/bin/sh",
    fix: str | None = None,
) -> Iterator[str]:
    """Run a script as root, with no network and with `inputs` in JOB. Yields the container, once it has succeeded."""
    api, lines = engine.api, Lines()
    container = api.create_container(
        image,
        [script],
        entrypoint=[shell, "-ec"],
        user="0:0",
        hostname="envgen",
        volumes=[JOB, *volumes],
        labels=engine.container_labels(),
        host_config=api.create_host_config(network_mode="none"),
        use_config_proxy=False,
    )["Id"]
    try:
        api.put_archive(container, JOB, tar_stream(inputs))
        output = api.attach(container, stream=True, logs=True, demux=True)
        api.start(container)
        _pass_on(output, lines)
        if code := api.wait(container)["StatusCode"]:
            raise _failure(engine, image, title, code, lines, fix)
        yield container
    finally:
        with suppress(APIError):
            api.remove_container(container, force=True, v=True)


def _pass_on(output: Iterable[tuple[bytes | None, bytes | None]], lines: Lines) -> None:
    decoders = {False: utf8_decoder(), True: utf8_decoder()}
    for out, err in output:
        stderr = out is None
        lines.feed(decoders[stderr].decode(out or err or b""), stderr=stderr)
    for stderr, decoder in decoders.items():
        lines.feed(decoder.decode(b"", final=True), stderr=stderr)
    lines.flush()


def container_files(engine: Engine, container: str, path: str) -> tarfile.TarFile:
    """A stream of the file or directory `path`, whose names start with its last part."""
    return open_stream(engine.api.get_archive(container, path, CHUNK)[0])


def copy_out(engine: Engine, container: str, path: str, directory: Path) -> list[Path]:
    """Copy the regular files at or under `path` into `directory`, under their base names."""
    copied = []
    with container_files(engine, container, path) as archive:
        for member in archive:
            if member.isreg() and (content := archive.extractfile(member)):
                copied.append(directory / re.split(r"[/\\]", member.name)[-1])
                with copied[-1].open("wb") as file:
                    shutil.copyfileobj(content, file, CHUNK)
    return copied


@contextmanager
def created(engine: Engine, image: str) -> Iterator[str]:
    """A container that is never started, to read an image's files from."""
    container = engine.api.create_container(image, ["-"], labels=engine.container_labels(), use_config_proxy=False)[
        "Id"
    ]
    try:
        yield container
    finally:
        with suppress(APIError):
            engine.api.remove_container(container, force=True, v=True)


def build_dockerfile(engine: Engine, context: IO[bytes], commands: Sequence[str] = (), **options: Any) -> str:
    """Hand a tar that holds a Dockerfile to the builder, and return the ID of the untagged image.

    `commands` are its last steps as the user wrote them, for the error if one of them fails.
    """
    transcript, image = Transcript(engine), ""
    try:
        with build_events(engine, context, **options) as events, closing(transcript):
            for event in map(successful, events):
                image = (event.get("aux") or {}).get("ID", image)
                transcript.feed(str(event.get("stream", "")))
    except StreamError as error:
        cause, step = reason(error), transcript.step
        if codes := _EXIT_CODE.findall(cause):  # the last, since the step's own text comes before it
            fix = None
            if (left := transcript.steps_left) is not None and left < len(commands):
                command = commands[-1 - left].strip()
                step = "RUN " + command[:_LONGEST_STEP].replace("\n", "\n    ")
                fix = _ANY_COMMAND_COUNTS if codes[-1] == "1" and re.search(r"[|;\n]", command) else None
            raise _failure(engine, transcript.image, step, codes[-1], transcript.lines, fix) from None
        if step.startswith("FROM") or "no space left" in cause or TOO_DEEP in cause:
            raise
        raise StepError(step, cause, transcript.lines.last) from None
    if not image:
        place = "" if transcript.step.startswith("FROM") else f" in {transcript.step}"
        raise MachineError(f"the engine broke off the build{place}", fix="run it again")
    return image
