"""`envgen add` and `envgen remove`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from envgen import progress
from envgen.api.edit_session import Edited, Session, editing
from envgen.api.lists import Names, listed
from envgen.api.lock import with_fetcher
from envgen.errors import InputError, did_you_mean
from envgen.files.paths import StrPath
from envgen.lock.lookup import in_image_named
from envgen.profile import Profile
from envgen.profile.naming import command_for
from envgen.profile.requirement import pip_name
from envgen.profile.trust import grant_model_trust
from envgen.project.editing.specs import Wanted, name_for_without, names_of, read_spec
from envgen.resolve.graph import key_of
from envgen.resolve.needs import read_tree
from envgen.resolve.pip.newer import held_back
from envgen.resolve.pip.problems import PipError
from envgen.text.credentials import holds_credential, public
from envgen.text.wording import first_few

Kind = Literal["pip", "conda", "apt", "model"]

_KEYS = {"pip": "pip", "conda": "conda", "apt": "apt", "model": "models"}
_MOST_NAMED = 6


def add_packages(
    profile: StrPath,
    specs: Names,
    *,
    kind: Kind = "pip",
    editable: bool = False,
    route: str | None = None,
    overrides: Mapping[str, str] | None = None,
    offline: bool = False,
    trust: bool = False,
) -> Edited:
    """`envgen add`: name these in the profile's file, or in its requirements file, and lock them.

    `route`, `overrides` and `trust` are those of `load_profile`. On any error, every file is as it was.
    """
    if kind not in _KEYS:
        raise InputError(f"{kind!r} is not a kind of package", fix=f"use one of: {', '.join(_KEYS)}")
    wanted = [read_spec(spec, _KEYS[kind], editable=editable) for spec in listed(specs)]
    with editing(profile, route, overrides, offline, trust) as session:
        for one in wanted:
            session.editor.add(one, session.names(one.spec, one.key))
            if holds_credential(one.spec):
                progress.warn(f"{public(one.spec)} is written with its credential; a ${{VARIABLE}} would keep it out")
        session.write()
        for one in wanted:
            if one.key == "models":  # the user has named it, and no stranger
                grant_model_trust(session.profile, one.spec, session.store)
        try:
            edited = session.lock()
        except PipError as error:
            if day := session.profile.as_of:
                date = f"as_of, at {session.profile.where('as_of')}, keeps what is not pinned to {day}"
                error.fix = f"{error.fix}\n       {date}; a newer package may need a later date, and a later `python`"
            raise
    _say_what_was_chosen(session, wanted)
    return edited


def remove_packages(
    profile: StrPath,
    names: Names,
    *,
    route: str | None = None,
    overrides: Mapping[str, str] | None = None,
    offline: bool = False,
    trust: bool = False,
) -> Edited:
    """`envgen remove`: take these out, whichever kind they are, with the checks that import them; and lock the rest.

    One that a parent brings goes under `without`. The keywords are those of `add_packages`.
    """
    typed = list(dict.fromkeys(name.strip() for name in listed(names)))
    with editing(profile, route, overrides, offline, trust) as session:
        keys = {name: _remove(session, name) for name in typed}
        edited = session.lock(removed=[name for name in typed if keys[name] & {"pip", "conda"}])
    for name in typed:
        if reason := _why_it_is_there(session, name):
            progress.note(f"{name} stays in the image: {reason}")
    return edited


def _remove(session: Session, name: str) -> set[str]:
    """Gives the profile's keys that had it."""
    if name.lower() == "python":
        raise InputError("python is a key of its own", fix="`envgen add python=VERSION` changes it")
    names = {key: session.names(name, key) for key in _KEYS.values()}
    found = {key for key in names if session.editor.remove(key, names[key])}
    session.write()
    for key, spec, where in list(_still_named(session.profile, names)):
        found.add(key)
        fixed = session.editor.fixed_file_at(where)
        why = f"{fixed.path.name} {fixed.obstacle}" if fixed else f"it comes from {_shown(where)}"
        left_out = name_for_without(spec, key)
        if key != "models" and not os.path.isabs(left_out):  # a directory's path would hold on this machine alone
            session.editor.leave_out(left_out, why)
    session.write()
    for _, spec, where in _still_named(session.profile, names):
        raise InputError(f"cannot take out {spec}, which `without` does not reach", where=where, fix="remove it there")
    if not found:
        raise _not_named(session, name)
    return found


def _still_named(profile: Profile, names: Mapping[str, set[str]]) -> Iterator[tuple[str, str, str]]:
    """The key, the text and the `file:line` of each line that brings in a package."""
    models = [model.repo for model in profile.models]
    for key, specs in (("pip", profile.pip), ("conda", profile.conda), ("apt", profile.apt), ("models", models)):
        for spec in specs:
            if names_of(spec, key, Path()) & names[key]:
                yield key, spec, profile.where(key, spec)


def _not_named(session: Session, name: str) -> InputError:
    profile = session.profile
    if reason := _why_it_is_there(session, name):
        fix = f"`{command_for('tree', profile)} --why {shlex.quote(name)}` shows what brings it in"
        return InputError(f"{name} is only a dependency: {reason}", where=_shown(profile.path), fix=fix)
    lists = {"pip": profile.pip, "conda": profile.conda, "apt": profile.apt}
    named = [name_for_without(spec, key) for key, specs in lists.items() for spec in specs]
    tools = profile.toolchain
    if any(pip_name(spec) == pip_name(name) for spec in (*tools.pip, *tools.conda, *tools.apt)):
        return InputError(f"{name} is not in the image", where=_shown(profile.path), fix="take it out of `toolchain`")
    if pip_name(name) in map(pip_name, profile.check_packages):
        fix = "take it out of `check_packages`, or put it under `without`"
        return InputError(f"{name} is not in the image", where=profile.where("check_packages"), fix=fix)
    fix = did_you_mean(name, named) or f"`{command_for('show', profile)}` shows those that it names"
    return InputError(f"names no package {name}", where=_shown(profile.path), fix=fix)


def _why_it_is_there(session: Session, name: str) -> str | None:
    """What keeps a package in the lock's image. None if it is not in that."""
    entry = session.entry
    if entry is None:
        return None
    found = in_image_named(name, entry)
    if not found:
        return None
    kinds = {"apt"} if all(kind == "apt" for kind, _ in found) else {"conda", "pip"}
    with progress.muted():
        read = partial(read_tree, entry=entry, kinds=kinds)
        tree = with_fetcher(read, session.profile, session.store, offline=session.offline)
    users = [tree.packages[key].name for kind, own in found for key in tree.needed_by(key_of(kind, own))]
    if not users:
        return "it comes with Python or the system, or a package needs it"
    return f"{first_few(users, _MOST_NAMED)} {'needs' if len(users) == 1 else 'need'} it"


def _say_what_was_chosen(session: Session, wanted: list[Wanted]) -> None:
    """What a user would not expect: an old version because of the date, or a Python that nobody chose."""
    profile, entry = session.profile, session.entry
    assert entry
    if entry.python and not profile.python and any(one.key == "pip" for one in wanted):
        fix = "`envgen add python=VERSION` chooses another"
        progress.note(f"the profile names no Python, so the lock has {entry.python.version}; {fix}")
    names = [pip_name(one.spec) for one in wanted if one.key == "pip"]
    if not entry.as_of:
        return
    look = partial(held_back, entry=entry, names=names)
    for held in with_fetcher(look, profile, session.store, offline=session.offline):
        if held.by_date:
            pin = f"{held.package.name}=={held.newest}"
            progress.warn(f"{held}. To get it, add {pin}; or move the date, which chooses every version afresh")
    if any(one.key == "conda" for one in wanted):
        progress.note(f"conda's versions are those of {entry.as_of}, the profile's date, unless you name a later one")


def _shown(place: str) -> str:
    return place.removeprefix(os.getcwd() + os.sep)
