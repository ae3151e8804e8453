"""`envgen verify` of several profiles, which share one baseline and one report file of each kind."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from envgen.api.arguments import ALL_DEVICES
from envgen.api.baseline import BaselineLike, as_baselines
from envgen.api.lists import Names, Paths, listed
from envgen.api.several import each_profile, title_of
from envgen.api.verify import (
    other_inputs,
    refuse_two_targets,
    report_files,
    verify_profile,
    without_verdict,
)
from envgen.data.devices import known_devices
from envgen.errors import EnvgenError, InputError, from_os_error
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.local.outputs import refuse_inputs
from envgen.profile import Profile, load_profile
from envgen.profile.patterns import expand_profiles
from envgen.registry.address import ImageName, or_image_name
from envgen.verify.report import Verification


class ProfileVerification(NamedTuple):
    """How `verify` ended for one of several profiles."""

    given_as: str
    """Its name or path, as it was given or as a pattern matched it."""
    profile: str
    result: Verification | EnvgenError
    """The verdict, or whatever kept the profile from getting one."""

    @property
    def ok(self) -> bool:
        return isinstance(self.result, Verification) and self.result.report.ok and not self.result.errors


class Verifications(NamedTuple):
    """The result of `verify_profiles`."""

    results: list[ProfileVerification]
    unwritten: EnvgenError | None
    """Why a report file could not be written."""

    @property
    def ok(self) -> bool:
        return self.unwritten is None and all(one.ok for one in self.results)


def verify_profiles(
    profiles: Paths,
    *,
    image: str | None = None,
    python: StrPath | None = None,
    ops: Names = (),
    locked: bool = False,
    checks_only: bool = False,
    offline: bool = False,
    devices: DeviceChoice = ALL_DEVICES,
    baseline: BaselineLike | None = None,
    require: Names = (),
    junit: StrPath | None = None,
    html: StrPath | None = None,
    load: Callable[[str], Profile | ImageName] | None = None,
    on_result: Callable[[ProfileVerification], None] | None = None,
) -> Verifications:
    """`verify_profile` for each of some names, paths and patterns, going on past any failure.

    One `image` or `python` is held to each profile in turn. `on_result` is given each result as it is known.
    """
    refuse_two_targets(image, python)
    require = known_devices(listed(require))
    files = report_files(junit, html)
    names, unmatched = _expanded(listed(profiles))
    if not names and not unmatched:
        raise InputError("no profile was given", fix="give a name, a path or a pattern")
    loaded = {name: _loaded(name, load or _profile_or_image) for name in names}
    titles = {name: title_of(name) if isinstance(one, EnvgenError) else one.name for name, one in loaded.items()}
    for path in files.paths:
        _refuse_inputs(path, loaded, other_inputs(python, baseline))
    if unmatched:
        files.write([without_verdict(pattern, error) for pattern, error in unmatched.items()])
        raise next(iter(unmatched.values()))
    try:
        baselines = None if baseline is None else as_baselines(baseline)
    except EnvgenError as error:
        files.write([without_verdict(title, error) for title in titles.values()])
        raise

    def verify(name: str) -> Verification:
        profile = loaded[name]
        if isinstance(profile, EnvgenError):
            raise profile
        return verify_profile(
            profile,
            image=image,
            python=python,
            ops=ops,
            locked=locked,
            checks_only=checks_only,
            offline=offline,
            devices=devices,
            baseline=baselines,
            require=require,
        )

    results = []
    for name, result in each_profile(names, verify):
        results.append(ProfileVerification(name, titles[name], result))
        if on_result:
            on_result(results[-1])
    try:
        files.write([_for_files(one) for one in results])
    except OSError as error:  # the verdicts must not be lost with the file
        return Verifications(results, from_os_error(error))
    return Verifications(results, None)


def _expanded(given: Sequence[str]) -> tuple[list[str], dict[str, InputError]]:
    """The profiles that they stand for, and the error of each pattern that matches none."""
    names, unmatched = [], {}
    for one in given:
        try:
            names += expand_profiles(one)
        except InputError as error:
            unmatched[one] = error
    return expand_profiles(names), unmatched


def _profile_or_image(name: str) -> Profile | ImageName:
    given = or_image_name(name)
    return given if isinstance(given, ImageName) else load_profile(given)


def _loaded(name: str, load: Callable[[str], Profile | ImageName]) -> Profile | ImageName | EnvgenError:
    try:
        return load(name)
    except EnvgenError as error:
        return error
    except OSError as error:
        return from_os_error(error)


def _refuse_inputs(output: Path, loaded: dict[str, Profile | ImageName | EnvgenError], others: list[str]) -> None:
    """Of a profile that did not load, only its own file and its lock are known."""
    profiles = [one for one in loaded.values() if isinstance(one, Profile)]
    broken = [name for name, one in loaded.items() if isinstance(one, EnvgenError)]
    locks = [f"{os.path.splitext(name)[0]}.lock" for name in broken]
    refuse_inputs(output, profiles, [*others, *broken, *locks])


def _for_files(one: ProfileVerification) -> Verification:
    return one.result if isinstance(one.result, Verification) else without_verdict(one.profile, one.result)
