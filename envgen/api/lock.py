"""`envgen lock`."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from envgen import progress
from envgen.api.arguments import ProfileLike, as_profile, trusted_profile
from envgen.api.lists import Names, listed
from envgen.errors import InputError
from envgen.lock.changes import Change
from envgen.lock.conflicts import UNRESOLVED_MERGE
from envgen.lock.entry import BasePin, Entry
from envgen.lock.file import own_entries, own_entry
from envgen.lock.lookup import is_locked, packages_named
from envgen.profile.document import Text
from envgen.profile.keys import Profile
from envgen.profile.naming import command_for
from envgen.profile.requirement import pip_name
from envgen.profile.rules import iso_date
from envgen.resolve.current import LockState, checked_state
from envgen.resolve.floors import warn_of_replaced_floors
from envgen.store import Store
from envgen.tasks.resource import Resource
from envgen.tasks.supervisor import supervise

if TYPE_CHECKING:
    from envgen.fetch.fetcher import Fetcher
    from envgen.image.base import BaseImage
    from envgen.resolve.entry import Resolver

T = TypeVar("T")


class Relocked(NamedTuple):
    """An entry, and how it differs from the one that the lock had for the same route, platform and variables."""

    entry: Entry
    changes: list[Change]


def lock_profile(
    profile: ProfileLike,
    *,
    as_of: str | None = None,
    upgrade: bool = False,
    offline: bool = False,
    upgrade_packages: Names = (),
    missing_ok: bool = False,
) -> Entry:
    """`envgen lock`: bring the lock file up to date, and give the profile's entry in it.

    With `missing_ok`, as for one profile of many, it need not have each of `upgrade_packages`.
    """
    return relock(
        profile, as_of=as_of, upgrade=upgrade, offline=offline, upgrade_packages=upgrade_packages, missing_ok=missing_ok
    ).entry


def preview_lock(
    profile: ProfileLike,
    *,
    as_of: str | None = None,
    upgrade: bool = False,
    offline: bool = False,
    upgrade_packages: Names = (),
) -> list[Change]:
    """`envgen lock --dry-run`: what `lock_profile` would change. Nothing is written."""
    return relock(
        profile, as_of=as_of, upgrade=upgrade, offline=offline, upgrade_packages=upgrade_packages, dry_run=True
    ).changes


def relock(
    profile: ProfileLike,
    *,
    as_of: str | None,
    upgrade: bool,
    offline: bool,
    upgrade_packages: Names,
    missing_ok: bool = False,
    dry_run: bool = False,
) -> Relocked:
    """Either of the two above, with both results."""
    from envgen.resolve.update import changes_since, next_entry, save_entry

    store, date, names = Store(), _date(as_of), listed(upgrade_packages)
    check_upgrade(upgrade, names)
    loaded = trusted_profile(profile, store)
    old = own_entry(loaded)
    update = partial(next_entry, loaded, store, as_of=date, upgrade=upgrade)
    entry = with_resolver(update, loaded, store, offline=offline)
    if names := [name for name in names if not missing_ok or is_locked(name, entry)]:
        entry = _with_upgrades(loaded, old, entry, names, store, offline)
    elif upgrade and dry_run:
        _note_held_back(loaded, entry, map(pip_name, loaded.pip), store, offline)
    if not dry_run:
        supervise(partial(save_entry, loaded, store, entry), store)
        warn_of_other_entries(loaded, names, partial(_is_left_behind, entry=entry, names=names))
    return Relocked(entry, changes_since(old, entry))


def check_upgrade(upgrade: bool, names: Sequence[str]) -> None:
    if upgrade and names:
        raise InputError("--upgrade moves every package, and --upgrade-package only some", fix="drop one of the two")


def _is_left_behind(other: Entry, entry: Entry, names: Sequence[str]) -> bool:
    """Whether another entry of the lock needs what has just been done for `entry`."""
    if other.inputs == UNRESOLVED_MERGE:
        return True
    versions = {(one.kind, one.name): one.version for name in names for one in packages_named(name, entry)}
    return any(versions.get((one.kind, one.name), one.version) != one.version for one in other.installed)


def warn_of_other_entries(
    profile: Profile, upgraded: Sequence[str] = (), is_behind: Callable[[Entry], bool] = lambda entry: True
) -> None:
    """Give the command for each entry of another route, platform or set of variables that needs one."""
    for entry in own_entries(profile):
        if entry.slot != profile.slot and is_behind(entry):
            words = ["--route", entry.route, "--platform", entry.platform]
            words += [word for pair in entry.set.items() for word in ("--set", "=".join(pair))]
            words += [word for name in upgraded for word in ("-P", name)]
            command = f"{command_for('lock', profile)} {shlex.join(words)}"
            progress.warn(f"the lock has another entry, which was left as it is; `{command}` updates it")


def _with_upgrades(
    profile: Profile, old: Entry | None, entry: Entry, names: list[str], store: Store, offline: bool
) -> Entry:
    """`entry` is current, and so may have followed a parent since `old`."""
    from envgen.resolve.upgrade import upgraded

    def resolve(asking: Profile, earlier: Entry) -> Entry:
        return with_resolver(lambda resolver: resolver.resolve([earlier], refresh=True), asking, store, offline=offline)

    new = upgraded(profile, entry, names, resolve)
    packages = [package for name in names for package in packages_named(name, new)]
    explained = _note_held_back(profile, new, [one.name for one in packages if one.kind == "pip"], store, offline)
    for package in packages:
        if package in (old or entry).packages and not (package.kind == "pip" and package.name in explained):
            as_of = f" as of {new.as_of}" if new.as_of and package.kind != "apt" else ""
            progress.note(f"{package.kind} {package.name} stays at {package.version}, the newest that fits{as_of}")
    return new


def _note_held_back(profile: Profile, entry: Entry, names: Iterable[str], store: Store, offline: bool) -> set[str]:
    """Say which of these pip packages are behind their index, and why. Gives their names."""
    from envgen.resolve.pip.newer import held_back

    held = with_fetcher(partial(held_back, entry=entry, names=names), profile, store, offline=offline)
    for one in held:
        progress.note(str(one))
    return {one.package.name for one in held}


def check_lock(profile: ProfileLike, *, as_of: str | None = None) -> LockState:
    """`envgen lock --check`: the result has a `reason` if `build --locked` would refuse the lock."""
    loaded = as_profile(profile)
    state = checked_state(loaded, Store(), _date(as_of))
    if state.entry:
        warn_of_replaced_floors(loaded, state.entry)
    return state


def with_fetcher(work: Callable[[Fetcher], T], profile: Profile, store: Store, *, offline: bool) -> T:
    """Do work that only reads the store and the profile's indexes."""
    from envgen.fetch.fetcher import Fetcher

    fetcher = Fetcher(profile, store, offline=offline)

    def reading() -> T:
        store.block_pruning()
        return work(fetcher)

    return supervise(reading, store, fetcher)


def with_resolver(work: Callable[[Resolver], T], profile: Profile, store: Store, *, offline: bool) -> T:
    """Do work that needs only the profile's resolver. A `base`, or a setup.py that must run, brings in the engine."""
    from envgen.assembly.setups import SetupRunner
    from envgen.fetch.fetcher import Fetcher
    from envgen.resolve.entry import Resolver

    fetcher = Fetcher(profile, store, offline=offline)
    resources: list[Resource] = [store, fetcher]
    read_base: Callable[[BasePin], BaseImage] = _no_base
    if profile.base:
        from envgen.engine.bases import BaseReader
        from envgen.engine.client import Engine

        engine = Engine()
        resources.append(engine)
        read_base = BaseReader(profile, store, engine, offline=offline).read
    setups = SetupRunner(fetcher, read_base)

    def resolving() -> T:
        store.block_pruning()
        return work(Resolver(profile, fetcher, read_base, setups.run))

    return supervise(resolving, *resources, setups)


def _no_base(pin: BasePin) -> BaseImage:
    raise AssertionError(f"the profile names no base, and so not {pin.image}")


def _date(as_of: str | None) -> str | None:
    return str(iso_date(Text(as_of, "--as-of"))) if as_of else None
