"""Wording a solver's problems in terms of the user's files and lines, with the edits that would mend them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from envgen.data.modules import mistaken_for
from envgen.lock.ordering import version_order
from envgen.profile.keys import Profile
from envgen.profile.requirement import requirement
from envgen.profile.specs import publisher_index
from envgen.resolve.pip.catalogue import Catalogue
from envgen.resolve.pip.checks import misspelt_index_key
from envgen.resolve.pip.owners import Owners
from envgen.resolve.pip.problems import Conflict, Demand, NoVersion, PipError, Problem, UnknownProject
from envgen.resolve.pip.question import Question
from envgen.resolve.pip.releases import is_prerelease
from envgen.resolve.pip.solver import Answer, UnsolvableError, solve

_MOST_DEMANDS = 6
_NEIGHBOURS = 3  # versions to name on each side of the nearest


def solved(catalogue: Catalogue, question: Question, stage: str) -> Answer:
    """The solver's answer; or an error for the user."""
    try:
        return solve(catalogue, question)
    except UnsolvableError as error:
        raise _explained(error, stage, catalogue.owners) from None


def _explained(error: UnsolvableError, stage: str, owners: Owners) -> PipError:
    profile, problems = owners.profile, error.problems
    builds = stage.removeprefix("sdist:") if stage.startswith("sdist:") else None
    subject = f"what builds {builds}" if builds else "the pip packages"
    if not problems:
        cause = f"cannot resolve {subject}: the search went on too long among {', '.join(error.stuck)}"
        return PipError(cause, where=profile.where("pip"), fix="give those lower bounds, or set as_of", problems=())
    lines = "".join(f"\n  {line}" for problem in problems for line in problem_lines(problem, builds))
    fixes = list(dict.fromkeys(fix for problem in problems for fix in _fixes(problem, owners)))
    overrides = [one.override for one in problems if not isinstance(one, UnknownProject) and one.override]
    if overrides and not builds and not any(map(_local_builds, problems)):
        fixes.append(_overrides_fix(overrides, problems, profile))
    fix = "\n       ".join(fixes or ["loosen or correct one of the requirements named above"])
    return PipError(f"cannot resolve {subject}:{lines}", where=problems[0].demands[0].where, fix=fix, problems=problems)


def problem_lines(problem: Problem, builds: str | None) -> Iterator[str]:
    """`builds` is the sdist whose tools are being resolved, if any are."""
    if isinstance(problem, Conflict):
        yield f"{problem.name}: no version meets all of these"
    elif isinstance(problem, UnknownProject):
        yield f"{problem.name}: was not found on any index"
    else:
        yield f"{problem.name}: {problem.reason}"
    for demand in problem.demands[:_MOST_DEMANDS]:
        yield f"  {demand.where}: {_said(demand, builds)}"
    if len(problem.demands) > _MOST_DEMANDS:
        yield f"  and {len(problem.demands) - _MOST_DEMANDS} more"
    if isinstance(problem, NoVersion):
        if problem.usable:
            yield f"  it could be {', '.join(_near(problem))}"
        if problem.pythons:
            yield f"  what is asked for has files for Python {', '.join(problem.pythons)}"


def _said(demand: Demand, builds: str | None) -> str:
    if demand.conda and demand.by:
        return f"conda's {demand.by} needs {demand.text}"
    if demand.conda:
        return f"conda installs {demand.conda}, which gives {demand.text}"
    if demand.by or builds:
        return f"{demand.by or f'building {builds}'} needs {demand.text}"
    return f"asks for {demand.text}"


def _near(problem: NoVersion) -> Sequence[str]:
    """The usable versions around the one that an override would take."""
    nearest = version_order((problem.override or "").rpartition("=")[2] or problem.usable[-1])
    versions = [version for version in problem.usable if not is_prerelease(version)] or problem.usable
    position = sum(version_order(version) < nearest for version in versions)
    return versions[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]


def _local_builds(problem: Problem) -> list[str]:
    """Its demands for builds such as +cu118, where the index has none."""
    if isinstance(problem, Conflict) or (isinstance(problem, NoVersion) and problem.pythons):
        return []
    return [demand.text for demand in problem.demands if requirement(demand.text).local_build]


def _fixes(problem: Problem, owners: Owners) -> Iterator[str]:
    profile, name = owners.profile, problem.name
    for wanted in map(requirement, _local_builds(problem)):
        setting = f"pip_index: {{{name}: {publisher_index(wanted) or 'URL'}}}"
        yield f"+{wanted.local_build} builds come from their publisher's own index, not from PyPI: add `{setting}`"
        return
    if isinstance(problem, UnknownProject):
        if profile.no_index:
            yield f"no-index is set, so put a file of {name} in a directory of `find_links`"
        elif name in profile.pip_index:
            yield f"check the index of {name} in `pip_index`, at {profile.where('pip_index', name)}"
        else:
            usual = f"check the name {name}, or give its index under `pip_index`"
            yield misspelt_index_key(profile, [name]) or _module_fix(problem) or usual
    elif isinstance(problem, NoVersion):
        home = owners.home(name) if problem.versions else None
        if problem.pythons:
            yield f"for {name}, change `python` or the version"
        elif home and home.index in owners.indexes[:-1]:
            yield f"{name} comes only from the first index that has it; `pip_index` names another for it"
    else:
        for spec in {demand.conda for demand in problem.demands} & set(profile.conda):
            yield f"take {name} from conda or from pip alone, or change {spec} under `conda`"


def _module_fix(problem: UnknownProject) -> str | None:
    """For a line of the user's own that has what one imports, and not what one installs."""
    is_own = any(demand.by is None for demand in problem.demands)
    if is_own and (distribution := mistaken_for(problem.name)):
        return f"{problem.name} is the name of a module; write {distribution}, the package that gives it"
    return None


def _overrides_fix(overrides: Sequence[str], problems: Sequence[Problem], profile: Profile) -> str:
    listed = ", ".join(overrides)
    edit = f"put {listed} in `overrides`" if profile.overrides else f"add `overrides: [{listed}]`"
    if all(isinstance(problem, Conflict) for problem in problems):
        return f"change one of those lines; or, to install what pip before 20.3 did, {edit}"
    return f"change one of those lines; or, to install the nearest that can be had, {edit}"
