"""Resolving a stale entry so that it takes over what its parents' locks, or the two sides of a merge, have chosen.

A resolver that is told to keep the other packages would rather miss such a version than move one of them. So it is
held to each version that it missed. It does without one for which there is then no answer, or only an answer in which
another package goes back to an older version.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from envgen import progress
from envgen.errors import BuildError, InputError, MachineError
from envgen.lock.choices import Move, choices_of, differences, resolver_of, subject_of, with_choices
from envgen.lock.entry import Entry, Package
from envgen.lock.file import contested_choices, lock_path, own_entries, related_entries
from envgen.lock.ordering import is_newer
from envgen.profile.keys import Profile
from envgen.resolve.entry import Resolver
from envgen.resolve.holding import holding
from envgen.resolve.parents import is_ruled_out, parent_moves


def following_entry(profile: Profile, resolver: Resolver, *, as_of: str | None = None, need_base: bool = True) -> Entry:
    """A new entry, which keeps every other choice that still fits."""
    related = list(related_entries(profile))
    if not related or related[0] not in own_entries(profile):
        return resolver.resolve(related, as_of=as_of, need_base=need_base)
    own, *others = related
    contested = contested_choices(profile, own)
    _warn_of_unordered(contested, profile)
    ruled_out = [move for move in contested if is_ruled_out(move.new, profile, own)]
    own = with_choices(own, [move.old for move in ruled_out])
    date, from_parents, _ = parent_moves(profile, own)
    moves = {subject_of(move.new): move for move in [*contested, *from_parents] if move not in ruled_out}
    own = _redated(own, date)
    return _Follower(profile, resolver, own, others, list(moves.values()), contested, as_of, need_base).entry()


@dataclass(frozen=True)
class _Follower:
    """Resolves the profile's `own` entry again and again, with more or fewer of `moves`."""

    profile: Profile
    resolver: Resolver
    own: Entry
    others: list[Entry]
    moves: list[Move]
    contested: list[Move]
    """Those of them that come from a merge."""
    as_of: str | None
    need_base: bool

    def entry(self) -> Entry:
        """With as many of the moves as fit."""
        entry = self._resolved(self._start(self.moves))
        if kinds := self._downgraded(self.own, entry):
            with progress.muted():
                without = self._resolved(self._start([one for one in self.moves if resolver_of(one.new) not in kinds]))
            if self._downgraded(without, entry):  # and so not by an edit of the profile
                entry = without
        missed = self._missed(entry)
        if not missed:
            return entry
        with progress.muted():
            for move in missed:
                if move in self._missed(entry):  # it may have come along with an earlier one
                    entry = self._held_to(move, entry) or entry
            if self._missed(entry):
                entry = self._settled(entry)
            entry = self._resolved(replace(entry, parts=_without_answers(entry, self.moves)))
        for move in self._missed(entry):
            self._explain(move, entry)
        return entry

    def _settled(self, entry: Entry) -> Entry:
        """Short of a parent's upgrade, a package goes as far as fits. Short of one side's, it keeps the other's."""
        taken, held = self._taken(entry), _reached(self.moves, entry)
        towards = [move for move in self._missed(entry) if move.is_upgrade and move not in self.contested]
        with suppress(InputError, BuildError):
            entry = self._resolved(self._start(taken), held)
            nearer = self._resolved(self._start([*taken, *towards]), held) if towards else entry
            return entry if self._downgraded(entry, nearer) else nearer
        return entry

    def _held_to(self, move: Move, entry: Entry) -> Entry | None:
        """An entry that has this move besides those that `entry` has, if there is a good one."""
        assert isinstance(move.new, Package), "nothing else can be missed"
        try:
            held = self._resolved(self._start([*self._taken(entry), move]), [*_reached(self.moves, entry), move.new])
        except (InputError, BuildError):
            return None
        return None if move.is_upgrade and self._downgraded(entry, held) else held

    def _start(self, taken: Sequence[Move]) -> Entry:
        start = with_choices(self.own, [move.new if move in taken else move.old for move in self.moves])
        if any(resolver_of(move.new) == "apt" for move in taken):
            snapshots = [entry.debian_snapshot or "" for entry in [start, *self.others]]
            start = replace(start, debian_snapshot=max(snapshots) or None)
        return start

    def _resolved(self, start: Entry, held: Sequence[Package] = ()) -> Entry:
        """The store's copy of an index may be older than a `held` version, so it is read anew."""
        # A parent's whole answer to the same question would undo what the child has chosen for itself.
        others = [replace(other, parts=_without_answers(other, differences(start, other))) for other in self.others]
        resolver = self.resolver.asking(holding(self.profile, held)) if held else self.resolver
        return resolver.resolve([start, *others], as_of=self.as_of, need_base=self.need_base, refresh=bool(held))

    def _missed(self, entry: Entry) -> list[Move]:
        """The moves for which the image of `entry` has another version. Another date is reason enough for that."""
        chosen = choices_of(entry)
        missed = []
        for move in self.moves:
            wanted, got = move.new, chosen.get(subject_of(move.new))
            if not (isinstance(wanted, Package) and isinstance(got, Package) and wanted.in_image):
                continue
            is_beyond = move.is_upgrade and is_newer(got, wanted)  # as where Debian has replaced it already
            is_comparable = wanted.kind == "apt" or entry.as_of == self.own.as_of
            if got.version != wanted.version and is_comparable and not is_beyond:
                missed.append(move)
        return missed

    def _taken(self, entry: Entry) -> list[Move]:
        missed = self._missed(entry)
        return [move for move in self.moves if move not in missed]

    def _downgraded(self, before: Entry, after: Entry) -> set[str | None]:
        """The kinds of package that had upgrades to take, and of which one has gone back instead."""
        upgrades = [move for move in self.moves if move.is_upgrade]
        meant = {subject_of(move.new) for move in self.moves if move not in upgrades}
        lowest = with_choices(before, [move.old for move in upgrades])
        undoing = [move for move in differences(after, lowest) if subject_of(move.new) not in meant]
        gone_back = {resolver_of(move.new) for move in undoing if move.is_upgrade and move.changes_version}
        return gone_back & {resolver_of(move.new) for move in upgrades}

    def _explain(self, move: Move, entry: Entry) -> None:
        name = self.profile.name
        if self.resolver.offline:
            cause = f"the store's copy of the index cannot show whether {name} can take {move}"
            raise MachineError(cause, fix="drop --offline")
        has = next(one.version for one in entry.installed if subject_of(one) == subject_of(move.new))
        progress.warn(f"{name} cannot take {move}, which does not fit its other packages; it has {has}")


def _reached(moves: Sequence[Move], entry: Entry) -> list[Package]:
    """The versions that `moves` lead to and the image of `entry` has."""
    installed = {(one.kind, one.name, one.version) for one in entry.installed}
    packages = [move.new for move in moves if isinstance(move.new, Package) and move.new.in_image]
    return [one for one in packages if (one.kind, one.name, one.version) in installed]


def _without_answers(entry: Entry, moves: Sequence[Move]) -> dict[str, str]:
    """The entry's `parts`, without those of the resolvers that these moves bear on."""
    asked_again = {resolver_of(move.new) for move in moves}
    return {key: value for key, value in entry.parts.items() if key not in asked_again}


def _redated(entry: Entry, as_of: str | None) -> Entry:
    """`entry` with a parent's new date from --as-of. Its own packages are kept unless that is an earlier day."""
    if as_of == entry.as_of:
        return entry
    parts = {key: value for key, value in entry.parts.items() if key != "as_of"} | ({"as_of": "flag"} if as_of else {})
    if as_of is None or (entry.as_of is not None and as_of > entry.as_of):
        return replace(entry, as_of=as_of, parts=parts)
    parts = {key: value for key, value in parts.items() if key not in ("conda", "pip")}
    return replace(entry, as_of=as_of, parts=parts, packages=tuple(entry.select("apt")))


def _warn_of_unordered(contested: Sequence[Move], profile: Profile) -> None:
    """Nothing shows which of two commits or hashes is the later."""
    for move in contested:
        if not isinstance(move.new, Package):
            progress.warn(f"{lock_path(profile)}: the sides of the merge differ, and the second is kept: {move}")
