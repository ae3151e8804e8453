"""Which files of a directory are inputs: not those that are ignored, secret or envgen's own."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from envgen.data.paths import BUILT_IN_FILES
from envgen.data.tables import load_table
from envgen.errors import InputError
from envgen.files.archives import TarEntry, directory, plain_mode, regular, symlink
from envgen.files.hashing import BYTECODE
from envgen.files.reading import decode
from envgen.local.outputs import head_of, is_own_entry, is_own_file, is_receiving_output
from envgen.profile.document import MAX_BYTES
from envgen.profile.keys import Profile
from envgen.text.credentials import holds_concealed, holds_credential, sets_credential

if TYPE_CHECKING:
    from envgen.engine.dockerignore import IgnoreFile

_LARGEST_SEARCHED = MAX_BYTES


class Item(NamedTuple):
    name: str
    """Relative to the origin, which is itself the empty name."""
    mode: int
    """With the file's type."""
    target: str = ""
    """Of a link."""


class _Found(NamedTuple):
    items: list[Item]
    had_outputs: bool = False
    """Whether files that envgen wrote were left out."""


class Selection:
    """A file that a profile names, or a directory and the inputs below it, in sorted order. Links stay links.

    A source is code to compile: it never has its .git, and its own .dockerignore is about somebody else's image.
    """

    def __init__(self, origin: str, profile: Profile, *, source: bool = False) -> None:
        self.origin = Path(origin)
        self.secrets: list[Path] = []
        """What was left out because it holds credentials."""
        self._source = source
        self._profile, self._real_origin = profile, os.path.realpath(origin)
        self._profile_files = {os.path.realpath(path) for path in (profile.path, *profile.parents, *profile.included)}
        self._already_filtered = _was_chosen_already(self.origin, profile)
        status = self.origin.stat()
        self.is_directory = stat.S_ISDIR(status.st_mode)
        is_filtered_here = self.is_directory and not self._already_filtered
        self._ignore_files = _ignore_files(self.origin, profile, source) if is_filtered_here else []
        self.items = [self._item("", status), *(self._below("").items if self.is_directory else ())]

    def entries(self, name: str) -> Iterator[TarEntry]:
        """Its files as they are now, for a tar in which it is called `name`."""
        for item in self.items:
            text = os.fsencode(item.name).decode("utf-8", "surrogateescape")  # whatever the locale
            inside = posixpath.join(name, text) if text else name
            if stat.S_ISDIR(item.mode):
                yield directory(inside), None
            elif stat.S_ISLNK(item.mode):
                yield symlink(inside, item.target), None
            else:
                with (self.origin / item.name).open("rb") as stream:
                    yield regular(inside, os.fstat(stream.fileno()).st_size, plain_mode(item.mode)), stream

    def _below(self, folder: str, in_secret: bool = False) -> _Found:
        items: list[Item] = []
        had_outputs = False
        for child in sorted(set(os.listdir(self.origin / folder)) - {BYTECODE}, key=os.fsencode):
            with suppress(FileNotFoundError):  # an editor's temporary file has gone again
                found = self._child(posixpath.join(folder, child), in_secret)
                items += found.items
                had_outputs |= found.had_outputs
        return _Found(items, had_outputs)

    def _child(self, name: str, in_secret: bool) -> _Found:
        """The item and all below it. A directory that holds nothing but envgen's outputs counts as one of them."""
        path = self.origin / name
        status = path.lstat()
        is_directory = stat.S_ISDIR(status.st_mode)
        if self._already_filtered:
            return _Found([self._item(name, status), *(self._below(name).items if is_directory else ())])
        ignoring = [file for file in self._ignore_files if file.ignores(name)]
        if ignoring and not (is_directory and all(file.reaches_into(name) for file in ignoring)):
            return _Found([])
        if self._source and path.name == ".git":
            return _Found([])
        head = head_of(path) if stat.S_ISREG(status.st_mode) else b""
        if is_own_entry(path) or is_own_file(head) or is_receiving_output(status):
            return _Found([], had_outputs=True)
        secret = in_secret or self._is_secret(name, status, head)
        secret = secret and not any(file.lets_in(name) for file in self._ignore_files)
        if secret and not (is_directory and any(file.reaches_into(name) for file in self._ignore_files)):
            self.secrets.append(path)
            return _Found([])
        if not is_directory:
            return _Found([self._item(name, status)])
        below = self._below(name, secret)
        if not below.items and (below.had_outputs or ignoring):
            return below
        return _Found([self._item(name, status), *below.items])

    def _is_secret(self, name: str, status: os.stat_result, head: bytes) -> bool:
        known, path = _known_secrets(), self.origin / name
        if known.paths.match(f"/{self.origin.name}/{name}") and not known.harmless.match(f"/{name}"):
            return True
        if not head or status.st_size > _LARGEST_SEARCHED:
            return False
        if os.path.join(self._real_origin, name) in self._profile_files:
            text = decode(path.read_bytes())
            has_private_url = any(url in text for url in self._profile.private_urls.values() if "${" not in url)
            return has_private_url or holds_credential(text) or holds_concealed(text)
        if known.configurations.match(f"/{name}"):
            text = decode(path.read_bytes())
            return holds_credential(text) or sets_credential(text)
        if self._source or not known.beginnings.match(decode(head)):
            return False
        return known.contents.search(decode(path.read_bytes())) is not None

    def _item(self, name: str, status: os.stat_result) -> Item:
        path = self.origin / name
        if stat.S_ISLNK(status.st_mode):
            return Item(name, status.st_mode, os.readlink(path))
        if not stat.S_ISDIR(status.st_mode) and not stat.S_ISREG(status.st_mode):
            fix = "move it out of the way, or list it in .dockerignore"
            raise InputError("is not a file, a directory or a link", where=path, fix=fix)
        return Item(name, status.st_mode)


def _was_chosen_already(origin: Path, profile: Profile) -> bool:
    """A bundle holds just what was chosen when it was made, and a built-in profile just what it needs."""
    places = [*BUILT_IN_FILES, *(Path(stranger).with_suffix(".files") for stranger in profile.strangers)]
    return any(map(origin.is_relative_to, places))


def _ignore_files(origin: Path, profile: Profile, source: bool) -> list[IgnoreFile]:
    """Those from `origin` up to the directory that it shares with the profile, or with a parent that holds it."""
    homes = [Path(path).parent for path in (profile.path, *profile.parents)]
    top = next((home for home in homes if origin.is_relative_to(home)), None)
    top = top or next((above for above in (origin, *origin.parents) if homes[0].is_relative_to(above)), origin)
    folders = [folder for folder in (origin, *origin.parents) if folder.is_relative_to(top)]
    folders = [folder for folder in folders if folder == top or not source]
    paths = [path for folder in folders if (path := folder / ".dockerignore").is_file()]
    if not paths:
        return []
    from envgen.engine.dockerignore import IgnoreFile  # the Docker SDK is slow to import

    return [IgnoreFile(path, origin) for path in paths]


class _KnownSecrets(NamedTuple):
    paths: re.Pattern[str]
    harmless: re.Pattern[str]
    configurations: re.Pattern[str]
    beginnings: re.Pattern[str]
    contents: re.Pattern[str]


@cache
def _known_secrets() -> _KnownSecrets:
    table = load_table("secrets", dict[str, list[str]])

    def endings(patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(translate(f"*/{pattern}") for pattern in patterns), re.IGNORECASE)

    return _KnownSecrets(
        paths=endings(table["paths"]),
        harmless=endings(table["harmless"]),
        configurations=endings(table["configurations"]),
        beginnings=re.compile("|".join(table["beginnings"])),
        contents=re.compile("|".join(table["contents"])),
    )
