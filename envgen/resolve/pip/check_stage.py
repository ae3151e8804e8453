"""Resolving `check_packages` on top of an image whose packages are settled, so that they move and hide none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from envgen.errors import InputError
from envgen.lock.entry import CHECKS, Package
from envgen.profile.keys import Profile
from envgen.profile.pip_rules import ALL
from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.explanation import problem_lines, solved
from envgen.resolve.pip.problems import Conflict, NoVersion, PipError, Problem
from envgen.resolve.pip.question import Need, Question, needs_of
from envgen.resolve.pip.releases import Release
from envgen.resolve.pip.solver import Answer


def check_question(
    of_image: Question, held: Mapping[str, Release], packages: Sequence[Package], catalogue: Catalogue
) -> Question:
    """`held` is all that the image's Python has. Of that, `packages` come from pip."""
    profile = catalogue.owners.profile
    kept = [Need(name, release.exactly, release, where=profile.where("pip")) for name, release in held.items()]
    bounds = [need for need in of_image.constraints if need.name not in held]
    return replace(
        of_image,
        requirements=needs_of(profile.check_packages, "check_packages", catalogue),
        constraints=[*kept, *bounds],
        overrides={name: _held_to(needs, held.get(name)) for name, needs in of_image.overrides.items()},
        no_binary=[package.name for package in packages if package.is_sdist],
        only_binary=[ALL],
    )


def _held_to(override: Sequence[Need], release: Release | None) -> list[Need]:
    """An override may be a range, and no constraint counts beside one."""
    return [replace(need, release=release or need.release) for need in override]


def solved_for_checks(catalogue: Catalogue, question: Question, held: Mapping[str, Release]) -> Answer:
    """The solver's answer; or an error whose fix is for check packages."""
    try:
        return solved(catalogue, question, CHECKS)
    except PipError as error:
        if not error.problems:
            raise
        problems = error.problems
    profile = catalogue.owners.profile
    lines = "".join(f"\n  {line}" for problem in problems for line in _lines(problem, held, question))
    fix = "\n       ".join(dict.fromkeys(_fix(problem, held) for problem in problems))
    where = next(iter(_own_lines(problems[0], question)), profile.where("check_packages"))
    raise InputError(f"cannot resolve the check packages:{lines}", where=where, fix=fix)


def _own_lines(problem: Problem, question: Question) -> list[str]:
    """The lines under `check_packages` that lead to it."""
    lines = {need.where for need in question.requirements}
    return [demand.where for demand in problem.demands if demand.where in lines]


def _lines(problem: Problem, held: Mapping[str, Release], question: Question) -> list[str]:
    release = held.get(problem.name)
    if release is None:
        return list(problem_lines(problem, None))
    lines = [f"{problem.name}: the image has {release.version}, and a check package never replaces one of the image's"]
    for demand in problem.demands:
        if demand.where in _own_lines(problem, question):
            lines.append(f"  {demand.where}: {f'{demand.by} needs' if demand.by else 'asks for'} {demand.text}")
    return lines


def _fix(problem: Problem, held: Mapping[str, Release]) -> str:
    name = problem.name
    if release := held.get(name):
        key = "conda" if release.conda else "pip"
        return f"choose a check package that works with {release}, or give the image another {name} under `{key}`"
    if isinstance(problem, Conflict):
        return "change one of those lines"
    if isinstance(problem, NoVersion):
        return f"ask for a version with a wheel; for an sdist, put {name} under `pip`, or a wheel of it in `find_links`"
    return f"check the name {name}, or give its index under `pip_index`"


def no_python_error(profile: Profile) -> InputError:
    """Adding a Python for them would change the image."""
    cause = "`check_packages` are locked for the profile's Python, and it has none"
    return InputError(cause, where=profile.where("check_packages"), fix="add one, such as `python: 3.12`")
