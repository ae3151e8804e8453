"""What is wrong with one project, given the needs on it and the release that was forced on them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from envgen.fetch.indexes import Listed
from envgen.lock.ordering import version_order
from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.interpreter import Interpreter
from envgen.resolve.pip.offers import Offers
from envgen.resolve.pip.problems import Conflict, Demand, NoVersion, Problem, UnknownProject
from envgen.resolve.pip.question import Need, Question
from envgen.resolve.pip.releases import Release

_OLDEST_MINOR = 5
_NEWEST_MINOR = 14  # unless a project has wheels for a later one


def problem_with(
    name: str, needs: Sequence[Need], forced: Release | None, catalogue: Catalogue, question: Question
) -> Problem | None:
    """None if `forced` meets all of `needs` after all."""
    offers = Offers(catalogue, question)
    needs = sorted(needs, key=lambda need: (need.conda is not None, need.rank))
    unmet = [need for need in needs if forced is None or not need.allows(forced)]
    if not unmet:
        return None
    impossible = [need for need in unmet if not need.conda and not offers.can_meet(name, [need])]
    if forced and not impossible:
        met = [need for need in needs if need not in unmet]
        deciding = [need for need in met if need.bounds or need.release] or met
        demands = _demands([*deciding[:1], *unmet])
        return Conflict(name=name, demands=demands, override=forced.pin)
    impossible = impossible or unmet
    if not impossible[0].release and not catalogue.files(name):
        return UnknownProject(name=name, demands=_demands(impossible))
    if impossible[0].release:
        versions, usable, matching = [], [], [impossible[0].release]
    else:
        versions, usable = list(catalogue.files(name)), _standing(name, offers)
        matching = list(filter(impossible[0].allows, catalogue.releases(name)))
    return NoVersion(
        name=name,
        demands=_demands(impossible),
        reason=_reason(matching, catalogue, question),
        versions=tuple(versions),
        usable=tuple(release.version for release in reversed(usable)),
        pythons=_pythons(matching, catalogue),
        override=forced.pin if forced else None,
    )


def nearest_release(need: Need, others: Sequence[Need], offers: Offers) -> Release | None:
    """What could take the place of a version that cannot be had: the next one up, or else the last below it."""
    if need.release:
        return None
    releases = _standing(need.name, offers)
    for test in (*(other.allows for other in others), lambda one: not one.is_prerelease, lambda one: one.wheels):
        releases = list(filter(test, releases)) or releases
    wanted = [version_order(one.version.removesuffix(".*").partition("+")[0]) for one in need.bounds]
    above = [one for one in releases if wanted and one.order >= min(wanted)]
    return above[-1] if above else next(iter(releases), None)


def _standing(name: str, offers: Offers) -> list[Release]:
    return [one for one in offers.usable(name) if not one.yanked and offers.is_fit(one)]


def _demands(needs: Sequence[Need]) -> tuple[Demand, ...]:
    found = []
    for need in needs:
        found.append(Demand(text=str(need), where=need.where, by=str(need.by) if need.by else None, conda=need.conda))
    return tuple(dict.fromkeys(found))


def _reason(matching: Sequence[Release], catalogue: Catalogue, question: Question) -> str:
    """Why none of the releases that are within the bounds will do."""
    target = catalogue.target
    if not matching:
        return "there is no such version"
    for release in matching:
        if release in catalogue.unfit:
            return f"{release} needs Python {catalogue.unfit[release]}, and this is {target}"
        if release.yanked:
            return f"{release} is yanked, and is taken only where it is pinned with =="
        if release.wheels and not question.takes_wheel(release):
            return f"{release} has no sdist, and `no_binary` asks for one"
        if release.sdists:
            return f"{release} has no wheel for {target}, and only a wheel will do"
    for release in matching:
        for file in _files(release, catalogue):
            if not file.is_wheel or target.rank(file.file) is not None:
                return f"{release} needs Python {file.requires_python}, and this is {target}"
    return f"it has no file for {target} on {target.platform.name}"


def _files(release: Release, catalogue: Catalogue) -> Sequence[Listed]:
    return [*release.wheels, *release.sdists] if release.is_named else catalogue.files(release.name)[release.version]


def _pythons(matching: Sequence[Release], catalogue: Catalogue) -> tuple[str, ...]:
    files = [(file, catalogue.unfit.get(release)) for release in matching for file in _files(release, catalogue)]
    minors = [int(minor) for file, _ in files for minor in re.findall(r"-cp3(\d+)-", file.file)]
    found = []
    for python in ("2.7", *(f"3.{minor}" for minor in range(_OLDEST_MINOR, max([_NEWEST_MINOR, *minors]) + 1))):
        other = Interpreter(python, catalogue.target.platform, catalogue.target.glibc)
        if any(other.takes(file) and other.meets(stated) for file, stated in files):
            found.append(python)
    return tuple(found)
