"""Stacking the layers of an image, and loading it with a config that depends on the lock alone."""

from __future__ import annotations

import datetime
from typing import Any

from envgen.engine.transfer import Layer
from envgen.files.archives import TarWriter
from envgen.image import layout
from envgen.image.identity import INPUTS_LABEL
from envgen.layers.depth import check_locked_depth
from envgen.layers.files import file_layers
from envgen.layers.packages import PackageLayers
from envgen.layers.workshop import CREATED, Workshop, env_list
from envgen.render.context import record_files


def assemble(shop: Workshop, key: str, target: str, jobs: int | None) -> str:
    """The ID of the image for `target`, untagged. `key` is the hash of its inputs."""
    check_locked_depth(shop, target)
    profile, packages = shop.profile, PackageLayers(shop)
    settings: dict[str, Any] = dict(shop.base_image.settings) if shop.base_image else {}
    if target == "toolchain":
        layers, env = packages.toolchain(), layout.applied(shop.env, layout.toolchain_env(profile))
    elif target == "packages":
        layers, env = packages.image(), shop.env
    else:
        env = layout.applied(shop.env, layout.profile_env(profile.env, profile.paths))
        layers, settings["User"] = _final_layers(shop, packages, env, jobs), layout.USER
    stamp = shop.entry.debian_snapshot
    created = f"{datetime.datetime.strptime(stamp, '%Y%m%dT%H%M%SZ').date()}T00:00:00Z" if stamp else CREATED
    labels = {**settings.get("Labels", {}), **layout.labels(profile), INPUTS_LABEL: key}
    labels |= {"org.opencontainers.image.created": created, "org.opencontainers.image.version": key[:16]}
    if shop.entry.base and shop.entry.base.digest:
        labels["org.opencontainers.image.base.digest"] = shop.entry.base.digest
    settings |= {"Env": env_list(env), "WorkingDir": layout.WORKSPACE, "Cmd": layout.COMMAND, "Labels": labels}
    return shop.load(layers, settings, created)


def _final_layers(shop: Workshop, packages: PackageLayers, env: dict[str, str], jobs: int | None) -> list[Layer]:
    built: list[Layer] = []
    if shop.profile.builds:
        from envgen.layers.steps import built_layers

        built = built_layers(shop, packages, jobs)
    layers = packages.image() + built
    layers += file_layers(shop, layers, packages.python_image)
    if shop.profile.run:
        from envgen.layers.steps import run_layers

        layers += run_layers(shop, layers, env)

    def add_records(tar: TarWriter) -> None:
        for name, text in record_files(shop.profile, shop.entry).items():
            tar.add_bytes(f"{layout.RECORDS[1:]}/{name}", text)

    return [*layers, shop.write("the profile and its lock", add_records)]
