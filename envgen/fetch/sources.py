"""Source code and installers: pinning them for the lock, and getting the pinned bytes into the store."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from envgen import progress
from envgen.errors import InputError
from envgen.fetch import git
from envgen.fetch.download import all_failed
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.http import DownloadError
from envgen.files.hashing import value_hash
from envgen.local.sources import add_source, check_stated_hash
from envgen.lock.entry import SourcePin
from envgen.profile.keys import Profile

T = TypeVar("T")


def require_supplied(profile: Profile) -> None:
    """Stop, before anything is downloaded, if a file that only the user can give is missing."""
    missing = {name: profile.sources[name].supplied for name in profile.unsupplied}
    if missing:
        cause = "\n  ".join(f"{name} must be supplied: {what}" for name, what in missing.items())
        fix = "add " + " ".join(f"--set {name}=PATH" for name in missing)
        raise InputError(cause, where=profile.where("sources", next(iter(missing))), fix=fix)


def pin_source(pin: SourcePin, fetcher: Fetcher) -> SourcePin:
    """`pin` with its hash or commit, which takes the network unless the source is local."""
    profile, store = fetcher.profile, fetcher.store
    source = profile.sources[pin.name]
    if source.git:
        return replace(pin, commit=_from_any(fetcher, pin.name, lambda url: git.find_commit(url, source, store)))
    sha256 = add_source(profile, pin.name, store) if source.path else _download(pin, fetcher)
    check_stated_hash(profile, pin.name, sha256)
    return replace(pin, sha256=sha256, size=store.path(sha256).stat().st_size)


def tree_key(pin: SourcePin, profile: Profile) -> str:
    """The store record, of kind "trees" or "bundled-trees", that names the tar of a git source."""
    return value_hash(pin.commit, profile.sources[pin.name].submodules)


def bundled_tree(pin: SourcePin, fetcher: Fetcher) -> str | None:
    """The tar that a bundle gave for a git source, if it is to be used.

    Nothing shows that it is really that commit's, so it serves only the bundle's own profile, or work offline.
    """
    store, key = fetcher.store, tree_key(pin, fetcher.profile)
    if not pin.commit or not (fetcher.offline or fetcher.profile.strangers):
        return None
    cloned = store.recall("trees", key, str)
    bundled = None if cloned and store.has(cloned) else store.recall("bundled-trees", key, str)
    return bundled if bundled and store.has(bundled) else None


def fetch_source(pin: SourcePin, fetcher: Fetcher) -> Path:
    """The pinned file, or for git and directories a tar of the tree."""
    source, store = fetcher.profile.sources[pin.name], fetcher.store
    if not (commit := pin.commit):
        if pin.sha256 and store.intact(pin.sha256):
            return store.path(pin.sha256)
        sha256 = add_source(fetcher.profile, pin.name, store) if source.path else _download(pin, fetcher)
        if pin.sha256 not in (None, sha256):
            raise InputError(f"source {pin.name} changed while envgen ran", where=source.path, fix="run it again")
        return store.path(sha256)
    if bundled := bundled_tree(pin, fetcher):
        return store.trusted(bundled)
    key = tree_key(pin, fetcher.profile)
    with store.exclusive(f"tree-{key}", f"cloning {pin.name}"):
        tree = store.recall("trees", key, str)
        if not tree or not store.intact(tree):
            with progress.task(f"clone {pin.name} at {commit[:12]}"):
                tree = _from_any(fetcher, pin.name, lambda url: git.fetch_tree(url, source, commit, store))
            store.remember("trees", key, tree)
    return store.path(tree)


def _download(pin: SourcePin, fetcher: Fetcher) -> str:
    urls = map(fetcher.profile.private, fetcher.profile.sources[pin.name].archive)
    try:
        return fetcher.downloader.file(fetcher.http(), urls, pin.file or pin.name, pin.sha256, pin.size)
    except DownloadError as error:
        raise DownloadError(error.cause, fix=_elsewhere(pin.name), missing=error.missing) from None


def _from_any(fetcher: Fetcher, name: str, attempt: Callable[[str], T]) -> T:
    failures = []
    for url in fetcher.profile.sources[name].git:
        try:
            if fetcher.offline and not url.startswith("file:"):
                raise DownloadError("not in the store, and --offline is set", where=url)
            return attempt(fetcher.profile.private(url))
        except DownloadError as error:
            failures.append(error)
    raise DownloadError(all_failed(f"cannot fetch source {name}", failures).cause, fix=_elsewhere(name))


def _elsewhere(name: str) -> str:
    return f"check the network, or point --set {name}=… at a mirror, an archive or a directory"
