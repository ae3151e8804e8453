"""Where each locked package is looked for: the store, then the user's mirrors, then the library's default."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec.structs import replace

from envgen.data.distributions import PinnedFile
from envgen.fetch.channels import locked_channel_urls
from envgen.fetch.debian_mirrors import apt_network
from envgen.fetch.download import Downloader, Place
from envgen.fetch.failures import DownloadError, WithdrawnError
from envgen.fetch.indexes import Index, Listings, ranked_indexes
from envgen.fetch.settings import CondaSettings, Network, PipSettings, conda_settings, pip_settings
from envgen.lock.entry import Kind, Package
from envgen.lock.wheelhouse import local_directory
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.tasks.resource import Resource
from envgen.tasks.threads import gather, spawn
from envgen.text.credentials import public, without_login
from envgen.text.urls import is_url

if TYPE_CHECKING:
    from envgen.fetch.base_sources import BaseSources
    from envgen.fetch.debian_archives import DebianArchives
    from envgen.fetch.http import Http
    from envgen.image.base import BaseImage


class Fetcher(Resource):
    """Downloads for one profile. It reads no settings and opens no connection until it is asked for something."""

    def __init__(self, profile: Profile, store: Store, *, offline: bool = False) -> None:
        self.profile = profile
        self.store = store
        self.offline = offline
        self.downloader = Downloader(store)
        self._connections: dict[Network, Http] = {}
        self._debian: DebianArchives | None = None
        self._guard = threading.Lock()

    def with_bounds_of(self, profile: Profile) -> Fetcher:
        """For the same profile with other bounds on its packages. It shares this one's connections."""
        other = copy.copy(self)
        other.profile = profile
        return other

    @cached_property
    def _profile_pip(self) -> PipSettings:
        """The profile's indexes. With `own_indexes` and `file_url`, all that is read from it to reach pip packages."""
        profile = self.profile
        return PipSettings(
            index=profile.index_url and profile.private(profile.index_url),
            extra_indexes=tuple(map(profile.private, profile.extra_index_urls)),
            find_links=tuple(map(profile.private, profile.find_links)),
            no_index=profile.no_index,
            network=Network(insecure_hosts=profile.trusted_hosts),
        )

    @cached_property
    def own_indexes(self) -> dict[str, Index]:
        """The indexes of single packages, from `pip_index`."""
        urls = {} if self.pip.no_index else self.profile.pip_index
        return {name: Index(self.profile.private(url), in_profile=True) for name, url in urls.items()}

    def file_url(self, location: str) -> str:
        """The URL for the location in `name @ location`. A hash in it is for envgen to check, and is left out."""
        return self.profile.private(location).partition("#")[0] if is_url(location) else Path(location).as_uri()

    @cached_property
    def pip(self) -> PipSettings:
        """The user's settings, with what the profile says put first."""
        user, profile = pip_settings(), self._profile_pip
        sources = {url for source in self.profile.sources.values() for url in source.archive + source.git}
        sources |= self.profile.downloads.keys()
        logins = [private for url, private in self.profile.private_urls.items() if url not in sources]
        return PipSettings(
            index=profile.index or user.index,
            extra_indexes=profile.extra_indexes + user.extra_indexes,
            find_links=profile.find_links + user.find_links,
            no_index=profile.no_index or (user.no_index and not profile.index),
            network=replace(
                user.network,
                logins=(*logins, *user.network.logins),
                insecure_hosts=profile.network.insecure_hosts + user.network.insecure_hosts,
            ),
        )

    @cached_property
    def indexes(self) -> list[Index]:
        """Where pip packages are looked for, in order."""
        return ranked_indexes(self._profile_pip, pip_settings(), no_index=self.pip.no_index)

    @cached_property
    def listings(self) -> Listings:
        """The store gets no page if an index has a token in its URL, since the page's links may repeat it."""
        has_tokens = any(without_login(url) != public(self.profile.public(url)) for url in self.pip.network.logins)
        return Listings(self.http("pip"), None if has_tokens else self.store)

    @cached_property
    def conda(self) -> CondaSettings:
        return conda_settings()

    def channel_urls(self, channel: str) -> list[str]:
        """Where the conda channel is that a lock calls `channel`."""
        return locked_channel_urls(channel, self.profile, self.conda)

    @cached_property
    def _apt(self) -> Network:
        return apt_network()

    @property
    def debian(self) -> DebianArchives:
        """Debian's own archives. There is one of these for all threads, since it keeps count of connections."""
        from envgen.fetch.debian_archives import DebianArchives

        with self._guard:
            self._debian = self._debian or DebianArchives(self.profile, self.downloader, self.http("apt"))
            return self._debian

    def sources_of(self, base: BaseImage) -> BaseSources:
        """The apt sources of a base image, which are reached with the host's proxy, CA and logins."""
        from envgen.fetch.base_sources import BaseSources
        from envgen.fetch.debian_files import ServerFiles

        return BaseSources(base, ServerFiles(self.downloader, self.http("apt")))

    def http(self, kind: Kind | None = None) -> Http:
        """The connection for one kind of package; or for anything else, with no kind."""
        from envgen.fetch.http import Http  # httpx is slow to import, and a build that is up to date needs none

        network = self.network(kind)
        return self._connections.setdefault(network, Http(network, offline=self.offline))

    def network(self, kind: Kind | None) -> Network:
        match kind:
            case "pip":
                return self.pip.network
            case "conda":
                return self.conda.network
            case "apt":
                return self._apt
        return Network()

    def packages(self, packages: Iterable[Package], snapshot: str | None, base: BaseImage | None) -> list[Path]:
        """The files of `packages`, fetched side by side.

        Debian's come from the apt sources of `base`; or with none, from the mirrors and the lock's `snapshot`.
        """
        return gather([spawn(self.package, package, snapshot, base) for package in packages])

    def package(self, package: Package, snapshot: str | None = None, base: BaseImage | None = None) -> Path:
        if self.store.intact(package.sha256):
            return self.store.path(package.sha256)
        if package.kind == "apt":
            self._download_deb(package, snapshot, base)
        else:
            places = self.conda_urls(package) if package.kind == "conda" else self._pip_places(package)
            self.downloader.file(self.http(package.kind), places, package.file_name, package.sha256, package.size)
        return self.store.path(package.sha256)

    def conda_urls(self, package: Package) -> list[str]:
        """Where a conda package's file may be."""
        return [f"{url}/{quote(package.file)}" for url in self.channel_urls(package.channel)]

    def close(self) -> None:
        for http in self._connections.values():
            http.close()

    def _download_deb(self, package: Package, snapshot: str | None, base: BaseImage | None) -> None:
        try:
            if base:
                self.sources_of(base).package(package)
            else:
                self.debian.package(PinnedFile(package.file, package.size, package.sha256, snapshot))
        except DownloadError as error:
            if error.missing:
                raise WithdrawnError(package.file_name, error.cause) from None
            raise

    def _pip_places(self, package: Package) -> list[Place]:
        named = [one for one in self.profile.pip_requirements if (one.name, one.file) == (package.name, package.file)]
        if named:
            return [self.file_url(one.location) for one in named if one.location]
        indexes = self.indexes
        if own := self.own_indexes.get(package.name):
            indexes = [own, *(index for index in indexes if not index.is_public)]
        # The hash decides here, so the nearest copy will do.
        indexes = sorted(indexes, key=lambda index: not (index.flat and local_directory(index.url)))
        unanswered: list[Index] = []
        places: list[Place] = [partial(self._link, index, package, unanswered) for index in indexes]
        if not places:
            fix = "put it in a directory, and name that in `find_links`"
            raise DownloadError(f"{package.file} is not in the store, and no-index is set", fix=fix)
        return places

    def _link(self, index: Index, package: Package, unanswered: list[Index]) -> str:
        """The URL that an index gives for the package's file. One that fails is added to `unanswered`."""
        if index.is_public and unanswered and not self.offline:
            raise DownloadError("was not asked, as the package may be private to the index above", where=index.url)
        try:
            for refresh in (False, True):  # the lock may be newer than the store's copy of the page
                for listed in self.listings.files(index, package.name, refresh=refresh):
                    if listed.file == package.file:
                        return listed.url
        except DownloadError:
            unanswered.append(index)
            raise
        fix = "set the index that the lock was made from, or lock again with --upgrade"
        raise DownloadError("does not list the file", where=index.url, fix=fix, missing=True)
