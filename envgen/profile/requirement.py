"""A pip requirement, taken apart once. Profiles and locks keep the text; everything else reads the fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from envgen.data.platforms import Platform
from envgen.text.urls import file_name, is_url

Origin = Literal["index", "url", "path", "git", "directory"]
"""Where a package comes from. `url` and `path` name one wheel or sdist; `git` and `directory`, a source tree."""

_HASH_OPTION = re.compile(r"\s+--hash[=\s]\s*(\S+)")
_URL_HASH = re.compile(r"#(?:.*&)?(md5|sha1|sha224|sha256|sha384|sha512)=([^&]*)")
_EDITABLE = re.compile(r"(-e|--editable)\b")
_REPOSITORY = re.compile(r"(^|@\s*|^-\S+\s+)(git|hg|svn|bzr)\+")
_OWN_DIRECTORY = re.compile(r"\.\.?/?(\[.*)?$")
_NAME_AND_EXTRAS = re.compile(r"[A-Za-z0-9._-]*\s*(\[[^]]*\])?")
_LOCATION_AND_MARKER = re.compile(r"[^@;]+@ (.+?)(?: ; (.*))?")
_EXACT_VERSION = re.compile(r"===?([\w.!+-]+)(?=$|[,)])")
_WHEEL = re.compile(r"([^-]+)-([^-]+)-.+\.whl")
_SDIST = re.compile(r"(.+)-(\d[^-]*)\.(?:zip|tgz|tar\.(?:gz|bz2|xz))")


class Requirement(Struct, frozen=True, kw_only=True):
    """One line of `pip`, `constraints` or a requirements file, in its parts."""

    text: str
    """As the profile has it."""
    bare: str
    """The same without its --hash options, as a resolver takes it."""
    name: str
    """The project, as pip compares names."""
    extras: str = ""
    """With their brackets."""
    origin: Origin = "index"
    editable: bool = False
    bounds: str = ""
    """Such as >=1.18,<2."""
    location: str | None = None
    """The URL or path in `name @ location`."""
    marker: str = ""
    """The condition after the semicolon."""
    hashes: tuple[str, ...] = ()
    """The values of its --hash options."""

    @property
    def is_source_tree(self) -> bool:
        return self.origin in ("git", "directory")

    @property
    def path(self) -> Path | None:
        """The file on this machine that it names."""
        return Path(self.location) if self.location and self.origin == "path" else None

    @property
    def file(self) -> str | None:
        """The name of the wheel or sdist that it names."""
        return file_name(self.location) if self.location else None

    @property
    def url_hashes(self) -> tuple[str, ...]:
        """What `#sha256=…` in its URL states, spelt as the values of --hash are."""
        found = _URL_HASH.search(self.location or "")
        return (f"{found[1]}:{found[2].lower()}",) if found else ()

    @property
    def version(self) -> str | None:
        """The one version that it allows, by == or by naming a file."""
        if self.file:
            distribution = distribution_of(self.file)
            return distribution[1] if distribution else None
        exact = _EXACT_VERSION.search(self.bounds)
        return exact[1] if exact else None

    @property
    def local_build(self) -> str | None:
        """The cu118 of ==2.0.1+cu118."""
        found = re.search(r"==[^+,]+\+([\w.]+)", self.bounds)
        return found[1] if found else None

    def allows(self, version: str) -> bool:
        """Whether `version` is within its bounds. One that names a file allows no version from an index."""
        from packaging.specifiers import SpecifierSet

        return not self.location and SpecifierSet(self.bounds).contains(version, prereleases=True)

    def applies_to(self, platform: Platform, python: str) -> bool:
        """Whether its marker holds in an image. One that cannot be read does: the resolver says what is wrong."""
        if not self.marker:
            return True
        from packaging.markers import Marker

        try:
            return Marker(self.marker).evaluate(platform.markers(python))
        except ValueError:
            return True

    def relocated(self, move: Callable[[str], str]) -> str:
        """Its text, with the path of a local file as `move` gives it."""
        if not self.location or self.origin != "path":
            return self.text
        return self.text.replace(self.location, move(self.location), 1)


def requirement(spec: str) -> Requirement:
    """`spec` in its parts. Unless it is spelt as `clean_pip` gives it, only `origin` and `hashes` are sure."""
    return _parsed(str(spec))  # a plain string, so that the cache holds no file and line


def requirements(specs: Iterable[str]) -> list[Requirement]:
    return [requirement(spec) for spec in specs]


@lru_cache(maxsize=16_384)
def _parsed(text: str) -> Requirement:
    bare = _HASH_OPTION.sub("", text)
    start = _NAME_AND_EXTRAS.match(bare)
    assert start, "the pattern matches the empty text too"
    if direct := _LOCATION_AND_MARKER.fullmatch(bare):
        location, marker = direct.groups("")
        bounds = ""
    else:
        location = None
        bounds, _, marker = bare[start.end() :].partition(";")
    return Requirement(
        text=text,
        bare=bare,
        name=pip_name(bare),
        extras=start[1] or "",
        origin=_origin(bare, location),
        editable=_EDITABLE.match(bare) is not None,
        bounds=bounds.strip().removeprefix("(").removesuffix(")"),
        location=location,
        marker=marker.strip(),
        hashes=tuple(_HASH_OPTION.findall(text)),
    )


def _origin(text: str, location: str | None) -> Origin:
    if _REPOSITORY.search(text):
        return "git"
    if _EDITABLE.match(text) or _OWN_DIRECTORY.match(text):
        return "directory"
    if location is None:
        return "index"
    return "url" if is_url(location) else "path"


def pip_name(spec: str) -> str:
    """The project that a requirement names, as pip compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^A-Za-z0-9._-]", spec, maxsplit=1)[0]).lower()


def distribution_of(file: str) -> tuple[str, str] | None:
    """The project and the version in the name of a wheel or an sdist."""
    found = _WHEEL.fullmatch(file) or _SDIST.fullmatch(file)
    return (pip_name(found[1]), found[2]) if found else None
