"""Running uv's resolver for the image's Python and platform, with pip's configuration, which uv does not read."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from uv import find_uv_bin

from envgen.fetch.fetcher import Fetcher
from envgen.fetch.http import certificate_files
from envgen.profile.specs import distribution_of, pip_location, pip_name
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.uv_indexes import index_settings
from envgen.text.credentials import public, redact, without_login

# uv learns an sdist's dependencies by running its setup.py on the host: somebody else's code, under the wrong Python.
# This file ends any such process as it starts, and the caller reads the sdist instead.
_REFUSE_BUILDS = "import os\nos._exit(1)\n"


@dataclass(frozen=True)
class Target:
    python: str
    machine: str
    glibc: str
    as_of: str | None
    refresh: bool

    @property
    def platform(self) -> str:
        """The newest of uv's platforms that the image's C library can run."""
        minor = int(self.glibc.split(".")[1])
        return f"{self.machine}-manylinux_2_{min(minor, 40) if minor >= 31 else 28 if minor >= 28 else 17}"


@dataclass
class Question:
    requirements: list[str]
    preferred: Mapping[str, str]
    constraints: list[str] = field(default_factory=list)
    excluded: Iterable[str] = ()
    no_binary: Sequence[str] = ()
    only_binary: set[str] = field(default_factory=set)
    metadata: list[dict[str, Any]] = field(default_factory=list)
    prereleases: bool = False
    no_deps: bool = False


class UvError(Exception):
    """uv found no answer. The text is its own explanation."""


class _Outcome(NamedTuple):
    packages: list[dict[str, Any]]
    error: str | None
    undated: set[str]
    """The projects that lost files to `as_of` for want of an upload date."""


def compile_requirements(question: Question, target: Target, owners: Owners) -> list[dict[str, Any]]:
    """The `packages` of the pylock.toml that uv writes, each from the index that owns it."""
    direct = set(map(pip_name, question.requirements))
    owners.prepare(direct)
    while True:
        packages, error, undated = _run(question, target, owners)
        met = [package["name"] for package in packages] if error is None else _projects_named(error)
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


def _run(question: Question, target: Target, owners: Owners) -> _Outcome:
    fetcher = owners.fetcher
    with fetcher.store.scratch() as directory:
        directory.chmod(0o700)  # the URLs of indexes may hold passwords
        (directory / "sitecustomize.py").write_text(_REFUSE_BUILDS)
        cache = directory / "cache" if _has_tokens(fetcher) else fetcher.store.directory("envgen-uv")
        (directory / "pyproject.toml").write_bytes(msgspec.toml.encode(_project(question, owners, cache)))
        (directory / "constraints.txt").write_text("\n".join(question.constraints), encoding="utf-8")
        # A marker that is never true drops a package from the graph.
        (directory / "overrides.txt").write_text("".join(f"{name}; os_name == 'none'\n" for name in question.excluded))
        pins = [{"name": name, "version": version} for name, version in question.preferred.items()]
        output = directory / "pylock.toml"
        output.write_bytes(msgspec.toml.encode({"lock-version": "1.0", "created-by": "envgen", "packages": pins}))
        done = subprocess.run(
            [
                find_uv_bin(),
                "pip",
                "compile",
                "pyproject.toml",
                f"--cache-dir={cache}",
                *_options(question, target, fetcher),
            ],
            cwd=directory,
            env=_environment(fetcher, directory),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            error = redact(re.sub(r"(?ms)\A.*?^(?=error:)", "", done.stderr).strip())
            return _Outcome([], error, _undated(done.stderr))
        packages: list[dict[str, Any]] = msgspec.toml.decode(output.read_bytes()).get("packages", [])
        for file in (file for package in packages for file in files_of(package) if "path" in file):
            file["url"] = (directory / file["path"]).resolve().as_uri()
        return _Outcome(packages, None, _undated(done.stderr))


def _has_tokens(fetcher: Fetcher) -> bool:
    """uv keeps logins out of its cache, but not the rest of a URL. The store must hold no token, as CI uploads it."""
    profile = fetcher.profile
    return any(without_login(url) != public(profile.public(url)) for url in fetcher.pip.network.logins)


def files_of(package: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [*package.get("wheels", []), *filter(None, [package.get("sdist"), package.get("archive")])]


def _project(question: Question, owners: Owners, cache: Path) -> dict[str, Any]:
    direct = {pip_name(spec) for spec in question.requirements if not pip_location(spec)}
    settings = index_settings(owners, direct, cache)
    settings["dependency-metadata"] = question.metadata
    project = {"name": "the-profile", "version": "0", "dependencies": question.requirements}
    return {"project": project, "tool": {"uv": settings}}


def _options(question: Question, target: Target, fetcher: Fetcher) -> list[str]:
    switches = {
        "--no-deps": question.no_deps,
        "--prerelease=allow": question.prereleases,
        "--offline": fetcher.offline,
        "--refresh": target.refresh and not fetcher.offline,
    }
    by_url = [] if fetcher.offline else [pip_name(spec) for spec in question.requirements if pip_location(spec)]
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
        *(f"--allow-insecure-host={host}" for host in fetcher.pip.network.insecure_hosts),
        *(switch for switch, wanted in switches.items() if wanted),
    ]


def _environment(fetcher: Fetcher, directory: Path) -> dict[str, str]:
    """The proxy goes in variables, where other users of the machine cannot see its password."""
    pip = fetcher.pip
    bundle = b"\n".join(Path(path).read_bytes() for path in certificate_files(pip.network))
    (directory / "ca.pem").write_bytes(bundle)
    values = {
        "UV_HTTP_TIMEOUT": os.environ.get("ENVGEN_HTTP_TIMEOUT", "").partition(".")[0].lstrip("0"),
        "UV_NO_WRAP": "1",
        "UV_NO_SYSTEM_CONFIG": "1",
        "XDG_CONFIG_HOME": str(directory),  # the user's uv.toml must not change what a profile means
        "SSL_CERT_FILE": str(directory / "ca.pem") if bundle else None,
        "SSL_CLIENT_CERT": pip.network.client_certificate,
        "HTTP_PROXY": pip.network.proxy,
        "HTTPS_PROXY": pip.network.proxy,
        "PYTHONPATH": str(directory),
    }
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("UV_")}
    return inherited | {key: value for key, value in values.items() if value}
