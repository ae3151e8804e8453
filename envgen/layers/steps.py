"""The stages of the Dockerfile that run commands, handed to the SDK's builder on top of prepared layers."""

from __future__ import annotations

import io
import shutil
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from envgen import progress
from envgen.engine.client import MADE_BY
from envgen.engine.steps import build_dockerfile, created
from envgen.engine.transfer import ChunkReader, Layer
from envgen.fetch.sources import bundled_tree, fetch_source
from envgen.files.archives import (
    EPOCH,
    TarWriter,
    bytes_entry,
    directory,
    moved,
    regular,
    source_entries,
    tar_bytes,
    tar_entries,
)
from envgen.files.hashing import CHUNK
from envgen.image import layout
from envgen.layers.normalise import normalised
from envgen.layers.packages import PackageLayers
from envgen.layers.workshop import Workshop, env_list, time_above
from envgen.lock.entry import SourcePin
from envgen.render.dockerfile import prepared_dockerfile
from envgen.tasks.threads import gather, spawn
from envgen.text import shell
from envgen.text.urls import file_name


def run_layers(shop: Workshop, below: list[Layer], env: Mapping[str, str]) -> list[Layer]:
    """What the profile's `run` steps write."""
    steps, runner = shop.profile.run, layout.run_shell(shop.profile)

    def make() -> list[Layer]:
        with progress.task(f"run {len(steps)} step{'s' * (len(steps) > 1)}"):
            image = _build(shop, below, env, layout.WORKSPACE, runner, steps)
        return shop.top_layers(image, len(below), [f"run: {step}" for step in steps])

    return (
        shop.cached(shop.key("run", below, env_list(env), runner, [*map(shell.strict, steps)]), make) if steps else []
    )


def built_layers(shop: Workshop, packages: PackageLayers, jobs: int | None) -> list[Layer]:
    """What each source build keeps. A build whose inputs are unchanged is not run again, nor its toolchain made."""
    profile, layers = shop.profile, list[Layer]()
    toolchain = [one for one in shop.entry.packages if one.kind != "pip" or not one.in_image]
    for name, build in profile.builds.items():
        pins = [
            next(pin for pin in shop.entry.sources if pin.name == one) for one in layout.build_sources(profile, name)
        ]
        places = [
            (pin.sha256, pin.commit, pin.file, profile.sources[pin.name].submodules, profile.sources[pin.name].unpack)
            for pin in pins
        ]
        files = [(file_name(path), shop.files.hash(path)) for path in build.patches + build.files]
        bundled = [bundled_tree(pin, shop.session.fetcher) for pin in pins if pin.commit]
        env = layout.applied(shop.env, layout.toolchain_env(profile), layout.build_env(build))
        folders = [layout.source_directory(profile, pin.name) for pin in pins]
        steps = [shell.strict(step) for step in layout.build_steps(build)]
        key = shop.key("build", toolchain, shop.entry.base, layers, places, bundled, folders, files, env, steps)
        env |= {"JOBS": str(jobs)} if jobs else {}
        layers += shop.cached(key, lambda: [_source_build(shop, packages, layers, name, pins, env)])  # noqa: B023
    return layers


def _source_build(
    shop: Workshop, packages: PackageLayers, earlier: list[Layer], name: str, pins: list[SourcePin], env: dict[str, str]
) -> Layer:
    profile, build = shop.profile, shop.profile.builds[name]
    shop.files.set_aside(build.patches + build.files)
    paths = gather([spawn(fetch_source, pin, shop.session.fetcher) for pin in pins])

    def add_sources(tar: TarWriter) -> None:
        tar.add(directory(layout.SOURCES[1:]))
        for pin, path in zip(pins, paths, strict=True):
            _add_source(shop, tar, pin, path)
        for number, patch in enumerate(build.patches, 1):
            tar.add_all(shop.files.selection(patch).entries(layout.patch_path(number)[1:]))
        for file in build.files:
            tar.add_all(shop.files.selection(file).entries(f"{layout.SOURCES[1:]}/files/{file_name(file)}"))

    below = [*packages.toolchain(), *earlier, shop.write(f"the sources of {name}", add_sources)]
    with progress.task(f"build {name} from source"):
        image = _build(shop, below, env, layout.build_directory(profile, name), shell.BASH, layout.build_steps(build))
    with shop.store.scratch() as scratch, created(shop.engine, image) as container:
        with (scratch / "kept.tar").open("wb") as stream:
            shutil.copyfileobj(
                ChunkReader(shop.engine.api.get_archive(container, layout.KEPT, CHUNK)[0]), stream, CHUNK
            )
        mtime = time_above(len(earlier))
        kept = normalised(scratch / "kept.tar", mtime, strip=layout.KEPT[1:])
        return shop.write(f"built from source: {name}", lambda tar: tar.add_all(kept), mtime)


def _add_source(shop: Workshop, tar: TarWriter, pin: SourcePin, path: Path) -> None:
    source, under = shop.profile.sources[pin.name], layout.source_directory(shop.profile, pin.name)[1:]
    if source.git or (source.path and Path(source.path).is_dir()):
        with tarfile.open(path, encoding="utf-8") as tree:
            tar.add_all(moved(tar_entries(tree, pin.name), strip="tree", under=under))
    elif source.unpack and layout.unpacks(pin.file or ""):
        tar.add_all(source_entries(path, source.path or pin.file, under))
    else:
        with path.open("rb") as stream:
            tar.add(regular(f"{under}/{pin.file or pin.name}", path.stat().st_size, 0o755), stream)


def _build(
    shop: Workshop, below: list[Layer], env: Mapping[str, str], folder: str, runner: Sequence[str], steps: Sequence[str]
) -> str:
    """Settings go in the loaded image, since each instruction costs the builder a pass over every file.

    If a step fails, the images of those before it stay in the engine, and the next build goes on from there.
    """
    env = {"SOURCE_DATE_EPOCH": str(EPOCH), "PYTHONHASHSEED": "0", **env}
    settings = {"Env": env_list(env), "WorkingDir": folder, "Shell": runner, "Labels": {MADE_BY: "stage"}}
    parent = shop.load(below, settings)
    shop.attempt.stages.add(parent)
    context = tar_bytes([bytes_entry("Dockerfile", prepared_dockerfile(parent, runner, steps).encode())])
    image = build_dockerfile(shop.engine, io.BytesIO(context), steps, network_mode="none", nocache=shop.no_cache)
    return shop.engine.temporary(image)
