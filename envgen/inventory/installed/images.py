"""Reading an image in the engine. Its lock never says what is installed, only where that came from."""

from __future__ import annotations

from contextlib import suppress

import msgspec
import yaml
from msgspec import Struct, field
from msgspec.structs import replace

from envgen import progress
from envgen.engine.client import Engine
from envgen.engine.containers import created
from envgen.errors import InputError
from envgen.image import layout
from envgen.image.value import INPUTS_LABEL, Image
from envgen.inventory.carried import carried_entry, carried_settings, is_as_built
from envgen.inventory.installed.excerpts import from_container, from_layers
from envgen.inventory.installed.locked import locked_contents
from envgen.inventory.installed.records import choose, contents_of, stored_base
from envgen.inventory.installed.values import Contents, ImageContents, Installed, Provenance
from envgen.inventory.locked_base import locked_base
from envgen.lock.entry import BasePin, Entry
from envgen.profile.keys import Source
from envgen.profile.requirement import pip_name
from envgen.store import Store
from envgen.store.records import Layer


class _Build(Struct):
    keep: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()


class _Copy(Struct):
    to: str = ""


class _Model(Struct):
    repo: str
    redistributable: bool = True


class _Settings(Struct):
    """The keys of a carried profile that say more than its lock does."""

    run: tuple[object, ...] = ()
    sources: dict[str, Source] = {}
    builds: dict[str, _Build] = {}
    models: tuple[_Model, ...] = ()
    copies: tuple[_Copy, ...] = field(name="copy", default=())


def read_image(name: str, image: Image, store: Store, engine: Engine) -> ImageContents:
    """`name` is what the user calls it."""
    with progress.task(f"read the packages in {name}"):
        contents = _contents(image, store, engine)
        provenance = _provenance(image, store, engine) if INPUTS_LABEL in image.labels else None
    if provenance and provenance.is_as_built:
        contents = _with_locked_files(contents, provenance.entry)
    return ImageContents(name=name, id=image.id, platform=image.platform, contents=contents, provenance=provenance)


def base_contents(pin: BasePin, platform: str, store: Store, engine: Engine) -> Contents | None:
    """What the locked base holds, if the store or the engine has that very image."""
    if (stored := stored_base(pin, store)) is not None:
        return stored
    image = locked_base(pin, platform, engine)
    return read_image(pin.image, image, store, engine).contents if image else None


def _contents(image: Image, store: Store, engine: Engine) -> Contents:
    """The store has the layers of what was built here, which saves having the engine send them."""
    if all(map(store.has, image.layers)):
        with suppress(InputError, FileNotFoundError):  # a layer is damaged, or has just been tidied away
            layers = [Layer(sha256, store.size(sha256), "") for sha256 in image.layers]
            return contents_of(from_layers(layers, store, choose))
    # On the containerd store one ID may stand for several platforms, of which the engine would take its own.
    is_ambiguous = engine.facts.has_containerd_store and image.platform != engine.facts.platform
    with created(engine, image.id, platform=image.platform if is_ambiguous else None) as container:
        return contents_of(from_container(container, choose))


def _provenance(image: Image, store: Store, engine: Engine) -> Provenance | None:
    entry = carried_entry(image, store, engine)
    if entry is None:
        return None
    try:
        settings = msgspec.convert(carried_settings(image, store, engine), _Settings)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError):
        return None
    builds = settings.builds.values()
    return Provenance(
        entry=entry,
        is_as_built=is_as_built(image, engine),
        has_run_steps=bool(settings.run),
        sources=settings.sources,
        restricted=tuple(model.repo for model in settings.models if not model.redistributable),
        provided=tuple(pip_name(name) for build in builds for name in build.provides),
        own_paths=(*(path for build in builds for path in build.keep), *(one.to for one in settings.copies if one.to)),
    )


def _with_locked_files(contents: Contents, entry: Entry) -> Contents:
    """Each package gets the locked file of its own version. What a `run` step has changed gets none."""
    locked = {one.identity: one for one in locked_contents(entry).packages}

    def with_file(one: Installed) -> Installed:
        twin = locked.get(one.identity)
        # A second copy in another environment is not the locked one.
        if twin is None or (one.kind != "apt" and not f"/{one.record}".startswith(f"{layout.PREFIX}/")):
            return one
        return replace(one, locked=twin.locked, channel=twin.channel)

    return replace(contents, packages=tuple(map(with_file, contents.packages)))
