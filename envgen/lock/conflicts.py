"""A lock in which git has left conflict markers: its two sides, and one lock that keeps the choices of both."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from envgen.errors import InputError
from envgen.files.git import ask_git
from envgen.files.reading import decode, first_marker
from envgen.lock.choices import Move, choices_of, differences, label_of, subject_of, with_choices
from envgen.lock.entry import Entry, Package
from envgen.lock.format import parse_lock
from envgen.lock.parent_record import records_in, with_records

_MARKER = re.compile(r"(<{7,}|\|{7,}|={7,}|>{7,})(\s|$)")
_SECTION_AFTER = {"<": "ours", "|": "ancestor", "=": "theirs", ">": "shared"}
_NEXT_MARKERS = {"shared": "<", "ours": "|=", "ancestor": "=", "theirs": ">"}
UNRESOLVED_MERGE = "merged"
"""The `inputs` of an entry that has the choices of two sides. It matches no profile, so the entry is stale."""


class MergedEntry(NamedTuple):
    """What the two sides have for one route, platform and set of variables."""

    entry: Entry
    """Unless they agree, it is stale, and only for a resolver to start from."""
    contested: list[Move]
    """Where they chose differently. `entry` has the new choice of each."""
    doubts: tuple[str, ...] = ()
    """What they chose differently with nothing to say which is meant, in words for a warning."""


def merged_entries(text: str, where: Path) -> list[MergedEntry]:
    """The entries of both sides of `text`, which has conflict markers."""
    versions = _versions(text, where)
    try:
        ours, theirs = (parse_lock(versions[side], where).entries for side in ("ours", "theirs"))
    except InputError as error:
        cause = f"holds an unfinished merge, and one side of it {error.cause}"
        raise _unreadable(cause, text, where) from None
    ancestors: Iterable[Entry] = ()
    with suppress(InputError):  # there may be none, and git's own merge of several ancestors may have conflicts too
        ancestors = parse_lock(versions.get("ancestor") or _ancestor_in_git(where), where).entries
    merged = [_merged(entry, _like(entry, theirs) or entry, _like(entry, ancestors)) for entry in ours]
    return merged + [MergedEntry(entry, []) for entry in theirs if not _like(entry, ours)]


def _versions(text: str, where: object) -> dict[str, str]:
    """The whole file as each side has it; and as their ancestor had it, where git shows that."""
    lines: dict[str, list[str]] = {"ours": [], "theirs": [], "ancestor": []}
    section, size, shows_ancestor = "shared", 0, False
    for line in text.splitlines(keepends=True):
        marker = found[1] if (found := _MARKER.match(line)) else ""
        # Markers of another size are those of a conflict within the ancestor.
        if marker and (section == "shared" or len(marker) == size):
            if marker[0] not in _NEXT_MARKERS[section]:
                raise _unreadable("holds conflict markers that do not pair up", text, where)
            section, size = _SECTION_AFTER[marker[0]], len(marker)
            shows_ancestor |= section == "ancestor"
            continue
        for version in lines if section == "shared" else [section]:
            lines[version].append(line)
    if section != "shared":
        raise _unreadable("holds conflict markers that do not pair up", text, where)
    return {version: "".join(kept) for version, kept in lines.items() if version != "ancestor" or shows_ancestor}


def _ancestor_in_git(path: Path) -> str:
    """While a merge or a rebase is unfinished, git's index has the file as it was before either side changed it."""
    return decode(ask_git(path.parent, "cat-file", "blob", f":1:./{path.name}"))


def _unreadable(cause: str, text: str, where: object) -> InputError:
    fix = "have git write the conflict again, with `git checkout --merge` of this file, and run `envgen lock`"
    return InputError(cause, where=f"{where}:{first_marker(text)}", fix=fix)


def _like(entry: Entry, others: Iterable[Entry]) -> Entry | None:
    return next((other for other in others if other.slot == entry.slot), None)


def _merged(ours: Entry, theirs: Entry, ancestor: Entry | None) -> MergedEntry:
    if ours == theirs:
        return MergedEntry(ours, [])
    if _date_is_preferred(theirs, ours, ancestor):
        ours, theirs = theirs, ours
    before = {subject: label_of(pin) for subject, pin in choices_of(ancestor).items()} if ancestor else {}
    contested = [_towards_the_preferred(move, before.get(subject_of(move.old))) for move in differences(ours, theirs)]
    # Each side also has the lines that git merged by itself, so a resolver's answer stands only if both have it.
    agreed = {kind for kind in ("apt", "conda", "pip") if ours.parts.get(kind) == theirs.parts.get(kind)}
    own, others = choices_of(ours), choices_of(theirs)
    one_sided = [(own | others)[subject] for subject in sorted(own.keys() ^ others.keys())]
    entry = with_choices(ours, [*one_sided, *(move.new for move in contested)])
    entry = replace(
        entry,
        inputs=UNRESOLVED_MERGE,
        parts={key: value for key, value in entry.parts.items() if key in agreed or key not in ("apt", "conda", "pip")},
        debian_snapshot=max(ours.debian_snapshot or "", theirs.debian_snapshot or "") or None,
    )
    mine, yours = records_in(ours), records_in(theirs)
    records = {name: mine.get(name, frozenset()) | yours.get(name, frozenset()) for name in {*mine, *yours}}
    doubts = [
        f"{move}, of which the second is kept"
        for move in contested
        if not isinstance(move.new, Package) and before.get(subject_of(move.new)) != label_of(move.old)
    ]
    if ours.as_of != theirs.as_of and not (ancestor and ancestor.as_of == theirs.as_of):
        doubts.append(f"as_of {theirs.as_of or 'today'} -> {ours.as_of or 'today'}, of which the second is kept")
    return MergedEntry(with_records(entry, records), contested, tuple(doubts))


def _date_is_preferred(entry: Entry, other: Entry, ancestor: Entry | None) -> bool:
    """The date that a side has changed; or else the later one, and no date is the latest."""
    if entry.as_of == other.as_of:
        return False
    if ancestor and ancestor.as_of in (entry.as_of, other.as_of):
        return ancestor.as_of == other.as_of
    return entry.as_of is None or (other.as_of is not None and entry.as_of > other.as_of)


def _towards_the_preferred(move: Move, before: str | None) -> Move:
    """`move` is from our choice to theirs. That which a side has changed is preferred, or the newer one, or ours."""
    ours, theirs = move
    is_one_sided = before in (label_of(ours), label_of(theirs))
    prefers_theirs = before == label_of(ours) if is_one_sided else move.is_upgrade
    return move if prefers_theirs else Move(theirs, ours)
