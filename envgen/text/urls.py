"""Small facts about URLs."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit


def is_url(text: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text) is not None


def file_name(location: str) -> str:
    """The last part of a URL or a path."""
    path = unquote(urlsplit(location).path) if is_url(location) else location
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def path_of(url: str) -> Path:
    """The path that a file: URL stands for."""
    from urllib.request import url2pathname  # slow to import

    return Path(url2pathname(urlsplit(url).path))
