"""All of a lock entry's pip stages: the image, the checks, the toolchain, and what builds each that is no wheel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from envgen.data.builds import build_facts
from envgen.errors import BuildError
from envgen.lock.entry import Entry, Package, TreePin
from envgen.resolve.pip.build_tools import ToolChooser
from envgen.resolve.pip.metadata import parse_metadata
from envgen.resolve.pip.resolver import PipResolver
from envgen.resolve.pip.sdist import SourceCode
from envgen.resolve.pip.sources import SourceReader
from envgen.resolve.setup_job import Described, SetupJob


class PipStages(Struct, frozen=True, kw_only=True):
    """pip's part of an entry, whose fields explain these."""

    packages: Sequence[Package]
    trees: tuple[TreePin, ...]
    sdists_compile: bool
    build_apt: tuple[str, ...]
    runtime_apt: tuple[str, ...]
    check_packages: tuple[str, ...]


def resolve_stages(
    resolver: PipResolver, run: Callable[[SetupJob], Described] | None = None, related: Sequence[Entry] = ()
) -> PipStages:
    """`run` runs a setup.py in a container. The repositories keep the commits that they have in `related`."""
    profile = resolver.profile

    describe = partial(_describe, resolver, run) if run else None
    pins = [pin for entry in related for pin in entry.trees]
    resolver.sources = reader = SourceReader(resolver.fetcher, resolver.as_of, describe, pins)
    image = resolver.stage("image", profile.pip)
    named_for_checks, checks = resolver.check_stage(image)
    versions = {package.name: package.version for package in image}
    toolchain = resolver.stage("toolchain", profile.toolchain.pip if profile.builds else (), versions)
    trees = [tree for name, tree in sorted(reader.trees.items()) if name in resolver.needs]
    builds = _Builds(resolver, reader, image)
    for tree in trees:
        builds.add(tree.pin.name, tree.pin.version, tree.source, in_image=True)
    builds.add_sdists([*image, *toolchain])
    packages = [*image, *checks, *toolchain, *(tool for tools in builds.tools.values() for tool in tools)]
    resolver.check(packages)
    needs_git = any(tree.pin.versioned_by_git or tree.pin.git for tree in trees)
    return PipStages(
        packages=packages,
        trees=tuple(tree.pin for tree in trees),
        sdists_compile=builds.compiles,
        build_apt=tuple(sorted(builds.build_apt | ({"git"} if needs_git else set()))),
        runtime_apt=tuple(sorted(builds.runtime_apt)),
        check_packages=tuple(named_for_checks),
    )


def _describe(
    resolver: PipResolver, run: Callable[[SetupJob], Described], name: str, source: SourceCode, git_version: str | None
) -> Described:
    """Most need Python alone. One that fails gets the toolchain too, unless it is an sdist that has a record."""
    chooser = ToolChooser(resolver)
    job = SetupJob(
        name=name,
        entries=source.entries,
        key=source.key,
        tools=chooser.for_metadata(name, source),
        subdirectory=source.subdirectory,
        git_version=git_version,
    )
    try:
        return run(job)
    except BuildError:
        profile = resolver.profile
        version = parse_metadata(source.read("PKG-INFO") or "").version
        apt = {*source.code.programs, *build_facts(name, version).headers, *(["git"] if source.code.asks_git else [])}
        has_more = apt or source.compiles or profile.apt or profile.toolchain.apt or profile.toolchain.pip
        if source.recorded_requires is not None or not has_more:
            raise
    tools = chooser.for_metadata(name, source, profile.toolchain.pip)
    return run(replace(job, tools=tools, apt=tuple(sorted(apt)), compiles=source.compiles))


class _Builds:
    """Gathers what the builds of one entry need."""

    def __init__(self, resolver: PipResolver, reader: SourceReader, image: Sequence[Package]) -> None:
        self._resolver = resolver
        self._reader = reader
        self._chooser = ToolChooser(resolver)
        self._image = {package.name: package for package in image}
        self._conda = {package.name for package in resolver.conda if package.in_image}
        self.tools: dict[str, list[Package]] = {}
        self.compiles = False
        self.build_apt: set[str] = set()
        self.runtime_apt: set[str] = set()

    def add_sdists(self, packages: Sequence[Package]) -> None:
        for package in packages:
            if package.is_sdist and package.name not in self.tools:
                source = self._reader.source_of(package, self._resolver.uploaded(package))
                self.add(package.name, package.version, source, in_image=package.name in self._image)

    def add(self, name: str, version: str, source: SourceCode, *, in_image: bool) -> None:
        facts = build_facts(name, version, self._conda)
        more = [*self._reader.computed_build_requires(name, source), *facts.pip]
        tools = self._chooser.for_build(name, source, more, self._image)
        self.tools[name] = [tool for tool in tools if not (tool.is_sdist and self._is_built_with(tool.name, name))]
        self.compiles |= source.compiles or bool(facts.headers)
        self.build_apt.update(facts.headers, source.code.programs)
        if in_image:
            self.runtime_apt.update(facts.libraries, ["libgfortran5"] if "gfortran" in source.code.programs else [])
        self.add_sdists(self.tools[name])

    def _is_built_with(self, name: str, other: str) -> bool:
        """Whether building `name` takes a build of `other`, which therefore has to do without it."""
        sdists = [tool.name for tool in self.tools.get(name, []) if tool.is_sdist]
        return name == other or any(self._is_built_with(sdist, other) for sdist in sdists)
