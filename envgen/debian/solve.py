"""Choosing Debian packages with resolvelib: Depends, Pre-Depends, alternatives, virtual packages and conflicts."""

from __future__ import annotations

import fnmatch
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import resolvelib
from debian.deb822 import PkgRelation
from debian.debian_support import Version

from envgen.debian.index import Deb, PackageIndex

_COMPARE = {"<<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">>": operator.gt}


_CHOICE_PREFIX = "one of "  # no package's name has a space
_MOST_ROUNDS = 100_000


class Relation(NamedTuple):
    """A package's name, and perhaps a bound on its version: `libc6 (>= 2.34)`."""

    name: str
    operator: str = ""
    version: str = ""

    def allows(self, version: str | None) -> bool:
        """`version` is None for a virtual package that has none, which meets no bound."""
        if not self.operator:
            return True
        if version is None:
            return False
        if "*" in self.version:
            return fnmatch.fnmatchcase(version, self.version)
        return bool(_COMPARE.get(self.operator, operator.eq)(Version(version), Version(self.version)))

    def __str__(self) -> str:
        return f"{self.name} ({self.operator} {self.version})" if self.operator else self.name


class Unsatisfiable(Exception):
    """The packages cannot be installed together; the text names those that disagree."""


@dataclass(frozen=True)
class _Need:
    """Any one of `relations`. With several, or a virtual package, the choice is a node of its own in the graph."""

    relations: tuple[Relation, ...]
    choice: bool

    def __str__(self) -> str:
        return " | ".join(map(str, self.relations))


@dataclass(frozen=True)
class _Choice:
    """The package that is picked for a need with a choice."""

    need: _Need
    deb: Deb


@cache
def relations(deb: Deb, *fields: str) -> list[tuple[Relation, ...]]:
    """What fields such as Depends list. Each entry is a group of alternatives."""
    text = ", ".join(filter(None, (deb.fields.get(field) for field in fields)))
    if not text:
        return []
    return [tuple(map(_relation, group)) for group in PkgRelation.parse_relations(text)]


def _relation(parsed: PkgRelation.ParsedRelation) -> Relation:
    comparison, version = parsed["version"] or ("", "")
    return Relation(parsed["name"], comparison, version)


def satisfies(deb: Deb, relation: Relation) -> bool:
    """Whether `deb` is, or provides, what `relation` names."""
    if deb.name == relation.name:
        return relation.allows(deb.version)
    provided = (group[0] for group in relations(deb, "Provides"))
    return any(one.name == relation.name and relation.allows(one.version or None) for one in provided)


def solve(
    index: PackageIndex, wanted: Iterable[Relation], installed: Collection[Deb], preferred: Mapping[str, str]
) -> dict[str, Deb]:
    """Everything that `wanted` and `installed` need. Installed and `preferred` versions stay unless they must move."""
    wanted = [*wanted, *(Relation(deb.name) for deb in installed)]
    provider = _Provider(index, {**preferred, **{deb.name: deb.version for deb in installed}})
    # The first pass leaves out the choices, so that the second can settle them on what is needed anyway.
    provider.present = set(_resolve(provider, wanted))
    provider.choosing = True
    chosen = _resolve(provider, wanted)
    _refuse_conflicts(chosen, index)
    return chosen


def _refuse_conflicts(chosen: Mapping[str, Deb], index: PackageIndex) -> None:
    for deb in chosen.values():
        for (relation,) in relations(deb, "Conflicts", "Breaks"):
            for other in [*index.named.get(relation.name, ()), *index.providers.get(relation.name, ())]:
                if other is not deb and satisfies(other, relation) and chosen.get(other.name) == other:
                    raise Unsatisfiable(f"{deb.name} {deb.version} conflicts with {other.name} {other.version}")


def _resolve(provider: _Provider, wanted: list[Relation]) -> dict[str, Deb]:
    # A package that is asked for by name is that package, even if another also provides the name.
    needs = [_Need((relation,), choice=relation.name not in provider.index.named) for relation in wanted]
    needs = [need for need in needs if provider.choosing or not need.choice]
    try:
        result = resolvelib.Resolver(provider, resolvelib.BaseReporter()).resolve(needs, max_rounds=_MOST_ROUNDS)
    except resolvelib.ResolutionImpossible as error:
        lines = []
        for need, parent in error.causes:
            deb = parent.deb if isinstance(parent, _Choice) else parent
            versions = sorted({one.version for one in provider.index.named.get(need.relations[0].name, ())})
            asker = f"{deb.name} {deb.version} needs" if deb else "the profile asks for"
            lines.append(f"{asker} {need}; Debian has {', '.join(versions) or 'no such package'}")
        raise Unsatisfiable("\n  ".join(dict.fromkeys(lines))) from None
    return {deb.name: deb for deb in result.mapping.values() if isinstance(deb, Deb)}


class _Provider(resolvelib.AbstractProvider[_Need, "Deb | _Choice", str]):
    """Answers resolvelib's questions from an index."""

    def __init__(self, index: PackageIndex, preferred: Mapping[str, str]) -> None:
        self.index = index
        self.preferred = preferred
        self.present: set[str] = set()  # what is needed however the choices fall
        self.choosing = False  # until this is set, needs with a choice are left out

    def need(self, group: tuple[Relation, ...]) -> _Need:
        return _Need(group, choice=len(group) > 1 or group[0].name in self.index.providers)

    def identify(self, requirement_or_candidate: _Need | Deb | _Choice) -> str:
        item = requirement_or_candidate
        if isinstance(item, Deb):
            return item.name
        need = item.need if isinstance(item, _Choice) else item
        return f"{_CHOICE_PREFIX}{need}" if need.choice else need.relations[0].name

    def get_preference(self, identifier: str, *args: Any, **kwargs: Any) -> tuple[bool, str]:
        """Packages are settled before choices."""
        return identifier.startswith(_CHOICE_PREFIX), identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[_Need]],
        incompatibilities: Mapping[str, Iterator[Deb | _Choice]],
    ) -> Sequence[Deb | _Choice]:
        needs = list(requirements[identifier])
        refused = list(incompatibilities[identifier])
        found: Sequence[Deb | _Choice]
        if needs[0].choice:
            found = [_Choice(needs[0], deb) for deb in self._alternatives(needs[0])]
        else:
            versions = self._ranked(self.index.named.get(identifier, ()))
            found = [deb for deb in versions if all(self.is_satisfied_by(need, deb) for need in needs)]
        return [candidate for candidate in found if candidate not in refused]

    def _ranked(self, debs: Iterable[Deb]) -> list[Deb]:
        """By name; of one name, the preferred version first, and then the newest."""
        newest = sorted(debs, key=lambda deb: Version(deb.version), reverse=True)
        return sorted(newest, key=lambda deb: (deb.name, self.preferred.get(deb.name) != deb.version))

    def _alternatives(self, need: _Need) -> list[Deb]:
        """As apt chooses: what is there already, and otherwise in the order written, real names first."""
        debs = []
        for relation in need.relations:
            for table in (self.index.named, self.index.providers):
                debs += [deb for deb in self._ranked(table.get(relation.name, ())) if satisfies(deb, relation)]
        return sorted(
            dict.fromkeys(debs), key=lambda deb: (deb.name not in self.present, deb.name not in self.preferred)
        )

    def is_satisfied_by(self, requirement: _Need, candidate: Deb | _Choice) -> bool:
        return isinstance(candidate, _Choice) or requirement.relations[0].allows(candidate.version)

    def get_dependencies(self, candidate: Deb | _Choice) -> list[_Need]:
        if isinstance(candidate, _Choice):
            return [_Need((Relation(candidate.deb.name, "=", candidate.deb.version),), choice=False)]
        needs = map(self.need, relations(candidate, "Pre-Depends", "Depends"))
        return [need for need in needs if self.choosing or not need.choice]
