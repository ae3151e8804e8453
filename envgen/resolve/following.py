"""Resolving a stale entry so that it takes over what its parents' locks, or the two sides of a merge, have chosen.

A resolver that is told to keep the other packages would rather miss such a version than move one of them. So it is
held to each version that it missed, and the package stays where it was only if there is then no answer.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from envgen import progress
from envgen.errors import BuildError, InputError, MachineError
from envgen.lock.choices import Move, Pin, choices_of, differences, resolver_of, subject_of, with_choices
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
    own = with_choices(own, [move.old for move in contested if _is_ruled_out(move, profile, own)])
    contested = [move for move in contested if not _is_ruled_out(move, profile, own)]
    date, from_parents, _ = parent_moves(profile, own)
    moves = list({subject_of(move.new): move for move in [*contested, *from_parents]}.values())
    follower = _Follower(profile, resolver, _redated(own, date), others, as_of, need_base)
    return follower.taking(moves)


class _Follower:
    """Resolves one entry again and again, with more or fewer of some moves."""

    def __init__(
        self, profile: Profile, resolver: Resolver, own: Entry, others: list[Entry], as_of: str | None, need_base: bool
    ) -> None:
        self._profile = profile
        self._resolver = resolver
        self._own = own
        self._others = others
        self._as_of = as_of
        self._need_base = need_base

    def taking(self, moves: Sequence[Move]) -> Entry:
        """With as many of `moves` as fit."""
        entry = self._resolved(self._start(moves, ()))
        missed = self._missed(moves, entry)
        if not missed:
            return entry
        refused: list[Move] = []
        for move in missed:
            if not self._missed([move], entry):  # it came along with an earlier one
                continue
            taken = [one for one in moves if one is move or not self._missed([one], entry)]
            held = [*_reached(moves, entry), *_packages([move])]
            try:
                with progress.muted():
                    entry = self._resolved(self._start(taken, refused), held)
            except (InputError, BuildError):
                self._explain(move)
                refused.append(move)
        with progress.muted():
            if refused:
                taken = [move for move in moves if move not in refused]
                entry = self._resolved(self._start(taken, refused), _reached(taken, entry))
            return self._resolved(replace(entry, parts=_without_answers(entry, moves)))

    def _start(self, taken: Sequence[Move], refused: Sequence[Move]) -> Entry:
        start = with_choices(self._own, [*(move.new for move in taken), *(move.old for move in refused)])
        if any(resolver_of(move.new) == "apt" for move in taken):
            snapshots = [entry.debian_snapshot or "" for entry in [start, *self._others]]
            start = replace(start, debian_snapshot=max(snapshots) or None)
        return start

    def _resolved(self, start: Entry, held: Sequence[Package] = ()) -> Entry:
        """The store's copy of an index may be older than a `held` version, so it is read anew."""
        # A parent's whole answer to the same question would undo what the child has chosen for itself.
        others = [replace(other, parts=_without_answers(other, differences(start, other))) for other in self._others]
        resolver = self._resolver.asking(holding(self._profile, held)) if held else self._resolver
        return resolver.resolve([start, *others], as_of=self._as_of, need_base=self._need_base, refresh=bool(held))

    def _missed(self, moves: Sequence[Move], entry: Entry) -> list[Move]:
        """Those for which the image of `entry` has another version. Another date is reason enough for that."""
        chosen = choices_of(entry)
        comparable = [move for move in moves if resolver_of(move.new) == "apt" or entry.as_of == self._own.as_of]
        return [move for move in comparable if _falls_short(chosen.get(subject_of(move.new)), move)]

    def _explain(self, move: Move) -> None:
        if self._resolver.offline:
            cause = f"the store's copy of the index cannot show whether {self._profile.name} can take {move}"
            raise MachineError(cause, fix="drop --offline")
        progress.warn(f"{self._profile.name} cannot take {move}: it does not fit the other packages, or is not served")


def _falls_short(got: Pin | None, move: Move) -> bool:
    """A version beyond the one to upgrade to will do, as where Debian has replaced that already."""
    old, wanted = move
    if not (isinstance(got, Package) and isinstance(wanted, Package) and isinstance(old, Package)):
        return False
    is_beyond = is_newer(got, wanted) and is_newer(wanted, old)
    return wanted.in_image and got.version != wanted.version and not is_beyond


def _packages(moves: Sequence[Move]) -> list[Package]:
    return [move.new for move in moves if isinstance(move.new, Package)]


def _reached(moves: Sequence[Move], entry: Entry) -> list[Package]:
    """The versions that `moves` lead to and the image of `entry` has."""
    installed = {(one.kind, one.name, one.version) for one in entry.installed}
    return [one for one in _packages(moves) if one.in_image and (one.kind, one.name, one.version) in installed]


def _is_ruled_out(move: Move, profile: Profile, entry: Entry) -> bool:
    return isinstance(move.new, Package) and is_ruled_out(move.new, profile, entry)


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
