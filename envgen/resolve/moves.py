"""Resolving an entry so that it takes as many as fit of some moves, such as those of its parent's lock.

A resolver that is told to keep the other packages would rather miss a move than change one of them, and one that is
forced may get there by taking another package back years. So there are three steps:

1. Ask for all the moves at once.
2. Force each that was missed, and keep the answer unless it takes another package back.
3. Give each that is still missed the nearest version that fits, or its old one.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from envgen import progress
from envgen.errors import BuildError, InputError
from envgen.lock.choices import Move, choices_of, differences, resolver_of, subject_of, with_choices
from envgen.lock.entry import Entry, Package
from envgen.lock.ordering import is_newer
from envgen.profile.keys import Profile
from envgen.resolve.entry import Resolver
from envgen.resolve.holding import holding


@dataclass(frozen=True, kw_only=True)
class Mover:
    """Takes `moves` into `own`, an earlier entry of the profile."""

    profile: Profile
    resolver: Resolver
    own: Entry
    others: Sequence[Entry]
    """The other entries that a resolver may take choices from, nearest first."""
    moves: Sequence[Move]
    all_or_nothing: Collection[Move]
    """Those of `moves` for which no version in between will do."""
    as_of: str | None
    need_base: bool

    def entry(self, *, force: bool) -> Entry:
        """The new entry. Without `force`, the second step is left out."""
        entry = self._asking_for_all()
        if not self.missed_in(entry):
            return entry
        with progress.muted():
            for move in self.missed_in(entry) if force else ():
                if move in self.missed_in(entry):  # it may have come along with an earlier one
                    entry = self._forcing(move, entry) or entry
            if self.missed_in(entry):
                entry = self._with_nearest_versions(entry)
            # So far it answers a profile with more bounds than the real one.
            return self._resolved_from(replace(entry, parts=_parts_without(self.moves, entry)))

    def missed_in(self, entry: Entry) -> list[Move]:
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

    def _asking_for_all(self) -> Entry:
        """Where that takes a package back, the moves of its kind are left for the next step."""
        entry = self._resolved_with(self.moves)
        if kinds := self._kinds_taken_back(self.own, entry):
            with progress.muted():
                without = self._resolved_with([move for move in self.moves if resolver_of(move.new) not in kinds])
            if self._kinds_taken_back(without, entry):  # by the moves, then, and not by an edit of the profile
                return without
        return entry

    def _forcing(self, move: Move, entry: Entry) -> Entry | None:
        """An entry that has this move besides those that `entry` has, if there is a good one."""
        assert isinstance(move.new, Package), "nothing else can be missed"
        try:
            forced = self._resolved_with([*self._made_in(entry), move], [*self._new_versions_in(entry), move.new])
        except (InputError, BuildError):
            return None
        return None if move.is_upgrade and self._kinds_taken_back(entry, forced) else forced

    def _with_nearest_versions(self, entry: Entry) -> Entry:
        """Asked for a version that does not fit, a resolver takes the newest that does."""
        made, held = self._made_in(entry), self._new_versions_in(entry)
        partly = [move for move in self.missed_in(entry) if move.is_upgrade and move not in self.all_or_nothing]
        with suppress(InputError, BuildError):
            entry = self._resolved_with(made, held)
            nearer = self._resolved_with([*made, *partly], held) if partly else entry
            return entry if self._kinds_taken_back(entry, nearer) else nearer
        return entry

    def _resolved_with(self, moves: Sequence[Move], held: Sequence[Package] = ()) -> Entry:
        """Preferring the new choice of `moves` and the old choice of the others, and insisting on `held`."""
        start = with_choices(self.own, [move.new if move in moves else move.old for move in self.moves])
        if any(resolver_of(move.new) == "apt" for move in moves):
            snapshots = [entry.debian_snapshot or "" for entry in [start, *self.others]]
            start = replace(start, debian_snapshot=max(snapshots) or None)
        return self._resolved_from(start, held)

    def _resolved_from(self, start: Entry, held: Sequence[Package] = ()) -> Entry:
        """The store's copy of an index may be older than a `held` version, so it is then read anew."""
        # A parent's whole answer to the same question would undo what the child has chosen for itself.
        others = [replace(other, parts=_parts_without(differences(start, other), other)) for other in self.others]
        resolver = self.resolver.asking(holding(self.profile, held)) if held else self.resolver
        return resolver.resolve([start, *others], as_of=self.as_of, need_base=self.need_base, refresh=bool(held))

    def _made_in(self, entry: Entry) -> list[Move]:
        missed = self.missed_in(entry)
        return [move for move in self.moves if move not in missed]

    def _new_versions_in(self, entry: Entry) -> list[Package]:
        """The packages that the moves lead to and the image of `entry` has."""
        installed = {(one.kind, one.name, one.version) for one in entry.installed}
        packages = [move.new for move in self.moves if isinstance(move.new, Package) and move.new.in_image]
        return [one for one in packages if (one.kind, one.name, one.version) in installed]

    def _kinds_taken_back(self, before: Entry, after: Entry) -> set[str | None]:
        """The kinds of package that had upgrades to take, and of which one has gone to an older version instead."""
        upgrades = [move for move in self.moves if move.is_upgrade]
        meant = {subject_of(move.new) for move in self.moves if move not in upgrades}
        lowest = with_choices(before, [move.old for move in upgrades])
        undoing = [move for move in differences(after, lowest) if subject_of(move.new) not in meant]
        taken_back = {resolver_of(move.new) for move in undoing if move.is_upgrade and move.changes_version}
        return taken_back & {resolver_of(move.new) for move in upgrades}


def _parts_without(moves: Sequence[Move], entry: Entry) -> dict[str, str]:
    """The entry's `parts`, without the answers of the resolvers that these moves bear on."""
    asked_again = {resolver_of(move.new) for move in moves}
    return {key: value for key, value in entry.parts.items() if key not in asked_again}
