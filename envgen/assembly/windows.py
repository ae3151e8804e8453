"""Building a Windows profile: its standalone Dockerfile through the SDK, and then its wheels out of the image."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envgen import progress
from envgen.api.session import Session
from envgen.engine.access import host_proxies
from envgen.engine.steps import build_dockerfile, copy_out, created
from envgen.errors import InputError, MachineError
from envgen.fetch.sources import require_supplied
from envgen.files.archives import TarWriter
from envgen.files.writing import atomic_open
from envgen.image.identity import INPUTS_LABEL, image_files, image_key
from envgen.local.files import local_files
from envgen.render.windows import WHEELS, check_windows_profile, windows_standalone
from envgen.resolve.update import entry_for_build
from envgen.text.credentials import public
from envgen.verify.report import CheckResult, Report, make_report

if TYPE_CHECKING:
    from envgen.api.build import BuildOptions

DESTINATION = Path("dist")


def build_windows(session: Session, options: BuildOptions) -> Report:
    """The image is tagged but unverified: its checks are for the host, where the wheels are installed."""
    profile, engine = session.profile, session.engine
    if engine.info.get("OSType") != "windows":
        fix = "switch Docker Desktop to Windows containers, or take the Dockerfile from `envgen render -o DIR` there"
        raise MachineError("this profile needs an engine that runs Windows containers", fix=fix)
    if options.offline or options.target != "final":
        flag = "--offline" if options.offline else "--target"
        raise InputError("a Windows build is one stage, which downloads for itself", where=flag, fix=f"drop {flag}")
    check_windows_profile(profile)
    require_supplied(profile)
    image = _build(session, options)
    tag = options.tag or profile.tag
    engine.tag(image, tag)  # first, so that hours of work outlast a failure to copy
    if any(build.wheels for build in profile.builds.values()):
        _copy_wheels(session, image)
    reason = "a Windows profile is checked on the host: install what it built, and run `envgen verify --python PATH`"
    checks = [CheckResult(name=check.title, status="skipped", reason=reason) for check in profile.checks]
    return replace(make_report(profile.name, image, checks if options.verify else ()), tag=tag)


def _build(session: Session, options: BuildOptions) -> str:
    profile, entry = session.profile, entry_for_build(session, locked=options.locked)
    context = windows_standalone(profile, entry)
    # Build arguments are recorded in the image's history, so a proxy goes without its login.
    arguments = {name: public(value).rpartition("@")[2] for name, value in host_proxies(session).items()}
    arguments |= {"JOBS": str(options.jobs)} if options.jobs and session.profile.builds else {}
    # Under Hyper-V isolation a container gets 1 GB unless it asks for more.
    memory = session.engine.info.get("MemTotal", 0) * 3 // 4 >> 21 << 21
    with session.store.scratch() as scratch, (scratch / "context.tar").open("w+b") as stream:
        with local_files(profile, session.store) as files:
            files.set_aside(image_files(profile))
            key = image_key(profile, entry, files)
            (tar := TarWriter(stream)).add_all(context.entries(context.selections(files)))
        tar.close()
        stream.seek(0)
        with progress.task("build the Windows Dockerfile"):
            return build_dockerfile(
                session.engine,
                stream,
                buildargs=arguments,
                labels={INPUTS_LABEL: key},
                nocache=options.no_cache,
                container_limits={"memory": memory},
            )


def _copy_wheels(session: Session, image: str) -> None:
    with session.store.scratch() as scratch, created(session.engine, image) as container:
        for wheel in copy_out(session.engine, container, WHEELS, scratch):
            DESTINATION.mkdir(exist_ok=True)
            with wheel.open("rb") as content, atomic_open(DESTINATION / wheel.name) as stream:
                shutil.copyfileobj(content, stream)
            progress.note(f"wrote {DESTINATION / wheel.name}")
