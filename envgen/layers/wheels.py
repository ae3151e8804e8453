"""Layers of pip packages."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from envgen import progress
from envgen.files.archives import TarWriter
from envgen.image import history
from envgen.layers.bytecode import Compiler, is_module
from envgen.layers.cache import LayerCache
from envgen.layers.conda import site_packages
from envgen.layers.inputs import Fetch, described
from envgen.layers.sdist import SdistBuilder
from envgen.layers.wheel_files import Wheel, install_wheel
from envgen.lock.entry import Package
from envgen.store.records import Layer
from envgen.tasks.threads import gather, spawn


class WheelLayers:
    """Makes the layers of a plan's pip packages, building a wheel of each sdist first."""

    def __init__(self, cache: LayerCache, compiler: Compiler, sdists: SdistBuilder, fetch: Fetch) -> None:
        self._cache = cache
        self._compiler = compiler
        self._sdists = sdists
        self._fetch = fetch

    def packages(self, packages: Sequence[Package], python: Package) -> list[Layer]:
        """One layer for `packages`."""

        def make() -> list[Layer]:
            wheels = gather([spawn(self._wheel, package) for package in packages])

            def install(tar: TarWriter, wanted: Callable[[str], bool] = bool) -> None:
                for wheel in wheels:
                    install_wheel(wheel, site_packages(python), tar, wanted)

            def fill(tar: TarWriter) -> None:
                with self._compiler.adding_bytecode(tar, lambda sources: install(sources, is_module)):
                    install(tar)

            with progress.task(f"unpack {described(packages)}"):
                return [self._cache.write(history.of_packages(packages), fill)]

        built_by = self._sdists.key if any(package.is_sdist for package in packages) else None
        key = self._cache.key("pip", [one.sha256 for one in packages], python.sha256, built_by)
        return self._cache.layers(key, make)

    def _wheel(self, package: Package) -> Wheel:
        return self._sdists.wheel(package) if package.is_sdist else Wheel(package.file, self._fetch([package])[0])
