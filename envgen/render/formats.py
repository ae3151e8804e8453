"""The formats of `render`. All of them come from the standalone Dockerfile, and each is imported on use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from envgen import progress
from envgen.errors import InputError, did_you_mean
from envgen.local.outputs import RENDER_RECORD
from envgen.lock.entry import Entry
from envgen.lock.file import own_entries, slot
from envgen.profile.keys import Profile
from envgen.profile.trust import require_trust
from envgen.render.context import Context
from envgen.render.dockerfile import standalone
from envgen.resolve.current import StaleLockError, standing_entry
from envgen.store import Store

FORMATS = ("dockerfile", "apptainer", "devcontainer", "bake")

_OTHER_NAMES = {"docker": "dockerfile", "containerfile": "dockerfile", "singularity": "apptainer"}


class Rendering(NamedTuple):
    format: str
    file: str
    """The name that `text` is written under."""
    text: str
    locked: bool
    """Whether every profile had a current lock to pin its versions."""
    contexts: dict[str, Context]
    """Recipes with the files that they copy, by the path of the recipe."""

    @property
    def files(self) -> list[str]:
        """Everything that `write` makes, relative to its directory."""
        beside = (
            Path(path).parent / name
            for path, context in self.contexts.items()
            for name in [*context.files, f"envgen/{RENDER_RECORD}"]
        )
        return list(dict.fromkeys([self.file, *self.contexts, *(path.as_posix() for path in beside)]))

    def write(self, directory: str | Path, *, force: bool = False) -> Path:
        """Write it with every file that it needs, and give the path of `file`.

        It replaces the files that envgen wrote there before. Any other that is in the way is an error, unless `force`.
        """
        from envgen.render.directory import write_directory

        others = {} if self.file in self.contexts else {self.file: self.text}
        write_directory(Path(directory), self.contexts, others, force)
        return Path(directory, self.file)


def format_named(name: str) -> str:
    if (known := _OTHER_NAMES.get(name.lower(), name.lower())) not in FORMATS:
        fix = did_you_mean(name, FORMATS) or f"use one of: {', '.join(FORMATS)}"
        raise InputError(f"there is no format {name!r}", where="--format", fix=fix)
    return known


def render_profiles(profiles: Sequence[Profile], format: str = "dockerfile") -> Rendering:
    """Needs no network and no engine. Only `bake` holds more than one profile."""
    format = format_named(format)
    if not profiles or (len(profiles) > 1 and format != "bake"):
        fix = "name one profile, or use --format bake for several"
        raise InputError(f"the format {format} cannot hold {len(profiles)} profiles", fix=fix)
    first = profiles[0]
    if format in ("apptainer", "devcontainer") and not first.platform.startswith("linux/"):
        cause = f"the format {format} is for Linux, and this profile is for {first.platform}"
        raise InputError(cause, where=first.path, fix="render it as a Dockerfile")
    contexts, locked = [], True
    for profile in profiles:
        entry = _entry(profile)
        contexts.append(standalone(profile, entry))
        locked = locked and entry is not None

    if format == "bake":
        from envgen.render.bake import bake_file

        places = (f"{profile.repository}/Dockerfile" for profile in profiles)
        return Rendering(
            format, "docker-bake.json", bake_file(profiles), locked, dict(zip(places, contexts, strict=True))
        )
    if format == "devcontainer":
        from envgen.render.devcontainer import devcontainer_file

        return Rendering(format, "devcontainer.json", devcontainer_file(first), locked, {"Dockerfile": contexts[0]})
    file, context = "Dockerfile", contexts[0]
    if format == "apptainer":
        from envgen.render.apptainer import definition

        file, context = f"{first.repository}.def", replace(context, dockerfile=definition(context))
    return Rendering(format, file, context.dockerfile, locked, {file: context})


def _entry(profile: Profile) -> Entry | None:
    """None for a profile that has never been locked. A lock that no longer fits is an error: it is there to hold."""
    store = Store()
    require_trust(profile, store)
    if profile.private_urls:
        progress.warn(f"{profile.name} downloads with credentials, which are left out; give the build its own mirror")
    try:
        return standing_entry(profile, store)
    except StaleLockError:
        # The lock of a built-in profile cannot foresee every --set.
        wanted = (profile.route, profile.platform, profile.overrides)
        if any(not profile.builtin or slot(entry) == wanted for entry in own_entries(profile)):
            raise
    progress.warn(f"{profile.name} has no lock, so versions are not pinned; run `envgen lock`")
    return None
