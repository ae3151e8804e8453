"""Having the engine pull from a registry, and push to one that only it can reach."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, cast

import docker.auth
from docker import APIClient
from docker.errors import APIError, DockerException
from docker.utils import parse_repository_tag

from envgen import progress
from envgen.engine.client import Engine, connect
from envgen.engine.failures import BROKEN, StreamError, events, reason
from envgen.errors import InputError, MachineError
from envgen.files.hashing import value_hash
from envgen.image.value import Image
from envgen.store import Store

SILENCE = 180
"""Seconds without progress after which a registry counts as stopped."""

_ABSENT = r"manifest unknown|name unknown|manifest for \S+ not found|: not found$|(repository|artifact) \S+ not found"
_DENIED = r"unauthorized|authentication required|no basic auth|denied|forbidden|incorrect username|authoriz\w+ failed"
_UNTRUSTED = r"x509|certificate|HTTP response to HTTPS"


class RegistryError(MachineError):
    """The registry cannot be used, or holds something that it should not."""


class NoMatchError(RegistryError):
    """The registry works, and does not have what was asked for."""


Complete = Callable[[str, str, Collection[str]], None]
"""Gives the engine what a pull left out. It takes the image's name, its digest, and the layers that did come."""


class Transport:
    """Pushes to, and pulls from, the registry at `host`."""

    def __init__(self, engine: Engine, store: Store, host: str, platform: str, complete: Complete) -> None:
        self._complete = complete
        self._engine = engine
        self._store = store
        self._host = host
        self._platform = platform
        self._silence = time_limit()
        self._login = stored_login(engine, host)

    def push(self, image: str, references: Sequence[str], *, keep: bool) -> str:
        """Publish the image with this ID under each name, and give the digest that the registry confirmed."""
        with ExitStack() as names:
            for reference in references:
                names.enter_context(self._borrowed(reference, keep=lambda: keep))
                self._engine.tag(image, reference)
                digest = self._push(reference)
        return digest

    def _push(self, reference: str) -> str:
        options: dict[str, Any] = {"stream": True, "decode": True, "auth_config": self._login}
        said = self._follow("push", reference, lambda api: api.push(reference, **options))
        if not (digests := re.findall(r"[Dd]igest: (sha256:[0-9a-f]{64})", said)):
            raise RegistryError(f"the push of {reference} ended with no word from the registry", fix="run it again")
        return str(digests[-1])

    @contextmanager
    def pulled(self, reference: str, *, keep: Callable[[str], bool] = lambda _: False) -> Iterator[Image]:
        """The image that the registry has under `reference`.

        Afterwards it is gone again, unless it has another name or `keep` wants its ID.
        """
        found: Image | None = None
        options: dict[str, Any] = {"decode": True, "auth_config": self._login, "platform": self._platform}
        with self._borrowed(reference, keep=lambda: bool(found and keep(found.id))):
            said = self._follow("pull", reference, lambda api: api.pull(reference, stream=True, **options))
            found = self._engine.image(reference)
            if found and not found.layers and self._engine.facts.has_containerd_store:
                self._complete(reference, found.id, re.findall(r"(?m)^(\w+) Download complete$", said))
                found = self._engine.image(reference)
            if not found:
                raise RegistryError(f"the pull of {reference} ended with no image", fix="run it again")
            yield found

    def own_digest(self, reference: str) -> str | None:
        """The digest of the one image that the registry has under `reference`, as the engine finds it.

        None for an index, of whose images the engine tells only the platforms; and if the engine cannot ask.
        """
        with closing(self._client()) as api, suppress(APIError, KeyError, TypeError, *BROKEN):
            described = api.inspect_distribution(reference, auth_config=self._login)["Descriptor"]
            if not re.search(r"index|list", described["mediaType"]):
                return str(described["digest"])
        return None

    @contextmanager
    def _borrowed(self, reference: str, keep: Callable[[], bool]) -> Iterator[None]:
        """Use a name in the engine, and put it back as it was. An image to `keep` is not left without any name."""
        with self._store.exclusive(f"name-{value_hash(reference)}", f"pushing or pulling {reference}"):
            old = self._engine.image(reference)
            try:
                yield
            finally:
                with suppress(APIError):
                    self._give_back(reference, old, keep)

    def _give_back(self, reference: str, old: Image | None, keep: Callable[[], bool]) -> None:
        new = self._engine.image(reference)
        if new is None or (old and old.id == new.id):
            return
        has_other_name = len([tag for tag in new.tags if "@" not in tag]) > (0 if "@" in reference else 1)
        if has_other_name or not keep():  # taking away an image's last name deletes it
            self._engine.remove(reference)
        if old and "@" not in reference:
            self._engine.tag(old.id, reference)

    def _follow(self, verb: str, reference: str, start: Callable[[APIClient], Iterable[dict[str, Any]]]) -> str:
        """Run a push or a pull to its end, and give what the engine said, apart from its counts of bytes."""
        label = re.sub(r"(?<=:[0-9a-f]{12})[0-9a-f]{52}", "…", reference)
        moved: dict[str, int] = {}
        said: list[str] = []
        # A total of 0 keeps the few bytes of a report out of the progress lines.
        with closing(self._client()) as api, progress.task(f"{verb} {label}", _total(reference)) as advance:
            try:
                for event in events(start(api)):
                    status = str(event.get("status", ""))
                    done = (event.get("progressDetail") or {}).get("current")
                    if done and status in ("Pushing", "Downloading"):
                        moved[event.get("id", "")] = done
                        advance(sum(moved.values()))
                    elif not done:
                        said.append(f"{event.get('id', '')} {status}".strip())
                        progress.output(said[-1])
            except (APIError, StreamError) as error:
                raise self._explained(f"cannot {verb} {reference}", reason(error)) from None
            except BROKEN as error:
                self._engine.ping()
                what = f"sent nothing for {self._silence:g} s" if "timed out" in str(error) else "broke off"
                fix = "run it again; on a slow link, raise ENVGEN_REGISTRY_TIMEOUT"
                raise RegistryError(f"cannot {verb} {reference}: the registry {what}", fix=fix) from None
        return "\n".join(said)

    def _client(self) -> APIClient:
        """A connection that gives up on silence, which the SDK's own pull never does."""
        api: Any = connect(self._silence, self._engine._api.api_version).api
        send = api.send
        api.send = lambda request, **options: send(request, **options | {"timeout": self._silence})
        return cast("APIClient", api)

    def _explained(self, what: str, cause: str) -> MachineError:
        host, text = self._host, f"{what}: {' '.join(cause.split())[:400]}"
        if "no space left" in cause:
            return MachineError(text, fix="free some space: `envgen cache prune`, then `docker system df`")
        if re.search(_ABSENT, cause):
            return NoMatchError(text)
        if re.search(_DENIED, cause, re.IGNORECASE):
            return RegistryError(text, fix=login_fix(host, bool(self._login)))
        if re.search(_UNTRUSTED, cause):
            fix = f"put its CA in /etc/docker/certs.d/{host}/, or list it under the engine's insecure-registries"
            return RegistryError(text, fix=fix)
        return RegistryError(text, fix="check that the registry is up and that the engine can reach it; then try again")


def login_fix(host: str, has_login: bool) -> str:
    """What to do about a registry that denies access."""
    state = f"{host} refused Docker's login for it" if has_login else f"Docker has no login for {host}"
    return f"{state}: run `docker login {host}`, and check the path and your rights"


def digests_in(image: Image, reference: str) -> list[str]:
    """The digests under which the engine has pulled an image from the repository of `reference`."""
    repository = parse_repository_tag(reference)[0]
    pairs = (name.partition("@") for name in image.digests)
    # The engine leaves out the docker.io/ and library/ of a name.
    return [digest for place, _, digest in pairs if f"/{repository}".endswith(f"/{place}")]


def _total(reference: str) -> int | None:
    return 0 if reference.endswith(".report") else None


def time_limit() -> float:
    """The seconds for which a registry may be silent."""
    text = os.environ.get("ENVGEN_REGISTRY_TIMEOUT") or str(SILENCE)
    with suppress(ValueError):
        if 0 < float(text) < 1e7:
            return float(text)
    raise InputError(f"{text!r} is not a time", where="ENVGEN_REGISTRY_TIMEOUT", fix="give a number of seconds")


def stored_login(engine: Engine, host: str) -> dict[str, Any]:
    """What `docker login` stored for the host, in config.json or behind a credential helper."""
    logins = engine._api._auth_configs  # type: ignore[attr-defined]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a missing helper is also an error, below
            return dict(logins.resolve_authconfig(docker.auth.resolve_index_name(host)) or {})
    except (DockerException, ValueError, KeyError, TypeError) as error:
        # What a helper printed is not repeated, since it may be the secret.
        missing = re.search(r"docker-credential-\S+ not installed", str(error))
        cause = f"cannot read Docker's login for {host}: {missing[0] if missing else 'its credential helper failed'}"
        fix = f"check credsStore and credHelpers in Docker's config.json, and that `docker login {host}` works"
        raise RegistryError(cause, fix=fix) from None
