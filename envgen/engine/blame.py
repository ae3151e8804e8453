"""Whether a step failed because of the engine. A step may print anything, so its output only says what to test."""

from __future__ import annotations

import re
from collections.abc import Sequence

from docker.errors import APIError

from envgen.engine.client import Engine
from envgen.engine.containers import created
from envgen.engine.failures import reason
from envgen.errors import MachineError

_FULL = "no space left on device"
_FOREIGN = "exec format error"
_NEARLY_FULL = 1 << 20  # kB; what the step wrote may have gone with its container
_TAIL = 20


def engine_fault(engine: Engine, image: str | None, step: str, output: Sequence[str]) -> MachineError | None:
    """The error, if `output` points to a full disk or a foreign platform and a container of `image` confirms it."""
    maybe_full = any(_FULL in line.lower() for line in output[-_TAIL:])
    maybe_foreign = any(_FOREIGN in line for line in output[:3])
    if not image or not (maybe_full or maybe_foreign):
        return None
    said = _probe(engine, image).lower()
    free = re.search(r"(\d+) +\d+% +/$", said.strip())
    if maybe_full and (_FULL in said or (free and int(free[1]) < _NEARLY_FULL)):
        return MachineError(f"the engine's disk is full, in the step: {step}", fix="try `envgen cache prune`")
    if maybe_foreign and _FOREIGN in said:
        fix = "build on a machine of that architecture, or register QEMU with binfmt_misc"
        return MachineError("the engine cannot run programs of the profile's platform", fix=fix)
    return None


def _probe(engine: Engine, image: str) -> str:
    """What `df` says in a new container, or why it could not run."""
    api = engine._api
    isolated = api.create_host_config(network_mode="none")
    try:
        with created(engine, image, ["df -Pk /"], entrypoint=["/bin/sh", "-c"], host_config=isolated) as container:
            output = api.attach(container.id, stream=True, logs=True)
            api.start(container.id)
            return b"".join(output).decode(errors="replace")
    except APIError as error:
        return reason(error)
