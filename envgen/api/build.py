"""`envgen build`: lock if needed; reuse, pull or make the image; verify it; and only then tag it.

What only makes or pulls an image is imported when that is needed, so that a build with nothing to do ends quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.arguments import ALL_DEVICES, ProfileLike, trusted_profile
from envgen.assembly.method import Method
from envgen.assembly.setups import SetupRunner
from envgen.engine.bases import BaseReader
from envgen.engine.client import Engine
from envgen.errors import BuildError, EnvgenError, InputError, did_you_mean
from envgen.fetch.fetcher import Fetcher
from envgen.host.devices import DeviceChoice
from envgen.image import layout
from envgen.image.identity import image_files
from envgen.image.manifest import known_digest
from envgen.image.names import check_tag
from envgen.inventory.lookup import ImageFinder
from envgen.inventory.tidy import drop_superseded, remove_discarded
from envgen.inventory.variants import Builds
from envgen.layers.depth import check_profile_depth
from envgen.local.files import LocalFiles, say_left_out
from envgen.local.selection import Selection
from envgen.local.sources import require_supplied
from envgen.lock.entry import Entry
from envgen.profile.finding import project_without_profile
from envgen.profile.keys import Profile
from envgen.profile.load import load_profile
from envgen.profile.naming import typed_name
from envgen.registry.address import Registry, find_registry, named_registry
from envgen.resolve.current import lock_state, require_locked_entry
from envgen.resolve.entry import Resolver
from envgen.resolve.update import complete_lock, replacing_withdrawn
from envgen.store import Store
from envgen.store.directory import blob_path
from envgen.store.log import BuildLog
from envgen.store.records import Attempt
from envgen.tasks.supervisor import supervise
from envgen.verify.report import CheckResult, Difference, Report, make_report
from envgen.verify.verdict import verdict

if TYPE_CHECKING:
    from envgen.assembly.make import Made


class BuildOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen build`. One that cannot be right is refused at once."""

    tag: str | None = None
    target: str = "final"
    plain: bool = False
    locked: bool = False
    offline: bool = False
    no_cache: bool = False
    verify: bool = True
    check_reproducible: bool = False
    jobs: int | None = None
    registry: str | None = None
    """Where to look for a prebuilt image, instead of the registry of ENVGEN_REGISTRY, the profile or the user."""
    pull: bool = True
    devices: DeviceChoice = ALL_DEVICES

    def __post_init__(self) -> None:
        if self.target not in layout.TARGETS:
            fix = did_you_mean(self.target, layout.TARGETS) or f"use one of: {', '.join(layout.TARGETS)}"
            raise InputError(f"there is no stage {self.target!r}", where="--target", fix=fix)
        check_tag(self.tag)
        if self.may_pull:
            named_registry(self.registry)
        if self.plain and self.offline:
            raise InputError("--plain downloads inside the build, so it cannot be --offline", fix="drop one of the two")
        if self.plain and self.check_reproducible:
            raise InputError("--plain promises the same packages, but not the same bytes", fix="drop one of the two")

    @property
    def method(self) -> Method:
        return Method(target=self.target, plain=self.plain, no_cache=self.no_cache, jobs=self.jobs)

    @property
    def may_pull(self) -> bool:
        """Only final images are published, and the other flags all ask for work on this machine."""
        return self.pull and not (self.plain or self.no_cache or self.offline or self.target != "final")

    def source_registry(self, profile: Profile) -> Registry | None:
        """Where to pull the profile's image from. A Windows image is always built."""
        return find_registry(self.registry, profile) if self.may_pull and profile.runs_on.is_linux else None


def build_image(
    profile: ProfileLike,
    *,
    tag: str | None = None,
    target: str = "final",
    plain: bool = False,
    locked: bool = False,
    offline: bool = False,
    no_cache: bool = False,
    verify: bool = True,
    check_reproducible: bool = False,
    jobs: int | None = None,
    registry: str | None = None,
    pull: bool = True,
    devices: DeviceChoice = ALL_DEVICES,
) -> Report:
    """`envgen build`: lock if needed, fetch, build and verify. An image that fails a check does not get the tag.

    A project's directory that has no envgen.yaml first gets one.
    """
    options = BuildOptions(
        tag=tag,
        target=target,
        plain=plain,
        locked=locked,
        offline=offline,
        no_cache=no_cache,
        verify=verify,
        check_reproducible=check_reproducible,
        jobs=jobs,
        registry=registry,
        pull=pull,
        devices=devices,
    )
    if isinstance(profile, Profile):
        return build_with_options(profile, options)
    return build_named(os.fspath(profile), options)


def build_named(
    name: str, options: BuildOptions, load: Callable[[str], Profile] = load_profile, *, trust: bool = False
) -> Report:
    """Unless `locked`, a project with no profile gets one, and one that envgen wrote gets the cures that it needs."""
    if options.locked:
        return build_with_options(load(name), options)
    if directory := project_without_profile(name):
        from envgen.api.build_project import write_profile

        write_profile(directory, offline=options.offline, trust=trust)
    profile = load(name)
    outcome: Report | EnvgenError
    try:
        outcome = build_with_options(profile, options)
        if outcome.ok:
            return outcome
    except (InputError, BuildError) as error:
        outcome = error
    from envgen.api.build_project import build_again_with_cures

    build = partial(build_with_options, options=options)
    return build_again_with_cures(profile, outcome, partial(load, name), build, offline=options.offline)


def build_with_options(profile: ProfileLike, options: BuildOptions) -> Report:
    """`build_image`, with its keywords in one value."""
    store, engine = Store(), Engine()
    loaded = trusted_profile(profile, store)
    fetcher = Fetcher(loaded, store, offline=options.offline)
    log = BuildLog(store, loaded.repository)
    try:
        with progress.listening(log):
            return supervise(_Build(loaded, options, store, engine, fetcher).run, store, fetcher, engine)
    except BuildError as error:
        error.log = log.close()
        error.profile = typed_name(loaded)
        raise
    finally:
        log.close()
        remove_discarded(store)


class _Build:
    """One run of the command."""

    def __init__(self, profile: Profile, options: BuildOptions, store: Store, engine: Engine, fetcher: Fetcher) -> None:
        self.profile = profile
        self.options = options
        self.store = store
        self.engine = engine
        self.fetcher = fetcher
        self.is_final = options.target == "final"
        self.registry = options.source_registry(profile)
        self.read_base = BaseReader(profile, store, engine, offline=options.offline).read
        self.resolver = Resolver(profile, fetcher, self.read_base, SetupRunner(fetcher, self.read_base, engine).run)
        self.builds = Builds(profile, store, engine, options.target)
        self.until_tagged = ExitStack()
        self.files = LocalFiles(profile, store, self.until_tagged)
        self.finder = ImageFinder(profile, self.files, store, engine)

    def run(self) -> Report:
        profile, options = self.profile, self.options
        self.engine.remove_abandoned_containers()
        if not profile.runs_on.is_linux:
            return self._on_windows()
        check_profile_depth(self.engine, profile, options.target)
        self.store.block_pruning()
        with self.until_tagged:
            if self.is_final:
                say_left_out(self._selections())
            image = self._obtain()
            tag = options.tag or (profile.tag if self.is_final else f"envgen/{profile.repository}:{options.target}")
            digest = known_digest(image, self.store) or self._digest_from_engine(image)
            report = self.builds.accept(replace(self._judge(image), digest=digest), tag)
            if options.check_reproducible and report.ok:
                report = replace(report, differences=self._differences(image))
        drop_superseded(self.builds, self.store, self.engine)
        return report

    def _selections(self) -> list[Selection]:
        """Every local file and directory that goes into the image."""
        paths = [source.path for source in self.profile.sources.values() if source.path]
        sources = [Selection(path, self.profile, source=True) for path in paths]
        return [*map(self.files.selection, image_files(self.profile)), *sources]

    def _obtain(self) -> str:
        """The image's ID, by the cheapest way: it is here already, the registry has it, or it is made."""
        profile, options, registry = self.profile, self.options, self.registry
        current = lock_state(profile, self.store).entry
        is_settled = current is not None and not (self.is_final and current.unresolved)
        if not is_settled:
            _warn_about_host(profile)
        if registry and not is_settled and not options.locked:
            if current is None:
                require_supplied(profile)
                current = complete_lock(profile, self.store, self.resolver, sources=False)
            # Asked before the sources are: whoever pulls may be unable to reach them at all.
            if current.unresolved:
                if image := self._pulled(registry, current):
                    return image
                registry = None
        if self.is_final:
            require_supplied(profile)
        entry = self._entry()
        if not (options.plain or options.no_cache) and (image := self.finder.reusable(entry, options.target)):
            self.builds.note(Attempt(image=image))
            return image
        if is_settled:
            _warn_about_host(profile)
        if registry and (image := self._pulled(registry, entry)):
            return image
        return self._made(entry)

    def _entry(self) -> Entry:
        if self.options.locked:
            return require_locked_entry(self.profile, self.store, sources=self.is_final)
        return complete_lock(self.profile, self.store, self.resolver, sources=self.is_final)

    def _pulled(self, registry: Registry, entry: Entry) -> str | None:
        from envgen.engine.registry import NoMatchError, RegistryError
        from envgen.registry.connection import Connection
        from envgen.registry.matching import Matcher

        connection = self.until_tagged.enter_context(closing(Connection(registry.host, self.store, self.engine)))
        pulling = Matcher(self.profile, entry, self.files, registry, self.store, self.engine).by_lock(connection)
        try:
            match = self.until_tagged.enter_context(pulling)
        except NoMatchError:
            progress.note(f"{registry} has no matching image of {self.profile.name}, so it is built here")
        except RegistryError as error:
            progress.warn(f"{error}\n  building it here instead")
        else:
            progress.note(f"pulled {match.reference} instead of building")
            return match.image
        return None

    def _made(self, entry: Entry) -> str:
        """Make the image, and note what that left in the store and the engine, whether or not it succeeds."""
        local = [pin.sha256 for pin in entry.sources if pin.sha256 and self.profile.sources[pin.name].path]
        attempt = Attempt(files=set(map(blob_path, local)))
        make = partial(self._make, method=self.options.method, attempt=attempt)
        try:
            if self.options.locked:
                made = make(entry)
            else:
                made = replacing_withdrawn(make, entry, self.profile, self.store, self.resolver)
        except BuildError:
            self.builds.note(attempt)
            drop_superseded(self.builds, self.store, self.engine)
            raise
        attempt.image = made.image
        attempt.files |= self.finder.remember(made.image, key=None if self.options.plain else made.key)
        self.builds.note(attempt)
        return made.image

    def _make(self, entry: Entry, method: Method, attempt: Attempt) -> Made:
        from envgen.assembly.make import ImageMaker

        maker = ImageMaker(self.profile, self.files, self.fetcher, self.engine, self.read_base)
        return maker.make(entry, method, attempt)

    def _digest_from_engine(self, image: str) -> str:
        """For an image that the engine's builder made, or an earlier version of envgen."""
        from envgen.assembly.digest import digest_files, image_parts

        with image_parts(image, self.store, self.engine) as parts:
            self.builds.note(Attempt(image=image, files=digest_files(image, parts.image.layers)))
            return parts.digest

    def _judge(self, image: str) -> Report:
        profile, options = self.profile, self.options
        if not options.verify or not self.is_final:
            return make_report(profile.name, image, ())
        reuse, network = not options.no_cache, not options.offline
        return verdict(profile, image, self.store, self.engine, options.devices, reuse=reuse, network=network)

    def _differences(self, image: str) -> tuple[Difference, ...]:
        from envgen.assembly.reproducible import differences

        progress.note("building again from nothing, to compare")
        entry = require_locked_entry(self.profile, self.store, sources=self.is_final)
        again = self._make(entry, replace(self.options.method, no_cache=True), Attempt()).image
        try:
            return differences(image, again, self.store, self.engine)
        finally:
            if again != image:
                self.engine.remove_if_unnamed(again)

    def _on_windows(self) -> Report:
        """The image is tagged but unverified: its checks are for the host, where the wheels are installed."""
        from envgen.assembly.windows import copy_wheels, make_windows_image, require_windows_engine
        from envgen.profile.windows import check_windows_profile

        profile, options = self.profile, self.options
        require_windows_engine(self.engine)
        if options.offline or not self.is_final:
            flag = "--offline" if options.offline else "--target"
            raise InputError("a Windows build is one stage, which downloads for itself", where=flag, fix=f"drop {flag}")
        check_windows_profile(profile)
        require_supplied(profile)
        with closing(self.store):  # the build downloads for itself, so `cache prune` need not wait for hours
            self.store.block_pruning()
            entry = self._entry()
        image = make_windows_image(profile, entry, options.method, self.store, self.engine)
        tag = options.tag or profile.tag
        self.engine.tag(image, tag)  # first, so that hours of work outlast a failure to copy
        if any(build.wheels for build in profile.builds.values()):
            copy_wheels(image, self.store, self.engine)
        why = "a Windows profile is checked on the host: install what it built, and run `envgen verify --python PATH`"
        checks = [CheckResult(name=check.title, status="skipped", reason=why) for check in profile.checks]
        return replace(make_report(profile.name, image, checks if options.verify else ()), tag=tag)


def _warn_about_host(profile: Profile) -> None:
    from envgen.doctor.examine import warn_about_host

    warn_about_host(profile)
