"""Keeping a profile's lock file current."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.errors import MachineError
from envgen.files.hashing import value_hash
from envgen.files.writing import write_atomic
from envgen.lock.changes import changes
from envgen.lock.entry import Entry, SourcePin
from envgen.lock.file import lock_path, lock_text, own_entries, related_entries, slot
from envgen.resolve.current import StaleLockError, complete_entry, lock_state
from envgen.resolve.entry import resolve


def save_entry(session: Session, entry: Entry) -> Entry:
    """Put `entry` in the profile's lock file, in place of the one for the same route, platform and variables."""
    path = lock_path(session.profile)
    with session.store.exclusive(f"lock-{value_hash(str(path))}", f"writing {path}"):
        entries = own_entries(session.profile)
        old = next((other for other in entries if slot(other) == slot(entry)), None)
        if old == entry and path.exists():
            return entry
        write_atomic(path, lock_text([entry, *(other for other in entries if other is not old)]))
    moved = "".join(f"\n  {change}" for change in changes(old, entry)) if old else ""
    progress.note(f"wrote {path}{moved}")
    return entry


def fresh_entry(session: Session) -> Entry | None:
    """The current entry, if there is one."""
    return lock_state(session.profile, session.store).entry


def lock_profile(session: Session, *, as_of: str | None = None, upgrade: bool = False) -> Entry:
    """Bring the entry up to date, leaving unresolved whatever cannot be reached from here."""
    entry = None if upgrade else fresh_entry(session)
    if entry is None or as_of not in (None, entry.as_of) or (entry.base and not entry.base.layers):
        entry = resolve(session, list(related_entries(session.profile)), as_of=as_of, upgrade=upgrade, need_base=False)
    return save_entry(session, pin_sources(session, entry, needed=False))


def entry_for_build(session: Session, *, locked: bool, sources: bool = True) -> Entry:
    """A complete entry, made or completed now if need be. With `locked`, it must be there already."""
    profile = session.profile
    if locked:
        try:
            return complete_entry(profile, session.store, sources=sources)
        except StaleLockError as error:
            fix = "run `envgen lock`, or drop --locked"
            raise StaleLockError(profile, f"{error.state}, and --locked is set", fix=fix) from None
    known = entry = fresh_entry(session)
    if entry is None or (entry.base and not entry.base.layers and profile.platform.startswith("linux/")):
        entry = resolve(session, list(related_entries(profile)))
    try:
        entry = pin_sources(session, entry, needed=True) if sources else entry
    except MachineError:
        if entry != known:
            save_entry(session, entry)  # so that a source that is out of reach does not lose the rest
        raise
    return entry if entry == known else save_entry(session, entry)


def follow_debian(session: Session, entry: Entry) -> Entry:
    """Move to the successors of Debian packages that have been withdrawn."""
    return save_entry(session, replace(resolve(session, [entry], debian_moved=True), set=entry.set))


def pin_sources(session: Session, entry: Entry, *, needed: bool) -> Entry:
    """`entry` with each local source as it is now, and each other pinned unless it is already."""
    return replace(entry, sources=tuple(_pinned(session, pin, needed) for pin in entry.sources))


def _pinned(session: Session, pin: SourcePin, needed: bool) -> SourcePin:
    from envgen.fetch.sources import pin_source
    from envgen.local.sources import check_stated_hash

    profile, source = session.profile, session.profile.sources[pin.name]
    unchanged = source.path and Path(source.path).is_file() and session.store.hash_of(Path(source.path)) == pin.sha256
    if (source.path and not unchanged) or (not pin.resolved and (source.archive or source.git)):
        try:
            pin = pin_source(pin, session.fetcher)
        except MachineError as error:
            if needed:
                raise
            progress.warn(f"source {pin.name} is left unresolved, for the first build to pin: {error.cause}")
    if found := pin.sha256 or pin.commit:
        check_stated_hash(profile, pin.name, found)
    return pin
