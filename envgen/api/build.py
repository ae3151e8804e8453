"""`envgen build`: lock if needed; reuse, pull or make the image; verify it; and only then tag it."""

from __future__ import annotations

import re
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.assembly.log import BuildLog
from envgen.errors import BuildError, InputError, MachineError, did_you_mean
from envgen.image.identity import image_files, image_key
from envgen.inventory.lookup import remember_image
from envgen.inventory.tidy import drop_superseded, empty_bin
from envgen.inventory.variants import Attempt, accept, note_attempt
from envgen.layers.depth import check_profile_depth
from envgen.local.files import FilesChanged, LocalFiles, local_files, say_left_out
from envgen.local.selection import Selection
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.registry.address import Registry, find_registry
from envgen.resolve.update import entry_for_build, follow_debian, fresh_entry
from envgen.store import DamagedBlobError, Store
from envgen.verify.report import Report, make_report
from envgen.verify.verdict import DeviceChoice, verdict

TARGETS = ("packages", "toolchain", "final")

_REFERENCE = re.compile(
    r"([\w.-]+(:\d+)?/)?[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*(:\w[\w.-]{0,127})?",
    re.ASCII,
)
_MOST_REPAIRS = 100


class BuildOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen build`."""

    tag: str | None = None
    target: str = "final"
    plain: bool = False
    locked: bool = False
    offline: bool = False
    no_cache: bool = False
    verify: bool = True
    check_reproducible: bool = False
    jobs: int | None = None
    devices: DeviceChoice = DeviceChoice()
    registry: str | None = None
    """Where to look for a prebuilt image, instead of the configured registry."""
    pull: bool = True


def build_profile(profile: Profile, options: BuildOptions, store: Store | None = None) -> Report:
    """Build the image and judge it. It gets its tag unless a check failed."""
    check_options(options)
    session = Session(profile, offline=options.offline, store=store)
    log = BuildLog(session.store, profile.repository)
    try:
        with progress.listening(log):
            return session.run(lambda session: _build(session, options))
    except BuildError as error:
        error.log = log.close()
        raise
    finally:
        log.close()
        empty_bin(session.store)


def check_options(options: BuildOptions) -> None:
    if options.target not in TARGETS:
        fix = did_you_mean(options.target, TARGETS) or f"use one of: {', '.join(TARGETS)}"
        raise InputError(f"there is no stage {options.target!r}", where="--target", fix=fix)
    check_tag(options.tag)
    _registry(options)
    if options.plain and options.offline:
        raise InputError("--plain downloads inside the build, so it cannot be --offline", fix="drop one of the two")
    if options.plain and options.check_reproducible:
        raise InputError("--plain promises the same packages, but not the same bytes", fix="drop one of the two")


def check_tag(tag: str | None) -> None:
    if tag is not None and (len(tag) > 255 or not _REFERENCE.fullmatch(tag)):
        raise InputError(f"{tag!r} is not an image name", where="--tag", fix="write NAME:TAG in lower case")


def _registry(options: BuildOptions) -> Registry | None:
    """Only final images are published, and the other flags all ask for work on this machine."""
    local = options.plain or options.no_cache or options.offline or options.target != "final"
    return find_registry(options.registry) if options.pull and not local else None


def _build(session: Session, options: BuildOptions) -> Report:
    profile, engine, final = session.profile, session.engine, options.target == "final"
    engine.sweep()
    if not profile.platform.startswith("linux/"):
        from envgen.assembly.windows import build_windows

        return build_windows(session, options)
    check_profile_depth(engine, profile, options.target)
    session.hold_store()
    with ExitStack() as stack:
        files = stack.enter_context(local_files(profile, session.store))
        say_left_out(selections(profile, files) if final else ())
        image = _obtain(session, options, files, stack)
        if options.verify and final:
            report = verdict(session, image, options.devices, reuse=not options.no_cache, network=not options.offline)
        else:
            report = make_report(profile.name, image, ())
        tag = options.tag or (profile.tag if final else profile.tag.replace(":latest", f":{options.target}"))
        report = accept(session, report, tag, options.target)
        if options.check_reproducible and report.ok:
            from envgen.assembly.reproducible import differences

            found = differences(session, image, lambda: _made_again(session, options, files))
            report = replace(report, differences=found)
    drop_superseded(session, options.target)
    return report


def selections(profile: Profile, files: LocalFiles) -> list[Selection]:
    """Every local file and directory that goes into the image."""
    sources = [Selection(source.path, profile, source=True) for source in profile.sources.values() if source.path]
    return [*map(files.selection, image_files(profile)), *sources]


def _made_again(session: Session, options: BuildOptions, files: LocalFiles) -> str:
    entry = entry_for_build(session, locked=True, sources=options.target == "final")
    return make_image(session, entry, replace(options, no_cache=True, locked=True), files, Attempt())[0]


def _obtain(session: Session, options: BuildOptions, files: LocalFiles, pulls: ExitStack) -> str:
    """The image's ID, by the cheapest way: it is here already, the registry has it, or it is made."""
    profile, registry, final = session.profile, _registry(options), options.target == "final"
    known = fresh_entry(session)
    settled = known is not None and not (final and known.unresolved)
    if not settled:
        _warn_about_host(session)
    if registry and not settled and not options.locked:
        if known is None:
            _require_supplied(profile)
            known = entry_for_build(session, locked=False, sources=False)
        # Asked before the sources are: whoever pulls may be unable to reach them at all.
        if known.unresolved:
            if image := _pulled(session, registry, known, files, pulls):
                return image
            registry = None
    if final:
        _require_supplied(profile)
    entry = entry_for_build(session, locked=options.locked, sources=final)
    if image := reusable_image(session, entry, options, files):
        note_attempt(session, Attempt(image=image), options.target)
        return image
    if settled:
        _warn_about_host(session)
    return (registry and _pulled(session, registry, entry, files, pulls)) or _made(session, entry, options, files)


def _made(session: Session, entry: Entry, options: BuildOptions, files: LocalFiles) -> str:
    """Make the image, and note what that left in the store and the engine, whether or not it succeeds."""
    local = [pin.sha256 for pin in entry.sources if session.profile.sources[pin.name].path]
    attempt = Attempt(files={f"blobs/{sha256}" for sha256 in local})
    try:
        image, key = make_image(session, entry, options, files, attempt)
    except BuildError:
        note_attempt(session, attempt, options.target)
        drop_superseded(session, options.target)
        raise
    attempt.image = image
    attempt.files |= remember_image(session, image, files, key=None if options.plain else key)
    note_attempt(session, attempt, options.target)
    return image


def _warn_about_host(session: Session) -> None:
    from envgen.doctor import warn_about_host

    warn_about_host(session)


def _require_supplied(profile: Profile) -> None:
    if profile.sources:
        from envgen.fetch.sources import require_supplied

        require_supplied(profile)


def _pulled(session: Session, registry: Registry, entry: Entry, files: LocalFiles, pulls: ExitStack) -> str | None:
    from envgen.api.pull import matching_image
    from envgen.engine.registry import NoMatchError, RegistryError

    try:
        match = pulls.enter_context(matching_image(session, registry, entry, files))
    except NoMatchError:
        progress.note(f"{registry} has no matching image of {session.profile.name}, so it is built here")
    except RegistryError as error:
        progress.warn(f"{error}\n  building it here instead")
    else:
        progress.note(f"pulled {match.reference} instead of building")
        return match.image
    return None


def reusable_image(session: Session, entry: Entry, options: BuildOptions, files: LocalFiles) -> str | None:
    """The image that this store records for these inputs, if the engine still has it."""
    if options.plain or options.no_cache:
        return None
    image = session.store.recall("built", image_key(session.profile, entry, files, options.target), str)
    return image if image and session.engine.inspect(image) else None


def make_image(
    session: Session, entry: Entry, options: BuildOptions, files: LocalFiles, attempt: Attempt
) -> tuple[str, str]:
    """Build the image of `entry`, untagged and unverified. Gives its ID, and the hash of its inputs."""
    from envgen.fetch.fetcher import GoneError
    from envgen.layers.assemble import assemble
    from envgen.layers.workshop import Workshop

    if session.engine.info.get("OSType") != "linux":
        raise MachineError("the engine runs Windows containers", fix="switch Docker to Linux containers")
    may_follow, repairs = not options.locked, 0
    while True:
        shop = Workshop(session, entry, files, attempt, no_cache=options.no_cache)
        key = image_key(session.profile, entry, files, options.target)
        try:
            if options.plain:
                from envgen.assembly.plain import build_plain

                return session.store.own_image(build_plain(shop, key, options.target, options.jobs)), key
            return assemble(shop, key, options.target, options.jobs), key
        except FilesChanged:
            progress.note("a local file has changed since the build began; going on with it as it is now")
        except DamagedBlobError:
            if (repairs := repairs + 1) > _MOST_REPAIRS:
                raise
        except GoneError as error:
            if not may_follow:
                raise
            progress.warn(f"{error.cause.splitlines()[0]}, which Debian has withdrawn; resolving its packages again")
            entry, may_follow = follow_debian(session, entry), False
