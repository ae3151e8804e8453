"""Fitting another channel's or platform's packages to conda-forge, giving up as few versions as possible."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Sequence

import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError

from envgen.data.distributions import default_distribution
from envgen.errors import InputError, did_you_mean
from envgen.fetch.fetcher import Fetcher
from envgen.profile.document import Text
from envgen.profile.specs import conda_name, python_spec
from envgen.project.conda_file import move_to_pip
from envgen.project.draft import Draft, conversion
from envgen.resolve.conda import Repodata, builds_of, open_repodata, virtual_packages
from envgen.tasks.stopping import checkpoint


def fit_to_conda_forge(draft: Draft, fetcher: Fetcher) -> None:
    """Change `draft` until its conda packages can be installed together, with a note for each change."""
    with open_repodata(fetcher, refresh=False) as repodata:
        _Fitting(draft, repodata).run()


class _Fitting:
    def __init__(self, draft: Draft, repodata: Repodata) -> None:
        self.draft, self.repodata = draft, repodata
        self.builds: dict[str, list[rattler.RepoDataRecord]] = {}
        self.chosen: dict[str, str] = {"pip": "pip"}
        """By name, specifications that are known to solve together."""

    def run(self) -> None:
        draft = self.draft
        self.fit_python()
        if any(conda_name(spec) in conversion().from_pypi and not self.matching(spec) for spec in draft.conda):
            # Together, since each is built for one release of another.
            for spec in [spec for spec in draft.conda if conda_name(spec) in conversion().from_pypi]:
                draft.conda.remove(spec)
                move_to_pip(draft, spec, conversion().from_pypi[conda_name(spec)])
        offered = {spec: self.nearest(spec) for spec in draft.conda}
        wanted = {spec: near for spec, near in offered.items() if near}
        if not self.accept(list(wanted.values())):
            # First every package at any version, and then the versions, so that no pin costs a package.
            order = self.by_importance(list(wanted))
            self.divide(order, conda_name, lambda spec: None)
            order = [spec for spec in order if conda_name(spec) in self.chosen]
            self.divide(order, wanted.__getitem__, lambda spec: self.accept(_looser(spec)[:1]))
        for spec, near in offered.items():
            self.report(spec, near)
        kept = [spec for spec in wanted if conda_name(spec) in self.chosen]
        draft.conda = list(dict.fromkeys(spec.saying(self.chosen[conda_name(spec)]) for spec in kept))

    def fit_python(self) -> None:
        python = self.draft.python or Text("3", "--python")
        spec = python.saying(python_spec(python))
        if not (fitting := next((one for one in [spec, *_looser(spec)[:-1]] if self.accept([one])), None)):
            raise InputError(f"conda-forge has no Python {python}", where=python.where, fix="choose one with --python")
        if fitting != spec:
            self.draft.note(spec, f"loosened to {fitting}: conda-forge has no such version that can be installed")
            self.draft.python = python.saying(fitting.partition("=")[2])

    def matching(self, spec: str) -> list[rattler.RepoDataRecord]:
        if (name := conda_name(spec)) not in self.builds:
            self.builds[name] = builds_of(self.repodata, name)
        return list(filter(_parsed(spec).matches, self.builds[name]))

    def nearest(self, spec: Text) -> str | None:
        return next((one for one in [spec, *_looser(spec)] if self.matching(one)), None)

    def by_importance(self, specs: list[Text]) -> list[Text]:
        """What nothing else in the list depends on comes first, and libraries that are not Python's come last."""
        records = {spec: self.matching(self.nearest(spec) or spec)[-1] for spec in specs}
        needs = {spec: set(map(conda_name, record.depends)) for spec, record in records.items()}
        needed = set().union(*needs.values())
        return sorted(specs, key=lambda spec: ("python" not in needs[spec], conda_name(spec) in needed))

    def accept(self, specs: Sequence[str]) -> bool:
        """Take `specs` in, if they solve together with those taken so far."""
        checkpoint()
        trial = self.chosen | {conda_name(spec): spec for spec in specs}
        solving = rattler.solve_with_sparse_repodata(
            [*map(_parsed, trial.values())],
            self.repodata,
            virtual_packages=virtual_packages(default_distribution().glibc),
        )
        try:
            asyncio.run(solving)
        except SolverError:
            return False
        self.chosen = trial
        return True

    def divide(self, specs: list[Text], form: Callable[[Text], str], refused: Callable[[Text], object]) -> None:
        """Take in as many as fit, in order. Halving finds the few that do not with few solves."""
        if not specs or self.accept([*map(form, specs)]):
            return
        if len(specs) == 1:
            refused(specs[0])
            return
        self.divide(specs[: len(specs) // 2], form, refused)
        self.divide(specs[len(specs) // 2 :], form, refused)

    def report(self, spec: Text, offered: str | None) -> None:
        name = conda_name(spec)
        if offered is None:
            hint = did_you_mean(name, [str(other) for one in self.repodata for other in one.package_names()])
            why = "left out: conda-forge does not have it for Linux; if PyPI does, add it under `pip`"
            self.draft.note(spec, f"{why} (or {hint})" if hint else why)
        elif name not in self.chosen:
            self.draft.note(spec, "left out: conda-forge has no build of it that fits this Python and the rest")
        elif self.chosen[name] != spec:
            cause = "no such version" if offered != spec else "no build of that version that fits the rest"
            self.draft.note(spec, f"loosened to {self.chosen[name]}: conda-forge has {cause}")


def _looser(spec: str) -> list[str]:
    """The same minor version, if it names a patch; and then any version."""
    series = re.fullmatch(r"[\w.-]+(?:\s*==?\s*|\s+)(\d+\.\d+)\.[\w.]+", spec)
    return [*([f"{conda_name(spec)}={series[1]}"] if series else []), conda_name(spec)]


def _parsed(spec: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(spec)
    except InvalidMatchSpecError as error:
        where = getattr(spec, "where", None)
        raise InputError(f"{spec!r} is not a conda package: {error}", where=where, fix="write NAME=VERSION") from None
