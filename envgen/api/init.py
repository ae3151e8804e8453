"""`envgen init`."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from msgspec import Struct

from envgen import progress
from envgen.data.platforms import host_platform
from envgen.errors import InputError, MachineError
from envgen.fetch.fetcher import Fetcher
from envgen.files.paths import StrPath
from envgen.profile.document import Text
from envgen.profile.rules import check_rules
from envgen.project.draft import Draft, Note, conversion
from envgen.project.importers import read_draft
from envgen.project.profile_text import profile_text
from envgen.store import Store
from envgen.tasks.supervisor import supervise

_SUFFIXES = (".yaml", ".yml")


class Created(Struct, frozen=True):
    """The profile that `init` wrote, and what of the dependency file it could not keep."""

    path: str
    python: str
    not_kept: tuple[Note, ...]


def create_profile(
    name: StrPath, source: StrPath | None = None, python: str | None = None, offline: bool = False
) -> Created:
    """`envgen init`: write NAME.yaml, which must not exist, with the packages of the dependency file `source`.

    Unless `offline`, the indexes are asked what they have for it.
    """
    source = None if source is None else Path(source)
    path = _target(os.fspath(name))
    if not isinstance(python, str | None):
        raise InputError(
            f"{python!r} is a number, in which 3.10 would be 3.1", where="python", fix="write it in quotes"
        )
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
    from envgen.project.python import stated_python

    draft.python = draft.python or stated_python(source)
    store = Store()
    fetcher = Fetcher(draft.as_profile(source), store, offline=offline)
    try:
        supervise(partial(_ask_indexes, draft, source, fetcher), store, fetcher)
    except MachineError as error:
        unsure = "packages" if draft.conda else "Python version"
        cause = "--offline is set" if offline else error.cause.splitlines()[0]
        progress.warn(f"the {unsure} could not be checked, so `envgen lock` may ask for changes: {cause}")


def _ask_indexes(draft: Draft, source: Path, fetcher: Fetcher) -> None:
    """Ask conda-forge and PyPI which of the packages fit together, or PyPI which Python has wheels of them."""
    if draft.conda or (draft.python and draft.python.count(".") > 1):
        from envgen.project.fit_conda import fit_to_conda_forge
        from envgen.project.fit_pip import make_room_for_pip

        fetcher.store.block_pruning()
        with progress.task("fit the packages to conda-forge"):
            fit_to_conda_forge(draft, fetcher)
        if draft.conda and draft.pip.get("pip"):
            with progress.task("fit the pip packages to conda's"):
                make_room_for_pip(draft, source, fetcher.store, offline=fetcher.offline)
    elif not draft.python and (wanted := draft.pip.get("pip")):
        from envgen.project.python import python_with_wheels

        with progress.task("find a Python that has wheels of the packages"):
            draft.python = Text(python_with_wheels(wanted, fetcher), str(source))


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
