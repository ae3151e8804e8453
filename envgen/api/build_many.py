"""`envgen build` of several profiles. They are built in turn, so that each finds the layers of those before it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from envgen import progress
from envgen.api.build import BuildOptions, build_named
from envgen.api.several import each_profile, title_of
from envgen.errors import EnvgenError, InputError
from envgen.profile import Profile, load_profile
from envgen.verify.report import Report


class Outcome(NamedTuple):
    """How the build of one profile ended."""

    profile: str
    result: Report | EnvgenError
    """The verdict, or whatever kept the profile from getting one."""


def build_many(
    names: Sequence[str], options: BuildOptions, load: Callable[[str], Profile] = load_profile, *, trust: bool = False
) -> Iterator[Outcome]:
    """Build each profile, going on past any failure. Outcomes come as they are known."""
    if options.tag and len(names) > 1:
        raise InputError(f"{len(names)} profiles cannot share one tag", where="--tag", fix="build them one at a time")
    tags: dict[str, str] = {}

    def load_and_warn(name: str) -> Profile:
        profile = load(name)
        earlier = tags.setdefault(profile.tag, profile.path)
        if not os.path.samefile(earlier, profile.path):
            progress.warn(f"{profile.path} takes the tag {profile.tag} from {earlier}; rename one of them")
        return profile

    for name, result in each_profile(names, lambda name: build_named(name, options, load_and_warn, trust=trust)):
        yield Outcome(result.profile if isinstance(result, Report) else title_of(name), result)
