"""Asking uv's resolver about the image's Python and platform, with pip's configuration, which uv does not read."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from envgen.fetch.fetcher import Fetcher
from envgen.fetch.uv import cache_directory, run_uv
from envgen.profile.requirement import distribution_of, pip_name, requirements
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.uv_indexes import index_settings
from envgen.text.credentials import redact
from envgen.text.urls import file_name

_MANYLINUX_MINORS = (17, 28, *range(31, 41))  # those that uv has a platform for


@dataclass(frozen=True)
class Interpreter:
    """What packages are resolved for."""

    python: str
    machine: str
    glibc: str
    as_of: str | None
    refresh: bool

    @property
    def platform(self) -> str:
        """The newest of uv's platforms that the image's C library can run."""
        minor = int(self.glibc.split(".")[1])
        usable = [known for known in _MANYLINUX_MINORS if known <= minor]
        return f"{self.machine}-manylinux_2_{max(usable, default=_MANYLINUX_MINORS[0])}"


@dataclass
class Question:
    """One resolution. `preferred` are versions to keep, and `metadata` describes the sdists met so far."""

    requirements: list[str]
    preferred: Mapping[str, str]
    constraints: list[str] = field(default_factory=list)
    excluded: Iterable[str] = ()
    no_binary: Sequence[str] = ()
    only_binary: set[str] = field(default_factory=set)
    metadata: list[dict[str, Any]] = field(default_factory=list)
    prereleases: bool = False
    no_deps: bool = False


class ResolvedFile(Struct):
    """A file in the pylock.toml that uv writes. `packaging.pylock` would refuse one whose index gives no hash."""

    url: str = ""
    path: str | None = None
    size: int | None = None
    hashes: dict[str, str] = {}

    @property
    def name(self) -> str:
        return file_name(self.url)


class Resolved(Struct):
    """A package in that file, with every file of that version that uv would take."""

    name: str
    version: str
    wheels: list[ResolvedFile] = []
    sdist: ResolvedFile | None = None
    archive: ResolvedFile | None = None
    """The file that a requirement names by URL or path."""

    @property
    def files(self) -> list[ResolvedFile]:
        return [*self.wheels, *filter(None, [self.sdist, self.archive])]


class _Pylock(Struct):
    packages: list[Resolved] = []


class UvError(Exception):
    """uv found no answer. The text is its own explanation."""


class _Outcome(NamedTuple):
    """One run of uv: its packages, or else its error."""

    packages: list[Resolved]
    error: str | None
    undated: set[str]
    """The projects that lost files to `as_of` for want of an upload date."""


def compile_requirements(question: Question, target: Interpreter, owners: Owners) -> list[Resolved]:
    """The `packages` of the pylock.toml that uv writes, each from the index that owns it."""
    direct = set(map(pip_name, question.requirements))
    owners.prepare(direct)
    while True:
        packages, error, undated = _run(question, target, owners)
        met = [package.name for package in packages] if error is None else _projects_named(error)
        if owners.review(met, undated, direct):
            continue
        if error is not None:
            raise UvError(error)
        return packages


def _projects_named(error: str) -> set[str]:
    """The projects in uv's account of a conflict."""
    with_versions = re.findall(r"(?<![\w.=<>/-])([a-z0-9][a-z0-9-]*)(?:\[[^]]*\])?(?:\{[^}]*\})?[<>=!~]", error)
    bare = re.findall(r"(?:depends? on|versions? of) ([a-z0-9][a-z0-9-]*)", error)
    absent = re.findall(r"([a-z0-9][a-z0-9-]*) was not found", error)
    return {*with_versions, *bare, *absent}


def _undated(messages: str) -> set[str]:
    files = re.findall(r"([^\s`]+)`? is missing an upload date", messages)
    return {found[0] for found in map(distribution_of, files) if found}


def _run(question: Question, target: Interpreter, owners: Owners) -> _Outcome:
    fetcher = owners.fetcher
    with fetcher.store.scratch() as directory:
        directory.chmod(0o700)  # the URLs of indexes may hold passwords
        _write_question(question, owners, directory)
        done = run_uv(["pip", "compile", "pyproject.toml", *_options(question, target, fetcher)], directory, fetcher)
        if done.returncode:
            error = redact(re.sub(r"(?ms)\A.*?^(?=error:)", "", done.stderr).strip())
            return _Outcome([], error, _undated(done.stderr))
        packages = msgspec.toml.decode((directory / "pylock.toml").read_bytes(), type=_Pylock).packages
        for package in packages:
            for file in package.files:
                if file.path:
                    file.url = (directory / file.path).resolve().as_uri()
        return _Outcome(packages, None, _undated(done.stderr))


def _write_question(question: Question, owners: Owners, directory: Path) -> None:
    project = _project(question, owners, cache_directory(directory, owners.fetcher))
    (directory / "pyproject.toml").write_bytes(msgspec.toml.encode(project))
    (directory / "constraints.txt").write_text("\n".join(question.constraints), encoding="utf-8")
    # A marker that is never true drops a package from the graph.
    (directory / "overrides.txt").write_text("".join(f"{name}; os_name == 'none'\n" for name in question.excluded))
    # uv prefers the versions in its output file.
    pins = [{"name": name, "version": version} for name, version in question.preferred.items()]
    earlier = {"lock-version": "1.0", "created-by": "envgen", "packages": pins}
    (directory / "pylock.toml").write_bytes(msgspec.toml.encode(earlier))


def _project(question: Question, owners: Owners, cache: Path) -> dict[str, Any]:
    direct = {one.name for one in requirements(question.requirements) if not one.location}
    settings = index_settings(owners, direct, cache)
    settings["dependency-metadata"] = question.metadata
    project = {"name": "the-profile", "version": "0", "dependencies": question.requirements}
    return {"project": project, "tool": {"uv": settings}}


def _options(question: Question, target: Interpreter, fetcher: Fetcher) -> list[str]:
    switches = {
        "--no-deps": question.no_deps,
        "--prerelease=allow": question.prereleases,
        "--refresh": target.refresh and not fetcher.offline,
    }
    by_url = [] if fetcher.offline else [one.name for one in requirements(question.requirements) if one.location]
    return [
        *("--output-file=pylock.toml", "--constraints=constraints.txt", "--overrides=overrides.txt"),
        *("--no-build-isolation", "--no-python-downloads", "--color=never", "--no-progress"),
        "--index-strategy=first-index",
        f"--python={sys.executable}",
        f"--python-version={target.python}",
        f"--python-platform={target.platform}",
        *([f"--exclude-newer={target.as_of}T23:59:59Z"] if target.as_of else []),
        *(f"--no-binary={name}" for name in question.no_binary),
        *(f"--only-binary={name}" for name in sorted(question.only_binary)),
        *(f"--refresh-package={name}" for name in by_url),
        *(switch for switch, wanted in switches.items() if wanted),
    ]
