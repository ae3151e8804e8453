"""Running uv's resolver for the image's Python and platform, with pip's configuration, which uv does not read."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from uv import find_uv_bin

from envgen.credentials import public
from envgen.fetch.fetcher import Fetcher
from envgen.fetch.http import certificate_files
from envgen.profile.specs import pip_name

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
    no_binary: Iterable[str] = ()
    only_binary: set[str] = field(default_factory=set)
    metadata: list[dict[str, Any]] = field(default_factory=list)
    no_deps: bool = False


class UvError(Exception):
    """uv found no answer. The text is its own explanation."""


def compile_requirements(question: Question, target: Target, fetcher: Fetcher) -> list[dict[str, Any]]:
    """The `packages` of the pylock.toml that uv writes."""
    with fetcher.store.scratch() as directory:
        (directory / "sitecustomize.py").write_text(_REFUSE_BUILDS)
        (directory / "pyproject.toml").write_bytes(msgspec.toml.encode(_project(question, fetcher)))
        (directory / "constraints.txt").write_text("\n".join(question.constraints), encoding="utf-8")
        # A marker that is never true drops a package from the graph.
        (directory / "overrides.txt").write_text("".join(f"{name}; os_name == 'none'\n" for name in question.excluded))
        pins = [{"name": name, "version": version} for name, version in question.preferred.items()]
        output = directory / "pylock.toml"
        output.write_bytes(msgspec.toml.encode({"lock-version": "1.0", "created-by": "envgen", "packages": pins}))
        done = subprocess.run(
            [find_uv_bin(), "pip", "compile", "pyproject.toml", *_options(question, target, fetcher)],
            cwd=directory,
            env=_environment(fetcher, directory),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise UvError(public(re.sub(r"(?ms)\A.*?^(?=error:)", "", done.stderr).strip()))
        packages: list[dict[str, Any]] = msgspec.toml.decode(output.read_bytes()).get("packages", [])
        for file in (file for package in packages for file in files_of(package) if "path" in file):
            file["url"] = (directory / file["path"]).resolve().as_uri()
        return packages


def files_of(package: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [*package.get("wheels", []), *filter(None, [package.get("sdist"), package.get("archive")])]


def _project(question: Question, fetcher: Fetcher) -> dict[str, Any]:
    own = fetcher.profile.pip_index
    names = {url: f"index-{number}" for number, url in enumerate(dict.fromkeys(own.values()))}
    # An index applies only to direct requirements; the caller lists an indirect one when it needs that.
    direct = set(map(pip_name, question.requirements))
    settings = {
        "index": [{"name": name, "url": url, "explicit": True} for url, name in names.items()],
        "sources": {package: {"index": names[url]} for package, url in own.items() if package in direct},
        "dependency-metadata": question.metadata,
    }
    project = {"name": "the-profile", "version": "0", "dependencies": question.requirements}
    return {"project": project, "tool": {"uv": settings}}


def _options(question: Question, target: Target, fetcher: Fetcher) -> list[str]:
    switches = {
        "--no-deps": question.no_deps,
        "--no-index": fetcher.pip.no_index,
        "--offline": fetcher.offline,
        "--refresh": target.refresh and not fetcher.offline,
    }
    return [
        *("--output-file=pylock.toml", "--constraints=constraints.txt", "--overrides=overrides.txt"),
        *("--no-build-isolation", "--no-python-downloads", "--color=never", "--no-progress"),
        "--index-strategy=unsafe-best-match",  # as pip chooses among several indexes
        f"--python={sys.executable}",
        f"--python-version={target.python}",
        f"--python-platform={target.platform}",
        f"--cache-dir={fetcher.store.directory('envgen-uv')}",
        *([f"--exclude-newer={target.as_of}T23:59:59Z"] if target.as_of else []),
        *(f"--no-binary={name}" for name in question.no_binary),
        *(f"--only-binary={name}" for name in sorted(question.only_binary)),
        *(f"--allow-insecure-host={host}" for host in fetcher.pip.network.insecure_hosts),
        *(switch for switch, wanted in switches.items() if wanted),
    ]


def _environment(fetcher: Fetcher, directory: Path) -> dict[str, str]:
    """URLs go in variables, where other users of the machine cannot see their passwords."""
    pip = fetcher.pip
    bundle = b"\n".join(Path(path).read_bytes() for path in certificate_files(pip.network))
    (directory / "ca.pem").write_bytes(bundle)
    values = {
        "UV_DEFAULT_INDEX": pip.index,
        "UV_INDEX": " ".join(pip.extra_indexes),
        "UV_FIND_LINKS": ",".join(
            place if "://" in place else Path(place).absolute().as_uri() for place in pip.find_links
        ),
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
