"""Arguments that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.completion import complete_profile as complete_profile
from envgen.errors import InputError

if TYPE_CHECKING:
    from envgen.profile.keys import Profile


def _or_nearest(context: typer.Context, name: str | None) -> str:
    from envgen.profile.finding import project_here

    if context.resilient_parsing:  # the shell is asking for completions, perhaps outside any project
        return name or ""
    return name or project_here()


def _all_or_nearest(context: typer.Context, names: list[str] | None) -> list[str]:
    return names or list(filter(None, [_or_nearest(context, None)]))


_NEAREST = "The default is the nearest envgen.yaml."
PROFILE_HELP = f"A built-in name, a YAML file or a project's directory. {_NEAREST}"

ProfileName = Annotated[
    str,
    typer.Argument(
        metavar="[PROFILE]",
        help=PROFILE_HELP,
        default_factory=str,
        show_default=False,
        callback=_or_nearest,
        autocompletion=complete_profile,
    ),
]
ProfileOption = Annotated[
    str,
    typer.Option(
        "--profile",
        metavar="PROFILE",
        help=f"A YAML file or a project's directory. {_NEAREST}",
        default_factory=str,
        show_default=False,
        callback=_or_nearest,
        autocompletion=complete_profile,
    ),
]
ProfileNames = Annotated[
    list[str],
    typer.Argument(
        metavar="[PROFILE]...",
        help=f"Built-in names, YAML files, projects' directories, or patterns such as 'tvm-*'. {_NEAREST}",
        default_factory=list,
        show_default=False,
        callback=_all_or_nearest,
        autocompletion=complete_profile,
    ),
]
Route = Annotated[
    str | None, typer.Option("--route", metavar="ROUTE", help="How to get the stack, such as binary or source.")
]
Sets = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Set a variable, a source's location, env.NAME, python, as_of, base or platform. May be repeated.",
    ),
]
# The help of these two is written out, since reading the tables in envgen/data would slow every command's start.
Base = Annotated[
    str | None, typer.Option("--base", metavar="IMAGE", help="Start from this image instead of Debian 12.")
]
Platform = Annotated[
    str | None, typer.Option("--platform", metavar="OS/ARCH", help="linux/amd64, linux/arm64 or windows/amd64.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use only what the store already has.")]
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Let a profile from a bundle, directory or image use what it asks for. Remembered."),
]
RegistryName = Annotated[
    str | None,
    typer.Option(
        "--registry",
        metavar="HOST[/PATH]",
        help="Where images are kept. The default is ENVGEN_REGISTRY, then `registry` in the profile or config.yaml.",
    ),
]
Mounts = Annotated[
    list[str] | None, typer.Option("--mount", metavar="HOST[:PATH][:ro]", help="Mount more. May be repeated.")
]
Variables = Annotated[
    list[str] | None, typer.Option("--env", "-e", metavar="NAME[=VALUE]", help="Set a variable, or pass on the host's.")
]
DeviceId = Annotated[int | None, typer.Option("--device-id", min=0, metavar="N", help="Use this GPU or NPU only.")]
NoDevices = Annotated[bool, typer.Option("--no-devices", help="Use the CPU only, whatever this machine has.")]
NoVerify = Annotated[bool, typer.Option("--no-verify", help="Run no checks; the image is unverified.")]
Require = Annotated[
    list[str] | None, typer.Option("--require", metavar="cuda|npu", help="Exit 3 unless checks ran on this device.")
]


def parse_sets(sets: list[str] | None) -> dict[str, str]:
    overrides = {}
    for item in sets or ():
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{item!r} has no name or no value", where="--set", fix="write NAME=VALUE")
        overrides[key.strip()] = value
    return overrides


def parse_overrides(sets: list[str] | None, base: str | None, platform: str | None) -> dict[str, str]:
    """--set, --base and --platform, as `load_profile` takes them."""
    overrides = parse_sets(sets)
    if base:
        overrides["base"] = base
    if platform:
        overrides["platform"] = platform
    return overrides


def open_profile(
    name: str,
    route: str | None,
    sets: list[str] | None,
    base: str | None = None,
    platform: str | None = None,
    trust: bool = False,
) -> Profile:
    """Load a profile with the options that choose its variant."""
    from envgen.profile import load_profile

    return load_profile(name, route=route, overrides=parse_overrides(sets, base, platform), trust=trust)
