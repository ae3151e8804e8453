"""The layer for the profile's `user`: its lines in passwd and group, and a `workdir` that it can write to."""

from __future__ import annotations

import stat
import tarfile
from collections.abc import Iterator, Sequence

from envgen.errors import InputError, did_you_mean
from envgen.files.archives import TarEntry, bytes_entry, plain_name
from envgen.image import history
from envgen.image.account import GROUP, PASSWD, Account, account_of
from envgen.image.listing import FileSystem
from envgen.image.plan import Plan
from envgen.layers.cache import LayerCache
from envgen.layers.files import directories
from envgen.profile.keys import Profile
from envgen.store import Store
from envgen.store.records import Layer


def user_layers(plan: Plan, below: Sequence[Layer], cache: LayerCache) -> list[Layer]:
    """Empty if the image has all that already. A name that it lacks is refused, since no container would start."""
    account = account_of(plan)
    if account is None:
        return []
    files = FileSystem(below, cache.store)
    texts = {path: _content(path, files, cache.store) for path in (PASSWD, GROUP)}
    for path, name in account.names.items():
        _require_name(name, path, texts[path], plan.profile)
    entries = [*_added_lines(account, texts, files), *_given_workdir(account, texts[PASSWD], files)]
    return [cache.write(history.PROFILES_USER, lambda tar: tar.add_all(entries))] if entries else []


def _content(path: str, files: FileSystem, store: Store) -> bytes:
    real = files.resolve(path)
    if (layer := files.owner(real)) is None:
        return b""
    with tarfile.open(store.trusted(layer.sha256), encoding="utf-8", errors="replace") as tar:
        content = tar.extractfile(next(one for one in tar if plain_name(one.name) == real))
        return content.read() if content else b""


def _numbers(text: bytes) -> dict[str, str]:
    """The number of each name in passwd or group. Its first line counts."""
    rows = [line.split(":") for line in reversed(text.decode(errors="replace").splitlines())]
    return {row[0]: row[2] for row in rows if len(row) > 2 and row[2].isdecimal()}


def _require_name(name: str, path: str, text: bytes, profile: Profile) -> None:
    if name in _numbers(text):
        return
    kind, command = ("user", "useradd") if path == PASSWD else ("group", "groupadd")
    fix = did_you_mean(name, _numbers(text)) or f"give a number, or make it in a `run` step: {command} {name}"
    raise InputError(f"the image has no {kind} {name} in {path}", where=profile.where("user"), fix=fix)


def _added_lines(account: Account, texts: dict[str, bytes], files: FileSystem) -> Iterator[TarEntry]:
    for path, (number, line) in account.lines.items():
        if number not in _numbers(texts[path]).values():
            real = files.resolve(path)
            yield from ((info, None) for info in directories(real.rpartition("/")[0], files))
            yield bytes_entry(real, b"\n".join([*texts[path].splitlines(), line.encode(), b""]))


def _given_workdir(account: Account, passwd: bytes, files: FileSystem) -> Iterator[TarEntry]:
    """The directory alone: what is in it keeps its owner."""
    uid = int(account.user if account.user.isdecimal() else _numbers(passwd)[account.user])
    folders = list(directories(files.resolve(account.workdir), files)) if account.workdir else []
    if folders and folders[-1].uid != uid and not folders[-1].mode & stat.S_IWOTH:
        folders[-1].uid = uid
        yield from ((info, None) for info in folders)
