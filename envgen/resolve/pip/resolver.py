"""Resolving PyPI packages: one file for each, and for an sdist also what builds it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from packaging.version import InvalidVersion, Version

from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import Entry, Package
from envgen.lock.hashes import StatedHashes, applying, stated_hashes
from envgen.lock.pip_record import LOCAL, PLACES, has_record, place_key
from envgen.profile.pip_rules import ALL, required_format
from envgen.profile.requirement import pip_name, requirement, requirements
from envgen.profile.specs import conda_name, pypi_name
from envgen.resolve.pip.checks import check_hashed, check_index_keys, check_offline, check_places
from envgen.resolve.pip.explanation import explain_uv
from envgen.resolve.pip.files import FileChooser
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.sdist import read_sdist
from envgen.resolve.pip.uv import Interpreter, Question, Resolved, UvError, compile_requirements

_MAX_SDISTS = 200
_UNBUILT = re.compile(r"Failed to (?:download and )?build `(?P<name>[\w.-]+)(?:==(?P<version>[^`]+)| @ [^`]+)`")


def conda_distributions(packages: Iterable[Package]) -> dict[str, str]:
    """The versions of the Python distributions among conda packages."""
    found = {}
    for package in packages:
        if package.is_python:
            with suppress(InvalidVersion):
                found[pypi_name(package.name)] = str(Version(package.version))
    return found


class PipResolver:
    """Resolves a profile's pip packages on top of its `conda` ones, keeping `previous` choices that still fit."""

    def __init__(
        self, fetcher: Fetcher, target: Interpreter, conda: Sequence[Package], previous: Sequence[Package]
    ) -> None:
        self.fetcher = fetcher
        self.target = target
        self.conda = conda
        self.previous = previous
        self.profile = fetcher.profile
        self.sdists_compile = False
        self.files = FileChooser(fetcher, target)
        self._owners = Owners(fetcher)
        self._stated = stated_hashes(self.profile, target.python)
        self._metadata: list[dict[str, Any]] = []
        self._resolved: set[str] = set()

    def resolve(self) -> list[Package]:
        check_places(self.profile)
        packages = self._stage("image", self.profile.pip, {})
        chosen = {package.name: package.version for package in packages}
        packages += self._stage("toolchain", self.profile.toolchain.pip if self.profile.builds else (), chosen)
        for name, package in {package.name: package for package in packages if package.is_sdist}.items():
            sdist = read_sdist(self.fetcher.package(package), package.file)
            self.sdists_compile |= sdist.compiles
            packages += self._stage(f"sdist:{name}", [*sdist.build_requires, *self.profile.toolchain.pip], chosen)
        check_index_keys(self._owners, self._resolved)
        remote = [one for one in packages if one not in self.files.local.values() and not self._location(one)]
        check_offline(self._owners, remote, self.previous)
        return packages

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

    def _stage(self, stage: str, specs: Sequence[str], preferred: dict[str, str]) -> list[Package]:
        if not specs:
            return []
        from_conda = conda_distributions(one for one in self.conda if one.in_image or stage != "image")
        old = {package.name: package for package in self.previous if package.stage == stage}
        question = self._question(stage, specs, from_conda)
        question.preferred = {**from_conda, **preferred, **{name: package.version for name, package in old.items()}}
        try:
            answer = self._answer_keeping_wheels(question, old)
            needing_hashes = self._needing_hashes(question, answer) if stage == "image" else set()
        except UvError as error:
            raise explain_uv(str(error), stage, specs, self.profile) from None
        self._resolved |= {found.name for found in answer}
        packages = []
        for found in answer:
            name, version = found.name, found.version
            stated = applying(self._stated, name, version, stage)
            in_conda = name in from_conda and Version(from_conda[name]) == Version(version)
            if not in_conda or _names_bytes(found, stated, stage):
                packages.append(self.files.choose(found, stage, old.get(name), stated))
        if needing_hashes:
            check_hashed(self.profile, self.target.python, [one for one in packages if one.name in needing_hashes])
        return packages

    def _question(self, stage: str, specs: Sequence[str], from_conda: dict[str, str]) -> Question:
        profile, for_sdist = self.profile, stage.startswith("sdist:")
        asked_of_conda = {pypi_name(conda_name(spec)) for spec in profile.conda}
        # Some conda packages are not on PyPI at the same version, so only a preference can be safe for the others.
        constraints = [f"{name}=={version}" for name, version in from_conda.items() if name in asked_of_conda]
        if stage == "image":
            constraints += map(self._for_uv, [*profile.constraints, *self._hashed_versions()])
        return Question(
            requirements=[self._for_uv(spec) for spec in specs],
            preferred={},
            constraints=constraints,
            excluded=profile.provided,
            no_binary=() if for_sdist else profile.no_binary,
            only_binary={ALL} if for_sdist else set(profile.only_binary),
            metadata=self._metadata,
            prereleases=profile.prereleases,
        )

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

    def _needing_hashes(self, question: Question, answer: list[Resolved]) -> set[str]:
        """The packages under `require_hashes`, and everything that they need."""
        names = set(map(pip_name, self.profile.require_hashes))
        roots = [
            spec for spec in question.requirements if pip_name(spec) in names or ALL in self.profile.require_hashes
        ]
        versions = _versions(answer)
        roots += sorted((names & versions.keys()) - set(map(pip_name, roots)))
        if not roots or roots == question.requirements:
            return set(versions) if roots else set()
        files = [spec for spec in question.requirements if requirement(spec).location and spec not in roots]
        pins = [f"{name}=={version}" for name, version in versions.items()]
        alone = replace(question, requirements=roots, constraints=[*question.constraints, *files, *pins])
        return {found.name for found in self._compile(alone)}

    def _answer_keeping_wheels(self, question: Question, old: dict[str, Package]) -> list[Resolved]:
        """A version that was locked as a wheel, and has none for this Python, is not worth keeping."""
        answer = self._answer(question, settled=set(old))
        were_wheels = {name for name, package in old.items() if not package.is_sdist}
        lost = were_wheels.intersection(self._sdists_by_choice(answer, question))
        if not lost:
            return answer
        question.preferred = {name: pin for name, pin in question.preferred.items() if name not in lost}
        return self._answer(question, settled=set(old) - lost)

    def _answer(self, question: Question, settled: set[str]) -> list[Resolved]:
        """Resolve; then, as with pip's --prefer-binary, trade a new sdist for an older wheel where one fits."""
        answer = self._compile(question)
        direct = set(map(pip_name, question.requirements))
        while sdists := [name for name in self._sdists_by_choice(answer, question) if name not in settled]:
            name = sdists[0]
            settled.add(name)
            with suppress(UvError):
                other = self._compile(replace(question, only_binary=question.only_binary | {name}))
                before, after = (_versions(answer), _versions(other))
                # Not at the price of moving what the profile asked for.
                if name in after and all(before.get(asked) == after.get(asked) for asked in direct - {name}):
                    answer, question.only_binary = other, question.only_binary | {name}
        return answer

    def _sdists_by_choice(self, answer: list[Resolved], question: Question) -> list[str]:
        """The packages that have no wheel, although the profile would take one."""
        names = [found.name for found in answer if not self.files.wheels(found)]
        return [name for name in names if required_format(name, question.no_binary, question.only_binary) != "sdist"]

    def _compile(self, question: Question) -> list[Resolved]:
        """Resolve, describing each sdist that uv stops at."""
        while True:
            try:
                return compile_requirements(question, self.target, self._owners)
            except UvError as error:
                sdist = _UNBUILT.search(str(error))
                if not sdist or self._is_described(sdist["name"], sdist["version"]):
                    raise
                if len(self._metadata) >= _MAX_SDISTS:
                    raise
                self._describe(sdist["name"], sdist["version"], question)

    def _is_described(self, name: str, version: str | None) -> bool:
        return any(one["name"] == name and version in (None, one["version"]) for one in self._metadata)

    def _describe(self, name: str, version: str | None, question: Question) -> None:
        """Tell uv the dependencies of an sdist, which it is not allowed to build. One from a URL has no `version`."""
        files = [one for one in requirements(question.requirements) if one.name == name and one.file]
        if version is None:
            file = files[0].file if files else None
            version = re.sub(r"^.*?-(?=\d)|\.(tar\.gz|zip)$", "", file or "")
        metadata: dict[str, Any] = {"name": name, "version": version}
        self._metadata.append(metadata)
        specs = [one.text for one in files] or [f"{name}=={version}"]
        alone = Question(specs, {}, no_binary=[name], metadata=self._metadata, no_deps=True)
        (found,) = compile_requirements(alone, self.target, self._owners)
        sdist = read_sdist(*self.files.sdist(found))
        metadata.update({"requires-dist": sdist.requires, "provides-extra": sdist.extras})

    def _for_uv(self, spec: str) -> str:
        """With no hashes, which envgen checks itself, and with a URL that uv can open."""
        wanted = requirement(spec)
        if not wanted.location:
            return wanted.bare
        return wanted.bare.replace(wanted.location, self.fetcher.file_url(wanted.location), 1)


def _versions(answer: Iterable[Resolved]) -> dict[str, str]:
    return {found.name: found.version for found in answer}


def _names_bytes(found: Resolved, stated: Sequence[StatedHashes], stage: str) -> bool:
    """Whether the profile asks for one file of a package, so that conda's build of that version will not do."""
    return found.archive is not None or any(hashes.for_image == (stage == "image") for hashes in stated)
