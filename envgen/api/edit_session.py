"""What `add` and `remove` share: edit the files, lock, and keep both or neither."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct

from envgen import progress
from envgen.api.arguments import trusted_profile
from envgen.api.lock import warn_of_other_entries, with_resolver
from envgen.data.paths import PROFILES
from envgen.errors import EnvgenError, InputError
from envgen.files.hashing import value_hash
from envgen.files.paths import StrPath
from envgen.lock.changes import Change
from envgen.lock.entry import Entry
from envgen.lock.file import lock_path, own_entry, related_entries
from envgen.lock.lookup import packages_named
from envgen.profile import Profile, load_profile
from envgen.profile.finding import find_profile
from envgen.profile.requirement import pip_name
from envgen.profile.specs import pypi_name
from envgen.profile.trust import ADD_TRUST, UntrustedError
from envgen.project.editing.checks import doomed_checks
from envgen.project.editing.editor import Edit, Editor
from envgen.project.editing.saved import Transaction, all_or_nothing
from envgen.project.editing.specs import names_of
from envgen.resolve.pip.checks import UnusedIndexError
from envgen.resolve.pip.locked_needs import pin_of
from envgen.resolve.update import changes_since, next_entry, save_entry
from envgen.store import Store
from envgen.tasks.stopping import finishing


class Edited(Struct, frozen=True):
    """What `add` or `remove` did to the user's files, and then to the lock."""

    profile: str
    lock: str
    edits: list[Edit]
    changes: list[Change]


class Session:
    """One `add` or `remove`. `profile` and `entry` follow the files as they are written."""

    def __init__(self, load: Callable[[], Profile], store: Store, transaction: Transaction, offline: bool) -> None:
        self._load = load
        self._transaction = transaction
        self.store = store
        self.offline = offline
        self.profile = self._first = load()
        self.editor = Editor(self.profile, transaction)
        self.entry = next(related_entries(self.profile), None)

    def names(self, spec: str, key: str) -> set[str]:
        """All that the package of `spec` goes by. The lock knows the names of directories and repositories."""
        names = names_of(spec, key, Path.cwd())
        for wanted in self._first.trees if key == "pip" and self.entry else ():
            pin = self.entry and pin_of(wanted, self.entry, self._first)
            aliases = names_of(wanted.text, key, Path.cwd()) | ({pin.name} if pin else set())
            names |= aliases if names & aliases else set()
        return names

    def write(self) -> None:
        self._transaction.write()
        self.profile = self._load()

    def lock(self, removed: Collection[str] = ()) -> Edited:
        """Resolve, and then keep the edits and the new entry together. `removed` are pip's or conda's packages."""
        before, old = self.entry, own_entry(self._first)
        self.entry = entry = self._resolved()
        self._remove_checks(before, entry, removed)
        with finishing():
            self._transaction.include(lock_path(self.profile))
            save_entry(self.profile, self.store, entry)
            self._transaction.keep()
        if entry != old:
            warn_of_other_entries(self.profile)
        return Edited(self.profile.name, str(lock_path(self.profile)), self.editor.edits, changes_since(old, entry))

    def _resolved(self) -> Entry:
        while True:
            update = partial(next_entry, self.profile, self.store)
            try:
                return with_resolver(update, self.profile, self.store, offline=self.offline)
            except UnusedIndexError as error:
                was_needed = self.entry is None or packages_named(error.package, self.entry)
                if not was_needed or not self.editor.remove_index(error.package):
                    raise
            self.write()

    def _remove_checks(self, before: Entry | None, entry: Entry, removed: Collection[str]) -> None:
        left = _distributions(entry) | set(map(pip_name, self.profile.provided))
        gone = {*map(pypi_name, removed), *(_distributions(before) if before and removed else ())} - left
        for key, value, package in list(doomed_checks(self.profile, gone, left)):
            self.editor.remove_checks(key, value, f"{package} is gone")
        self.write()
        for key, value, package in doomed_checks(self.profile, gone, left):
            where = self.profile.where("checks", value)
            progress.warn(f"{where}: the check with `{key}: {value}` is a parent's, and will fail without {package}")


@contextmanager
def editing(
    reference: StrPath, route: str | None, overrides: Mapping[str, str] | None, offline: bool, trust: bool
) -> Iterator[Session]:
    if isinstance(reference, Profile):
        raise InputError("a loaded profile cannot be edited", fix="give its path, with `route` and `overrides`")
    store, path = Store(), find_profile(os.fspath(reference), Path()).resolve()
    if path.is_relative_to(PROFILES):
        fix = f"write `extends: {path.relative_to(PROFILES).with_suffix('')}` in an envgen.yaml, and change that"
        raise InputError(f"{path.stem} is a built-in profile, which is never edited", fix=fix)

    def load() -> Profile:
        return trusted_profile(load_profile(reference, route=route, overrides=overrides, trust=trust), store)

    with store.exclusive(f"edit-{value_hash(str(path))}", f"editing {path}"), all_or_nothing() as transaction:
        session = Session(load, store, transaction, offline)
        try:
            yield session
        except EnvgenError as error:
            if isinstance(error, UntrustedError):  # the edit is undone, so no other command could allow it
                error.fix = ADD_TRUST
            if session.editor.edits:
                error.fix = "\n  ".join([error.fix or "mend that, and run it again", "no file was changed"])
            raise


def _distributions(entry: Entry) -> set[str]:
    names = {name for package in entry.installed for name in package.distributions}
    return names | {tree.name for tree in entry.trees}
