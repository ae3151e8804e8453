"""Wheels for a stranger's code: only those that the user's main pip index gives to anyone who asks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import httpx
from msgspec.structs import replace

from envgen.fetch.download import Downloader
from envgen.fetch.failures import DownloadError
from envgen.fetch.http import Http
from envgen.fetch.indexes import Index, Listings
from envgen.fetch.settings import PipSettings, default_pip_index, pip_settings
from envgen.files.hashing import value_hash
from envgen.lock.entry import Package
from envgen.store import Store
from envgen.store.records import TRUSTED
from envgen.tasks.threads import gather, spawn
from envgen.text.credentials import public


class _Anonymous(Http):
    """Sends no login, not even one from ~/.netrc."""

    def _login(self, url: httpx.URL) -> None:
        return None


def public_wheels(packages: Sequence[Package], store: Store, *, offline: bool) -> list[Path]:
    """The files of `packages`. The store's copy of one will do only if it has once been downloaded in this way."""
    lacking = [one for one in packages if not (store.recall(TRUSTED, _key(one)) and store.intact(one.sha256))]
    if lacking and offline:
        raise DownloadError(f"{lacking[0].file} has not come from that index yet, and --offline is set")
    if lacking:
        settings = pip_settings()
        index, downloader = _main_index(settings), Downloader(store)
        with closing(_Anonymous(replace(settings.network, logins=(), client_certificate=None))) as http:
            gather([spawn(_download, package, index, http, downloader) for package in lacking])
    return [store.path(package.sha256) for package in packages]


def _key(package: Package) -> str:
    return value_hash("public wheel", package.sha256)


def _main_index(settings: PipSettings) -> Index:
    """Without the login or the token in its URL."""
    index = Index(public(settings.index or default_pip_index()))
    if settings.no_index or not index.url.startswith(("http://", "https://")):
        raise DownloadError("pip's settings here name no index on a server")
    return index


def _download(package: Package, index: Index, http: Http, downloader: Downloader) -> None:
    listed = Listings(http, None).files(index, package.name)
    urls = [one.url for one in listed if one.file == package.file and not one.url.startswith("file:")]
    if not urls:
        raise DownloadError(f"{index.url} does not list {package.file}", missing=True)
    # Given the hash, the downloader would be content with the store's copy.
    if downloader.file(http, urls, package.file_name, None, package.size) != package.sha256:
        raise DownloadError(f"{index.url} has another {package.file} than the lock")
    downloader.store.remember(TRUSTED, _key(package), True)
