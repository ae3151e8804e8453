"""From a profile to a lock entry, keeping every earlier choice that still fits.

Each resolver is imported only if it has to be asked, since its libraries are slow to import.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envgen import progress
from envgen.errors import MachineError
from envgen.fetch.fetcher import Fetcher
from envgen.image.base import ReadBase
from envgen.local.sources import check_stated_hash
from envgen.local.trees import why_trees_are_stale
from envgen.lock.damage import apt_damage, conda_damage, pip_damage
from envgen.lock.entry import BasePin, Entry, Kind, Package, SourcePin
from envgen.lock.file import own_entries
from envgen.lock.pip_record import KEYS, has_record, needs_record, pip_record, why_pip_is_stale
from envgen.lock.request import (
    apt_question,
    conda_question,
    conda_specs,
    inputs_hash,
    pip_question,
    source_pins,
    source_spec,
    toolchain_apt,
)
from envgen.lock.wheelhouse import paths_in
from envgen.profile.keys import Profile, Source
from envgen.profile.requirement import requirements
from envgen.resolve.repin import refuse_changed_files, refuse_stand_ins
from envgen.resolve.setup_job import Described, RunSetup, SetupJob
from envgen.store import Store
from envgen.text.urls import file_name

if TYPE_CHECKING:
    from envgen.resolve.pip.stages import PipStages

_COMPILERS = ("g++", "gcc", "libc6-dev", "libcrypt-dev", "make")


class Resolver:
    """Makes entries for one profile. `read_base` and `run_setup` are all that it needs of containers."""

    def __init__(self, profile: Profile, fetcher: Fetcher, read_base: ReadBase, run_setup: RunSetup) -> None:
        self._run_setup = run_setup
        self._profile = profile
        self._fetcher = fetcher
        self._store = fetcher.store
        self._read_base = read_base

    @property
    def offline(self) -> bool:
        return self._fetcher.offline

    def asking(self, profile: Profile) -> Resolver:
        """A resolver for the same profile with other bounds on its packages."""
        return Resolver(profile, self._fetcher.with_bounds_of(profile), self._read_base, self._run_setup)

    def resolve(
        self,
        related: Sequence[Entry],
        *,
        as_of: str | None = None,
        upgrade: bool = False,
        debian_moved: bool = False,
        refresh: bool = False,
        need_base: bool = True,
    ) -> Entry:
        """A new entry. `related` are earlier ones, nearest first: what one of them answers is not asked again.

        Without `need_base`, a base image that cannot be had leaves the entry unresolved instead of failing.
        With `refresh`, whichever resolver is asked reads its index anew, however recent the store's copy is.
        """
        profile = self._profile
        earlier, related = related, [] if upgrade else related
        pins = {pin.spec: pin for entry in reversed(related) for pin in entry.sources if pin.resolved}
        entry = Entry(
            route=profile.route,
            platform=profile.platform,
            set=profile.set_values,
            inputs=inputs_hash(profile),
            as_of=as_of or profile.as_of or _sticky_date(related),
            sources=tuple(_kept_pin(pin, profile.sources[pin.name], pins) for pin in source_pins(profile)),
            base=self._base(profile.base, related, need_base) if profile.base else None,
        )
        if profile.downloads or profile.models:
            from envgen.resolve.data import with_data

            entry = with_data(entry, self._fetcher, earlier, upgrade=upgrade)
        if not profile.runs_on.is_linux or entry.has_unresolved_base:
            return entry
        # The date is recorded apart from the profile's own, so that --as-of lasts until --upgrade.
        entry = replace(entry, parts={"as_of": "flag"} if entry.as_of != profile.as_of else {})
        glibc = (entry.base and entry.base.glibc) or profile.distribution.glibc
        entry = self._with_conda(entry, related, glibc, upgrade or refresh)
        entry = self._with_pip(entry, related, glibc, upgrade or refresh)
        same_base = [other for other in related if other.base == entry.base]
        entry = self._with_apt(entry, same_base, upgrade or refresh, debian_moved)
        return replace(entry, packages=tuple(sorted(entry.packages, key=lambda one: (one.kind, one.name, one.stage))))

    def pin_sources(self, entry: Entry, *, needed: bool) -> Entry:
        """`entry` with each local source as it is now, and each other pinned unless it is already.

        One that cannot be reached stays unresolved, unless it is `needed`.
        """
        return replace(entry, sources=tuple(self._pinned(pin, needed) for pin in entry.sources))

    def _pinned(self, pin: SourcePin, needed: bool) -> SourcePin:
        from envgen.fetch.sources import pin_source

        if self._needs_pinning(pin):
            try:
                pin = pin_source(pin, self._fetcher)
            except MachineError as error:
                if needed:
                    raise
                progress.warn(f"source {pin.name} is left unresolved, for the first build to pin: {error.cause}")
        if found := pin.sha256 or pin.commit:
            check_stated_hash(self._profile, pin.name, found)
        return pin

    def _needs_pinning(self, pin: SourcePin) -> bool:
        source = self._profile.sources[pin.name]
        if source.path:
            path = Path(source.path)
            return not path.is_file() or self._store.hash_of(path) != pin.sha256
        return not pin.resolved and bool(source.archive or source.git)

    def _base(self, image: str, related: Sequence[Entry], needed: bool) -> BasePin:
        for entry in related:
            if entry.base and entry.base.image == image and entry.base.layers:
                return entry.base
        unresolved = BasePin(image=image)
        if not self._profile.runs_on.is_linux:
            return unresolved
        try:
            return self._read_base(unresolved).pin
        except MachineError as error:
            if needed:
                raise
            progress.warn(f"the base is left unresolved, and with it the packages: {error.cause}")
            return unresolved

    def _with_conda(self, entry: Entry, related: Sequence[Entry], glibc: str, refresh: bool) -> Entry:
        profile = self._profile
        if not conda_specs(profile) and not profile.toolchain.conda:
            return entry
        question = conda_question(profile, glibc)
        dated = _same_date(related, entry)
        known = _answered(dated, "conda", question)
        if known and not conda_damage(profile, known):
            return _with(entry, "conda", question, known.select("conda"))
        from envgen.resolve.conda import resolve_conda

        # A profile that names its own Python gets the newest that fits, not the one that a parent's lock has.
        keeps_python = bool(own_entries(profile)) or profile.is_inherited("python")
        earlier = [package for package in _earlier(dated, "conda") if package.name != "python" or keeps_python]
        with progress.task("resolve conda packages"):
            packages = resolve_conda(self._fetcher, glibc, entry.as_of, earlier, refresh)
        refuse_changed_files(profile, packages, related)
        return _with(entry, "conda", question, packages)

    def _with_pip(self, entry: Entry, related: Sequence[Entry], glibc: str, refresh: bool) -> Entry:
        profile, store = self._profile, self._store
        entry = _with_labels(entry, ())
        if profile.check_packages and not entry.python:
            from envgen.resolve.pip.check_stage import no_python_error

            raise no_python_error(profile)
        specs = profile.pip + profile.toolchain.pip + profile.check_packages
        if not entry.python or not specs:
            return entry
        local = sorted(map(store.hash_of, paths_in(requirements(specs + profile.overrides))))
        question = pip_question(profile, entry.select("conda"), glibc, local)
        dated = _same_date(related, entry)
        if known := _pip_answered(profile, dated, question, store):
            packages = known.select("pip")
            entry = _with_builds(entry, known)
            entry = _with_labels(entry, known.select("conda"))
            record = {key: known.parts[key] for key in KEYS if key in known.parts}
            if not record and not needs_record(profile):
                record = pip_record(profile, packages, store, {})
        else:
            from envgen.resolve.pip.interpreter import Interpreter
            from envgen.resolve.pip.resolver import PipResolver
            from envgen.resolve.pip.stages import resolve_stages

            conda = entry.select("conda")
            target = Interpreter.of(conda, profile.runs_on, glibc)
            self._fetcher.listings.refresh = refresh
            resolver = PipResolver(self._fetcher, target, conda, _earlier(dated, "pip"), as_of=entry.as_of)
            with progress.task("resolve pip packages"):
                stages = resolve_stages(resolver, self._setup_runner(entry, related), dated)
                packages = list(stages.packages)
                entry = _with_builds(entry, stages)
                entry = _with_labels(entry, resolver.from_conda.labelled())
            if related:
                from_indexes = [one for one in packages if one not in resolver.files.local.values()]
                refuse_stand_ins(profile, from_indexes, related[0])
            refuse_changed_files(profile, packages, related, resolver.asks_for_new_bytes)
            record = pip_record(profile, packages, store, resolver.files.local)
        entry = _with(entry, "pip", question, packages)
        return replace(entry, parts=entry.parts | record)

    def _setup_runner(self, entry: Entry, related: Sequence[Entry]) -> Callable[[SetupJob], Described]:
        """`entry` has its conda packages. Debian's are resolved early if a setup.py has to be run on them."""

        @cache
        def with_base() -> Entry:
            if entry.base:
                return entry
            same_base = [other for other in related if other.base is None and other.select("apt", "base")]
            whole = same_base[0] if same_base else self._with_apt(entry, (), refresh=False, moved=False)
            packages = (*entry.packages, *whole.select("apt", "base"))
            return replace(entry, packages=packages, debian_snapshot=whole.debian_snapshot)

        def with_debian(job: SetupJob) -> Entry:
            if job.apt is None:
                return with_base()
            needy = replace(entry, build_apt=job.apt, sdists_compile=job.compiles)
            same_base = [other for other in related if other.base == entry.base]
            return self._with_apt(needy, same_base, refresh=False, moved=False)

        return lambda job: self._run_setup(job, entry, lambda: with_debian(job))

    def _with_apt(self, entry: Entry, related: Sequence[Entry], refresh: bool, moved: bool) -> Entry:
        profile = self._profile
        has_compiler = any(package.name.startswith("gcc_") for package in entry.select("conda"))
        compilers = _COMPILERS if entry.sdists_compile and not has_compiler else ()
        toolchain = sorted({*toolchain_apt(profile), *compilers})
        inferred = {"image": entry.runtime_apt, "toolchain": entry.build_apt}
        if entry.base and not profile.apt and not toolchain and not any(inferred.values()):
            return entry
        question = apt_question(profile, [*toolchain, *(f"{one} ({key})" for key in inferred for one in inferred[key])])
        if not moved and (known := _answered(related, "apt", question)) and not apt_damage(profile, known):
            packages, snapshot = known.select("apt"), known.debian_snapshot
        else:
            from envgen.resolve.apt import resolve_apt

            base = self._read_base(entry.base) if entry.base else None
            nearest = related[0] if related else None
            with progress.task("resolve Debian packages"):
                packages, snapshot = resolve_apt(self._fetcher, toolchain, base, nearest, refresh or moved, inferred)
        return replace(_with(entry, "apt", question, packages), debian_snapshot=snapshot)


def _kept_pin(pin: SourcePin, source: Source, earlier: Mapping[str, SourcePin]) -> SourcePin:
    """The earlier pin of the same source, also where mirrors have since been put before or after its URLs."""
    urls = source.archive + source.git
    runs = [urls[start:end] for start in range(len(urls)) for end in range(len(urls), start, -1)]
    specs = [pin.spec, *(source_spec(source, run, file_name(run[0]) if source.archive else None) for run in runs)]
    known = next((earlier[spec] for spec in specs if spec in earlier), pin)
    return replace(known, name=pin.name, spec=pin.spec, file=pin.file)


def _sticky_date(related: Sequence[Entry]) -> str | None:
    return related[0].as_of if related and related[0].parts.get("as_of") == "flag" else None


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


def _with_builds(entry: Entry, source: Entry | PipStages) -> Entry:
    """`entry` with what `source` has of pip's source trees, and of what its builds and the checks need."""
    needs = {"build_apt": source.build_apt, "runtime_apt": source.runtime_apt, "check_packages": source.check_packages}
    return replace(entry, trees=source.trees, sdists_compile=source.sdists_compile, **needs)


def _with_labels(entry: Entry, conda: Sequence[Package]) -> Entry:
    """`entry`, with each of its conda packages providing to pip what its like among `conda` does."""
    labels = {package.sha256: package.provides for package in conda}
    packages = (replace(package, provides=labels.get(package.sha256)) for package in entry.packages)
    return replace(entry, packages=tuple(packages))


def _pip_answered(profile: Profile, related: Sequence[Entry], question: str, store: Store) -> Entry | None:
    """An entry whose pip packages are right as they are."""
    for entry in related:
        if entry.parts.get("pip") != question:
            continue
        # Without a record, nothing shows that a parent was locked with the options that this profile has.
        if not has_record(entry) and needs_record(profile) and entry not in own_entries(profile):
            continue
        is_stale = pip_damage(profile, entry) or why_pip_is_stale(profile, entry, store)
        return None if is_stale or why_trees_are_stale(profile, entry) else entry
    return None
