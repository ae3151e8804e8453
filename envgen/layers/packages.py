"""The order of the package layers, which are all made side by side.

From the bottom: the base, Python, each large package (largest first), and then apt packages and the small ones. So
adding a small package of any kind leaves the large layers where they are, in the store and in the engine.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

from envgen.data.paths import TEMPLATES
from envgen.engine.transfer import Layer
from envgen.image import layout
from envgen.layers.conda import (
    conda_layers,
    fresh_prefix_layers,
    interpreter_layers,
    post_link_layers,
    stdlib_bytecode_layers,
)
from envgen.layers.debian import apt_layers, base_layers
from envgen.layers.wheels import Wheel, wheel_layers
from envgen.layers.workshop import Workshop
from envgen.lock.entry import Package
from envgen.profile.specs import pypi_name
from envgen.tasks.threads import gather, spawn

LARGE = 10_000_000
MOST_LARGE = 24  # of each kind in each stage; engines allow about 125 layers in all

Layers = list[Layer]
Pending = Future[Layers]


class PackageLayers:
    def __init__(self, shop: Workshop) -> None:
        self.shop, self.entry = shop, shop.entry
        self._started: dict[object, Pending] = {}
        self._guard = threading.RLock()

    def image(self) -> Layers:
        """The `packages` stage."""
        return self._stack(["image"], pip="image")

    def toolchain(self) -> Layers:
        """What sources are built on. The image's pip packages are not in it, so changing them recompiles nothing."""
        return self._stack(["image", "toolchain"], pip="toolchain") + self._build_env()

    def _compilers(self) -> Layers:
        return self._stack(["image", "toolchain"], pip=None) + self._build_env()

    def _stack(self, stages: list[str], pip: str | None) -> Layers:
        wheels = self.entry.select("pip", pip) if pip else []
        taken = {package.name for package in wheels}
        groups: list[tuple[list[Package], Pending]] = []
        for stage in stages:
            for group in _grouped(self.entry.select("conda", stage)):
                replaced = tuple(one.name for one in group if pypi_name(one.name) in taken and one.is_python)
                groups.append((group, self._once(conda_layers, self.shop, tuple(group), replaced, self.python_image)))
        conda = [pending for _, pending in groups]
        for group in _grouped(wheels):
            groups.append(
                (
                    group,
                    self._once(wheel_layers, self.shop, tuple(group), self.python_image, self._build, self._builder),
                )
            )
        large = sorted((pair for pair in groups if _is_large(pair[0])), key=lambda pair: -pair[0][0].size)
        bottom = [self._once(self._foundation), self._once(self._stdlib_bytecode)]
        apt = [self._once(self._apt, stage) for stage in stages]
        scripts = self._once(self._post_link, tuple(stages), (bottom[0], *apt), tuple(conda))
        small = [pending for group, pending in groups if not _is_large(group)]
        return _joined([*bottom, *(pending for _, pending in large), *apt, *small, scripts])

    def _once(self, make: Callable[..., Layers], *arguments: object) -> Pending:
        with self._guard:
            if (make, arguments) not in self._started:
                self._started[make, arguments] = spawn(make, *arguments)
            return self._started[make, arguments]

    def _foundation(self) -> Layers:
        """The base and the interpreter: enough to run Python."""
        return _joined(
            [self._once(base_layers, self.shop), self._once(fresh_prefix_layers, self.shop), self._interpreter()]
        )

    def _interpreter(self) -> Pending:
        return self._once(interpreter_layers, self.shop, self.entry.python) if self.entry.python else self._once(list)

    def python_image(self) -> str:
        return self.shop.image(self._once(self._foundation).result())

    def _stdlib_bytecode(self) -> Layers:
        found = self._interpreter().result()
        return stdlib_bytecode_layers(self.shop, found[0], self.python_image) if found else []

    def _apt(self, stage: str) -> Layers:
        below = [self._once(base_layers, self.shop), *([self._once(self._apt, "image")] if stage != "image" else [])]
        return apt_layers(self.shop, _joined(below), self.entry.select("apt", stage))

    def _post_link(self, stages: tuple[str, ...], system: tuple[Pending, ...], conda: tuple[Pending, ...]) -> Layers:
        own = _joined([self._interpreter(), *conda])
        return post_link_layers(
            self.shop, _joined([*system, *conda]), own, self.entry.select("conda", "python", *stages)
        )

    def _build_env(self) -> Layers:
        self.shop.attempt.compiled = True
        script = (TEMPLATES / "scripts/build-env.sh").read_bytes()
        return [self.shop.write("the build environment", lambda tar: tar.add_bytes(layout.BUILD_ENV[1:], script))]

    @property
    def _builder(self) -> str:
        """Whatever an sdist's wheel may depend on: its setup.py can look at anything that it is built on."""
        system = [one.sha256 for one in self.entry.packages if one.kind != "pip"]
        return self.shop.key(system, self.entry.base, layout.toolchain_env(self.shop.profile))

    def _build(self, package: Package) -> Wheel:
        from envgen.layers.sdist import build_wheel

        return build_wheel(self.shop, package, self._compilers, self._builder)


def _is_large(group: Sequence[Package]) -> bool:
    return len(group) == 1 and group[0].size >= LARGE


def _grouped(packages: Sequence[Package]) -> list[list[Package]]:
    """Each large package alone, and then all the others."""
    large = sorted((package for package in packages if package.size >= LARGE), key=lambda one: -one.size)[:MOST_LARGE]
    rest = [package for package in packages if package not in large]
    return [[package] for package in large] + ([rest] if rest else [])


def _joined(parts: Iterable[Pending]) -> Layers:
    return [layer for layers in gather(parts) for layer in layers]
