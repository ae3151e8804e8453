"""One repository of a registry: its blobs, manifests and referrers, by the OCI distribution specification."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import httpx
import msgspec

from envgen.engine.registry import RegistryError
from envgen.fetch.failures import Transient, retrying
from envgen.fetch.registry_session import DOCKER_HUB, RegistrySession, Reply
from envgen.files.hashing import file_hash
from envgen.image.manifest import INDEX_TYPE, MANIFEST_TYPE, blob_of
from envgen.store.records import Blob

T = TypeVar("T")

_DOCKER_TYPES = (
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
_ACCEPT = {"Accept": ", ".join([MANIFEST_TYPE, INDEX_TYPE, *_DOCKER_TYPES])}
_NO_SUCH_API = (400, 403, 404, 405, 406)
_MOST_PAGES = 100
_ROOM_FOR_AN_ERROR = 2**16


class Manifest(NamedTuple):
    """A manifest or an index, byte for byte."""

    media_type: str
    content: bytes

    @property
    def blob(self) -> Blob:
        return blob_of(self.content)

    @property
    def digest(self) -> str:
        return self.blob.digest


class _TagList(msgspec.Struct):
    tags: list[str] | None = None


class Repository:
    """The repository at `path`. Whatever it gives by digest has been checked against that digest."""

    def __init__(self, session: RegistrySession, path: str, *, writing: bool) -> None:
        self.host = session.settings.host
        self._session = session
        self._path = path
        self.name = f"library/{path}" if self.host in DOCKER_HUB and "/" not in path else path
        self._scopes = (f"repository:{self.name}:{'pull,push' if writing else 'pull'}",)
        self._verb = "push to" if writing else "pull from"
        # Some registries do not let on whether a repository exists until something has been pushed to it.
        self._absent = (403, 404) if writing else (404,)

    def __str__(self) -> str:
        return f"{self.host}/{self._path}"

    def manifest(self, reference: str) -> Manifest | None:
        """By its tag or digest."""
        reply = self._retried(partial(self._get, f"manifests/{reference}", self._absent))
        if reply.status != 200:
            return None
        if reference.startswith("sha256:"):
            self._require(reference, blob_of(reply.body).digest)
        return Manifest(reply.headers.get("Content-Type", MANIFEST_TYPE).partition(";")[0], reply.body)

    def put_manifest(self, reference: str, manifest: Manifest) -> None:
        path, headers = self._url(f"manifests/{reference}"), {"Content-Type": manifest.media_type}
        put = partial(self._session.request, "PUT", path, self._scopes, headers=headers, content=manifest.content)
        if self._retried(put).headers.get("Docker-Content-Digest", manifest.digest) != manifest.digest:
            cause = f"{self} stored another manifest than the one that was sent, so its digest would differ"
            raise RegistryError(cause, fix="use a registry that keeps OCI manifests as they are")

    def referrers(self, digest: str) -> list[bytes] | None:
        """The pages of the index of what is attached to a manifest. None if the registry keeps no such index."""
        reply = self._retried(partial(self._get, f"referrers/{digest}", _NO_SUCH_API))
        if reply.status != 200 or not reply.headers.get("Content-Type", "").startswith(INDEX_TYPE):
            return None
        return self._pages(reply)

    def tags(self) -> list[str]:
        """As many as the registry will list. None at all if it has no such repository, or lists none."""
        tags: list[str] = []
        with suppress(RegistryError, msgspec.DecodeError):
            reply = self._retried(partial(self._get, "tags/list", _NO_SUCH_API))
            for page in self._pages(reply) if reply.status == 200 else ():
                tags += msgspec.json.decode(page, type=_TagList).tags or ()
        return tags

    def _pages(self, reply: Reply) -> list[bytes]:
        pages = [reply.body]
        while reply.next_page and len(pages) < _MOST_PAGES:
            following = str(httpx.URL(reply.url).join(reply.next_page))
            reply = self._retried(partial(self._session.request, "GET", following, self._scopes))
            pages.append(reply.body)
        return pages

    def blob(self, blob: Blob) -> bytes:
        """One that is small enough to hold."""
        content = self._get_blob(blob, None).body
        self._require(blob.digest, blob_of(content).digest)
        return content

    def download(self, blob: Blob, path: Path) -> None:
        self._get_blob(blob, path)
        self._require(blob.digest, f"sha256:{file_hash(path)}")

    def has_blob(self, blob: Blob) -> bool:
        path = self._url(f"blobs/{blob.digest}")
        head = partial(self._session.request, "HEAD", path, self._scopes, allow=self._absent)
        return self._retried(head).status == 200

    def mount(self, blob: Blob, other: str) -> bool:
        """Have the registry take a blob from another of its repositories. False if it will not."""
        path = str(httpx.URL(self._url("blobs/uploads/"), params={"mount": blob.digest, "from": other}))
        try:
            return self._session.request("POST", path, (*self._scopes, f"repository:{other}:pull")).status == 201
        except (RegistryError, Transient):
            return False

    def upload(self, blob: Blob, content: bytes | Iterable[bytes]) -> None:
        """`content` is iterated again if the upload has to start over."""
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}

        def attempt() -> None:
            started = self._session.request("POST", self._url("blobs/uploads/"), self._scopes)
            if "Location" not in started.headers:
                raise RegistryError("the server gave no address for an upload", fix="check that it is a registry")
            place = str(httpx.URL(started.url).join(started.headers["Location"]))
            # Added as text, since the rest of the query may be signed.
            url = f"{place}{'&' if '?' in place else '?'}digest={blob.digest}"
            self._session.request("PUT", url, self._scopes, headers=headers, content=content)

        self._retried(attempt)

    def put_blob(self, content: bytes) -> Blob:
        """Upload a small one, unless it is there."""
        blob = blob_of(content)
        if not self.has_blob(blob):
            self.upload(blob, content)
        return blob

    def _url(self, rest: str) -> str:
        return f"/v2/{self.name}/{rest}"

    def _get(self, rest: str, allow: tuple[int, ...]) -> Reply:
        return self._session.request("GET", self._url(rest), self._scopes, headers=_ACCEPT, allow=allow)

    def _get_blob(self, blob: Blob, into: Path | None) -> Reply:
        path, limit = self._url(f"blobs/{blob.digest}"), blob.size + _ROOM_FOR_AN_ERROR
        return self._retried(partial(self._session.request, "GET", path, self._scopes, limit=limit, into=into))

    def _require(self, digest: str, found: str) -> None:
        if found != digest:
            raise RegistryError(f"{self} sent other bytes than those of {digest}", fix="try again, or push it again")

    def _retried(self, attempt: Callable[[], T]) -> T:
        self._session.connect()
        try:
            return retrying(attempt)
        except (Transient, RegistryError) as error:
            kind = type(error) if isinstance(error, RegistryError) else RegistryError
            raise kind(f"cannot {self._verb} {self}: {error.cause}", fix=error.fix) from None
