"""apt's lists of repositories, in both of their forms."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct


class Repository(Struct, frozen=True):
    url: str
    suite: str
    components: tuple[str, ...]
    trusted: bool = False


def parse_sources(name: str, text: str) -> Iterator[Repository]:
    """The binary repositories in a sources.list, or in a .sources file."""
    text = re.sub(r"(?m)^\s*#.*\n?", "", text)
    if not name.endswith(".sources"):
        for options, url, suite, components in re.findall(r"(?m)^\s*deb\s+(\[.*?\]\s*)?(\S+)\s+(\S+)([^#\n]*)", text):
            yield Repository(url.rstrip("/"), suite, tuple(components.split()), "trusted=yes" in options)
        return
    from debian.deb822 import Deb822

    for stanza in Deb822.iter_paragraphs(text.splitlines(), use_apt_pkg=False):
        if "deb" in stanza.get("Types", "").split() and stanza.get("Enabled", "yes").lower() != "no":
            for url in stanza.get("URIs", "").split():
                for suite in stanza.get("Suites", "").split():
                    parts = tuple(stanza.get("Components", "").split())
                    yield Repository(url.rstrip("/"), suite, parts, stanza.get("Trusted") == "yes")
