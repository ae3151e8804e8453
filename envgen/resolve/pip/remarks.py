"""What the user should hear about an answer, although it stands."""

from __future__ import annotations

from collections.abc import Iterator

from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.dependencies import unreadable_lines
from envgen.resolve.pip.question import Question
from envgen.resolve.pip.releases import Release
from envgen.resolve.pip.solver import Answer
from envgen.text.wording import first_few

_MOST_NAMED = 6


def remarks_on(answer: Answer, catalogue: Catalogue, question: Question) -> Iterator[str]:
    releases = [release for release in answer.releases.values() if not release.conda]
    for release in releases:
        yield from _on_release(release, catalogue, question)
    if late := [f"{release} ({release.day})" for release in releases if release.is_later_than(question.as_of)]:
        taken = first_few(late, _MOST_NAMED)
        yield f"nothing fits as of {question.as_of}, so the first release after that day is taken: {taken}"
    for need in question.constraints:
        stays = None if need.conda or need.name in answer.releases else question.installed.get(need.name)
        if stays and not need.is_pin and not need.allows(stays):
            yield f"{need.where}: conda has {stays}, which is not within {need}, so pip's packages had to do without it"
    for name, overrides in question.overrides.items():
        if not overrides or name not in answer.releases:
            continue
        chosen = answer.releases[name]
        needs = [*question.requirements, *answer.needs, *question.constraints]
        overruled = [need for need in needs if need.name == name and not need.extra and not need.allows(chosen)]
        said = [f"{need} of {need.by or need.where}" for need in overruled]
        if said:
            yield f"{overrides[0].where}: {chosen} overrides {first_few(list(dict.fromkeys(said)), _MOST_NAMED)}"


def _on_release(release: Release, catalogue: Catalogue, question: Question) -> Iterator[str]:
    if release.yanked:
        because = [*release.wheels, *release.sdists][0].yanked_because
        yield f"{release} is yanked from its index" + (f": {because}" if because else "")
    stated = catalogue.metadata(release, from_sdist=not question.takes_wheel(release)).requires_python
    if not catalogue.target.meets(stated):
        yield f"{release} needs Python {stated}, and is taken for {catalogue.target} as `overrides` pins it"
    for line in unreadable_lines(release, catalogue, question):
        yield f"{release} has a requirement that cannot be read, which is left out: {line}"
    if question.as_of and not release.released and not release.is_named:
        home = catalogue.owners.home(release.name)
        if home and not home.index.flat:
            yield f"the index of {release.name} gives no upload dates, so as_of does not apply to that package"
