"""What an entry's `parts` record of pip's options and local files, which `inputs` leaves out, and how that is checked.

An entry from envgen 0.1.0 has none of these keys. It is stale only where its packages contradict the profile.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from envgen.data.platforms import Platform
from envgen.files.hashing import value_hash
from envgen.lock.entry import Entry, Package
from envgen.lock.hashes import applying, stated_hashes
from envgen.lock.wheelhouse import distributions_in, local_directory, wheelhouses
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import required_format
from envgen.profile.requirement import requirements
from envgen.store import Store
from envgen.text.urls import is_url

OPTIONS = "pip_options"
"""A hash of the options that guide the resolver."""
LINKS = "pip_links"
"""LABEL:CONTENTS for each entry of `find_links`."""
PLACES = "pip_places"
"""A hash of each URL that packages may have come from."""
LOCAL = "pip_local"
"""The names of the packages that came from files on this machine."""
KEYS = (OPTIONS, LINKS, PLACES, LOCAL)

_ANY_NAME = "."  # the label of a directory that holds the profile


def pip_record(
    profile: Profile, packages: Sequence[Package], store: Store, local: Mapping[Path, Package]
) -> dict[str, str]:
    """The keys for a new entry. `local` gives the package that each local file became."""

    def hash_of(path: Path) -> str:
        # As it was when it was read, should it have been saved again since.
        return local[path].sha256 if path in local else store.hash_of(path)

    links = []
    for place in profile.find_links:
        directory = local_directory(place)
        contents = _contents(distributions_in(directory), packages, hash_of) if directory else ""
        links.append(f"{_label(place, profile)}:{contents}")
    record = {
        OPTIONS: _short_hash(_options(profile)),
        LINKS: " ".join(links),
        PLACES: " ".join(sorted(set(map(place_key, _remote_places(profile))))),
        LOCAL: " ".join(sorted({package.name for package in local.values()})),
    }
    return {key: value for key, value in record.items() if value}


def has_record(entry: Entry) -> bool:
    return OPTIONS in entry.parts


def needs_record(profile: Profile) -> bool:
    """Whether the profile says something of pip that only a record can vouch for."""
    return bool(profile.find_links) or any(_options(profile))


def place_key(url: str) -> str:
    """What stands for a URL in the record, which names no host."""
    return _short_hash(url.rstrip("/"))


def why_pip_is_stale(profile: Profile, entry: Entry, store: Store) -> str | None:
    """Why the entry's pip packages must be resolved again although its `inputs` match. None if they need not."""
    packages = entry.select("pip")
    if entry.python and (reason := _contradiction(profile, packages, entry.python.version, store)):
        return reason
    if not has_record(entry):
        return _changed_in_wheelhouse(packages, wheelhouses(profile), store)
    if entry.parts[OPTIONS] != _short_hash(_options(profile)):
        return "pip's options or hashes have changed"
    return _changed_links(profile, entry, store)


def emptied_wheelhouse(profile: Profile, entry: Entry) -> Path | None:
    """A directory of `find_links` that had some of the entry's packages, and now has no package at all."""
    for label, contents in _recorded_links(entry):
        for place in profile.find_links:
            directory = local_directory(place)
            if contents and directory and _has_label(label, place, profile) and not distributions_in(directory):
                return directory
    return None


def _contradiction(profile: Profile, packages: Sequence[Package], python: str, store: Store) -> str | None:
    """Why the locked packages cannot be what the profile asks for, if they cannot."""
    stated = stated_hashes(profile, python)
    for_image = _paths(profile.pip + profile.constraints + profile.overrides, python, profile.runs_on)
    for_others = _paths(profile.toolchain.pip + profile.check_packages, python, profile.runs_on)
    for package in packages:
        if reason := _changed_file(package, for_image if package.in_image else for_others, store):
            return reason
        for hashes in applying(stated, package.name, package.version, package.stage):
            if hashes.only_sha256 and not hashes.allows(package.sha256):
                return f"{package.file} has none of the hashes at {hashes.where}"
        if package.is_sdist and required_format(package.name, profile.no_binary, profile.only_binary) == "wheel":
            return f"{package.file} is not a wheel"
    return None


def _paths(specs: Iterable[str], python: str, platform: Platform) -> list[Path]:
    """The local files that requirements name, but for those whose marker is false."""
    return [one.path for one in requirements(specs) if one.path and one.applies_to(platform, python)]


def _changed_file(package: Package, paths: Iterable[Path], store: Store) -> str | None:
    """A reason, if some of `paths` have the name of the package's file and none of those has its hash."""
    named = [path for path in paths if path.name == package.file and path.is_file()]
    if named and package.sha256 not in map(store.hash_of, named):
        return f"{named[0]} has changed"
    return None


def _changed_in_wheelhouse(packages: Sequence[Package], directories: Sequence[Path], store: Store) -> str | None:
    for package in packages:
        if reason := _changed_file(package, [directory / package.file for directory in directories], store):
            return reason
    return None


def _changed_links(profile: Profile, entry: Entry, store: Store) -> str | None:
    recorded = _recorded_links(entry)
    if len(recorded) != len(profile.find_links):
        return "find_links has changed"
    for place, (label, contents) in zip(profile.find_links, recorded, strict=True):
        if not _has_label(label, place, profile):
            return "find_links has changed"
        directory = local_directory(place)
        # A directory with no packages says nothing: bundles, and checkouts that leave the wheels out, have those.
        held = distributions_in(directory) if directory else {}
        if held and contents != _contents(held, entry.select("pip"), store.hash_of):
            return f"the files in {directory} have changed"
    return None


def _contents(held: Mapping[str, list[Path]], packages: Sequence[Package], hash_of: Callable[[Path], str]) -> str:
    """A hash of which locked projects a directory has, and of its copies of their locked files."""
    found = {
        package.file: [hash_of(path) for path in held[package.name] if path.name == package.file]
        for package in packages
        if package.name in held
    }
    return _short_hash(found) if found else ""


def _recorded_links(entry: Entry) -> list[tuple[str, str]]:
    """The label of each entry of `find_links`, and the hash of its contents."""
    links = (link.partition(":") for link in entry.parts.get(LINKS, "").split())
    return [(label, contents) for label, _, contents in links]


def _label(place: str, profile: Profile) -> str:
    """What stays the same of a place when the project moves. A checkout's own directory may have any name."""
    if is_url(place):
        return place_key(place)
    return _ANY_NAME if Path(profile.path).is_relative_to(place) else _short_hash(Path(place).name)


def _has_label(label: str, place: str, profile: Profile) -> bool:
    return label == _label(place, profile) or (label == _ANY_NAME and not is_url(place))


def _options(profile: Profile) -> list[object]:
    lists = (profile.only_binary, profile.require_hashes, profile.pip_hashes)
    return [profile.no_index, profile.prereleases, bool(profile.overruled_indexes), *map(sorted, lists)]


def _remote_places(profile: Profile) -> list[str]:
    files = [wanted.location for wanted in profile.pip_requirements]
    places = [profile.index_url, *profile.extra_index_urls, *profile.pip_index.values(), *profile.find_links, *files]
    return [place for place in places if place and is_url(place)]


def _short_hash(value: object) -> str:
    return value_hash(value)[:16]
