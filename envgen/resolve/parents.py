"""How a profile's parents have moved since it was locked. It uses no network and imports no resolver."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from envgen.lock.choices import Move, Pin, Subject, differences, subject_of
from envgen.lock.entry import CHECKS, SPARE, Entry, Package
from envgen.lock.file import ParentLock, parent_locks, parent_records
from envgen.lock.parent_record import had_other_choice, had_other_date, word_for
from envgen.lock.request import conda_specs
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import overridden
from envgen.profile.requirement import requirements
from envgen.profile.specs import conda_name
from envgen.text.wording import first_few

_MOST_NAMED = 40
_LAST_NAMED = ("conda", "apt")  # most of these are libraries that nobody asked for by name


class ParentMoves(NamedTuple):
    """What an entry has yet to take over from its parents' locks."""

    as_of: str | None
    """The date that the entry should have."""
    moves: list[Move]
    reason: str
    """Why it is stale. Empty if it is not."""


def parent_moves(profile: Profile, entry: Entry) -> ParentMoves:
    """`entry` is one of the profile's own. Where two parents have moved one package, the newer version counts."""
    parents = parent_locks(profile)
    records = parent_records(profile, entry) if parents else {}
    redated = [parent for parent in parents if _has_new_date(profile, entry, parent, records.get(parent.name))]
    as_of = redated[0].entry.as_of if redated else entry.as_of
    moves: dict[Subject, Move] = {}
    moved = [parent.path for parent in redated[:1]]
    for parent in parents:
        for move in _moves_of(parent, records.get(parent.name), profile, entry, as_of):
            rival = moves.setdefault(subject_of(move.new), move)
            if Move(rival.new, move.new).is_upgrade:
                moves[subject_of(move.new)] = move
            moved.append(parent.path)
    if not moved:
        return ParentMoves(as_of, [], "")
    ordered = [moves[subject] for subject in sorted(moves, key=lambda one: (one.kind in _LAST_NAMED, one))]
    listed = [f"as_of {entry.as_of or 'today'} -> {as_of or 'today'}"] if redated else []
    paths = " and ".join(os.path.relpath(path) for path in dict.fromkeys(moved))
    return ParentMoves(as_of, ordered, f"it is behind {paths} ({first_few([*listed, *ordered], _MOST_NAMED)})")


def upgrades_not_taken(profile: Profile, entry: Entry) -> list[Move]:
    """To each package that is newer in a parent's lock, whatever is recorded, unless the profile rules it out."""
    moves = {
        subject_of(move.new): move
        for parent in reversed(parent_locks(profile))
        for move in _moves_of(parent, None, profile, entry, entry.as_of)
    }
    return list(moves.values())


def _has_new_date(profile: Profile, entry: Entry, parent: ParentLock, record: frozenset[str] | None) -> bool:
    """A date from --as-of that the entry shared with the parent moves with the parent's."""
    is_from_key = profile.as_of is not None or (entry.as_of is not None and "as_of" not in entry.parts)
    if record is None or is_from_key or parent.is_builtin:
        return False
    return entry.as_of != parent.entry.as_of and not had_other_date(record)


def _moves_of(
    parent: ParentLock, record: frozenset[str] | None, profile: Profile, entry: Entry, as_of: str | None
) -> Iterator[Move]:
    for move in differences(entry, parent.entry):
        if isinstance(move.new, Package) and not _is_comparable(move.new, entry, parent.entry, as_of):
            continue
        if record is None:
            # Nothing says which of the two has moved. Another Python is reason enough for other versions.
            is_move = move.is_upgrade and _python_series(entry) == _python_series(parent.entry)
        elif word_for(move.new) in record:
            is_move = False
        elif isinstance(move.new, Package) and (had_other_choice(record, move.new) or parent.is_builtin):
            # A child that has gone ahead is never taken back; nor by a built-in's lock, of which each user has a copy.
            is_move = move.is_upgrade
        else:
            is_move = True
        if is_move and not is_ruled_out(move.new, profile, entry):
            yield move


def _is_comparable(package: Package, entry: Entry, parent: Entry, as_of: str | None) -> bool:
    """Debian's packages belong to a base, and the others to a date."""
    if package.kind == "apt":
        return (entry.base and entry.base.image) == (parent.base and parent.base.image)
    return parent.as_of == as_of


def _python_series(entry: Entry) -> list[str]:
    return entry.python.version.split(".")[:2] if entry.python else []


def is_ruled_out(package: Pin, profile: Profile, entry: Entry) -> bool:
    """Whether it is a package, and the profile itself states bounds that it is not within."""
    if not isinstance(package, Package):
        return False
    if package.kind == "conda":
        return not all(_conda_allows(spec, package) for spec in [*conda_specs(profile), *profile.toolchain.conda])
    if package.kind == "apt":
        from envgen.debian.relations import requested

        relations = map(requested, [*profile.apt, *profile.toolchain.apt])
        return any(one.name == package.name and not one.allows(package.version) for one in relations)
    for_image = [*profile.pip, *profile.constraints, *profile.overrides]
    by_stage = {"image": for_image, CHECKS: profile.check_packages, SPARE: profile.check_packages}
    specs = by_stage.get(package.stage, profile.toolchain.pip)
    python = entry.python.version if entry.python else "3"
    return any(
        one.name == package.name and one.applies_to(profile.runs_on, python) and not one.allows(package.version)
        for one in requirements(overridden(specs, profile.overrides))
    )


def _conda_allows(spec: str, package: Package) -> bool:
    if conda_name(spec) != package.name:
        return True
    import rattler
    from rattler.exceptions import InvalidMatchSpecError

    from envgen.lock.ordering import build_number

    build = rattler.BuildString(package.build)
    record = rattler.PackageRecord(package.name, package.version, build, build_number(package), package.subdir)
    with suppress(InvalidMatchSpecError):  # the resolver says what is wrong with it
        return rattler.MatchSpec(spec.rpartition("::")[2]).matches(record)
    return True
