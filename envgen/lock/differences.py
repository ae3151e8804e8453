"""What differs between two versions of a lock file, entry by entry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from envgen.lock.changes import Change, changes
from envgen.lock.entry import Entry

_NOTHING = Entry(route="", platform="", inputs="")


class EntryChanges(Struct, frozen=True, kw_only=True):
    """What became of one entry of a lock."""

    lock: str
    """Its path, from the top of the repository."""
    variant: str
    """Its route, platform and variables. Empty where the lock has no other entry."""
    state: Literal["new", "changed", "deleted"]
    changes: list[Change]

    @property
    def title(self) -> str:
        return f"{self.lock} ({self.variant})" if self.variant else self.lock


def entry_changes(lock: str, old: Sequence[Entry], new: Sequence[Entry]) -> list[EntryChanges]:
    """For each entry that came or went, or whose packages differ."""
    before = {_variant(entry): entry for entry in old}
    after = {_variant(entry): entry for entry in new}
    variants = sorted(before.keys() | after.keys())
    found = []
    for variant in variants:
        was, now = before.get(variant, _NOTHING), after.get(variant, _NOTHING)
        state: Literal["new", "changed", "deleted"] = "changed"
        if variant not in before or variant not in after:
            state = "new" if variant in after else "deleted"
        if moved := changes(was, now):
            shown = variant if len(variants) > 1 else ""
            found.append(EntryChanges(lock=lock, variant=shown, state=state, changes=moved))
    return found


def _variant(entry: Entry) -> str:
    return ", ".join([entry.route, entry.platform, *(f"{name}={value}" for name, value in sorted(entry.set.items()))])
