"""Small facts about URLs."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit


def is_url(text: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text) is not None


def file_name(location: str) -> str:
    """The last part of a URL or a path."""
    path = unquote(urlsplit(location).path) if is_url(location) else location
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]
