"""The engine's limit on the number of layers, checked before any is made.

What may turn out to write nothing, such as conda's post-link scripts, is not counted. Steps are.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from envgen.errors import InputError
from envgen.image import layout
from envgen.lock.file import lock_path

if TYPE_CHECKING:
    from envgen.engine.client import Engine
    from envgen.layers.workshop import Workshop
    from envgen.lock.entry import Entry
    from envgen.profile.keys import Profile

DOCKER_LIMIT = 125
OVERLAY_LIMIT = 500
"""The kernel's own, which is all that holds for Podman and for Docker's containerd store."""

_BASE, _PACKAGES, _OWN = "the base", "packages", "envgen's own files"


def check_profile_depth(engine: Engine, profile: Profile, target: str) -> None:
    """Refuse what is too deep whatever its lock will hold. Nothing is downloaded for this."""
    # A lock may hold the profile to an earlier image of that name, with fewer layers.
    found = engine.inspect(profile.base) if profile.base and not lock_path(profile).exists() else None
    base = len(found["RootFS"].get("Layers", ())) if found else 1
    packages = 2 if profile.python and not profile.base else 0
    _check(engine, profile, target, base, packages, packages)


def check_locked_depth(shop: Workshop, target: str) -> None:
    """Refuse what is too deep with its locked base and packages, before those packages are downloaded."""
    base = len(shop.base_image.layers) if shop.base_image else 1
    image = _package_layers(shop.entry, ["image"], pip="image")
    toolchain = _package_layers(shop.entry, ["image", "toolchain"], pip="toolchain")
    _check(shop.engine, shop.profile, target, base, image, toolchain)


def _package_layers(entry: Entry, stages: list[str], pip: str) -> int:
    from envgen.layers.packages import LARGE, MOST_LARGE

    count = 2 if entry.python else 0  # the interpreter, and its .pyc files
    count += sum(1 for stage in stages if entry.select("apt", stage))
    for packages in [*(entry.select("conda", stage) for stage in stages), entry.select("pip", pip)]:
        large = min(MOST_LARGE, sum(1 for package in packages if package.size >= LARGE))
        count += large + (1 if len(packages) > large else 0)
    return count


def _check(engine: Engine, profile: Profile, target: str, base: int, image: int, toolchain: int) -> None:
    """`image` and `toolchain` are the numbers of package layers in those stages."""
    bottom = Counter({_BASE: base, _OWN: 1 if profile.base else 0})  # envgen's user
    tools = bottom + Counter({_PACKAGES: toolchain, _OWN: 1})  # the build environment
    final = bottom + Counter({_PACKAGES: image})
    if target != "final":
        _check_stack(engine, profile, f"the {target} stage", tools if target == "toolchain" else final, "base")
        return
    for earlier, (name, build) in enumerate(profile.builds.items()):
        own = Counter(
            {"its sources": 1, "earlier builds": earlier, "its steps and patches": len(layout.build_steps(build))}
        )
        _check_stack(engine, profile, f"the build of {name}", tools + own, "builds")
    final["source builds"] = len(profile.builds)
    final["`links` and `copy`"] = 1 if profile.links or profile.copy else 0
    final["`run` steps"] = len(profile.run)
    final[_OWN] += 1  # the profile and its lock
    _check_stack(engine, profile, "the image", final, "run")


def _check_stack(engine: Engine, profile: Profile, what: str, layers: Counter[str], key: str) -> None:
    """`key` is the setting that is to blame, unless the base is."""
    total = layers.total()
    if total <= DOCKER_LIMIT or total <= (limit := _limit(engine)):
        return
    parts = ", ".join(f"{count} for {part}" for part, count in layers.most_common() if count)
    cause = f"{what} needs at least {total} layers, and the engine takes {limit}: {parts}"
    if key == "base" or layers.most_common(1)[0][0] == _BASE:
        fix = "use a base with fewer layers; `docker export` and `docker import` make one of a single layer"
        raise InputError(cause, where=profile.where("base"), fix=fix)
    raise InputError(cause, where=profile.where(key), fix="each step is a layer, so join some with &&")


def _limit(engine: Engine) -> int:
    has_containerd_store = "io.containerd.snapshotter" in str(engine.info.get("DriverStatus"))
    return OVERLAY_LIMIT if engine.is_podman or has_containerd_store else DOCKER_LIMIT
