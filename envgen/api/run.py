"""`envgen run`: a job in the profile's image, which is brought up to date first."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import nullcontext

from msgspec import Struct
from msgspec.structs import replace

from envgen import progress
from envgen.api import surroundings
from envgen.api.arguments import ALL_DEVICES, ProfileLike, as_profile, trusted_profile
from envgen.api.lists import Assignments, Names, Paths, assignments_of, listed
from envgen.api.surroundings import Workspace, workspace_of
from envgen.engine.client import Engine
from envgen.engine.emulation import require_runnable
from envgen.engine.homes import Home
from envgen.engine.interactive import Invocation, check_name, run_attached, run_detached
from envgen.engine.job_signals import script_file
from envgen.engine.terminal import is_on_terminal
from envgen.errors import InputError
from envgen.fetch.settings import pip_settings
from envgen.files.archives import tar_bytes
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.host.mounts import Mount, missing_mounts, parse_mount, profile_mounts
from envgen.host.ports import Port, parse_port
from envgen.image import layout
from envgen.image.value import Image
from envgen.inventory.lookup import NotBuiltError, image_to_run
from envgen.profile.keys import Profile
from envgen.registry.address import ImageName, or_image_name
from envgen.store import Store
from envgen.tasks.signals import SignalRelay
from envgen.tasks.supervisor import supervise
from envgen.tasks.threads import spawn
from envgen.text.wording import first_few
from envgen.verify.devices import device_access
from envgen.verify.helper import helper_files, with_helper

_GRACE = 10  # seconds, as `docker stop` gives, for a job that is stopped by something other than a signal of its own
_IDLE = ("sleep", "2147483647")  # in place of a shell that nobody could type into
_MOST_NAMED = 4


class RunOptions(Struct, frozen=True, kw_only=True):
    """The flags of `envgen run` and `envgen task`. One that cannot be right is refused before anything is built."""

    image: str | None = None
    build: bool = True
    ports: Sequence[str] = ()
    publish_all: bool = False
    detach: bool = False
    name: str | None = None
    mounts: Sequence[str] = ()
    env: Sequence[str] = ()
    entrypoint: bool = True
    root: bool = False
    shm_size: str | None = None
    devices: DeviceChoice = ALL_DEVICES

    def __post_init__(self) -> None:
        if self.shm_size and not re.fullmatch(r"(?i)\d+[kmg]?b?", self.shm_size):
            raise InputError(f"--shm-size cannot be {self.shm_size!r}", fix="write a size such as 512m or 8g")
        if self.name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]+", self.name):
            fix = "use two or more letters, digits and _ . -, and start with a letter or a digit"
            raise InputError(f"{self.name!r} is not a name for a container", where="--name", fix=fix)


class Job(Struct, frozen=True):
    """A command, and where it starts."""

    words: Sequence[str]
    """None stand for the profile's `cmd`, or else a shell."""
    workspace: Workspace
    takes_signals: bool = True
    """If not, a signal stops all work, as under any other command."""
    has_host_settings: bool = True
    """Whether it gets this machine's pip index, proxy and certificates, which may hold logins."""


def run_command(
    profile: ProfileLike | ImageName,
    command: str | Sequence[StrPath] = (),
    *,
    image: str | None = None,
    build: bool = True,
    ports: Names = (),
    publish_all: bool = False,
    detach: bool = False,
    name: str | None = None,
    mounts: Paths = (),
    env: Assignments = (),
    entrypoint: bool = True,
    root: bool = False,
    shm_size: str | None = None,
    devices: DeviceChoice = ALL_DEVICES,
) -> int:
    """`envgen run`: run a shell line, or a program and its arguments, on this process's standard streams.

    With no command it runs the profile's `cmd`, or opens a shell. Returns the exit code. Called from the main thread,
    it passes this process's signals to the job while that runs. With `detach` it prints the container's name, and
    returns 0 once the job has started.
    """
    options = RunOptions(
        image=image,
        build=build,
        ports=listed(ports),
        publish_all=publish_all,
        detach=detach,
        name=name,
        mounts=listed(mounts),
        env=assignments_of(env),
        entrypoint=entrypoint and not isinstance(command, str),
        root=root,
        shm_size=shm_size,
        devices=devices,
    )
    words = [*layout.PLAIN_SHELL, command] if isinstance(command, str) else listed(command)
    profile = or_image_name(profile)
    if isinstance(profile, ImageName):
        from envgen.api.by_name import runnable_image

        profile.refuse({"--image": image})
        named = runnable_image(profile, devices, may_pull=build)
        job = Job(words, workspace_of(named.profile), has_host_settings=named.is_trusted)
        return run_job(named.profile, job, replace(options, image=named.image))
    loaded = as_profile(profile)
    return run_job(loaded, Job(words, workspace_of(loaded)), options)


def run_job(profile: Profile, job: Job, options: RunOptions) -> int:
    """`run_command`, with its keywords in one value."""
    store = Store()
    # A job that runs for days must not be ended by one slow answer from the engine.
    engine = Engine(watched=False, grace=_GRACE)
    run = _Run(trusted_profile(profile, store), job, options, store, engine)
    with run.signals.listening() if job.takes_signals and not options.detach else nullcontext():
        return supervise(run.run, store, engine)


class _Run:
    """One run of the command."""

    def __init__(self, profile: Profile, job: Job, options: RunOptions, store: Store, engine: Engine) -> None:
        if not profile.runs_on.is_linux:
            raise InputError("a Windows image cannot be run by envgen", where=profile.name, fix="use `docker run`")
        self.profile = profile
        self.job = job
        self.options = options
        self.store = store
        self.engine = engine
        self.signals = SignalRelay()
        self.given_mounts = [parse_mount(text) for text in options.mounts]
        self.given_variables = surroundings.given_variables(options.env)
        self.ports = _ports(profile, options)
        self.name = options.name or (_new_name(profile) if options.detach else None)
        self.runs_own_program = options.entrypoint and not job.words and bool(profile.cmd or profile.entrypoint)

    def run(self) -> int:
        profile, engine = self.profile, self.engine
        facts = spawn(lambda: engine.facts)  # which the engine is slow to give
        engine.remove_abandoned_containers()
        if self.options.name:
            check_name(engine, self.options.name)
        image = engine.existing_image(self._current_image())
        facts.result()
        emulation = require_runnable(engine, image.id)
        invocation = self._invocation(image)
        invocation = replace(invocation, env={**emulation, **invocation.env})
        access = device_access(profile, self.options.devices, engine)
        if self.runs_own_program and profile.ports and not self.ports:
            progress.note(f"-P would publish {', '.join(profile.ports)} on localhost")
        if not self.options.detach:
            return run_attached(engine, invocation, access, self.signals)
        run_detached(engine, invocation, access)
        print(self.name, flush=True)
        return 0

    def _current_image(self) -> str:
        """An image that is there is not checked again. The code of editable projects is mounted, so it may differ."""
        try:
            return image_to_run(self.profile, self.options.image, self.store, self.engine, with_edits=True)
        except NotBuiltError as error:
            if not self.options.build:
                raise
            progress.note(f"building first: {error.cause}")
        return _built(self.profile, self.options.devices)

    def _invocation(self, image: Image) -> Invocation:
        profile, options, engine = self.profile, self.options, self.engine
        uid, gid = surroundings.caller(as_root=options.root or engine.facts.root_is_caller)
        mounts = [
            *profile_mounts(profile, may_write=True),
            *surroundings.editable_mounts(profile),
            Mount(self.job.workspace.root, layout.WORKSPACE, read_only=False),
            *self.given_mounts,
        ]
        pip = pip_settings()
        authority = surroundings.host_authority(pip) if self.job.has_host_settings else b""
        helpers = helper_files() | script_file() | ({surroundings.HOST_CA: authority} if authority else {})
        home = Home(surroundings.project_of(profile), uid, gid, mounts, self.store, engine)
        accounts = home.furnish(image.id, helpers)
        files = [*home.ownership(), *surroundings.account_files(accounts, uid, gid)]
        tty = not options.detach and is_on_terminal()
        variables = surroundings.host_variables(pip, engine, tty=tty, has_authority=bool(authority))
        if not self.job.has_host_settings:
            variables = {name: value for name, value in variables.items() if name in ("HOME", "TERM")}
        if options.detach:
            variables["PYTHONUNBUFFERED"] = "1"  # or `docker logs` would lag by a buffer
        return Invocation(
            image=image.id,
            command=self._command(image),
            uid=uid,
            gid=gid,
            groups=surroundings.own_groups() if uid else [],
            directory=self._directory(),
            env=with_helper(variables | self.given_variables, image.settings.get("Env")),
            mounts=mounts,
            home=home,
            files=tar_bytes(files, existing=["etc", "home"]) if files else None,
            ports=self.ports,
            name=self.name,
            tty=tty,
            shm_size=options.shm_size,
        )

    def _command(self, image: Image) -> list[str]:
        """As under `docker run`, a command is the arguments of the image's entrypoint.

        That of a base image sets things up for any command, so only the profile's own is ever left out.
        """
        is_left_out = self.profile.entrypoint and not self.options.entrypoint
        entrypoint = [] if is_left_out else image.settings.get("Entrypoint") or []
        shell = _IDLE if self.options.detach else layout.COMMAND
        if self.runs_own_program:
            return [*entrypoint, *(image.settings.get("Cmd") or ())] or list(shell)
        return [*entrypoint, *(self.job.words or shell)]

    def _directory(self) -> str:
        """The image's own program starts where it does under `docker run`, and a command where the user is."""
        if self.runs_own_program or (self.profile.entrypoint and self.options.entrypoint):
            return self.profile.workdir or layout.WORKSPACE
        if any(mount.inside.rstrip("/") == layout.WORKSPACE for mount in self.given_mounts):
            return layout.WORKSPACE
        return self.job.workspace.here


def _built(profile: Profile, devices: DeviceChoice) -> str:
    """The ID of a new image. One that fails its checks is still run: the job may be how its user finds out why."""
    from envgen.api.build import BuildOptions, build_with_options

    can_check = not missing_mounts(profile)
    if profile.checks and not can_check:
        progress.warn("the image is not checked, since one of the profile's mounts is missing")
    report = build_with_options(profile, BuildOptions(devices=devices, verify=can_check))
    if failed := [f"{check.name}: {check.reason}" for check in report.checks if check.status == "failed"]:
        listing = first_few(failed, _MOST_NAMED, "\n  ")
        progress.warn(f"the image of {profile.name} failed a check, and is run all the same:\n  {listing}")
    assert report.image
    return report.image


def _ports(profile: Profile, options: RunOptions) -> list[Port]:
    """The profile's own are published only on request: it may be a stranger's, and most jobs serve nothing."""
    ports = list(dict.fromkeys(map(parse_port, options.ports)))
    if options.publish_all and not profile.ports:
        raise InputError(f"{profile.name} has no `ports`", where="--publish-all", fix="add them, or name one with -p")
    own = [parse_port(text, may_move=True) for text in profile.ports] if options.publish_all else []
    return ports + [port for port in own if all(port.inside != given.inside for given in ports)]


def _new_name(profile: Profile) -> str:
    return f"envgen-{profile.repository}-{os.urandom(2).hex()}"
