"""Getting the files of URLs under `copy`, and of `models`, into the store."""

from __future__ import annotations

from pathlib import Path

from envgen.fetch.failures import DownloadError
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import DownloadPin, Entry, ModelPin
from envgen.profile.trust import has_model_trust, require_model_trust
from envgen.tasks.threads import gather, spawn
from envgen.text.urls import file_name


def download_unpinned(url: str, fetcher: Fetcher) -> str:
    """Store whatever the URL gives now, and return its hash."""
    return _download(url, fetcher, None, 0)


def fetch_download(pin: DownloadPin, fetcher: Fetcher) -> Path:
    return fetcher.store.path(_download(pin.url, fetcher, pin.sha256, pin.size))


def fetch_model(pin: ModelPin, fetcher: Fetcher) -> list[Path]:
    """The blob of each of its files. The hub is asked only for those that the store lacks."""
    store = fetcher.store
    if missing := [file for file in pin.files if not store.intact(file.sha256)]:
        from envgen.fetch.hub import Hub

        hub = Hub(pin.repo, fetcher)
        # A stranger's lock may name a private model as well as a stranger's profile may.
        if not has_model_trust(fetcher.profile, pin.repo, store) and hub.is_private(pin.commit):
            require_model_trust(fetcher.profile, pin.repo, store)
        gather([spawn(hub.fetch, pin.commit, file) for file in missing])
    return [store.path(file.sha256) for file in pin.files]


def fetch_data(entry: Entry, fetcher: Fetcher) -> None:
    """Every download and model of an entry."""
    models = [spawn(fetch_model, pin, fetcher) for pin in entry.models]
    gather([spawn(fetch_download, pin, fetcher) for pin in entry.downloads])
    gather(models)


def _download(url: str, fetcher: Fetcher, sha256: str | None, size: int) -> str:
    profile = fetcher.profile
    try:
        return fetcher.downloader.file(fetcher.http(), [profile.private(url)], file_name(url) or url, sha256, size)
    except DownloadError as error:
        fix = error.fix
        if error.has_other_bytes and profile.downloads.get(url):
            fix = "check the URL and its `sha256`"
        elif error.has_other_bytes:
            fix = "the file has changed since it was locked; if you trust the new one, run `envgen lock --upgrade`"
        raise DownloadError(error.cause, where=profile.where("copy", url), fix=fix, missing=error.missing) from None
