"""A model's repository on the user's hub. huggingface_hub knows its address and the user's token.

That library is slow to import, so this module is imported only when the hub has to be asked.
"""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from envgen import progress
from envgen.errors import EnvgenError, InputError
from envgen.fetch.download import PARALLEL
from envgen.fetch.failures import DownloadError
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.http import timeout_seconds
from envgen.files.hashing import file_hash
from envgen.lock.entry import ModelFile
from envgen.tasks.stopping import checkpoint
from envgen.text.credentials import conceal

_LOG_IN = "set HF_TOKEN or run `hf auth login`"
_slots = threading.Semaphore(PARALLEL)


class Listing(NamedTuple):
    """What a repository holds at one commit."""

    commit: str
    gated: bool
    private: bool
    license: str | None
    sizes: dict[str, int]
    """Of every file, by its path. It is 0 where the hub does not say."""
    hashed: dict[str, ModelFile]
    """The files whose SHA-256 the hub states."""


class Hub:
    """One repository of the fetcher's profile."""

    def __init__(self, repo: str, fetcher: Fetcher) -> None:
        self.store = fetcher.store
        self._repo = repo
        self._offline = fetcher.offline
        self._where = fetcher.profile.where("models", repo)
        conceal(huggingface_hub.get_token() or "")
        logging.getLogger("huggingface_hub").handlers = [_RELAY]

    def listing(self, revision: str | None) -> Listing:
        timeout = timeout_seconds()
        with self._asking(f"look up {self._repo}", revision):
            info = huggingface_hub.model_info(self._repo, revision=revision, files_metadata=True, timeout=timeout)
        if not re.fullmatch("[0-9a-f]{40}", info.sha or ""):
            raise DownloadError(f"the hub names no commit of {self._repo}", where=self._where, fix="check HF_ENDPOINT")
        files = info.siblings or []
        hashed = {
            file.rfilename: ModelFile(path=file.rfilename, size=file.lfs.size, sha256=file.lfs.sha256)
            for file in files
            if file.lfs and re.fullmatch("[0-9a-f]{64}", file.lfs.sha256)
        }
        stated = info.card_data.get("license") if info.card_data else None
        return Listing(
            commit=str(info.sha),
            gated=bool(info.gated),
            private=bool(info.private),
            license=stated if isinstance(stated, str) else None,
            sizes={file.rfilename: file.size or 0 for file in files},
            hashed=hashed,
        )

    def is_private(self, commit: str) -> bool:
        """Whether it is the user's token that opens it. With no token or no network, nothing is asked."""
        return bool(huggingface_hub.get_token()) and not self._offline and self.listing(commit).private

    def fetch(self, commit: str, file: ModelFile) -> None:
        """Put a locked file in the store: from the user's own cache of models if that has it."""
        store = self.store
        with store.exclusive(f"download-{file.sha256}", f"downloading {self._repo}"):
            if store.intact(file.sha256):
                return
            cached = huggingface_hub.try_to_load_from_cache(self._repo, file.path, revision=commit)
            if isinstance(cached, str) and store.hash_of(Path(cached)) == file.sha256:
                store.add(Path(cached))
            else:
                self.download(commit, file.path, file.size, file.sha256)

    def download(self, commit: str, path: str, size: int, sha256: str | None = None) -> ModelFile:
        """Put a file in the store. With no `sha256`, take what the hub has."""
        action = f"download {self._repo}/{path}"
        with _slots, self.store.scratch() as scratch, progress.task(action, total=size) as advance:
            with self._asking(action, commit):
                found = huggingface_hub.hf_hub_download(
                    self._repo, path, revision=commit, cache_dir=scratch, tqdm_class=_progress_bar(advance)
                )
            blob = Path(found).resolve()
            file = ModelFile(path=path, size=blob.stat().st_size, sha256=file_hash(blob))
            if sha256 not in (None, file.sha256):
                cause = f"cannot {action}: wrong hash: expected sha256 {sha256}, got {file.sha256}"
                fix = "a commit's files never change, so this hub or the lock is wrong; check HF_ENDPOINT"
                raise DownloadError(cause, where=self._where, fix=fix)
            self.store.adopt(blob, file.sha256)
        return file

    @contextmanager
    def _asking(self, action: str, revision: str | None) -> Iterator[None]:
        if self._offline:
            fix = "drop --offline, or carry the inputs over with `envgen bundle`"
            raise DownloadError(f"cannot {action}, since --offline is set", where=self._where, fix=fix)
        try:
            yield
        except Exception as error:  # which HTTP client's errors it lets through depends on the library's version
            if isinstance(error, OSError) and error.errno:  # such as a full disk
                raise
            raise self._explained(error, action, revision) from None

    def _explained(self, error: BaseException, action: str, revision: str | None) -> EnvgenError:
        repo, where = self._repo, self._where
        if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, errors.GatedRepoError):
            fix = f"accept its terms on its page, and {_LOG_IN}"
            return DownloadError(f"{repo} is gated, and the hub does not let you in", where=where, fix=fix)
        if isinstance(error, errors.RepositoryNotFoundError):
            fix = f"check its name; if it is private, {_LOG_IN}"
            return InputError(f"the hub has no model {repo} that you may see", where=where, fix=fix)
        if isinstance(error, errors.RevisionNotFoundError):
            fix = "check `revision`; if the hub has dropped a locked commit, run `envgen lock --upgrade`"
            return InputError(f"{repo} has no revision {revision}", where=where, fix=fix)
        if isinstance(error, errors.OfflineModeIsEnabled):
            return DownloadError(f"cannot {action}, since HF_HUB_OFFLINE is set", where=where, fix="unset it")
        if isinstance(error, errors.HfHubHTTPError):
            cause = f"cannot {action}: the hub answered {error.response.status_code}"
            return DownloadError(cause, where=where, fix="check its name, HF_ENDPOINT and HF_TOKEN, or try again later")
        said = str(error).strip().partition("\n")[0] or type(error).__name__
        fix = "check the network, or set HTTPS_PROXY or HF_ENDPOINT; `envgen bundle` serves machines with neither"
        return DownloadError(f"cannot {action}: {said}", where=where, fix=fix)


class _Relay(logging.Handler):
    """Sends the library's warnings, which may quote a signed URL, the way of a step's output."""

    def emit(self, record: logging.LogRecord) -> None:
        progress.output(record.getMessage())


_RELAY = _Relay()


def _progress_bar(advance: Callable[[int], None]) -> type[tqdm]:
    """A bar for the library that draws nothing, but reports to `advance`."""

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]
            self._done: int = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            checkpoint()
            self._done += int(n or 0)
            advance(self._done)

    return Bar
