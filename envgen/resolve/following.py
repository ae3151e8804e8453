"""Resolving a stale entry so that it takes over what its parents' locks, or the two sides of a merge, have chosen."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from envgen import progress
from envgen.errors import MachineError
from envgen.lock.choices import Move, resolver_of, subject_of, with_choices
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, merge_of, own_entries, related_entries
from envgen.profile.keys import Profile
from envgen.resolve.entry import Resolver
from envgen.resolve.moves import Mover
from envgen.resolve.parents import is_ruled_out, parent_moves, upgrades_not_taken


def following_entry(profile: Profile, resolver: Resolver, *, as_of: str | None = None, need_base: bool = True) -> Entry:
    """A new entry, which keeps every other choice that still fits."""
    related = list(related_entries(profile))
    if not related or related[0] not in own_entries(profile):
        return resolver.resolve(related, as_of=as_of, need_base=need_base)
    old, *others = related
    _, contested, doubts = merge_of(profile, old)
    for doubt in doubts:
        progress.warn(f"{lock_path(profile)}: the sides of the merge differ in {doubt}")
    ruled_out = [move for move in contested if is_ruled_out(move.new, profile, old)]
    own = with_choices(old, [move.old for move in ruled_out])
    date, from_parents, _ = parent_moves(profile, own)
    moves = {subject_of(move.new): move for move in [*contested, *from_parents] if move not in ruled_out}

    mover_of = partial(Mover, profile=profile, resolver=resolver, others=others, as_of=as_of, need_base=need_base)
    mover = mover_of(own=_redated(own, date), moves=list(moves.values()), all_or_nothing=contested)
    entry = mover.entry(force=True)
    for move in mover.missed_in(entry):
        _explain(move, entry, profile, offline=resolver.offline)

    # What once kept the child from a parent's version may have gone with this edit.
    edited = {kind for kind in ("apt", "conda", "pip") if entry.parts.get(kind) != old.parts.get(kind)}
    behind = [] if resolver.offline or not edited else upgrades_not_taken(profile, entry)
    if again := [move for move in behind if resolver_of(move.new) in edited and subject_of(move.new) not in moves]:
        with progress.muted():
            return mover_of(own=entry, moves=again, all_or_nothing=again).entry(force=False)
    return entry


def _explain(move: Move, entry: Entry, profile: Profile, *, offline: bool) -> None:
    """Say that `entry` does without a move."""
    if offline:
        cause = f"the store's copy of the index cannot show whether {profile.name} can take {move}"
        raise MachineError(cause, fix="drop --offline")
    has = next(one.version for one in entry.installed if subject_of(one) == subject_of(move.new))
    progress.warn(f"{profile.name} cannot take {move}, which does not fit its other packages; it has {has}")


def _redated(entry: Entry, as_of: str | None) -> Entry:
    """`entry` with a parent's new date from --as-of. Its own packages are kept unless that is an earlier day."""
    if as_of == entry.as_of:
        return entry
    parts = {key: value for key, value in entry.parts.items() if key != "as_of"} | ({"as_of": "flag"} if as_of else {})
    if as_of is None or (entry.as_of is not None and as_of > entry.as_of):
        return replace(entry, as_of=as_of, parts=parts)
    parts = {key: value for key, value in parts.items() if key not in ("conda", "pip")}
    return replace(entry, as_of=as_of, parts=parts, packages=tuple(entry.select("apt")))
