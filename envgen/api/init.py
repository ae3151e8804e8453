"""`envgen init`: a new profile, from nothing, a requirements.txt or an environment.yml."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec import Struct

from envgen import progress
from envgen.api.session import Session
from envgen.errors import InputError, MachineError
from envgen.files.reading import read_text
from envgen.profile.document import MAX_BYTES, Text
from envgen.profile.load import host_platform
from envgen.profile.requirements_file import logical_lines
from envgen.profile.rules import check_rules
from envgen.project.conda_file import EXPORTED, add_conda, add_environment
from envgen.project.draft import Draft, Note, conversion
from envgen.project.pip_file import add_requirements
from envgen.project.profile_text import profile_text

_SUFFIXES = (".yaml", ".yml")
_PASTED = {
    r"(?m)^```": "a Markdown code fence",
    r"\x1b\[": "a terminal's colour codes",
    r"(?m)^<{7} ": "an unfinished merge",
    r"(?m)^Package +Version\b": "the table of `pip list`, and not the output of `pip freeze`",
}
_OTHER_TOOLS = re.compile(r"(?i)(pipfile(\.lock)?|setup\.(py|cfg)|.*\.toml|(poetry|uv|pdm)\.lock)")


class Created(Struct, frozen=True):
    path: str
    python: str
    not_kept: tuple[Note, ...]


def create_profile(name: str, source: Path | None = None, python: str | None = None, offline: bool = False) -> Created:
    """Write NAME.yaml, which must not exist. Unless `offline`, the indexes are asked what they have for it."""
    path = _target(name)
    draft = read_draft(source) if source else Draft()
    if python is not None:
        draft.python = Text(python or " ", "--python")
    # Now, so that an error names the line of the file that it came from.
    tree = {"sources": {}, "env": draft.env, "python": draft.python or "", **draft.pip}
    indexes = {"index_url": draft.pip["index_url"][-1]} if "index_url" in draft.pip else {}
    draft.python = check_rules(tree | indexes, host_platform()).get("python")
    if source:
        _fit(draft, source, offline)
    description = f"The packages of {source.name}" if source else f"The environment of {path.stem}"
    # With conda packages, the solver picks the Python that they were built for.
    chosen = str(draft.python or ("3" if draft.conda else conversion().pythons[0]))
    _write_new(path, profile_text(draft, chosen, description.encode(errors="replace").decode(), path.absolute().parent))
    return Created(str(path), chosen, tuple(draft.notes))


def read_draft(source: Path) -> Draft:
    """By the file's content where that shows its kind, since people name these files as they like."""
    draft, text = Draft(), read_text(source, limit=MAX_BYTES)
    if _OTHER_TOOLS.fullmatch(source.name):
        fix = "export it to a requirements.txt first, with the tool that reads it"
        raise InputError("is neither a requirements.txt nor an environment.yml", where=source, fix=fix)
    for pattern, flaw in _PASTED.items():
        if found := re.search(pattern, text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"holds {flaw}", where=f"{source}:{line}", fix="remove that, or export the file again")
    if source.suffix.lower() in _SUFFIXES or re.search(r"""(?im)^[\s{"']*dependencies["']?\s*:""", text):
        add_environment(draft, source)
        return draft
    lines = list(logical_lines(source))
    if not lines:
        raise InputError("lists no packages", where=source, fix="check the path, or drop --from")
    if lines[0].upper() == "@EXPLICIT":
        fix = "use `conda env export`, whose names and versions carry over to conda-forge"
        raise InputError("this is a list of one platform's conda files", where=lines[0].where, fix=fix)
    if all(EXPORTED.fullmatch(line) and line.count("=") == 2 and "==" not in line for line in lines):
        from_pip = [line for line in lines if line.endswith("=pypi_0")]
        add_requirements(draft, source, [line.saying("==".join(line.split("=")[:2])) for line in from_pip])
        add_conda(draft, [line for line in lines if line not in from_pip], from_forge=False, export=True)
    else:
        add_requirements(draft, source, lines)
    return draft


def _target(name: str) -> Path:
    path = Path(name if name.lower().endswith(_SUFFIXES) else f"{name}.yaml")
    if not name.strip() or not path.name.rpartition(".")[0].strip(". ") or not name.isprintable():
        raise InputError(f"{name!r} is not a name for a profile", fix="give one such as my-project")
    if os.path.lexists(path):
        raise _exists(path)
    if not path.parent.is_dir():
        raise InputError("there is no such directory", where=path.parent, fix="make it first")
    return path


def _exists(path: Path) -> InputError:
    return InputError("exists already, and init never overwrites", where=path, fix="choose another name")


def _fit(draft: Draft, source: Path, offline: bool) -> None:
    """Ask conda-forge and PyPI which of the packages fit together, or PyPI which Python has wheels of them."""
    from envgen.project.python import python_with_wheels, stated_python

    def session() -> Session:
        return Session(draft.as_profile(source), offline=offline)

    draft.python = draft.python or stated_python(source)
    try:
        if draft.conda or (draft.python and draft.python.count(".") > 1):
            from envgen.project.fit_conda import fit_to_conda_forge
            from envgen.project.fit_pip import make_room_for_pip

            with progress.task("fit the packages to conda-forge"):
                session().run(lambda session: fit_to_conda_forge(draft, session.fetcher))
            if draft.conda and draft.pip.get("pip"):
                with progress.task("fit the pip packages to conda's"):
                    make_room_for_pip(draft, session)
        elif not draft.python and (wanted := draft.pip.get("pip")):
            with progress.task("find a Python that has wheels of the packages"):
                python = session().run(lambda session: python_with_wheels(wanted, session.fetcher))
            draft.python = Text(python, str(source))
    except MachineError as error:
        unsure = "packages" if draft.conda else "Python version"
        cause = "--offline is set" if offline else error.cause.splitlines()[0]
        progress.warn(f"the {unsure} could not be checked, so `envgen lock` may ask for changes: {cause}")


def _write_new(path: Path, text: str) -> None:
    try:
        stream = path.open("x", encoding="utf-8", newline="\n")
    except FileExistsError:
        raise _exists(path) from None
    try:
        with stream:
            stream.write(text)
    except BaseException:
        path.unlink()
        raise
