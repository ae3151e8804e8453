"""pip overwrites conda's packages as it likes, and a lock does not. So a conda pin may have to give way."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from envgen import progress
from envgen.api.session import Session
from envgen.errors import InputError
from envgen.lock.entry import Package
from envgen.profile.specs import conda_name, pypi_name
from envgen.project.draft import Draft
from envgen.resolve.conda import resolve_conda
from envgen.resolve.entry import DEBIAN_GLIBC
from envgen.resolve.pip.resolver import PipResolver
from envgen.resolve.pip.uv import Target


def make_room_for_pip(draft: Draft, session: Callable[[], Session]) -> None:
    """Drop each conda package that pip's resolver names in a conflict. `session` is for the draft as it then stands."""
    conda = session().run(lambda session: resolve_conda(session.fetcher, DEBIAN_GLIBC, None, (), False))
    while True:
        try:
            session().run(partial(_resolve, conda))
            return
        except InputError as error:
            named = set(re.findall(r"([\w.-]+)==", error.cause))
            clashing = [spec for spec in draft.conda if pypi_name(conda_name(spec)) in named]
            if not clashing:
                progress.warn(f"the profile will not lock until this is mended: {error.cause}")
                return
        for spec in clashing:
            draft.conda.remove(spec)
            draft.note(spec, "left to pip: one of the pip packages needs another version")


def _resolve(conda: Sequence[Package], session: Session) -> None:
    python = next(package.version for package in conda if package.name == "python")
    machine = "aarch64" if session.profile.platform.endswith("arm64") else "x86_64"
    PipResolver(session.fetcher, Target(python, machine, DEBIAN_GLIBC, None, False), conda, ()).resolve()
