"""What `bisect` searches: the published versions of a package, or the days between two dates."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from envgen.errors import InputError
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import SPARE
from envgen.lock.file import related_entries
from envgen.profile.document import Text
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name, requirements
from envgen.profile.rules import iso_date
from envgen.profile.specs import apt_name, conda_name
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.releases import is_prerelease


def dates_between(good: str, bad: str) -> list[str]:
    """Every day from `good` to `bad`, in that direction."""
    try:
        ends = [iso_date(Text(text, flag)) for text, flag in ((good, "--good"), (bad, "--bad"))]
    except InputError as error:
        raise InputError(error.cause, where=error.where, fix=f"{error.fix}, or add --package NAME") from None
    first, last = (datetime.date.fromisoformat(end).toordinal() for end in ends)
    step = 1 if last >= first else -1
    return [datetime.date.fromordinal(day).isoformat() for day in range(first, last + step, step)]


def package_kind(profile: Profile, name: str) -> str:
    """Where the profile gets a package from: python, conda or pip. It may be a dependency that only the lock names."""
    if name.lower() == "python":
        return "python"
    if pip_name(name) in map(pip_name, profile.pip):
        return "pip"
    if name.lower() in map(conda_name, profile.conda):
        return "conda"
    entry = next(related_entries(profile), None)
    packages = [one for one in entry.packages if one.stage != SPARE] if entry else []
    kinds = {one.kind for one in packages if one.name in (name.lower(), pip_name(name))}
    if kinds == {"apt"} or name.lower() in map(apt_name, profile.apt):
        cause = f"{name} comes from Debian, whose mirrors keep only its current version"
        raise InputError(cause, where="--package", fix="bisect a pip or conda package, python, or dates")
    return "conda" if "conda" in kinds and "pip" not in kinds else "pip"


def with_version(profile: Profile, kind: str, name: str, version: str) -> Profile:
    """The profile with one package held at `version`, in place of whatever it said of that package."""
    if kind == "python":
        return replace(profile, python=f"=={version}")
    if kind == "conda":
        others = [spec for spec in profile.conda if conda_name(spec) != name.lower()]
        return replace(profile, conda=(*others, f"{name.lower()}=={version}"))

    def without(specs: Iterable[str]) -> tuple[str, ...]:
        return tuple(spec for spec in specs if pip_name(spec) != pip_name(name))

    extras = next((one.extras for one in requirements(profile.pip) if one.name == pip_name(name)), "")
    pinned = f"{name}{extras}=={version}"
    # No hash can have been stated for every version that is tried.
    return replace(
        profile,
        pip=(*without(profile.pip), pinned),
        constraints=without(profile.constraints),
        overrides=without(profile.overrides),
        pip_hashes=without(profile.pip_hashes),
        require_hashes=(),
    )


def versions_between(fetcher: Fetcher, kind: str, name: str, good: str, bad: str) -> list[str]:
    """The published versions from `good` to `bad`, in that direction."""
    parse: Callable[[str], Any]
    if kind == "pip":
        parse, published = Version, _pip_versions(fetcher, pip_name(name), {good, bad})
    else:
        from rattler import Version as CondaVersion

        from envgen.resolve.conda_index import builds_of, open_repodata

        with open_repodata(fetcher, refresh=False) as repodata:
            parse = CondaVersion
            published = {str(record.version) for record in builds_of(repodata, name.lower())}
    if not published:
        place = "the package index" if kind == "pip" else "conda-forge"
        raise InputError(f"{place} has no package {name}", where="--package", fix="check its name")
    ordered = sorted({parse(text): text for text in sorted(published)}.values(), key=parse)
    first, last = (_position(ordered, parse, name, *end) for end in ((good, "--good"), (bad, "--bad")))
    chosen = ordered[min(first, last) : max(first, last) + 1]
    chosen = [text for text in chosen if text in (chosen[0], chosen[-1]) or not is_prerelease(text)]
    return chosen if first <= last else chosen[::-1]


def _position(ordered: list[str], parse: Callable[[str], Any], name: str, version: str, flag: str) -> int:
    with suppress(Exception):  # each library has its own error for a version that it cannot read
        return [parse(text) for text in ordered].index(parse(version))
    near = [text for text in ordered if text.startswith(".".join(version.split(".")[:2]) + ".")] or ordered
    fix = f"use one that is, such as {', '.join(near[-8:])}"
    raise InputError(f"{name} {version} is not a published version", where=flag, fix=fix)


def _pip_versions(fetcher: Fetcher, name: str, ends: set[str]) -> set[str]:
    """From the index that the resolver would use. A withdrawn (yanked) release counts only as one of the `ends`."""
    home = Owners(fetcher).home(name)
    found = set()
    for file in home.files if home else ():
        with suppress(InvalidVersion):
            if not file.yanked or file.version in ends:
                found.add(str(Version(file.version)))
    return found
