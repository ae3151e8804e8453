"""The connection to the engine: DOCKER_HOST, or else the current Docker context."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound
from docker.utils import parse_repository_tag

from envgen import progress
from envgen.engine.owner import OWNER, is_dead, new_owner
from envgen.errors import EnvgenError, InputError, MachineError
from envgen.tasks.stopping import TICK, checkpoint, finishing

MADE_BY = "envgen.image"
"""The label on every image that envgen makes. Its value is the image's role: base, stage or final."""

BROKEN = (requests.RequestException, urllib3.exceptions.HTTPError, DockerException)
"""What the SDK raises when the engine refuses or does not answer."""

TOO_DEEP = "max depth exceeded"
"""What the engine says to one layer too many."""

_CREATING = re.compile(r"/(containers/create|commit|images/load)(\?|$)")
_LONGEST_REMOVAL = 10  # seconds


def connect(timeout: float | None, version: str | None = None) -> docker.DockerClient:
    options: dict[str, Any] = {"timeout": timeout, "version": version, "max_pool_size": 64, "use_ssh_client": True}
    return docker.from_env(**options)


class Engine:
    """Long calls have no time limit of their own: `Session.run` pings the engine while they last."""

    def __init__(self) -> None:
        self.owner = new_owner()
        self._temporary: list[str] = []
        self._stacks: dict[str, list[str]] = {}
        self.grace = 0
        """Seconds that running containers get between SIGTERM and removal."""
        self._has_containers = self._lost = False
        try:
            self._brief = connect(float(os.environ.get("ENVGEN_ENGINE_TIMEOUT") or 30)).api
            self.client = connect(None, self._brief.api_version)
        except (*BROKEN, ValueError) as error:
            raise _unreachable(error) from None
        self.api = self.client.api
        self.api.send = _finishing_creations(self.api.send)  # type: ignore[method-assign]

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.api.info())

    @property
    def is_local(self) -> bool:
        return self.api.base_url in ("http+docker://localhost", "http+docker://localnpipe")

    @property
    def is_podman(self) -> bool:
        return "BuildahVersion" in self.info

    def ping(self) -> None:
        self._brief.ping()

    def container_labels(self) -> dict[str, str]:
        """The labels for a new container, which has it removed when this connection closes."""
        checkpoint()
        self._has_containers = True
        return {OWNER: self.owner}

    def temporary(self, image: str) -> str:
        """Have an untagged image removed when this connection closes."""
        self._temporary.append(image)
        return image

    def inspect(self, reference: str) -> dict[str, Any] | None:
        try:
            return dict(self.api.inspect_image(reference))
        except NotFound:
            return None
        except APIError as error:
            if error.status_code == 400:
                raise InputError(f"{reference!r} is not an image name", fix="write NAME:TAG in lower case") from None
            raise

    def pull(self, reference: str, platform: str | None = None) -> dict[str, Any]:
        with progress.task(f"pull {reference}"):
            try:
                for _ in events(self.api.pull(reference, stream=True, decode=True, platform=platform)):
                    pass
            except (APIError, StreamError) as error:
                fix = "check its name, your `docker login` and the engine's network"
                raise MachineError(f"cannot pull {reference}: {reason(error)}", fix=fix) from None
        return dict(self.api.inspect_image(reference))

    def tag(self, image: str, reference: str) -> None:
        repository, tag = parse_repository_tag(reference)
        self.api.tag(image, repository, tag or "latest", force=True)

    def remove_image(self, image: str) -> None:
        """Remove an image, unless it has a name or something is using it."""
        with suppress(APIError):
            if not self.api.inspect_image(image).get("RepoTags"):
                self.api.remove_image(image)

    def sweep(self) -> None:
        """Remove the containers that killed envgen processes left behind."""
        for container in self.api.containers(all=True, filters={"label": OWNER}):
            if is_dead(container["Labels"][OWNER]):
                with suppress(APIError):
                    self.api.remove_container(container["Id"], force=True, v=True)

    def layer_stacks(self) -> list[list[str]]:
        """The layers of each image of envgen's. Listing images is slow, so this also removes dead processes' own."""
        stacks = []
        for image in self.api.images(filters={"label": MADE_BY}):
            if is_dead(image["Labels"].get(OWNER, "")) and image["Labels"][MADE_BY] == "stage":
                self.remove_image(image["Id"])
                continue
            if image["Id"] not in self._stacks:
                self._stacks[image["Id"]] = (self.inspect(image["Id"]) or {}).get("RootFS", {}).get("Layers", [])
            stacks.append(self._stacks[image["Id"]])
        return stacks

    def stop_containers(self) -> None:
        """Remove this connection's containers, and wait for any that the engine or another thread is removing."""
        if not self._has_containers or self._lost:
            return
        deadline = time.monotonic() + self.grace + _LONGEST_REMOVAL
        with suppress(*BROKEN):
            while time.monotonic() < deadline:
                own = self._brief.containers(all=True, filters={"label": f"{OWNER}={self.owner}"})
                removed = [self._remove_container(container["Id"]) for container in own]
                if all(removed):
                    break
                time.sleep(TICK)

    def _remove_container(self, container: str) -> bool:
        """False if its removal is under way already."""
        if self.grace:
            with suppress(APIError):
                self._brief.stop(container, timeout=self.grace)
        try:
            self._brief.remove_container(container, force=True, v=True)
        except APIError as error:
            return error.status_code != 409
        return True

    def close(self) -> None:
        self.stop_containers()
        with suppress(*BROKEN):
            # The latest first, since it may be made from an earlier one.
            for image in () if self._lost else dict.fromkeys(reversed(self._temporary)):
                with suppress(APIError):
                    self._brief.remove_image(image)
        self._brief.close()
        self.api.close()

    def explain(self, error: BaseException) -> EnvgenError | None:
        """A short message for an error of the SDK's; None for any other."""
        if isinstance(error, APIError | StreamError):
            if "no space left" in (cause := reason(error)).lower():
                fix = "free some space: `envgen cache prune`, then `docker system df`"
                return MachineError(f"the engine's disk is full: {cause}", fix=fix)
            if TOO_DEEP in cause:
                fix = "join some steps with &&, or use a base with fewer layers"
                return InputError("the image has more layers than the engine takes", fix=fix)
            return MachineError(f"the engine refused: {cause}")
        if isinstance(error, BROKEN):
            self._lost = True
            return MachineError("the engine stopped answering", fix="check that Docker is running, and try again")
        return None


class StreamError(Exception):
    """The engine answered 200, and then reported a failure inside the stream."""


def _finishing_creations(send: Callable[..., requests.Response]) -> Callable[..., requests.Response]:
    """Have a stop wait for each request that makes a container or an image, or nobody would know to remove that."""

    def guarded(request: requests.PreparedRequest, **options: Any) -> requests.Response:
        with finishing() if _CREATING.search(request.path_url) else nullcontext():
            return send(request, **options)

    return guarded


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
    return str(getattr(error, "explanation", None) or error).strip()


def _unreachable(error: BaseException) -> MachineError:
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
