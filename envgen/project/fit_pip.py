"""pip overwrites conda's packages as it likes, and a lock does not. So a conda pin may have to give way."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from envgen import progress
from envgen.errors import InputError
from envgen.fetch.fetcher import Fetcher
from envgen.profile.specs import conda_name, pypi_name
from envgen.project.draft import Draft
from envgen.resolve.conda import resolve_conda
from envgen.resolve.pip.explanation import PipConflictError
from envgen.resolve.pip.resolver import PipResolver
from envgen.resolve.pip.uv import Interpreter
from envgen.store import Store


def make_room_for_pip(draft: Draft, source: Path, store: Store, *, offline: bool) -> None:
    """Drop each conda package that pip's resolver names in a conflict."""
    profile = draft.as_profile(source)
    with closing(Fetcher(profile, store, offline=offline)) as fetcher:
        conda = resolve_conda(fetcher, profile.distribution.glibc, None, (), refresh=False)
    python = next(package.version for package in conda if package.name == "python")
    target = Interpreter(python, profile.runs_on.machine, profile.distribution.glibc, as_of=None, refresh=False)
    while True:
        try:
            with closing(Fetcher(draft.as_profile(source), store, offline=offline)) as fetcher:
                PipResolver(fetcher, target, conda, ()).resolve()
            return
        except InputError as error:
            pinned = error.pinned if isinstance(error, PipConflictError) else set()
            clashing = [spec for spec in draft.conda if pypi_name(conda_name(spec)) in pinned]
            if not clashing:
                progress.warn(f"the profile will not lock until this is mended: {error.cause}")
                return
        for spec in clashing:
            draft.conda.remove(spec)
            draft.note(spec, "left to pip: one of the pip packages needs another version")
