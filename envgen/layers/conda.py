"""Layers of conda packages."""

from __future__ import annotations

import shlex
import tarfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from envgen import progress
from envgen.files.archives import TarEntry, TarWriter, path_entries, symlink, tar_entries
from envgen.image import history, layout
from envgen.image.base import BaseImage
from envgen.image.listing import OPAQUE, listing
from envgen.image.plan import Plan
from envgen.layers.bytecode import Compiler, modules_among
from envgen.layers.cache import LayerCache
from envgen.layers.inputs import Fetch, described
from envgen.layers.jobs import Jobs
from envgen.lock.entry import Package
from envgen.store.records import Layer

ROOT = layout.PREFIX[1:]

_RATTLERS_OWN = ("__clobbers__", ".guard", "CACHEDIR.TAG")


def site_packages(python: Package) -> str:
    """Relative to the prefix."""
    major, minor = python.version.split(".")[:2]
    return f"lib/python{major}.{minor}/site-packages"


class CondaLayers:
    """Makes the layers of a plan's conda packages."""

    def __init__(self, plan: Plan, cache: LayerCache, jobs: Jobs, compiler: Compiler, fetch: Fetch) -> None:
        self._plan = plan
        self._cache = cache
        self._jobs = jobs
        self._compiler = compiler
        self._fetch = fetch

    def interpreter(self) -> list[Layer]:
        """Python and its libraries. Its .pyc files need it to run, so they have a layer of their own."""
        python, packages = self._plan.python, self._plan.system.conda
        if python is None:
            return []

        def fill(tar: TarWriter) -> None:
            with self._linked(packages) as prefix:
                tar.add_all(_entries(prefix))
            tar.add(symlink(f"{ROOT}/bin/python{python.version}", "python"))
            tar.add(symlink(f"{ROOT}/site-packages", site_packages(python)))

        return self._one_layer(self._cache.key("python", packages), history.of_python(python), fill)

    def interpreter_bytecode(self, interpreter: Layer) -> list[Layer]:
        def add_modules(sources: TarWriter) -> None:
            with tarfile.open(self._cache.store.trusted(interpreter.sha256), encoding="utf-8") as layer:
                sources.add_all(modules_among(tar_entries(layer, "Python")))

        def fill(tar: TarWriter) -> None:
            with progress.task("compile Python's own modules"), self._compiler.adding_bytecode(tar, add_modules):
                pass

        return self._one_layer(self._cache.key("bytecode", interpreter), history.PYTHON_BYTECODE, fill)

    def packages(self, packages: Sequence[Package], replaced: Collection[str]) -> list[Layer]:
        """One layer for `packages`, without the Python distributions of those whose names are in `replaced`."""

        def fill(tar: TarWriter) -> None:
            with self._linked(packages, replaced) as prefix:
                self._compiler.write(tar, lambda: _entries(prefix))

        key = self._cache.key("conda", [one.sha256 for one in packages], sorted(replaced), self._plan.python)
        return self._one_layer(key, history.of_packages(packages), fill)

    def emptied_prefix(self, base: BaseImage | None) -> list[Layer]:
        """Hides a conda prefix that the base image has, since two cannot be mixed."""
        has_conda = any(package.kind == "conda" for package in self._plan.packages)
        if not base or not has_conda or ROOT not in base.files.paths:
            return []
        progress.warn(f"the profile's Python and conda packages replace the {layout.PREFIX} of {base.pin.image}")
        line = history.of_emptied(layout.PREFIX)
        return [self._cache.write(line, lambda tar: tar.add_bytes(f"{ROOT}/{OPAQUE}", b""))]

    def post_link(self, below: list[Layer], own: Sequence[Layer], packages: Sequence[Package]) -> list[Layer]:
        """What the post-link scripts of `packages`, which are in the layers `own`, write."""
        store = self._cache.store
        scripts = {path for layer in own for path in listing(layer, store) if path.endswith("-post-link.sh")}
        commands = []
        for package in sorted(packages, key=lambda package: package.name):
            path = f"{ROOT}/bin/.{package.name}-post-link.sh"
            if path in scripts:
                env = [f"PREFIX={layout.PREFIX}", f"PKG_NAME={package.name}", f"PKG_VERSION={package.version}"]
                commands.append(shlex.join(["env", *env, "bash", f"/{path}"]))
        if not commands:
            return []
        messages = f"{layout.PREFIX}/.messages.txt"
        script = "\n".join([*commands, f"if [ -f {messages} ]; then cat {messages}; rm {messages}; fi"])

        def make() -> list[Layer]:
            title = "conda's post-link scripts"
            with progress.task(f"run {title}"), self._jobs.script(below, title, script, {}) as container:
                return self._jobs.changes(container, below, history.POST_LINK)

        return self._cache.layers(self._cache.key("post-link", below, script), make)

    def _one_layer(self, key: str, line: str, fill: Callable[[TarWriter], None]) -> list[Layer]:
        return self._cache.layers(key, lambda: [self._cache.write(line, fill)])

    @contextmanager
    def _linked(self, packages: Sequence[Package], replaced: Collection[str] = ()) -> Iterator[Path]:
        from envgen.layers.conda_prefix import link_prefix  # rattler is slow to import

        files = dict(zip(packages, self._fetch(packages), strict=True))
        subdir = self._plan.profile.runs_on.conda_subdir
        with progress.task(f"unpack {described(packages)}"), self._cache.store.scratch() as scratch:
            yield link_prefix(files, self._plan.python, replaced, subdir, scratch)


def _entries(prefix: Path) -> Iterator[TarEntry]:
    return path_entries(prefix, ROOT, skip=_RATTLERS_OWN)
