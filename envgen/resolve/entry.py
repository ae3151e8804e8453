"""From a profile to a lock entry, keeping every earlier choice that still fits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.errors import MachineError
from envgen.files.hashing import value_hash
from envgen.lock.entry import BasePin, Entry, Kind, Package, SourcePin
from envgen.lock.file import own_entries
from envgen.lock.pip_record import KEYS, has_record, needs_record, pip_record, why_pip_is_stale
from envgen.lock.request import conda_specs, inputs_hash, pip_request, source_pins, source_spec, toolchain_apt
from envgen.lock.wheelhouse import paths_in
from envgen.profile.keys import Profile, Source
from envgen.resolve.repin import refuse_changed_files, refuse_stand_ins
from envgen.store import Store
from envgen.text.urls import file_name

DEBIAN_GLIBC = "2.36"
COMPILERS = ("g++", "gcc", "libc6-dev", "libcrypt-dev", "make")


def resolve(
    session: Session,
    related: Sequence[Entry],
    *,
    as_of: str | None = None,
    upgrade: bool = False,
    debian_moved: bool = False,
    need_base: bool = True,
) -> Entry:
    """A new entry. `related` are earlier ones, nearest first; a resolver whose question one of them answers is skipped.

    Without `need_base`, a base image that cannot be had leaves the entry unresolved instead of failing.
    """
    profile = session.profile
    related = [] if upgrade else related
    pins = {pin.spec: pin for entry in reversed(related) for pin in entry.sources if pin.resolved}
    entry = Entry(
        route=profile.route,
        platform=profile.platform,
        set=profile.overrides,
        inputs=inputs_hash(profile),
        as_of=as_of or profile.as_of or _sticky_date(related),
        sources=tuple(_kept_pin(pin, profile.sources[pin.name], pins) for pin in source_pins(profile)),
        base=_base(session, related, need_base) if profile.base else None,
    )
    if not profile.platform.startswith("linux/") or (entry.base and not entry.base.layers):
        return entry
    # The date is recorded apart from the profile's own, so that --as-of lasts until --upgrade.
    entry = replace(entry, parts={"as_of": "flag"} if entry.as_of != profile.as_of else {})
    glibc = (entry.base and entry.base.glibc) or DEBIAN_GLIBC
    entry = _conda(session, entry, related, glibc, upgrade)
    entry = _pip(session, entry, related, glibc, upgrade)
    entry = _apt(session, entry, [other for other in related if other.base == entry.base], upgrade, debian_moved)
    return replace(entry, packages=tuple(sorted(entry.packages, key=lambda one: (one.kind, one.name, one.stage))))


def _kept_pin(pin: SourcePin, source: Source, earlier: Mapping[str, SourcePin]) -> SourcePin:
    """The earlier pin of the same source, also where mirrors have since been put before or after its URLs."""
    urls = source.archive + source.git
    runs = [urls[start:end] for start in range(len(urls)) for end in range(len(urls), start, -1)]
    specs = [pin.spec, *(source_spec(source, run, file_name(run[0]) if source.archive else None) for run in runs)]
    known = next((earlier[spec] for spec in specs if spec in earlier), pin)
    return replace(known, name=pin.name, spec=pin.spec, file=pin.file)


def _sticky_date(related: Sequence[Entry]) -> str | None:
    return related[0].as_of if related and related[0].parts.get("as_of") == "flag" else None


def _base(session: Session, related: Sequence[Entry], needed: bool) -> BasePin:
    image = session.profile.base or ""
    known = next(
        (entry.base for entry in related if entry.base and entry.base.image == image and entry.base.layers), None
    )
    if known or not session.profile.platform.startswith("linux/"):
        return known or BasePin(image=image)
    try:
        return session.base_image(BasePin(image=image)).pin
    except MachineError as error:
        if needed:
            raise
        progress.warn(f"the base is left unresolved, and with it the packages: {error.cause}")
        return BasePin(image=image)


def _same_date(related: Sequence[Entry], entry: Entry) -> list[Entry]:
    return [other for other in related if other.as_of == entry.as_of]


def _answered(related: Sequence[Entry], kind: Kind, question: str) -> Entry | None:
    return next((entry for entry in related if entry.parts.get(kind) == question), None)


def _earlier(related: Sequence[Entry], kind: Kind) -> list[Package]:
    """The nearest entry's choice of each package."""
    choices: dict[str, list[Package]] = {}
    for entry in related:
        own: dict[str, list[Package]] = {}
        for package in entry.select(kind):
            own.setdefault(package.name, []).append(package)
        choices = own | choices
    return [package for packages in choices.values() for package in packages]


def _with(entry: Entry, kind: Kind, question: str, packages: Sequence[Package]) -> Entry:
    return replace(entry, parts={**entry.parts, kind: question}, packages=(*entry.packages, *packages))


def _conda(session: Session, entry: Entry, related: Sequence[Entry], glibc: str, refresh: bool) -> Entry:
    profile = session.profile
    if not conda_specs(profile) and not profile.toolchain.conda:
        return entry
    question = value_hash(conda_specs(profile), sorted(profile.toolchain.conda), glibc)[:16]
    dated = _same_date(related, entry)
    if known := _answered(dated, "conda", question):
        return _with(entry, "conda", question, known.select("conda"))
    from envgen.resolve.conda import resolve_conda

    # A profile that names its own Python gets the newest that fits, not the one that a parent's lock happens to have.
    inherits_python = (
        own_entries(profile) or os.path.abspath(profile.where("python").rpartition(":")[0]) != profile.path
    )
    earlier = [package for package in _earlier(dated, "conda") if package.name != "python" or inherits_python]
    with progress.task("resolve conda packages"):
        packages = resolve_conda(session.fetcher, glibc, entry.as_of, earlier, refresh)
    refuse_changed_files(profile, packages, related)
    return _with(entry, "conda", question, packages)


def _pip(session: Session, entry: Entry, related: Sequence[Entry], glibc: str, refresh: bool) -> Entry:
    profile = session.profile
    if not entry.python or not (profile.pip or profile.toolchain.pip):
        return entry
    local = sorted(map(session.store.hash_of, paths_in(profile.pip + profile.toolchain.pip)))
    question = value_hash(pip_request(profile), bool(profile.builds), entry.select("conda"), glibc, local)[:16]
    dated = _same_date(related, entry)
    if known := _pip_answered(profile, dated, question, session.store):
        record = {key: known.parts[key] for key in KEYS if key in known.parts}
        if not record and not needs_record(profile):
            record = pip_record(profile, known.select("pip"), session.store, {})
        answered = _with(entry, "pip", question, known.select("pip"))
        return replace(answered, parts=answered.parts | record, sdists_compile=known.sdists_compile)
    from envgen.resolve.pip.resolver import PipResolver
    from envgen.resolve.pip.uv import Target

    machine = "aarch64" if profile.platform.endswith("arm64") else "x86_64"
    target = Target(entry.python.version, machine, glibc, entry.as_of, refresh)
    resolver = PipResolver(session.fetcher, target, entry.select("conda"), _earlier(dated, "pip"))
    with progress.task("resolve pip packages"):
        packages = resolver.resolve()
    if related:
        refuse_stand_ins(profile, [one for one in packages if one not in resolver.files.local.values()], related[0])
    refuse_changed_files(profile, packages, related, resolver.asks_for_new_bytes)
    record = pip_record(profile, packages, session.store, resolver.files.local)
    entry = _with(entry, "pip", question, packages)
    return replace(entry, parts=entry.parts | record, sdists_compile=resolver.sdists_compile)


def _pip_answered(profile: Profile, related: Sequence[Entry], question: str, store: Store) -> Entry | None:
    """An entry whose pip packages are right as they are."""
    for entry in related:
        if entry.parts.get("pip") != question:
            continue
        # Without a record, nothing shows that a parent was locked with the options that this profile has.
        if not has_record(entry) and needs_record(profile) and entry not in own_entries(profile):
            continue
        return None if why_pip_is_stale(profile, entry, store) else entry
    return None


def _apt(session: Session, entry: Entry, related: Sequence[Entry], refresh: bool, moved: bool) -> Entry:
    profile = session.profile
    own_compiler = any(package.name.startswith("gcc_") for package in entry.select("conda"))
    toolchain = sorted({*toolchain_apt(profile), *(COMPILERS if entry.sdists_compile and not own_compiler else ())})
    if entry.base and not profile.apt and not toolchain:
        return entry
    question = value_hash(sorted(profile.apt), toolchain)[:16]
    if not moved and (known := _answered(related, "apt", question)):
        return replace(_with(entry, "apt", question, known.select("apt")), debian_snapshot=known.debian_snapshot)
    from envgen.resolve.apt import resolve_apt

    base = session.base_image(entry.base) if entry.base else None
    with progress.task("resolve Debian packages"):
        packages, snapshot = resolve_apt(session.fetcher, toolchain, base, next(iter(related), None), refresh or moved)
    return replace(_with(entry, "apt", question, packages), debian_snapshot=snapshot)
