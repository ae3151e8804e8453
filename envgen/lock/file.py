"""Lock files: where they lie, and their text, which is sorted JSON with one package to a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from envgen.errors import InputError
from envgen.files.reading import read_text
from envgen.lock.entry import FORMAT, Entry, Lock
from envgen.lock.migration import without_credentials
from envgen.lock.request import inputs_hash
from envgen.profile.keys import Profile

MAX_BYTES = 64_000_000


class _Header(msgspec.Struct):
    format: int


def lock_path(profile: Profile) -> Path:
    """Where the profile's lock is written: beside it, or for a built-in profile in the working directory."""
    return Path(f"{profile.name}.lock").absolute() if profile.builtin else Path(profile.path).with_suffix(".lock")


def parse_lock(text: str, where: object) -> Lock:
    fix = "restore it from version control, or delete it and run `envgen lock`"
    try:
        if (version := msgspec.json.decode(text, type=_Header).format) != FORMAT:
            cause = f"this is lock format {version}, and this envgen reads format {FORMAT}"
            raise InputError(cause, where=where, fix="upgrade envgen")
        return msgspec.json.decode(text, type=Lock)
    except (msgspec.DecodeError, RecursionError) as error:
        conflict, byte = re.search(r"(?m)^<{7}", text), re.search(r"\(byte (\d+)\)", str(error))
        if position := conflict.start() + 1 if conflict else int(byte[1]) + 1 if byte else 0:
            where = f"{where}:{text.count(chr(10), 0, position - 1) + 1}"
        cause = "holds an unfinished merge" if conflict else f"is not an envgen lock: {error}"
        raise InputError(cause, where=where, fix=fix) from None


def read_lock(path: Path) -> Lock:
    return parse_lock(read_text(path, limit=MAX_BYTES), path)


def lock_text(entries: Iterable[Entry]) -> str:
    blocks = []
    for entry in sorted(entries, key=lambda entry: (entry.route, entry.platform, sorted(entry.set.items()))):
        fields = []
        for key, value in msgspec.to_builtins(entry).items():
            text = json.dumps(value, sort_keys=isinstance(value, dict) and key != "base")
            if key in ("sources", "packages"):
                text = "[\n" + ",\n".join(f"        {json.dumps(item)}" for item in value) + "\n      ]"
            fields.append(f'      "{key}": {text}')
        blocks.append("    {\n" + ",\n".join(fields) + "\n    }")
    return f'{{\n  "format": {FORMAT},\n  "entries": [\n' + ",\n".join(blocks) + "\n  ]\n}\n"


def own_entries(profile: Profile) -> list[Entry]:
    """The profile's entries. Those in the working directory replace the ones that ship with a built-in profile."""
    paths = dict.fromkeys([lock_path(profile), Path(profile.path).with_suffix(".lock")])
    entries: list[Entry] = []
    for path in filter(Path.exists, paths):
        taken = list(map(slot, entries))
        read = (without_credentials(entry, profile) for entry in read_lock(path).entries)
        entries += [entry for entry in read if slot(entry) not in taken]
    return entries


def slot(entry: Entry) -> tuple[str, str, dict[str, str]]:
    """A lock has one entry for each of these."""
    return entry.route, entry.platform, entry.set


def matching_entries(profile: Profile) -> list[Entry]:
    """The entries whose `inputs` are the profile's, nearest first. `lock_state` says whether one is current."""
    inputs = inputs_hash(profile)
    return [entry for entry in _nearest_first(profile, own_entries(profile)) if entry.inputs == inputs]


def current_entry(profile: Profile) -> Entry | None:
    """The nearest of `matching_entries`, whatever has become of pip's options and of local files."""
    return next(iter(matching_entries(profile)), None)


def related_entries(profile: Profile) -> Iterator[Entry]:
    """Entries whose choices a new one should keep where it can: the profile's own, and then its parents'."""
    yield from _nearest_first(profile, own_entries(profile))
    from envgen.data.paths import PROFILES

    for parent in map(Path, profile.parents):
        beside = parent.with_suffix(".lock")
        for path in filter(Path.exists, [Path(beside.name), beside] if parent.parent == PROFILES else [beside]):
            yield from _nearest_first(profile, read_lock(path).entries)


def _nearest_first(profile: Profile, entries: Iterable[Entry]) -> list[Entry]:
    return sorted(
        (entry for entry in entries if entry.platform == profile.platform),
        key=lambda entry: (entry.route != profile.route, len(entry.set.items() ^ profile.overrides.items())),
    )
