"""The layers of the directories and repositories under `pip`: what pip installs of each, and an editable one's code."""

from __future__ import annotations

import json
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from envgen.fetch.fetcher import Fetcher
from envgen.fetch.repositories import fetch_repository
from envgen.fetch.sources import bundled_commit
from envgen.files.archives import TarEntry, TarWriter, moved, symlink, tar_entries
from envgen.files.hashing import value_hash
from envgen.image import history, interpreter, layout
from envgen.image.plan import PlacedTree, Plan
from envgen.image.wheel_files import Wheel
from envgen.layers.cache import LayerCache
from envgen.layers.pip_job import PipJob
from envgen.layers.sdist import SdistBuilder
from envgen.layers.wheels import WheelLayers
from envgen.local.build_code import build_code, compiled_from
from envgen.local.declared import reader_of
from envgen.local.files import LocalFiles, say_if_large
from envgen.profile.requirement import repository_at
from envgen.store.records import Layer
from envgen.tasks.threads import gather, spawn

_BUILT = re.compile(r"(_envgen_built_\w+)/(.+)")


class TreeLayers:
    """Makes the layers of a plan's source trees."""

    def __init__(
        self,
        plan: Plan,
        local: LocalFiles,
        fetcher: Fetcher,
        cache: LayerCache,
        builder: SdistBuilder,
        wheels: WheelLayers,
    ) -> None:
        self._plan = plan
        self._local = local
        self._fetcher = fetcher
        self._cache = cache
        self._builder = builder
        self._wheels = wheels

    def layers(self) -> list[Layer]:
        """The code comes last, so that an edit leaves every other layer where it is."""
        trees = self._plan.trees
        wheels = gather([spawn(self._wheel, tree) for tree in trees])
        built = list(zip(trees, wheels, strict=True))
        installed = [layer for tree, wheel in built for layer in self._installed(tree, wheel)]
        return installed + [layer for tree, wheel in built if tree.pin.editable for layer in self._code(tree, wheel)]

    def _wheel(self, tree: PlacedTree) -> Wheel:
        pin = tree.pin
        job = PipJob(
            mode="editable" if pin.editable else "wheel",
            name=pin.name,
            version=pin.version,
            entries=lambda under: self._entries(tree, under),
            subdirectory=tree.subdirectory,
            git_version=pin.version if pin.versioned_by_git else None,
        )
        if tree.origin and pin.editable:
            say_if_large(self._local.selection(tree.origin), pin.name)
        wheel = self._builder.built(job, self._wheel_inputs(tree))
        self._builder.check_requirements(pin.name, pin.version, "image", wheel)
        return Wheel(wheel.name, wheel.path, {"direct_url.json": json.dumps(_direct_url(tree)).encode()})

    def _wheel_inputs(self, tree: PlacedTree) -> str:
        """An edit of plain Python does not compile an editable project's extensions again."""
        if tree.origin and tree.pin.editable:
            code = build_code(reader_of(Path(self._local.path(tree.origin))))
            if code.compiles:
                digests = self._local.digests(tree.origin)
                by_name = {Path(path).relative_to(tree.origin).as_posix(): digest for path, digest in digests.items()}
                return value_hash({name: compiled_from(name, code) and digest for name, digest in by_name.items()})
        return self._contents(tree)

    def _contents(self, tree: PlacedTree) -> str:
        if tree.origin:
            return self._local.hash(tree.origin)
        return value_hash(tree.pin.commit, bundled_commit(str(tree.pin.commit), True, self._fetcher))

    def _entries(self, tree: PlacedTree, under: str) -> Iterator[TarEntry]:
        if tree.origin:
            self._local.set_aside([tree.origin])
            yield from self._local.selection(tree.origin).entries(under)
            return
        path = fetch_repository(str(tree.pin.git), str(tree.pin.commit), self._fetcher)
        with tarfile.open(path, encoding="utf-8") as tar:
            yield from moved(tar_entries(tar, tree.pin.name), strip="tree", under=under)

    def _installed(self, tree: PlacedTree, wheel: Wheel) -> list[Layer]:
        python = self._plan.python
        assert python
        key = self._cache.key("installed tree", wheel.name, wheel.path.name, wheel.metadata, python.sha256)
        return self._cache.layers(key, lambda: [self._wheels.layer([wheel], python, history.of_tree(tree.pin.name))])

    def _code(self, tree: PlacedTree, wheel: Wheel) -> list[Layer]:
        def fill(tar: TarWriter) -> None:
            tar.add_all(self._entries(tree, tree.directory[1:]))
            tar.add_all(self._links_to_built(tree, wheel))

        key = self._cache.key("code", self._contents(tree), tree.directory, wheel.path.name, self._plan.python)
        return self._cache.layers(key, lambda: [self._cache.write(history.of_code(tree.pin.name), fill)])

    def _links_to_built(self, tree: PlacedTree, wheel: Wheel) -> Iterable[TarEntry]:
        """What the build made is also where a build in place would have left it."""
        assert self._plan.python
        site = f"{layout.PREFIX}/{interpreter.site_packages(self._plan.python)}"
        with zipfile.ZipFile(wheel.path) as archive:
            built = list(filter(None, map(_BUILT.fullmatch, archive.namelist())))
        project = posixpath.join(tree.directory[1:], tree.subdirectory)
        return [(symlink(posixpath.join(project, found[2]), f"{site}/{found[0]}"), None) for found in built]


def _direct_url(tree: PlacedTree) -> dict[str, object]:
    """Where it came from, as PEP 610 has it, for `pip freeze`."""
    if tree.pin.git and not tree.pin.editable:
        url, revision, subdirectory = repository_at(tree.pin.git)
        commit = {"vcs": "git", "commit_id": tree.pin.commit} | ({"requested_revision": revision} if revision else {})
        return {"url": url, "vcs_info": commit} | ({"subdirectory": subdirectory} if subdirectory else {})
    place = posixpath.join(tree.directory, tree.subdirectory).rstrip("/")
    return {"url": f"file://{place}", "dir_info": {"editable": True} if tree.pin.editable else {}}
