"""A recipe and its files as the tar that the engine's builder takes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from envgen.files.archives import TarWriter
from envgen.local.files import LocalFiles
from envgen.render.context import Context
from envgen.store import Store


@contextmanager
def context_tar(context: Context, files: LocalFiles, store: Store) -> Iterator[IO[bytes]]:
    """The user's files go in as `files` has set them aside."""
    with store.scratch() as scratch, (scratch / "context.tar").open("w+b") as stream:
        tar = TarWriter(stream)
        tar.add_all(context.entries(context.selections(files)))
        tar.close()
        stream.seek(0)
        yield stream
