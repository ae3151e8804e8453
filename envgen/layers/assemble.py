"""From a plan to an image whose layers are in the store, and whose config depends on the lock alone."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from envgen.engine.client import Engine
from envgen.fetch.fetcher import Fetcher
from envgen.image import layout
from envgen.image.base import BaseImage
from envgen.image.plan import Plan
from envgen.image.program import Program
from envgen.image.value import FIXED_DATE, INPUTS_LABEL, Image, env_list
from envgen.image.wheel_files import Wheel
from envgen.layers.cache import LayerCache
from envgen.layers.files import FileLayers, workdir_layers
from envgen.layers.jobs import Jobs
from envgen.layers.kept import kept_on
from envgen.layers.models import finder_layers, model_layers
from envgen.layers.packages import PackageLayers
from envgen.layers.pip_job import PipJob, run_pip_job
from envgen.layers.records import records_layer
from envgen.layers.steps import SourceBuilder, run_layers
from envgen.layers.trees import TreeLayers
from envgen.layers.user import user_layers
from envgen.local.files import LocalFiles
from envgen.lock.entry import Package
from envgen.store.records import Layer
from envgen.tasks.threads import spawn


class Assembler:
    """Stacks the layers of one plan. `base` is the plan's base image, if it has one."""

    def __init__(
        self, plan: Plan, base: BaseImage | None, local: LocalFiles, fetcher: Fetcher, engine: Engine, cache: LayerCache
    ) -> None:
        self._plan = plan
        self._base = base
        self._local = local
        self._fetcher = fetcher
        self._cache = cache
        inherited = {"PATH": layout.SYSTEM_PATH} | (base.env if base else {})
        self._jobs = Jobs(engine, cache, plan.profile.platform, layout.applied(inherited, plan.system_env))
        fetch = partial(fetcher.packages, snapshot=plan.debian_snapshot, base=base)
        self._packages = PackageLayers(plan, base, engine, cache, self._jobs, fetch)

    def own_base(self) -> str:
        """Give the engine the base that is made of the lock's Debian packages, and return its name."""
        return self._packages.debian.own_base()[1]

    def describe(self, job: PipJob, tools: Sequence[Package], directory: Path) -> Path:
        """Run a build as far as its metadata, on a plan that has no pip packages yet."""
        wheels = [Wheel(tool.file, self._fetcher.package(tool)) for tool in tools]
        return run_pip_job(job, wheels, self._packages.for_setup(), self._plan, self._jobs, directory)

    def image(self, key: str, target: str, parallel: int | None) -> Image:
        """The stage `target`. `key` is the hash of its inputs, and `parallel` is --jobs."""
        plan, env = self._plan, dict(self._jobs.env)
        settings: dict[str, Any] = dict(self._base.settings) if self._base else {}
        if target == "toolchain":
            layers = self._packages.toolchain()
            env = layout.applied(env, plan.toolchain.env)
        elif target == "packages":
            layers = self._packages.image()
            env |= self._packages.activation()
        else:
            models = spawn(model_layers, plan, self._fetcher, self._cache)
            env = layout.applied(env | self._packages.activation(), plan.image.env)
            layers = self._final_layers(env, models, parallel)
            env = layout.applied(env, plan.defaults)
            settings["User"] = plan.user
        labels = {**settings.get("Labels", {}), **_labels(plan, key)}
        program = plan.program if target == "final" else Program()
        settings = program.applied(settings) | {"Env": env_list(env), "Labels": labels}
        return Image.of(layers, plan.profile.platform, settings, _created(plan))

    def _final_layers(self, env: dict[str, str], models: Future[list[Layer]], parallel: int | None) -> list[Layer]:
        plan, cache, packages = self._plan, self._cache, self._packages
        builder = SourceBuilder(cache, self._jobs, self._fetcher, self._local, packages.toolchain, parallel)
        trees = spawn(TreeLayers(plan, self._local, self._fetcher, cache, packages.sdists, packages.wheels).layers)
        built = builder.layers(plan)
        layers = packages.image(models)
        layers += kept_on(layers, built, cache, self._jobs)
        layers += trees.result()
        layers += finder_layers(plan, layers, cache, packages.compiler)
        layers += FileLayers(plan, self._local, self._fetcher, cache, packages.compiler).layers(layers)
        layers += run_layers(plan.run, layers, env, cache, self._jobs)
        layers += workdir_layers(plan, layers, cache)
        layers += user_layers(plan, layers, cache)
        return [*layers, records_layer(plan, env, cache)]


def _created(plan: Plan) -> str:
    """The day of its Debian packages, so that no clock has a say."""
    if not plan.debian_snapshot:
        return FIXED_DATE
    day = datetime.datetime.strptime(plan.debian_snapshot, "%Y%m%dT%H%M%SZ").date()
    return f"{day}T00:00:00Z"


def _labels(plan: Plan, key: str) -> dict[str, str]:
    """The profile's own count for more than those that only a build knows."""
    labels = {"org.opencontainers.image.created": _created(plan), "org.opencontainers.image.version": key[:16]}
    if plan.base and plan.base.digest:
        labels["org.opencontainers.image.base.digest"] = plan.base.digest
    return {**labels, **plan.labels, INPUTS_LABEL: key}
