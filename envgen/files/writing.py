"""Writing files so that nothing is ever half-written."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from envgen.tasks.stopping import removing

_LONGEST_STEM = 200  # leaves room for the rest of a temporary name, in the 255 that file systems allow


@contextmanager
def atomic_open(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. An existing file keeps its mode, and a link keeps its target."""
    if path.exists() and not path.is_file() and not path.is_dir():
        with path.open("wb") as device:  # such as /dev/stdout, which must not be replaced
            yield device
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:_LONGEST_STEM]}.{os.urandom(4).hex()}.partial")
    try:
        with removing(lambda: partial.unlink() if partial.exists() else None):
            with partial.open("xb") as stream:
                yield stream
            if target.exists():
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename, error.filename2 = str(path), None
        raise


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content` in one step, making its directory if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_open(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
