"""Building a Windows profile: its standalone Dockerfile through the SDK, and then its wheels out of the image."""

from __future__ import annotations

import shutil
from pathlib import Path

from envgen import progress
from envgen.assembly.context import context_tar
from envgen.assembly.method import Method
from envgen.engine.client import Engine
from envgen.engine.containers import created
from envgen.engine.steps import build_dockerfile
from envgen.errors import MachineError
from envgen.files.writing import atomic_open
from envgen.image.identity import image_files, image_key
from envgen.image.plan import make_plan
from envgen.image.value import INPUTS_LABEL
from envgen.local.files import local_files
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.render.windows import WHEELS, windows_standalone
from envgen.store import Store
from envgen.text.credentials import public

_DESTINATION = Path("dist")
_MEMORY_SHARE = 0.75  # under Hyper-V isolation a container gets 1 GB unless it asks for more
_MEMORY_UNIT = 2 << 20  # it must ask for a multiple of this


def require_windows_engine(engine: Engine) -> None:
    if engine.facts.system != "windows":
        fix = "switch Docker Desktop to Windows containers, or take the Dockerfile from `envgen render -o DIR` there"
        raise MachineError("this profile needs an engine that runs Windows containers", fix=fix)


def make_windows_image(profile: Profile, entry: Entry, method: Method, store: Store, engine: Engine) -> str:
    """Gives the ID of the untagged image."""
    context = windows_standalone(make_plan(profile, entry))
    # Build arguments are recorded in the image's history, so a proxy goes without its login.
    arguments = {name: public(value).rpartition("@")[2] for name, value in engine.proxies().items()}
    if method.jobs and profile.builds:
        arguments["JOBS"] = str(method.jobs)
    memory = _round_down(engine.facts.memory * _MEMORY_SHARE, to=_MEMORY_UNIT)
    with local_files(profile, store) as files:
        files.set_aside(image_files(profile))
        labels = {INPUTS_LABEL: image_key(profile, entry, files.hash)}
        with context_tar(context, files, store) as tar, progress.task("build the Windows Dockerfile"):
            return build_dockerfile(
                engine, tar, no_cache=method.no_cache, arguments=arguments, labels=labels, memory=memory
            )


def copy_wheels(image: str, store: Store, engine: Engine) -> None:
    """Put the wheels that its builds made in dist/."""
    with store.scratch() as scratch, created(engine, image) as container:
        for wheel in container.copy_out(WHEELS, scratch):
            _DESTINATION.mkdir(exist_ok=True)
            with wheel.open("rb") as content, atomic_open(_DESTINATION / wheel.name) as stream:
                shutil.copyfileobj(content, stream)
            progress.note(f"wrote {_DESTINATION / wheel.name}")


def _round_down(amount: float, *, to: int) -> int:
    return int(amount // to) * to
