"""Where Debian packages come from: the host's apt configuration, and the snapshot service."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from envgen.data.distributions import default_distribution
from envgen.debian.sources import Repository, parse_sources
from envgen.fetch.settings import Network

MIRROR_VARIABLES = {"debian": "ENVGEN_DEBIAN_MIRROR", "debian-security": "ENVGEN_DEBIAN_SECURITY_MIRROR"}
# A mirror of any release also holds the one we use. Third parties borrow these names, but seldom with `main`.
_DEBIAN_SUITE = re.compile(
    r"(?:buster|bullseye|bookworm|trixie|forky|duke|sid|(?:old)*stable|testing|unstable)(-updates|-security|/updates)?"
)


def host_mirrors(archive: str) -> list[str]:
    """The user's mirrors of `archive`, which is debian or debian-security."""
    if named := os.environ.get(MIRROR_VARIABLES[archive]):
        return [url.rstrip("/") for url in named.split()]
    found: list[str] = []
    for repository in _host_repositories(_apt_directory()):
        suite = _DEBIAN_SUITE.fullmatch(repository.suite)
        security = bool(suite and suite[1] in ("-security", "/updates"))
        if suite and "main" in repository.components and security == (archive == "debian-security"):
            found += [url.rstrip("/") for url in _urls_of(repository) if url.startswith(("http", "file:"))]
    # A vendor's repository that passes the test above is rarely in a directory named as Debian's are.
    found = list(dict.fromkeys(found))
    return [url for url in found if "debian" in url.rpartition("/")[2]] or found


def _urls_of(repository: Repository) -> list[str]:
    """A source may name a file that lists its mirrors."""
    if not repository.url.startswith("mirror+file:"):
        return [repository.url]
    return re.findall(r"(?m)^(\w+://\S+)", _text(Path(repository.url.removeprefix("mirror+file:"))))


def debian_mirrors(archive: str, timestamp: str | None) -> list[str]:
    """Every place to look, in order: the user's mirrors, and then the snapshot of that time."""
    if not timestamp:
        return host_mirrors(archive)
    snapshots = os.environ.get("ENVGEN_DEBIAN_SNAPSHOTS") or default_distribution().snapshots
    return [*host_mirrors(archive), f"{snapshots.rstrip('/')}/{archive}/{timestamp}"]


def apt_network() -> Network:
    directory = _apt_directory()
    files = [*sorted(directory.glob("apt.conf.d/*")), directory / "apt.conf", Path(os.environ.get("APT_CONFIG", ""))]
    text = re.sub(r"(?m)^\s*(//|#).*", "", "\n".join(map(_text, files)))
    proxies = re.findall(r'(?i)Acquire(?:::|\s*\{\s*)https?(?:::|\s*\{\s*)Proxy\s+"(\w+://[^"]+)"', text)
    logins = [directory / "auth.conf", *sorted(directory.glob("auth.conf.d/*.conf"))]
    return Network(
        proxy=proxies[-1] if proxies else None,
        certificates=tuple(re.findall(r'(?i)CaInfo\s+"([^"]+)"', text)),
        netrc_files=tuple(str(path) for path in logins if os.path.isfile(path)),
    )


def _apt_directory() -> Path:
    moved = re.search(r'(?mi)^\s*Dir::Etc\s+"([^"]+)"', _text(Path(os.environ.get("APT_CONFIG", ""))))
    return Path("/", moved[1] if moved else "etc/apt")


@cache
def _host_repositories(directory: Path) -> tuple[Repository, ...]:
    parts = [path for path in sorted(directory.glob("sources.list.d/*")) if path.suffix in (".list", ".sources")]
    return tuple(
        found for path in [directory / "sources.list", *parts] for found in parse_sources(path.name, _text(path))
    )


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
