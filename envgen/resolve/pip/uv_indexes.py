"""The settings that make uv take each project from its own index."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from envgen.fetch.indexes import Index, Listed
from envgen.files.hashing import value_hash
from envgen.files.writing import write_atomic
from envgen.resolve.pip.owners import Owners


def index_settings(owners: Owners, direct: set[str], cache: Path) -> dict[str, Any]:
    """`index` and `sources` for [tool.uv]. uv applies a source only to a direct requirement."""
    ranked = list(owners.indexes)
    if owners.pages or not ranked:
        ranked.insert(0, Index(_write_index(owners.pages, cache).as_uri()))
    indexes = [_setting(index, f"index-{number}") for number, index in enumerate(ranked)]
    indexes[-1]["default"] = True  # in place of uv's own
    own = owners.fetcher.own_indexes
    names = {index: f"own-{number}" for number, index in enumerate(dict.fromkeys(own.values()))}
    indexes += [_setting(index, name) | {"explicit": True} for index, name in names.items()]
    sources = {name: {"index": names[own[name]]} for name in (own.keys() & direct) - owners.pages.keys()}
    return {"index": indexes, "sources": sources}


def _setting(index: Index, name: str) -> dict[str, Any]:
    if index.flat:
        return {"name": name, "url": index.url, "format": "flat"}
    setting = {"name": name, "url": index.url.rstrip("/")}
    return setting | {"ignore-error-codes": [403]} if index.is_known_publisher else setting


def _write_index(pages: Mapping[str, Sequence[Listed]], cache: Path) -> Path:
    """An index on disk that links to files elsewhere. It is named for its contents, as uv's cache goes by its URL."""
    root = cache / "envgen-indexes" / value_hash(pages)[:16]
    root.mkdir(parents=True, exist_ok=True)
    for name, files in pages.items():
        write_atomic(root / name / "index.html", "".join(map(_link, files)))
    return root


def _link(file: Listed) -> str:
    attributes = {
        "href": file.url + (f"#sha256={file.sha256}" if file.sha256 else ""),
        "data-core-metadata": "true" if file.has_metadata else None,
        "data-requires-python": file.requires_python,
        "data-upload-time": file.uploaded,
        "data-yanked": "yanked" if file.yanked else None,
    }
    text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<a {text}>{escape(file.file)}</a>\n"
