"""What an entry's `parts` record of each parent's lock: those of its choices that the entry did not share.

Any other difference shows that the parent has moved since. The record is in the lock's file alone, and not in the
entry that an image is made from, so a parent's move that the child cannot follow builds nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from urllib.parse import quote

from msgspec.structs import replace

from envgen.lock.choices import Pin, differences, label_of, subject_of
from envgen.lock.entry import Entry

_PREFIX = "parent "
_DATE = "as_of"

Records = Mapping[str, frozenset[str]]
"""By the parent's name, a word for each difference: `pip:numpy=1.26.4`, or `as_of=2019-02-25`."""


def record_of(entry: Entry, parent: Entry) -> frozenset[str]:
    words = {word_for(move.new) for move in differences(entry, parent)}
    if entry.as_of != parent.as_of:
        words.add(f"{_DATE}={parent.as_of or ''}")
    return frozenset(words)


def word_for(pin: Pin) -> str:
    return f"{_topic(pin)}={label_of(pin)}"


def had_other_choice(record: Iterable[str], pin: Pin) -> bool:
    """Whether the child differed from the parent in this, whatever the parent had then."""
    return any(word.startswith(f"{_topic(pin)}=") for word in record)


def had_other_date(record: Iterable[str]) -> bool:
    return any(word.startswith(f"{_DATE}=") for word in record)


def records_in(entry: Entry) -> Records:
    keys = [key for key in entry.parts if key.startswith(_PREFIX)]
    return {key.removeprefix(_PREFIX): frozenset(entry.parts[key].split()) for key in keys}


def with_records(entry: Entry, records: Records) -> Entry:
    """`entry` with these, and no others."""
    parts = {key: value for key, value in entry.parts.items() if not key.startswith(_PREFIX)}
    parts |= {_PREFIX + name: " ".join(sorted(words)) for name, words in records.items()}
    return replace(entry, parts=parts)


def _topic(pin: Pin) -> str:
    subject = subject_of(pin)
    return f"{subject.kind}:{quote(subject.name, safe='/:+')}"
