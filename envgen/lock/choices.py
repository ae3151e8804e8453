"""What an entry has chosen, one thing at a time, so that another entry can take a choice over."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from envgen.lock.changes import Change
from envgen.lock.entry import BasePin, DownloadPin, Entry, ModelPin, Package, SourcePin, TreePin

Pin = Package | SourcePin | TreePin | DownloadPin | ModelPin | BasePin
P = TypeVar("P", bound=Pin)

_SHOWN_DIGITS = 12


class Subject(NamedTuple):
    """What a choice is about. Two entries that have the same subject were asked for the same thing."""

    kind: str
    """apt, conda, pip, source, git, download, model or base."""
    name: str
    scope: str = ""
    """A package's stage, or what else the profile says of it."""


class Move(NamedTuple):
    """A choice to take if it fits, and the one to keep if it does not."""

    old: Pin
    new: Pin

    @property
    def is_upgrade(self) -> bool:
        """Whether it is to a later version or build of a package. Commits and hashes have no order."""
        from envgen.lock.ordering import is_newer

        return isinstance(self.old, Package) and isinstance(self.new, Package) and is_newer(self.new, self.old)

    @property
    def changes_version(self) -> bool:
        return isinstance(self.old, Package) and isinstance(self.new, Package) and self.old.version != self.new.version

    def __str__(self) -> str:
        """Such as `pip urllib3 1.26.5 -> 2.5.0`."""
        kind, name, scope = subject_of(self.new)
        old, new = label_of(self.old), label_of(self.new)
        if not (isinstance(self.old, Package) and isinstance(self.new, Package)):
            return f"{kind} {name} {old[:_SHOWN_DIGITS]} -> {new[:_SHOWN_DIGITS]}"
        if self.old.version != self.new.version:
            old, new = self.old.version, self.new.version
        return str(Change(kind, name, scope, old, new)).removeprefix("~ ")


def subject_of(pin: Pin) -> Subject:
    match pin:
        case Package():
            return Subject(pin.kind, pin.name, "image" if pin.in_image else pin.stage)
        case SourcePin():
            return Subject("source", pin.name, pin.spec)
        case TreePin():
            return Subject("git", pin.name, pin.git or "")
        case DownloadPin():
            return Subject("download", pin.url)
        case ModelPin():
            return Subject("model", pin.repo, pin.revision or "")
        case BasePin():
            return Subject("base", pin.image)


def label_of(pin: Pin) -> str:
    """What was chosen: a version, a commit or a hash. Empty for a directory, and for what is unresolved."""
    match pin:
        case Package():
            return f"{pin.version}-{pin.build}" if pin.kind == "conda" else pin.version
        case SourcePin():
            return pin.commit or pin.sha256 or ""
        case TreePin() | ModelPin():
            return pin.commit or ""
        case DownloadPin():
            return pin.sha256
        case BasePin():
            return pin.layers or ""


def choices_of(entry: Entry) -> dict[Subject, Pin]:
    """Where a later stage upgrades a package of the base, the later one is the choice."""
    base_first = sorted(entry.packages, key=lambda package: package.stage != "base")
    pins: list[Pin] = [*base_first, *entry.sources, *entry.trees, *entry.downloads, *entry.models]
    pins += [entry.base] if entry.base else []
    return {subject_of(pin): pin for pin in pins if label_of(pin)}


def differences(entry: Entry, other: Entry) -> list[Move]:
    """What both have chosen, and differently: the moves from `entry` to `other`."""
    theirs = choices_of(other)
    shared = (Move(pin, theirs[subject]) for subject, pin in choices_of(entry).items() if subject in theirs)
    return [move for move in shared if label_of(move.old) != label_of(move.new)]


def resolver_of(pin: Pin) -> str | None:
    """The key in an entry's `parts` whose answer no longer holds when this choice changes."""
    if isinstance(pin, Package):
        return pin.kind
    return {"git": "pip", "base": "apt"}.get(subject_of(pin).kind)


def with_choices(entry: Entry, pins: Iterable[Pin]) -> Entry:
    """`entry` with these in the place of its own, or added to them. It is for a resolver to start from."""
    new = {subject_of(pin): pin for pin in pins}
    unanswered = set(map(resolver_of, new.values()))

    def updated(own: Iterable[P], record: type[P]) -> tuple[P, ...]:
        kept = [pin for pin in own if subject_of(pin) not in new]
        return (*kept, *(pin for pin in new.values() if isinstance(pin, record)))

    bases = updated([entry.base] if entry.base else [], BasePin)
    return replace(
        entry,
        parts={key: value for key, value in entry.parts.items() if key not in unanswered},
        base=bases[0] if bases else None,
        packages=updated(entry.packages, Package),
        sources=updated(entry.sources, SourcePin),
        trees=updated(entry.trees, TreePin),
        downloads=updated(entry.downloads, DownloadPin),
        models=updated(entry.models, ModelPin),
    )
