""".pyc files, compiled by the image's own Python. Without them every new container would compile on import."""

from __future__ import annotations

import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from envgen.data.paths import TEMPLATES
from envgen.engine.steps import JOB
from envgen.files.archives import TarEntry, TarWriter, tar_entries
from envgen.files.hashing import file_hash
from envgen.image import layout
from envgen.layers.cache import LayerCache
from envgen.layers.jobs import Jobs
from envgen.lock.entry import Package
from envgen.store.records import Layer
from envgen.tasks.threads import spawn

_COMPILE = f"PYTHONHASHSEED=0 {layout.PREFIX}/bin/python -sSB {JOB}/compile.py {JOB}/sources.tar {JOB}/bytecode.tar"


def is_module(name: str) -> bool:
    return name.endswith(".py") and name.startswith(f"{layout.PREFIX[1:]}/lib/python3")


class Compiler:
    """Adds .pyc files to layers, if there is a `python`. `foundation` waits for the layers that it takes to run it."""

    def __init__(
        self, python: Package | None, cache: LayerCache, jobs: Jobs, foundation: Callable[[], list[Layer]]
    ) -> None:
        self._python = python
        self._cache = cache
        self._jobs = jobs
        self._foundation = foundation

    @contextmanager
    def adding_bytecode(self, tar: TarWriter, add_modules: Callable[[TarWriter], None]) -> Iterator[None]:
        """Compile the modules while the block writes the rest of the layer, and add the result to `tar` after it."""
        with self._cache.store.scratch() as scratch:
            with (scratch / "sources.tar").open("wb") as stream:
                sources = TarWriter(stream, mtime=tar.mtime)
                if self._python:
                    add_modules(sources)
                has_modules = stream.tell() > 0
                sources.close()
            compiling = spawn(self._compile, scratch / "sources.tar") if has_modules else None
            yield
            if compiling:
                with tarfile.open(compiling.result(), encoding="utf-8") as bytecode:
                    tar.add_all(tar_entries(bytecode, "the compiled modules"))

    def write(self, tar: TarWriter, entries: Callable[[], Iterable[TarEntry]]) -> None:
        """Add `entries`, which are gone through twice, and the .pyc files of the modules among them."""
        with self.adding_bytecode(tar, lambda sources: sources.add_all(modules_among(entries()))):
            tar.add_all(entries())

    def _compile(self, sources: Path) -> Path:
        inputs = {"compile.py": TEMPLATES / "scripts/compile.py", "sources.tar": sources}

        def make(directory: Path) -> Path:
            with self._jobs.script(self._foundation(), "compile Python modules", _COMPILE, inputs) as container:
                return container.copy_out(f"{JOB}/bytecode.tar", directory)[0]

        key = self._cache.key("compiled", self._python, [file_hash(path) for path in inputs.values()])
        return self._cache.file(key, make)[1]


def modules_among(entries: Iterable[TarEntry]) -> Iterator[TarEntry]:
    return ((info, content) for info, content in entries if content and is_module(info.name))
