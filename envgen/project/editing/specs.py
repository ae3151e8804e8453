"""What a user types after `add` and `remove`, and whether a line of a file is about the same package."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.profile.listed_files import name_in
from envgen.profile.requirement import pip_name, requirement
from envgen.profile.requirements_file import anchor_pip
from envgen.profile.specs import apt_name, clean_apt, clean_conda, conda_name
from envgen.profile.trees import check_trees
from envgen.text.credentials import public

_MODEL = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w./+-]*))?")
_PYTHON = re.compile(r"(?i)python(?![\w.\[@-])\s*(?:==?(?=[\s\d.*]+$))?\s*(?P<version>.*)")
_DEPENDENCY_FILE = re.compile(r".*\.(txt|in|toml|ya?ml|lock|cfg)|(.*/)?(Pipfile|setup\.py)")


class Wanted(NamedTuple):
    """A package to add."""

    key: str
    """Of the profile: apt, conda, pip, models or python."""
    spec: str
    """As it is to be written; a local path is absolute."""
    revision: str = ""
    """Of a model."""

    @property
    def is_local(self) -> bool:
        return self.key == "pip" and requirement(self.spec).origin in ("path", "directory")

    def seen_from(self, directory: Path) -> str:
        """`spec`, as a file in `directory` has it."""
        if not self.is_local:
            return self.spec
        return requirement(self.spec).relocated(lambda path: Path(os.path.relpath(path, directory)).as_posix())


def read_spec(typed: str, key: str, *, editable: bool = False) -> Wanted:
    """Refuses what a profile would refuse under `key`. A path is taken from the current directory."""
    spec = Text(typed.strip(), "")
    if not spec or not spec.isprintable():
        raise InputError(f"{typed!r} is not a package", fix="give each as one word, such as numpy or 'numpy>=2'")
    if editable and key != "pip":
        raise InputError("only pip's packages can be editable", fix="drop --editable")
    if key == "models":
        if found := _MODEL.fullmatch(spec):
            return Wanted(key, found["repo"], found["revision"] or "")
        raise InputError(f"{spec!r} is not a model", fix="write OWNER/NAME, or OWNER/NAME@REVISION")
    if key == "apt":
        return Wanted(key, clean_apt(spec))
    if python := _PYTHON.fullmatch(spec):
        if not python["version"]:
            raise InputError("python needs a version", fix="write one such as python=3.12")
        return Wanted("python", python["version"])
    if key == "conda":
        return Wanted(key, clean_conda(spec))
    return _read_pip(spec.saying(f"-e {spec}") if editable else spec)


def _read_pip(spec: Text) -> Wanted:
    if _DEPENDENCY_FILE.fullmatch(spec) and os.path.isfile(spec):
        fix = f"to use its packages, write `requirements: {spec}` in the profile"
        raise InputError(f"{spec} is a file of dependencies, and not a package", fix=fix)
    if _MODEL.fullmatch(spec) and not os.path.exists(spec):
        raise InputError(f"there is no directory {spec}", fix=f"for a model, run `envgen add --model {spec}`")
    if re.fullmatch(r"[\w.\[\],-]+=[\w.*]+", spec):
        raise InputError(f"{spec!r} is not a pip requirement", fix=f"write {spec.replace('=', '==')}, or add --conda")
    cleaned = anchor_pip(spec, Path.cwd())
    check_trees({"pip": [cleaned]})
    parsed = requirement(cleaned)
    if parsed.path and not parsed.path.is_file():
        raise InputError(f"there is no file {parsed.path}", fix="check the path")
    return Wanted("pip", cleaned)


def names_of(spec: str, key: str, directory: Path) -> set[str]:
    """What tells the package in a line under `key` from others: its name, and the place of a source tree."""
    if key == "apt":
        return {apt_name(spec).lower()}
    if key == "conda":
        return {conda_name(spec)}
    if key == "models":
        return {spec.partition("@")[0].lower()}
    if spec.startswith("-") and not spec.startswith(("-e", "--editable")):
        return set()
    try:
        parsed = requirement(anchor_pip(Text(spec, getattr(spec, "where", "")), directory))
    except InputError:  # a line may have variables, or be one that `without` keeps from being read
        return set() if re.match(r"[\w.-]+\+", spec) else {name_in(spec)} - {""}  # but Debian's g++ is not pip's g
    names = {parsed.name} if parsed.is_named else set()
    if repository := parsed.repository:
        names.add(f"{public(repository.url).removesuffix('.git')}#{repository.subdirectory}")
    return names | ({str(parsed.directory)} if parsed.directory else set())


def marker_of(spec: str) -> str:
    """A pip line's condition, without what may differ between two spellings of it."""
    return re.sub(r"""[\s'"]""", "", requirement(spec).marker)


def name_for_without(spec: str, key: str) -> str:
    return {"apt": apt_name, "conda": conda_name, "pip": pip_name}.get(key, str)(spec)
