""".pyc files, compiled by the image's own Python. Without them every new container would compile on import."""

from __future__ import annotations

import tarfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from envgen.data.paths import TEMPLATES
from envgen.engine.steps import JOB, copy_out, job
from envgen.engine.transfer import Layer
from envgen.files.archives import TarWriter, tar_entries
from envgen.files.hashing import file_hash
from envgen.image import layout
from envgen.layers.workshop import Workshop
from envgen.tasks.threads import spawn

PythonImage = Callable[[], str]
"""Waits for an image that holds the interpreter."""

_COMPILE = f"PYTHONHASHSEED=0 {layout.PREFIX}/bin/python -sSB {JOB}/compile.py {JOB}/sources.tar {JOB}/bytecode.tar"


def is_module(name: str) -> bool:
    return name.endswith(".py") and name.startswith(f"{layout.PREFIX[1:]}/lib/python3")


@contextmanager
def with_bytecode(
    shop: Workshop, python: PythonImage, tar: TarWriter, add_modules: Callable[[TarWriter], None]
) -> Iterator[None]:
    """Compile the modules while the block writes the rest of the layer, and add the result to `tar` after it."""
    with shop.store.scratch() as scratch:
        with (scratch / "sources.tar").open("wb") as stream:
            add_modules(sources := TarWriter(stream, mtime=tar.mtime))
            empty = not stream.tell()
            sources.close()
        compiled: Future[Path] | None = None if empty else spawn(_compile, shop, python, scratch)
        yield
        if compiled:
            with tarfile.open(compiled.result(), encoding="utf-8") as bytecode:
                tar.add_all(tar_entries(bytecode, "the compiled modules"))


def _compile(shop: Workshop, python: PythonImage, scratch: Path) -> Path:
    inputs = {"compile.py": TEMPLATES / "scripts/compile.py", "sources.tar": scratch / "sources.tar"}

    def make() -> list[Layer]:
        with job(shop.engine, python(), "compile Python modules", _COMPILE, inputs) as container:
            (path,) = copy_out(shop.engine, container, f"{JOB}/bytecode.tar", scratch)
        return [Layer(shop.store.add(path), path.stat().st_size, ".pyc files")]

    (compiled,) = shop.cached(shop.key("compiled", shop.entry.python, [*map(file_hash, inputs.values())]), make)
    return shop.store.trusted(compiled.sha256)
