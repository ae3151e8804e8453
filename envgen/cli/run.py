"""The run and task commands."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.image_names import open_profile_or_image
from envgen.cli.options import (
    PROFILE_HELP,
    Base,
    DeviceId,
    JsonFlag,
    Mounts,
    NoDevices,
    Platform,
    Route,
    Sets,
    Trust,
    Variables,
    complete_profile,
    open_profile,
)

if TYPE_CHECKING:
    from envgen.profile.keys import Profile

_NOT_FOUND = 127  # as a shell exits for a command that it lacks

Image = Annotated[
    str | None, typer.Option("--image", metavar="REF", help="Instead of the profile's own. Nothing is built.")
]
NoBuild = Annotated[bool, typer.Option("--no-build", help="Exit 3 if the image is out of date, instead of building.")]
Ports = Annotated[
    list[str] | None,
    typer.Option(
        "--publish",
        "-p",
        metavar="[[ADDRESS:]HOST_PORT:]PORT",
        help="Publish a port, on localhost unless ADDRESS is given. HOST_PORT 0 is any free one. May be repeated.",
    ),
]
PublishAll = Annotated[bool, typer.Option("--publish-all", "-P", help="Publish the profile's `ports` on localhost.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Leave it running, and print the container's name.")]
Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The container's name, for `docker logs`, `exec` and `stop`."),
]
Root = Annotated[bool, typer.Option("--root", help="Be root in the container, as apt-get needs.")]
ShmSize = Annotated[str | None, typer.Option("--shm-size", metavar="SIZE", help="Instead of half the memory.")]


def run(
    profile: Annotated[
        str,
        typer.Argument(metavar="[PROFILE]", help=PROFILE_HELP, show_default=False, autocompletion=complete_profile),
    ] = "",
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]",
            help="Put -- before one that has options. The default is the profile's `cmd`, or else a shell.",
        ),
    ] = None,
    ports: Ports = None,
    publish_all: PublishAll = False,
    detach: Detach = False,
    name: Name = None,
    no_build: NoBuild = False,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    image: Image = None,
    mounts: Mounts = None,
    env: Variables = None,
    no_entrypoint: Annotated[
        bool, typer.Option("--no-entrypoint", help="Run the command, or a shell, by itself: not the image's program.")
    ] = False,
    root: Root = False,
    shm_size: ShmSize = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
) -> None:
    """Run a command or a shell in the image, which is built if need be: as you, with your files and the devices.

    With REGISTRY/NAME:TAG for PROFILE, the image is that one, which is pulled if need be.
    """
    from envgen.api.run import run_command
    from envgen.host.devices import DeviceChoice
    from envgen.profile.keys import Profile

    profile, words = profile_and_command(profile, command or [])
    _refuse_options_among(words)
    loaded = open_profile_or_image(profile, route, sets, base, platform, trust)
    code = run_command(
        loaded,
        words,
        image=image,
        build=not no_build,
        ports=ports or (),
        publish_all=publish_all,
        detach=detach,
        name=name,
        mounts=mounts or (),
        env=env or (),
        entrypoint=not no_entrypoint,
        root=root,
        shm_size=shm_size,
        devices=DeviceChoice(device_id, no_devices),
    )
    tasks = loaded.tasks if isinstance(loaded, Profile) else {}
    if code == _NOT_FOUND and words and (hint := _what_was_meant(words, tasks)):
        print(f"  fix: {hint}", file=sys.stderr)
    raise typer.Exit(code)


def _refuse_options_among(words: list[str]) -> None:
    """In `run python train.py -e 3`, the option may as well be the script's."""
    from envgen.errors import InputError

    typed = list(sys.argv)
    if "--" in typed:
        typed.remove("--")
    if words and typed[-len(words) :] != words:
        fix = f"put envgen's options first, and then two dashes: envgen run [OPTIONS] -- {shlex.quote(words[0])} ..."
        raise InputError("an option follows the command, so it is not clear whose it is", fix=fix)


def _what_was_meant(words: list[str], tasks: Collection[str]) -> str | None:
    """Advice for a command that the image does not have."""
    if words[0] in tasks:
        return f"{words[0]} is a task: envgen task {shlex.quote(words[0])}"
    if words[0].endswith(".py") and " " not in words[0]:
        return f"name the interpreter too: envgen run -- python {shlex.join(words)}"
    if len(words) == 1 and " " in words[0]:
        return f"a line needs a shell: envgen run -- sh -c {shlex.quote(words[0])}"
    return None


def complete_task(context: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    """For the shell's completion: the tasks that start so, each with its command. None if the profile is broken."""
    from envgen import progress
    from envgen.errors import EnvgenError
    from envgen.profile.finding import project_here

    try:
        with progress.muted():
            profile = open_profile(context.params.get("profile") or project_here(), context.params.get("route"), None)
    except (EnvgenError, OSError):
        return []
    return [(name, line) for name, line in _task_lines(profile).items() if name.startswith(incomplete)]


def task(
    task: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="One of the profile's `tasks`.", autocompletion=complete_task),
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARG...]", help="Passed on to the task as they are.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option("--profile", metavar="PROFILE", help=PROFILE_HELP, autocompletion=complete_profile)
    ] = None,
    ports: Ports = None,
    publish_all: PublishAll = False,
    detach: Detach = False,
    name: Name = None,
    no_build: NoBuild = False,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    image: Image = None,
    mounts: Mounts = None,
    env: Variables = None,
    root: Root = False,
    shm_size: ShmSize = None,
    device_id: DeviceId = None,
    no_devices: NoDevices = False,
    trust: Trust = False,
    as_json: JsonFlag = False,
) -> None:
    """Run one of the project's tasks, as `run` runs a command; or with no NAME, list them."""
    from envgen.errors import InputError
    from envgen.host.devices import DeviceChoice
    from envgen.profile.finding import project_here

    loaded = open_profile(profile or project_here(), route, sets, base, platform, trust)
    if task is None:
        _print_tasks(loaded, as_json)
        return
    if as_json:
        raise InputError("--json is for the list of tasks", fix=f"to pass it on, write: envgen task {task} -- --json")
    from envgen.api.task import run_task

    code = run_task(
        loaded,
        task,
        arguments or (),
        image=image,
        build=not no_build,
        ports=ports or (),
        publish_all=publish_all,
        detach=detach,
        name=name,
        mounts=mounts or (),
        env=env or (),
        root=root,
        shm_size=shm_size,
        devices=DeviceChoice(device_id, no_devices),
    )
    raise typer.Exit(code)


def _print_tasks(profile: Profile, as_json: bool) -> None:
    from envgen.terminal.output import print_json, print_table, printable

    if as_json:
        print_json({"tasks": profile.tasks})
    elif profile.tasks:
        print_table(("task", "command"), list(_task_lines(profile).items()))
    else:
        print(printable(f"{profile.name} has no tasks; add one, as in `tasks: {{train: python train.py}}`"))


def _task_lines(profile: Profile) -> dict[str, str]:
    """Each task's command, on one line."""
    texts = {name: line if isinstance(line, str) else shlex.join(line) for name, line in profile.tasks.items()}
    return {name: "; ".join(filter(str.strip, text.splitlines())) for name, text in texts.items()}


def profile_and_command(first: str, rest: list[str]) -> tuple[str, list[str]]:
    """In a project, the first word starts the command unless it names a profile."""
    from envgen.profile.finding import names_profile, nearest_project, project_here
    from envgen.registry.address import image_in

    if not first:
        return project_here(), rest
    if not starts_the_command(first, rest) and image_in(first):
        return first, rest
    if names_profile(first) or (nearest_project() is None and not starts_the_command(first, rest)):
        return first, rest  # which may be a misspelt one
    return project_here(), [first, *rest]


def starts_the_command(first: str, rest: list[str]) -> bool:
    """Whether it follows the two dashes."""
    return sys.argv[-len(rest) - 2 :] == ["--", first, *rest]
