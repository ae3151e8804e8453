"""apt's lists of repositories, in both of their forms."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

_COMMENT = re.compile(r"(?m)^\s*#.*\n?")
_DEB_LINE = re.compile(
    r"(?m)^\s*deb\s+"
    r"(\[.*?\]\s*)?"  # options
    r"(\S+)\s+(\S+)"  # the URL and the suite
    r"([^#\n]*)"  # components
)


class Repository(Struct, frozen=True):
    """One suite at one address. `trusted` means that apt is told not to check its signature."""

    url: str
    suite: str
    components: tuple[str, ...]
    trusted: bool = False


def parse_sources(name: str, text: str) -> Iterator[Repository]:
    """The binary repositories in a sources.list, or in a .sources file."""
    text = _COMMENT.sub("", text)
    return _from_stanzas(text) if name.endswith(".sources") else _from_lines(text)


def _from_lines(text: str) -> Iterator[Repository]:
    for options, url, suite, components in _DEB_LINE.findall(text):
        yield Repository(url.rstrip("/"), suite, tuple(components.split()), trusted="trusted=yes" in options)


def _from_stanzas(text: str) -> Iterator[Repository]:
    from debian.deb822 import Deb822

    for stanza in Deb822.iter_paragraphs(text.splitlines(), use_apt_pkg=False):
        if "deb" not in stanza.get("Types", "").split() or stanza.get("Enabled", "yes").lower() == "no":
            continue
        components = tuple(stanza.get("Components", "").split())
        for url in stanza.get("URIs", "").split():
            for suite in stanza.get("Suites", "").split():
                yield Repository(url.rstrip("/"), suite, components, trusted=stanza.get("Trusted") == "yes")
