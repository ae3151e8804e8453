"""Resolving conda-forge packages with rattler."""

from __future__ import annotations

import asyncio
import datetime
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import rattler
import zstandard
from rattler.exceptions import InvalidMatchSpecError, SolverError

from envgen import progress
from envgen.errors import InputError, did_you_mean
from envgen.fetch.failures import DownloadError, all_failed
from envgen.fetch.fetcher import Fetcher
from envgen.lock.channels import DEFAULT_CHANNEL
from envgen.lock.entry import Package
from envgen.lock.request import conda_specs
from envgen.profile.keys import Profile
from envgen.profile.specs import conda_name
from envgen.tasks.threads import gather, spawn

_LINE_END = 100  # characters
_LIST_END = 8  # lines

Repodata = Sequence[rattler.SparseRepoData]


def resolve_conda(
    fetcher: Fetcher, glibc: str, as_of: str | None, previous: Iterable[Package], refresh: bool
) -> list[Package]:
    """The image's and the toolchain's packages, solved together because they share one prefix."""
    profile, wanted = fetcher.profile, conda_specs(fetcher.profile)
    with open_repodata(fetcher, refresh) as repodata:
        specs = [_match_spec(spec, repodata, profile) for spec in [*wanted, *profile.toolchain.conda]]
        kept = {package.file: package.name for package in previous}
        locked = [
            record for name in set(kept.values()) for record in builds_of(repodata, name) if _file(record) in kept
        ]
        solving = rattler.solve_with_sparse_repodata(
            specs,
            repodata,
            locked_packages=locked,
            virtual_packages=virtual_packages(glibc),
            exclude_newer=_cutoff(as_of, specs, repodata, profile) if as_of else None,
            timestamp_policy="allow-missing",  # only packages from before 2018 have none
        )
        try:
            records = {record.name.normalized: record for record in asyncio.run(solving)}
        except SolverError as error:
            cause = "the conda packages cannot be installed together:\n" + _shortened(str(error))
            fix = "loosen one of the versions named above" + (", or move as_of" if as_of else "")
            raise InputError(cause, where=profile.where("conda" if profile.conda else "python"), fix=fix) from None
    image = _closure(records, map(conda_name, wanted), skip=())
    # pip stays out of the interpreter's layer, which is then the same whatever pip later replaces.
    python = _closure(records, {"python"} & image, skip=("pip",))
    stages = dict.fromkeys(image, "image") | dict.fromkeys(python, "python")
    return [
        Package(
            kind="conda",
            name=name,
            version=str(record.version),
            stage=stages.get(name, "toolchain"),
            file=_file(record),
            size=record.size or 0,
            sha256=record.sha256.hex() if record.sha256 else _hash_by_download(record, fetcher),
        )
        for name, record in records.items()
    ]


def virtual_packages(glibc: str) -> list[rattler.GenericVirtualPackage]:
    versions = {"__linux": "4.18", "__unix": "0", "__glibc": glibc}
    return [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in versions.items()
    ]


@contextmanager
def open_repodata(fetcher: Fetcher, refresh: bool) -> Iterator[Repodata]:
    subdirs = (fetcher.profile.runs_on.conda_subdir, "noarch")
    with fetcher.store.scratch() as directory, ExitStack() as stack:
        loaded = gather([spawn(_load, fetcher, subdir, directory, refresh) for subdir in subdirs])
        for one in loaded:
            stack.callback(one.close)
        yield loaded


def _load(fetcher: Fetcher, subdir: str, directory: Path, refresh: bool) -> rattler.SparseRepoData:
    failures, path = [], directory / f"{subdir}.json"
    for channel in fetcher.channel_urls(DEFAULT_CHANNEL):
        for url in (f"{channel}/{subdir}/repodata.json.zst", f"{channel}/{subdir}/repodata.json"):
            try:
                index = fetcher.downloader.index(fetcher.http("conda"), url, refresh=refresh)
                with index.open("rb") as packed, path.open("wb") as plain:
                    source = zstandard.ZstdDecompressor().stream_reader(packed) if url.endswith(".zst") else packed
                    shutil.copyfileobj(source, plain)
                return _parsed(path, subdir, url)
            except zstandard.ZstdError:
                failures.append(DownloadError("is not a conda index", where=url))
            except DownloadError as error:
                failures.append(error)
                if not error.missing:
                    break
    raise all_failed(f"cannot read conda-forge's index for {subdir}", failures)


def _parsed(path: Path, subdir: str, url: str) -> rattler.SparseRepoData:
    try:
        return rattler.SparseRepoData(rattler.Channel(DEFAULT_CHANNEL), subdir, path)
    except Exception:  # rattler's error for bad JSON has no public class
        raise DownloadError("is not a conda index", where=url, fix="check the mirror's URL") from None


def builds_of(repodata: Repodata, name: str) -> list[rattler.RepoDataRecord]:
    return [record for one in repodata for record in one.load_records(rattler.PackageName(name))]


def _file(record: rattler.RepoDataRecord) -> str:
    return f"{record.url.rsplit('/', 2)[-2]}/{record.file_name}"


def _match_spec(text: str, repodata: Repodata, profile: Profile) -> rattler.MatchSpec:
    name = conda_name(text)
    where = profile.where("python") if name == "python" else profile.where("conda", text)
    try:
        spec = rattler.MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise InputError(f"{text!r} is not a conda package: {error}", where=where, fix="write NAME=VERSION") from None
    builds = builds_of(repodata, name)
    if not builds:
        names = [str(other) for one in repodata for other in one.package_names()]
        fix = did_you_mean(name, names) or "take it from pip or apt"
        raise InputError(f"conda-forge has no package {name} for {profile.platform}", where=where, fix=fix)
    if not any(map(spec.matches, builds)):
        versions = list(dict.fromkeys(str(record.version) for record in sorted(builds, key=lambda one: one.version)))
        series = ".".join(text.removeprefix(name).lstrip("=<>~ ").split(".")[:2])
        near = [version for version in versions if version.startswith(f"{series}.")] or versions
        cause = f"conda-forge has no {text} for {profile.platform}"
        raise InputError(cause, where=where, fix=f"use one that it has, such as {', '.join(near[-8:])}")
    return spec


def _cutoff(as_of: str, specs: Iterable[rattler.MatchSpec], repodata: Repodata, profile: Profile) -> datetime.datetime:
    """The end of the day `as_of`; or later, for an exact version that conda-forge only built afterwards."""
    day = datetime.timedelta(days=1)
    cutoff = asked = datetime.datetime.fromisoformat(f"{as_of}T00:00:00+00:00") + day
    for spec in specs:
        matching = [record for record in builds_of(repodata, conda_name(str(spec))) if spec.matches(record)]
        first = min(record.timestamp or asked for record in matching)
        if first > asked and len({str(record.version) for record in matching}) == 1:
            late = f"conda-forge first built {matching[0].name.normalized} {matching[0].version} on {first:%Y-%m-%d}"
            progress.warn(f"{profile.where('as_of')}: {late}, so conda packages are taken as of that day")
            cutoff = max(cutoff, first + day)
    return cutoff


def _closure(records: dict[str, rattler.RepoDataRecord], roots: Iterable[str], skip: tuple[str, ...]) -> set[str]:
    """The names of `roots` and of all that they depend on."""
    found: set[str] = set()
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in records and name not in found and name not in skip:
            found.add(name)
            pending += map(conda_name, records[name].depends)
    return found


def _hash_by_download(record: rattler.RepoDataRecord, fetcher: Fetcher) -> str:
    places = [f"{channel}/{_file(record)}" for channel in fetcher.channel_urls(DEFAULT_CHANNEL)]
    return fetcher.downloader.file(fetcher.http("conda"), places, record.file_name, None, record.size or 0)


def _shortened(text: str) -> str:
    """The solver's account, indented, and without the middle of a long line or of a long list."""
    lines = [
        line if len(line) <= 2 * _LINE_END else f"{line[:_LINE_END]} … {line[-_LINE_END:]}"
        for line in text.splitlines()
    ]
    if len(lines) > 2 * _LIST_END:
        lines = [*lines[:_LIST_END], "…", *lines[-_LIST_END:]]
    return "\n".join(f"  {line}" for line in lines if line.strip())
