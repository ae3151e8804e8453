"""The content-addressed store: every input and layer by its SHA-256, and small records that say what was made.

Any number of processes may share one. Files arrive by rename, so a reader never sees half of one.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from envgen import progress
from envgen.errors import MachineError
from envgen.files.hashing import CHUNK, file_hash, value_hash
from envgen.files.writing import write_atomic
from envgen.store.locks import SILENCE, lock_holders
from envgen.tasks.stopping import checkpoint, removing

T = TypeVar("T")

_held: set[Path] = set()
"""The locks that threads of this process hold. Waiting for one of those is only waiting for its own work."""


class DamagedBlobError(MachineError):
    """A file in the store was not what its name says. It has been removed, so trying again makes it afresh."""


class BlobWriter:
    """A file on its way into the store. `sha256` and `size` are final once its block has ended."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._digest, self.size = stream, hashlib.sha256(), 0

    def write(self, data: bytes) -> int:
        checkpoint()
        self._digest.update(data)
        self.size += len(data)
        return self._stream.write(data)

    def tell(self) -> int:
        return self.size

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()


class Store:
    def __init__(self, root: Path | None = None) -> None:
        """The store at `root`; by default at ENVGEN_CACHE_DIR, or in the user's cache directory."""
        if root is None and not (root := _from_environment()):
            import platformdirs

            root = platformdirs.user_cache_path("envgen")
        self.root = root.absolute()
        self._checked: set[str] = set()
        self._said: dict[str, object] = {}

    def directory(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def path(self, sha256: str) -> Path:
        return self.root / "blobs" / sha256

    def has(self, sha256: str) -> bool:
        return self.path(sha256).is_file()

    def intact(self, sha256: str) -> bool:
        """Whether the blob is there and still has its hash. A damaged one is removed."""
        if not self.has(sha256):
            return False
        if sha256 not in self._checked and file_hash(self.path(sha256)) != sha256:
            progress.warn(f"{self.path(sha256)} was damaged, and has been removed from the store")
            self.path(sha256).unlink(missing_ok=True)
            return False
        self._checked.add(sha256)
        return True

    def trusted(self, sha256: str) -> Path:
        """The path of a blob that must be there, checked."""
        if not self.intact(sha256):
            raise DamagedBlobError("missing or damaged in the store", where=self.path(sha256), fix="run it again")
        return self.path(sha256)

    def adopt(self, path: Path, sha256: str) -> None:
        """Move in a file, from elsewhere in the store, whose hash the caller has computed."""
        path.replace(self.directory("blobs") / sha256)
        self._checked.add(sha256)

    @contextmanager
    def writer(self) -> Iterator[BlobWriter]:
        with self.scratch() as directory:
            with (directory / "blob").open("wb", buffering=CHUNK) as stream:
                writer = BlobWriter(stream)
                yield writer
            self.adopt(directory / "blob", writer.sha256)

    def hash_of(self, path: Path) -> str:
        """The hash of a user's file. A large one is read again only if it has been touched."""
        stat = path.stat()
        if stat.st_size < 8 * CHUNK or time.time() - stat.st_ctime < 2:
            return file_hash(path)
        key = value_hash(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if (sha256 := self.recall("hashes", key, str)) is None:
            self.remember("hashes", key, sha256 := file_hash(path))
        return sha256

    def add(self, path: Path) -> str:
        """Copy in a user's file, and give its hash."""
        if self.has(sha256 := self.hash_of(path)):
            return sha256
        with path.open("rb") as stream, self.writer() as writer:
            shutil.copyfileobj(stream, writer, CHUNK)
        return writer.sha256

    def recall(self, kind: str, key: str, shape: type[T]) -> T | None:
        """A record, or None if there is none or it is damaged."""
        try:
            seal, value = msgspec.json.decode(self._record(kind, key).read_bytes(), type=tuple[str, msgspec.Raw])
            return msgspec.json.decode(value, type=shape) if hashlib.sha256(value).hexdigest() == seal else None
        except (FileNotFoundError, ValueError):
            return None

    def remember(self, kind: str, key: str, value: object) -> None:
        text = msgspec.json.encode(value)
        write_atomic(self._record(kind, key), b'["%s",%s]' % (hashlib.sha256(text).hexdigest().encode(), text))

    def own_image(self, image: str) -> str:
        """Note that envgen put the image with this ID in the engine. `cache prune` removes no other."""
        self.remember("owned", image.removeprefix("sha256:"), image)
        return image

    def discard(self, paths: Iterable[str]) -> None:
        """Mark files, by their paths in the store, to be removed once no process is using it."""
        if listed := sorted(paths):
            self.remember("discarded", value_hash(listed), listed)

    def _record(self, kind: str, key: str) -> Path:
        return self.root / "records" / kind / f"{key}.json"

    @contextmanager
    def exclusive(self, key: str, doing: str = "doing the same work") -> Iterator[None]:
        """Let one thread or process at a time do the work called `key`. The lock dies with its holder.

        Whoever has to wait for another process is told that it is `doing` that.
        """
        import filelock

        path = self.directory("locks") / key
        lock, since, explained = filelock.FileLock(path), time.monotonic(), False
        while not lock.is_locked:
            checkpoint()
            if path in _held:
                since = time.monotonic()
            elif not explained and time.monotonic() - since > SILENCE:
                self._say_once(f"waiting for another envgen{lock_holders(path)} that is {doing}")
                explained = True
            with suppress(filelock.Timeout):
                lock.acquire(timeout=0.25, poll_interval=0.02)
        _held.add(path)
        try:
            checkpoint()
            yield
        finally:
            _held.discard(path)
            lock.release()

    def _say_once(self, text: str) -> None:
        """Many threads may be waiting for the same process, each for a layer of its own."""
        mine = object()
        if self._said.setdefault(text, mine) is mine:
            progress.note(text)

    def hold(self, *, alone: bool = False) -> BinaryIO:
        """Keep the store's contents in place until the file is closed. Any number may; one that prunes is `alone`."""
        path = self.directory("locks") / "in-use"
        stream, waited = path.open("a+b"), False
        try:
            while not _try_lock(stream, alone):
                if not waited:
                    others = "builds that use the store" if alone else "`envgen cache prune`"
                    progress.note(f"waiting for {others}{lock_holders(path)}")
                waited = True
                checkpoint(0.1)
        except BaseException:
            stream.close()
            raise
        return stream

    def hold_if_idle(self) -> BinaryIO | None:
        """As `hold` does `alone`, but without waiting: None if anyone is using the store."""
        stream = (self.directory("locks") / "in-use").open("a+b")
        if _try_lock(stream, alone=True):
            return stream
        stream.close()
        return None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A directory that is removed after the block; or by `sweep`, if this process is killed."""
        name = os.urandom(8).hex()
        path = self.directory("tmp") / name
        lock = self.root / "locks" / f"tmp-{name}"
        with (
            removing(lambda: lock.unlink(missing_ok=True)),
            self.exclusive(lock.name),
            removing(lambda: shutil.rmtree(path, ignore_errors=True)),
        ):
            path.mkdir()
            yield path

    def sweep(self) -> None:
        """Remove the scratch directories of processes that were killed."""
        for path in (self.root / "tmp").glob("[0-9a-f]" * 16):  # anything else there is not envgen's
            import filelock

            lock = self.directory("locks") / f"tmp-{path.name}"
            with suppress(filelock.Timeout):
                with filelock.FileLock(lock, timeout=0):
                    shutil.rmtree(path, ignore_errors=True)
                lock.unlink(missing_ok=True)


def _try_lock(stream: BinaryIO, alone: bool) -> bool:
    """A lock for many readers or one writer, without filelock, whose import would slow an unchanged build."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # There is no shared lock, so each reader takes a byte of its own, and the writer takes them all.
            stream.seek(0 if alone else int.from_bytes(os.urandom(3), "big"))
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1 << 24 if alone else 1)
        else:
            import fcntl

            fcntl.flock(stream, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _from_environment() -> Path | None:
    value = os.environ.get("ENVGEN_CACHE_DIR")
    return Path(value).expanduser() if value else None
