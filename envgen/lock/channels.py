"""conda channels. A lock has their names, and never their URLs."""

from __future__ import annotations

import importlib.util
from contextlib import suppress
from functools import cache

from envgen import __version__
from envgen.files.hashing import value_hash
from envgen.store import Store
from envgen.store.records import DEFAULTS

DEFAULT_CHANNEL = "conda-forge"


@cache
def channel_url(name: str = DEFAULT_CHANNEL) -> str:
    """Where rattler has a channel. The store remembers it: importing rattler would double the time of `render`."""
    store = Store()
    rattler_file = getattr(importlib.util.find_spec("rattler"), "origin", None)
    key = value_hash(rattler_file, __version__, name)
    with suppress(OSError):
        if known := store.recall(DEFAULTS, key):
            return known
    from rattler import Channel

    url = str(Channel(name).base_url).rstrip("/")
    with suppress(OSError):
        store.remember(DEFAULTS, key, url)
    return url
