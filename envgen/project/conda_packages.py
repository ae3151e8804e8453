"""Carrying conda packages into a new profile: which stay, which go to pip, and which are left out."""

from __future__ import annotations

import re
from collections.abc import Iterable

from envgen.profile.document import Text, given_twice
from envgen.profile.requirement import pip_name
from envgen.profile.specs import clean_conda, conda_name, pypi_name
from envgen.project.draft import Draft, conversion, matches_any, reason_to_drop

EXPORTED = re.compile(
    r"(?P<name>[\w.-]+)(?:==?|\s+)"
    r"(?P<version>[\w.*+!]+)(?:=|\s+)"
    r"(?P<build>[\w.*+]+)"
)
"""NAME=VERSION=BUILD."""

_CONDA_FORGE = re.compile(r"(^|/)conda-forge(/(linux-\w+|noarch))?/?$")
_LOOSE_VERSION = re.compile(r"=?(?P<version>\d+(?:\.\d+)*)(?P<star>\.?\*)?")
_PIP_BOUNDS = re.compile(r"((==|!=|[<>]=?|~=)\d[\w.]*,?)*")


def add_conda(draft: Draft, specs: Iterable[Text], *, from_forge: bool, export: bool) -> None:
    """Add conda's packages. Call this after pip's are in, since pip's copy of a package replaces conda's.

    `from_forge` means that conda-forge was their only channel, and `export` that conda wrote the list.
    """
    specs = [_without_channel(draft, spec) for spec in specs]
    with_build = [spec for spec in specs if EXPORTED.fullmatch(spec)]
    if with_build:
        lost = "left out: they name one channel's builds for one platform; the lock records this profile's own"
        draft.note(with_build[0], lost, f"build strings ({len(with_build)})")
    # An export pins everything. One made with --from-history lists only what its author asked for.
    lists_everything = len(with_build) > len(specs) / 2 or (export and all("=" in spec for spec in specs))
    from_pip = set(map(pip_name, draft.pip.get("pip", [])))
    table = conversion()
    for written in specs:
        name = conda_name(written)
        spec = clean_conda(_without_build(written))
        if name == "python":
            _set_python(draft, spec)
        elif name in table.from_pypi and not from_forge and table.from_pypi[name] not in from_pip:
            move_to_pip(draft, spec, table.from_pypi[name])
        elif why := reason_to_drop(name, table.conda):
            if name != "pip":
                draft.note(spec, why)
        elif lists_everything and matches_any(name, table.runtime):
            draft.note(spec, "left out: conda-forge's packages bring their own")
        elif pypi_name(name) in from_pip:
            draft.note(spec, "left out: the pip list has it too, and pip's copy is the one in use")
        elif spec not in draft.conda:
            draft.conda.append(spec)


def move_to_pip(draft: Draft, spec: Text, name: str) -> None:
    """Take a conda package from PyPI, where it is called `name`."""
    bounds = _as_pip_bounds(re.sub(r"\s+", "", spec[len(conda_name(spec)) :]))
    draft.pip.setdefault("pip", []).append(spec.saying(name + bounds))
    draft.note(spec, f"taken from PyPI instead, as {name}{bounds}")


def is_conda_forge(channel: str) -> bool:
    """Whether a channel's name or URL is conda-forge's, or a mirror's."""
    return _CONDA_FORGE.search(channel.lower()) is not None


def _as_pip_bounds(bounds: str) -> str:
    """conda's bounds as pip writes them, or none if it cannot. conda's `=1.5` means any 1.5.x."""
    if loose := _LOOSE_VERSION.fullmatch(bounds):
        version = loose["version"]
        is_series = loose["star"] or version.count(".") < 2
        return f"=={version}.*" if is_series else f"=={version}"
    return bounds if _PIP_BOUNDS.fullmatch(bounds) else ""


def _set_python(draft: Draft, spec: Text) -> None:
    if draft.python:
        raise given_twice(draft.python.saying("python"), spec.saying("python"))
    version = re.sub(r"^==?\s*", "", spec.removeprefix("python").strip())
    draft.python = spec.saying(version or "3")


def _without_build(spec: Text) -> Text:
    found = EXPORTED.fullmatch(spec)
    return spec.saying(f"{found['name']}={found['version']}") if found else spec


def _without_channel(draft: Draft, spec: Text) -> Text:
    channel, _, rest = spec.rpartition("::")
    if channel and not is_conda_forge(channel):
        draft.note(spec, "kept without its channel: packages come from conda-forge alone")
    return spec.saying(rest)
