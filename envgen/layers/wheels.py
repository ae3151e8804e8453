"""Layers of pip packages.

Each path has one owner. A wheel comes before a conda package, one that the profile names before one that it does not,
and then the first by name.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from envgen import progress
from envgen.files.archives import TarWriter
from envgen.image import history
from envgen.image.listing import listing
from envgen.image.wheel_files import OpenWheel, Wheel, opened_wheel
from envgen.layers.bytecode import Compiler
from envgen.layers.cache import LayerCache
from envgen.layers.groups import Group
from envgen.layers.inputs import Fetch, described
from envgen.layers.sdist import SdistBuilder
from envgen.lock.entry import Package
from envgen.store.records import Layer
from envgen.tasks.threads import gather, spawn

Checksums = dict[str, int]
"""Of a wheel's files, by path."""


class WheelLayers:
    """Makes the layers of a plan's pip packages, building a wheel of each sdist first.

    `named` are the packages that the profile itself asks for.
    """

    def __init__(
        self, named: Collection[str], cache: LayerCache, compiler: Compiler, sdists: SdistBuilder, fetch: Fetch
    ) -> None:
        self._named = named
        self._cache = cache
        self._compiler = compiler
        self._sdists = sdists
        self._fetch = fetch

    def packages(self, packages: Sequence[Package], python: Package) -> list[Layer]:
        """One layer for `packages`."""
        ranked = sorted(packages, key=self._rank)

        def make() -> list[Layer]:
            wheels = self._wheels(ranked)
            with progress.task(f"unpack {described(packages)}"):
                return [self.layer(wheels, python, history.of_packages(packages))]

        return self._cache.layers(self._key("pip", ranked, python), make)

    def layer(self, wheels: Sequence[Wheel], python: Package, line: str) -> Layer:
        """What pip makes of `wheels`. Where two have one path, the earlier wins. `line` is for the image's history."""

        def fill(tar: TarWriter) -> None:
            with ExitStack() as stack:
                opened = [stack.enter_context(opened_wheel(wheel, python)) for wheel in wheels]
                bytecode = self._write(tar, opened, bool)
                for wheel in opened:
                    wheel.write_record(tar, bytecode)

        return self._cache.write(line, fill)

    def uncovered(self, stack: Sequence[tuple[Group, list[Layer]]], python: Package) -> list[Layer]:
        """Layers are stacked by size. This has each wheel's files that one of a lower rank hides there, if any does.

        `stack` has the conda and pip packages with their layers, from the bottom.
        """
        owners: dict[str, tuple[Package, int]] = {}
        visible: dict[str, int | None] = {}
        for group, layers in stack:
            if group[0].kind == "conda":
                for layer in layers if owners else ():
                    visible |= dict.fromkeys(listing(layer, self._cache.store).keys() & owners.keys())
                continue
            for package, checksums in reversed(self._checksums(group, python)):
                visible |= checksums
                for path, checksum in checksums.items():
                    if path not in owners or self._rank(package) < self._rank(owners[path][0]):
                        owners[path] = package, checksum
        hidden = {path: package for path, (package, checksum) in owners.items() if visible[path] != checksum}
        return self._lifted(hidden, python) if hidden else []

    def _lifted(self, paths: Mapping[str, Package], python: Package) -> list[Layer]:
        ranked = sorted(set(paths.values()), key=self._rank)

        def fill(tar: TarWriter) -> None:
            with ExitStack() as stack:
                opened = [stack.enter_context(opened_wheel(wheel, python)) for wheel in self._wheels(ranked)]
                self._write(tar, opened, paths.__contains__)

        key = self._cache.key(self._key("lifted", ranked, python), sorted(paths))
        return self._cache.layers(key, lambda: [self._cache.write(history.SHARED_FILES, fill)])

    def _write(self, tar: TarWriter, wheels: Sequence[OpenWheel], wanted: Callable[[str], bool]) -> dict[str, str]:
        """Write the files that are `wanted`, and give the .pyc file of each module among them."""

        def add(into: TarWriter, is_of_kind: Callable[[str], bool]) -> None:
            for wheel in wheels:
                wheel.write(into, lambda path: is_of_kind(path) and wanted(path))

        with self._compiler.adding_bytecode(tar, lambda into: add(into, lambda path: path.endswith(".py"))) as bytecode:
            add(tar, lambda path: not path.endswith(".pyc"))
        add(tar, lambda path: path.endswith(".pyc"))  # last, so that those just compiled win
        return bytecode

    def _checksums(self, group: Group, python: Package) -> list[tuple[Package, Checksums]]:
        """By rank. They are stored, so that a build needs no wheel whose layer it has."""
        ranked = sorted(group, key=self._rank)

        def make(directory: Path) -> Path:
            found = []
            for wheel in self._wheels(ranked):
                with opened_wheel(wheel, python) as opened:
                    found.append(opened.checksums())
            (directory / "checksums.json").write_bytes(msgspec.json.encode(found))
            return directory / "checksums.json"

        _, stored = self._cache.file(self._key("checksums", ranked, python), make)
        return list(zip(ranked, msgspec.json.decode(stored.read_bytes(), type=list[Checksums]), strict=True))

    def _rank(self, package: Package) -> tuple[bool, str]:
        return package.name not in self._named, package.name

    def _key(self, kind: str, packages: Sequence[Package], python: Package) -> str:
        built_by = self._sdists.key if any(package.is_sdist for package in packages) else None
        return self._cache.key(kind, [one.sha256 for one in packages], python.sha256, built_by)

    def _wheels(self, packages: Sequence[Package]) -> list[Wheel]:
        return gather([spawn(self._wheel, package) for package in packages])

    def _wheel(self, package: Package) -> Wheel:
        return self._sdists.wheel(package) if package.is_sdist else Wheel(package.file, self._fetch([package])[0])
