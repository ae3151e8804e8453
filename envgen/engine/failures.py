"""The SDK's errors, and what they mean. An engine gives no codes, so this is where its words are read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

import requests
import urllib3
from docker.errors import APIError, DockerException

from envgen.errors import EnvgenError, InputError, MachineError
from envgen.tasks.stopping import checkpoint

BROKEN = (requests.RequestException, urllib3.exceptions.HTTPError, DockerException)
"""What the SDK raises when the engine refuses or does not answer."""
_TOO_DEEP = "max depth exceeded"
"""What the engine says to one layer too many."""


class StreamError(Exception):
    """The engine answered 200, and then reported a failure inside the stream."""


def events(stream: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The events of a pull or a push, until the work is stopped; raises StreamError at one that reports a failure."""
    for event in stream:
        checkpoint()
        yield successful(event)


def successful(event: dict[str, Any]) -> dict[str, Any]:
    """`event`, unless it reports a failure."""
    if failure := event.get("error") or (event.get("errorDetail") or {}).get("message"):
        raise StreamError(str(failure).strip())
    return event


def reason(error: BaseException) -> str:
    """What the engine said."""
    return str(getattr(error, "explanation", None) or error).strip()


def unreachable(error: BaseException) -> MachineError:
    """The error for a connection that could not be made."""
    text, host = repr(error), os.environ.get("DOCKER_HOST")
    place = f" at {host}" if host else ""
    if "PermissionError" in text:
        fix = "join the docker group (`sudo usermod -aG docker $USER`) and log in again, or use rootless Docker"
        return MachineError(f"no permission to use the Docker socket{place}", fix=fix)
    fix = "start Docker, or point DOCKER_HOST or `docker context use` at an engine"
    if "timed out" in text:
        return MachineError(f"the Docker engine{place} does not answer", fix=fix)
    plain = any(word in text for word in ("FileNotFoundError", "refused"))
    return MachineError(f"cannot reach a Docker engine{place}" + ("" if plain else f": {error}"), fix=fix)


def is_out_of_room(error: BaseException) -> bool:
    """Whether the engine's disk is full, or the image has too many layers: no other way of asking would help."""
    return is_disk_full(error) or _TOO_DEEP in reason(error)


def is_disk_full(error: BaseException) -> bool:
    return "no space left" in reason(error).lower()


def refusal(error: APIError | StreamError) -> EnvgenError:
    """A short message for an engine that answered no."""
    if is_disk_full(error):
        fix = "free some space: `envgen cache prune`, then `docker system df`"
        return MachineError(f"the engine's disk is full: {reason(error)}", fix=fix)
    if _TOO_DEEP in reason(error):
        fix = "join some steps with &&, or use a base with fewer layers"
        return InputError("the image has more layers than the engine takes", fix=fix)
    return MachineError(f"the engine refused: {reason(error)}")
