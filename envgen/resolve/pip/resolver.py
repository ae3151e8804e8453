"""Resolving PyPI packages: one file for each, and for an sdist also what builds it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec

from envgen import progress
from envgen.errors import MachineError
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import CHECKS, SPARE, Entry, Package
from envgen.lock.hashes import applying, stated_hashes
from envgen.lock.pip_record import LOCAL, PLACES, has_record, place_key
from envgen.profile.pip_rules import ALL
from envgen.profile.requirement import pip_name, requirements
from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.check_stage import check_question, solved_for_checks
from envgen.resolve.pip.checks import check_hashed, check_index_keys, check_offline, check_places
from envgen.resolve.pip.clashes import clashes_with_conda, find_clashes
from envgen.resolve.pip.explanation import solved
from envgen.resolve.pip.files import FileChooser
from envgen.resolve.pip.from_conda import FromConda
from envgen.resolve.pip.interpreter import Interpreter
from envgen.resolve.pip.metadata import Sources
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.question import Question, needs_of, overrides_of
from envgen.resolve.pip.releases import Release
from envgen.resolve.pip.remarks import remarks_on
from envgen.resolve.pip.solver import Answer
from envgen.resolve.pip.sources import SourceReader
from envgen.resolve.pip.spares import spare_releases
from envgen.resolve.pip.wheels import WheelReader
from envgen.tasks.few import gather_few

_OWN_DATE = "the resolver's"


class PipResolver:
    """Resolves a profile's pip packages on top of its `conda` ones, keeping `previous` choices that still fit."""

    def __init__(
        self,
        fetcher: Fetcher,
        target: Interpreter,
        conda: Sequence[Package],
        previous: Sequence[Package],
        sources: Sources | None = None,
        *,
        as_of: str | None = None,
    ) -> None:
        check_places(fetcher.profile)
        self.fetcher = fetcher
        self.target = target
        self.conda = conda
        self.previous = previous
        self.as_of = as_of
        self.profile = fetcher.profile
        self.needs: dict[str, set[str]] = {}
        """The projects that each one in the image needs, once that stage is resolved."""
        self._owners = Owners(fetcher)
        self._catalogue = Catalogue(self._owners, WheelReader(fetcher), target, sources or SourceReader(fetcher, as_of))
        self.files = FileChooser(self.profile, self._catalogue.wheels)
        self._stated = stated_hashes(self.profile, target.python)
        self._resolved: set[str] = set()
        self._said: set[str] = set()
        self._of_image: tuple[Question, Answer] | None = None

    @property
    def sources(self) -> Sources:
        return self._catalogue.sources

    @sources.setter
    def sources(self, sources: Sources) -> None:
        self._catalogue.sources = sources

    @cached_property
    def from_conda(self) -> FromConda:
        return FromConda(self.fetcher, self.conda)

    def stage(
        self,
        stage: str,
        specs: Sequence[str],
        preferred: Mapping[str, str] | None = None,
        *,
        as_of: str | None = _OWN_DATE,
        constraints: Sequence[str] = (),
        wheels_only: bool | None = None,
    ) -> list[Package]:
        """The packages that `specs` need in one stage, but for source trees and what conda provides.

        `preferred` are versions to keep if they fit. By default only what builds an sdist has to be `wheels_only`.
        """
        if not specs:
            return []
        question = self._question(stage, specs, constraints)
        old = {package.name: package for package in self.previous if package.stage == stage}
        question = replace(
            question,
            preferred={**(preferred or {}), **{name: package.version for name, package in old.items()}},
            were_wheels={name for name, package in old.items() if not package.is_sdist},
            as_of=self.as_of if as_of == _OWN_DATE else as_of,
        )
        if stage.startswith("sdist:") if wheels_only is None else wheels_only:
            question = replace(question, no_binary=(), only_binary=(ALL,))
        answer = solved(self._catalogue, question, stage)
        while lost := _lost_with_another(answer, question):
            installed = {name: release for name, release in question.installed.items() if name not in lost}
            question = replace(question, installed=installed)
            answer = solved(self._catalogue, question, stage)
        packages = self._files(answer, question, stage, old)
        if stage == "image" and (stand_ins := self._settle_clashes(packages, question, answer)):
            question = replace(question, overrides={**question.overrides, **dict.fromkeys(stand_ins, ())})
            answer = solved(self._catalogue, question, stage)
            packages = [_standing_in(one, stand_ins) for one in self._files(answer, question, stage, old)]
        for remark in remarks_on(answer, self._catalogue, question):
            self._warn(remark)
        if stage == "image":
            self.needs = answer.graph()
            self._of_image = question, answer
        if stage == "image" and self.profile.require_hashes:
            everything = ALL in self.profile.require_hashes
            names = answer.closure(answer.releases if everything else map(pip_name, self.profile.require_hashes))
            check_hashed(self.profile, self.target.python, [one for one in packages if one.name in names])
        return packages

    def check_stage(self, image: Sequence[Package]) -> tuple[list[str], list[Package]]:
        """The projects under `check_packages` that apply, and the wheels that they need besides those of `image`."""
        if not self.profile.check_packages:
            return [], []
        of_image, settled = self._of_image or (self._question("image", (), ()), Answer({}, []))
        held = {**of_image.installed, **settled.releases}
        old = {package.name: package for package in self.previous if package.stage == CHECKS}
        question = replace(
            check_question(of_image, held, image, self._catalogue),
            preferred={name: package.version for name, package in old.items()},
            were_wheels=old.keys(),
            as_of=self.as_of,
        )
        whole = solved_for_checks(self._catalogue, question, held)
        added = Answer({name: one for name, one in whole.releases.items() if name not in held}, whole.needs)
        for remark in remarks_on(added, self._catalogue, question):
            self._warn(remark)
        wheels = self._files(added, question, CHECKS, old) + self._spares(whole, held, question)
        return sorted({need.name for need in question.requirements}), wheels

    def _spares(self, for_checks: Answer, held: Mapping[str, Release], question: Question) -> list[Package]:
        """No image needs them, so offline the earlier ones will do if the store cannot say more."""
        old = {package.name: package for package in self.previous if package.stage == SPARE}
        try:
            return self._files(Answer(spare_releases(for_checks, held, self._catalogue), []), question, SPARE, old)
        except MachineError:
            if not self.fetcher.offline:
                raise
            return list(old.values())

    def check(self, packages: Sequence[Package]) -> None:
        """What can be refused only once every stage is resolved."""
        check_index_keys(self._owners, self._resolved)
        listed = [one for one in packages if one.sha256 in self.files.listed]
        remote = [one for one in listed if one not in self.files.local.values() and not self._location(one)]
        check_offline(self._owners, remote, self.previous)

    def uploaded(self, package: Package) -> str | None:
        """When a file that has been chosen was put on its index."""
        listed = self.files.listed.get(package.sha256)
        return listed.uploaded if listed else None

    def asks_for_new_bytes(self, package: Package, earlier: Entry) -> bool:
        """Whether it is the user's doing that a file has other bytes than it had in an earlier entry."""
        if package in self.files.local.values() or package.name in earlier.parts.get(LOCAL, "").split():
            return True
        if applying(self._stated, package.name, package.version, package.stage):
            return True
        if not has_record(earlier):
            return False
        place = self._location(package)
        if not place and (home := self._owners.home(package.name)) and home.index.in_profile:
            place = self.profile.public(home.index.url)
        return place is not None and place_key(place) not in earlier.parts.get(PLACES, "").split()

    def _location(self, package: Package) -> str | None:
        """The URL or path by which the profile names the package's file."""
        return next((one.location for one in self.profile.pip_requirements if one.file == package.file), None)

    def _question(self, stage: str, specs: Sequence[str], constraints: Sequence[str]) -> Question:
        profile, catalogue = self.profile, self._catalogue
        in_image, for_sdist = stage == "image", stage.startswith("sdist:")
        needs = needs_of(specs, "pip", catalogue)
        overrides = overrides_of(() if for_sdist else profile.overrides, profile, catalogue)
        bounds = needs_of([*constraints, *(profile.constraints if in_image else ())], "constraints", catalogue)
        bounds += needs_of(self._hashed_versions() if in_image else (), "pip_hashes", catalogue)
        installed = self.from_conda.installed(with_toolchain=not in_image)
        if not for_sdist:  # what builds an sdist is installed apart, and replaces nothing
            own = [*needs, *(need for replacing in overrides.values() for need in replacing)]
            replaced = {need.name for need in own if need.name in installed and not need.allows(installed[need.name])}
            bounds += self.from_conda.constraints(with_toolchain=not in_image, replaced=replaced)
        return Question(
            requirements=needs,
            constraints=bounds,
            overrides=overrides,
            installed={name: release for name, release in installed.items() if not self._names_bytes(release, stage)},
            no_binary=profile.no_binary,
            only_binary=profile.only_binary,
            prereleases=profile.prereleases,
        )

    def _names_bytes(self, release: Release, stage: str) -> bool:
        """Whether the profile asks for one file of a package, so that conda's build of that version will not do."""
        stated = applying(self._stated, release.name, release.version, stage)
        return any(hashes.for_image == (stage == "image") for hashes in stated)

    def _hashed_versions(self) -> list[str]:
        """The pins under `pip_hashes` hold unless the profile rules them out: a bare name must not lose a hash."""
        profile = self.profile
        asked = requirements(profile.pip + profile.constraints)
        asked = [one for one in asked if one.applies_to(profile.runs_on, self.target.python)]
        return [
            hashed.text
            for hashed in requirements(profile.pip_hashes)
            if hashed.version and all(one.allows(hashed.version) for one in asked if one.name == hashed.name)
        ]

    def _files(self, answer: Answer, question: Question, stage: str, old: Mapping[str, Package]) -> list[Package]:
        def choose(release: Release) -> Package:
            stated = applying(self._stated, release.name, release.version, stage)
            return self.files.choose(release, question, stage, old.get(release.name), stated)

        self._resolved |= answer.releases.keys()
        releases = [release for release in answer.releases.values() if not release.conda and not release.tree]
        return gather_few(choose, releases)

    def _settle_clashes(self, packages: Sequence[Package], question: Question, answer: Answer) -> dict[str, str]:
        """Name each clash. Gives the projects to leave out, each with the twin that takes its place."""
        listed = {one.name: self.files.listed.get(one.sha256) for one in packages}
        wheels = {name: file for name, file in listed.items() if file and file.is_wheel}
        files = dict(zip(wheels, gather_few(self._catalogue.wheels.files, wheels.values()), strict=True))
        stand_ins = {}
        for clash in find_clashes(files, {need.name for need in question.requirements}, answer.graph()):
            self._warn(str(clash))
            if clash.twins and clash.winner and clash.loser:
                stand_ins[clash.loser] = clash.winner
        for warning in clashes_with_conda(files, self.from_conda.modules(replaced=listed)):
            self._warn(warning)
        return stand_ins

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            progress.warn(text)


def _lost_with_another(answer: Answer, question: Question) -> set[str]:
    """What the answer takes from a conda package that goes, because pip replaces another distribution in it."""
    replaced = [one for name, one in question.installed.items() if answer.releases.get(name, one) is not one]
    going = {one.conda for one in replaced if one.conda and one.conda.stage != "python"}
    return {name for name, release in answer.releases.items() if release.conda in going}


def _standing_in(package: Package, stand_ins: Mapping[str, str]) -> Package:
    others = sorted(loser for loser, winner in stand_ins.items() if winner == package.name)
    return msgspec.structs.replace(package, provides=(package.name, *others)) if others else package
