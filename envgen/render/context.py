"""A Dockerfile together with the files that it copies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from envgen.lock.entry import Entry
from envgen.lock.file import lock_text
from envgen.profile.export import as_in_image, profile_yaml
from envgen.profile.keys import Profile
from envgen.text.urls import file_name

if TYPE_CHECKING:
    from envgen.files.archives import Entry as TarEntry
    from envgen.local.files import LocalFiles
    from envgen.local.selection import Selection


def record_files(profile: Profile, entry: Entry | None) -> dict[str, bytes]:
    """The profile and lock that an image carries. Local files appear by name only."""
    lock = {"profile.lock": lock_text([entry]).encode()} if entry else {}
    return {"profile.yaml": profile_yaml(as_in_image(profile), file_name).encode(), **lock}


@dataclass
class Context:
    profile: Profile
    dockerfile: str = ""
    files: dict[str, Path | bytes] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)
    """Those of `files` that are the directories of sources."""

    def add(self, path: str, *, source: bool = False) -> str:
        """Take in a user's file or directory, and give a pattern for it that needs no quoting.

        It keeps its name, since that is the one it gets if it is copied into a directory.
        """
        folder = f"envgen/files/{sum(isinstance(item, Path) for item in self.files.values()) + 1}"
        own_name = Path(path).name or "root"
        name = f"{folder}/{own_name}"
        self.files[name] = Path(path)
        if source:
            self.sources.add(name)
        return f"{folder}/{re.sub(r'[^A-Za-z0-9_.+-]+', '*', own_name)}"

    def selections(self, hashed: LocalFiles | None = None) -> dict[str, Selection]:
        """What is taken of each of the user's files and directories: as it is now, or as it was `hashed`."""
        from envgen.local.selection import Selection

        return {
            name: hashed.selection(str(origin))
            if hashed and name not in self.sources
            else Selection(str(origin), self.profile, source=name in self.sources)
            for name, origin in self.files.items()
            if isinstance(origin, Path)
        }

    def entries(self, selections: dict[str, Selection], recipe: str = "Dockerfile") -> Iterator[TarEntry]:
        """The Dockerfile, under the name `recipe`, and its files."""
        from envgen.files.archives import bytes_entry

        for name, content in {recipe: self.dockerfile.encode(), **self.files}.items():
            yield from selections[name].entries(name) if isinstance(content, Path) else [bytes_entry(name, content)]
