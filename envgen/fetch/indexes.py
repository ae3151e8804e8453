"""The places that list pip packages, in order of rank, and the files that each has of a project."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from envgen.fetch.failures import DownloadError
from envgen.fetch.settings import PipSettings, default_pip_index
from envgen.lock.wheelhouse import distributions_in, local_directory
from envgen.profile.requirement import distribution_of
from envgen.profile.specs import package_facts
from envgen.text.urls import file_name, is_url

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

    from envgen.fetch.http import Http


class Index(Struct, frozen=True):
    """A place that lists pip packages."""

    url: str
    flat: bool = False
    """Whether it is one page or directory of files, as `find_links` names, rather than a page for each project."""
    in_profile: bool = False

    @property
    def is_public(self) -> bool:
        """Whether it is the library's default index, where anyone may publish under a name that is free."""
        return urlsplit(self.url).hostname == urlsplit(default_pip_index()).hostname

    @property
    def is_known_publisher(self) -> bool:
        """Whether it is where a project such as PyTorch publishes its own builds."""
        urls = [url for table in package_facts().local_versions.values() for url in table.values()]
        return urlsplit(self.url).hostname in {urlsplit(url).hostname for url in urls}

    @property
    def is_remote(self) -> bool:
        return not self.url.startswith("file:")


class Listed(Struct, frozen=True):
    """A file as an index lists it."""

    file: str
    url: str
    sha256: str | None = None
    uploaded: str | None = None
    requires_python: str | None = None
    yanked: bool = False
    has_metadata: bool = False

    @property
    def version(self) -> str:
        found = distribution_of(self.file)
        return found[1] if found else ""


def ranked_indexes(profile: PipSettings, user: PipSettings, *, no_index: bool) -> list[Index]:
    """The profile's places and then the user's, each with `find_links` first. The public index is always last."""
    main = None if profile.index else user.index or default_pip_index()
    found: dict[str, Index] = {}
    for settings, first in ((profile, profile.index), (user, main)):
        indexes = () if no_index else (*filter(None, [first]), *settings.extra_indexes)
        for place in (*settings.find_links, *indexes):
            url = place if is_url(place) else Path(place).absolute().as_uri()
            found.setdefault(url.rstrip("/"), Index(url, place in settings.find_links, settings is profile))
    return sorted(found.values(), key=lambda index: index.is_public)


class Listings:
    """Reads what indexes list, each page once."""

    def __init__(self, http: Http) -> None:
        self._http = http
        self._pages: dict[str, list[Listed]] = {}

    def files(self, index: Index, project: str) -> list[Listed]:
        """Empty if the index says that it has no such project. Any other failure is an error."""
        if index.flat and (directory := local_directory(index.url)):
            return [Listed(path.name, path.as_uri()) for path in distributions_in(directory).get(project, [])]
        page = index.url if index.flat else f"{index.url.rstrip('/')}/{project}/"
        if page not in self._pages:
            self._pages[page] = self._read(index, page, project)
        if not index.flat:
            return self._pages[page]
        return [one for one in self._pages[page] if (found := distribution_of(one.file)) and found[0] == project]

    def _read(self, index: Index, page: str, project: str) -> list[Listed]:
        from pypi_simple import ACCEPT_JSON_PREFERRED, ProjectPage, UnsupportedRepoVersionError

        try:
            response, body = self._http.read(page, {"Accept": ACCEPT_JSON_PREFERRED})
            if "json" in response.headers.get("Content-Type", ""):
                listed = ProjectPage.from_json_data(json.loads(body), response.url)
            else:
                listed = ProjectPage.from_html(project, body, response.url)
        except DownloadError as error:
            # PyTorch's index answers 403 for a project that it does not have.
            if error.missing or (index.is_known_publisher and error.status == 403):
                return []
            raise
        except (ValueError, UnsupportedRepoVersionError):
            raise DownloadError("is not a page of a package index", where=page, fix="check the index's URL") from None
        return [_listed(file) for file in listed.packages]


def _listed(file: DistributionPackage) -> Listed:
    in_url = file_name(file.url)
    return Listed(
        file=in_url if distribution_of(in_url) else file.filename,
        url=file.url,
        sha256=file.digests.get("sha256"),
        uploaded=file.upload_time.isoformat() if file.upload_time else None,
        requires_python=file.requires_python,
        yanked=file.is_yanked,
        has_metadata=bool(file.has_metadata),
    )
