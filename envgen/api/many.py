"""Several profiles in one go. They are built in turn, so that each finds the layers of those before it."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from envgen import progress
from envgen.api.build import BuildOptions, build_profile, check_options
from envgen.errors import EnvgenError, InputError, from_os_error
from envgen.profile import Profile, builtin_names, load_profile
from envgen.store import Store
from envgen.verify.report import Report

_WIDEST_TITLE = 28


class Outcome(NamedTuple):
    profile: str
    result: Report | EnvgenError
    """The verdict, or whatever kept the profile from getting one."""


def expand_profiles(names: Iterable[str]) -> list[str]:
    """`names` with each pattern replaced by the built-in profiles and YAML files that match it, each once."""
    found: list[str] = []
    for name in names:
        if not re.search(r"[*?[]", name) or os.path.isfile(name):
            found.append(name)
            continue
        matches = fnmatch.filter(builtin_names(), name.lower())
        files = [path for path in glob.glob(os.path.expanduser(name)) if path.endswith((".yaml", ".yml"))]
        if not matches and not files:
            raise InputError(f"no profile matches {name!r}", fix="see `envgen list`, or give the paths of YAML files")
        # A file named like a built-in match would be built to the same tag.
        files = [path for path in files if os.path.splitext(path)[0] not in matches]
        found += sorted(matches, key=_natural) + sorted(files, key=_natural)
    return list(dict.fromkeys(found))


def _natural(name: str) -> list[str]:
    """So that v0.10 comes after v0.9."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def build_many(
    names: Sequence[str],
    options: BuildOptions,
    load: Callable[[str], Profile] = load_profile,
    store: Store | None = None,
) -> Iterator[Outcome]:
    """Build each profile, going on past any failure. Outcomes come as they are known."""
    check_options(options)
    if options.tag and len(names) > 1:
        raise InputError(f"{len(names)} profiles cannot share one tag", where="--tag", fix="build them one at a time")
    tags: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        progress.note(f"[{number}/{len(names)}] {name}")
        title = re.sub(r"\.ya?ml$", "", os.path.basename(name))
        try:
            profile = load(name)
            if not os.path.samefile(earlier := tags.setdefault(profile.tag, profile.path), profile.path):
                progress.warn(f"{profile.path} takes the tag {profile.tag} from {earlier}; rename one of them")
            outcome = Outcome(profile.name, build_profile(profile, options, store))
        except EnvgenError as error:
            outcome = Outcome(title, error)
        except BrokenPipeError:
            raise
        except OSError as error:
            outcome = Outcome(title, from_os_error(error))
        yield outcome


def overview(outcomes: Sequence[Outcome]) -> list[list[str]]:
    """A table of profile by check, with its header first. `-` stands where a profile has no such check."""
    reports = [one.result for one in outcomes if isinstance(one.result, Report)]
    columns = list(dict.fromkeys((check.name, check.device) for report in reports for check in report.checks))
    table = [["profile", "result", *(_title(*column) for column in columns)]]
    for profile, result in outcomes:
        statuses: dict[tuple[str, str], str] = {}
        for check in result.checks if isinstance(result, Report) else ():
            if statuses.get((check.name, check.device)) != "failed":
                statuses[check.name, check.device] = check.status
        state = result.state if isinstance(result, Report) else f"error (exit {result.exit_code})"
        table.append([profile, state, *(statuses.get(column, "-") for column in columns)])
    return table


def _title(name: str, device: str) -> str:
    short = name if len(name) <= _WIDEST_TITLE else f"{name[: _WIDEST_TITLE - 1]}…"
    return short if device == "cpu" else f"{short} [{device}]"
