"""Making what a container wrote depend on its content alone: one order, one time, and no logs or caches."""

from __future__ import annotations

import copy
import io
import re
import struct
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from envgen.engine.steps import JOB
from envgen.files.archives import TarEntry

_NOISE = re.compile(
    rf"""
      {JOB[1:]}(/.*)? | \.dockerenv | (dev|proc|sys)/.* | etc/(hostname|hosts|resolv\.conf|mtab) | run/\.containerenv
    | var/log/(apt/.*|(alternatives|bootstrap|dpkg|fontconfig)\.log)
    | var/cache/(ldconfig/aux-cache|apt/.*\.bin|fontconfig/.*|man/.*|debconf/.*-old)
    | var/lib/dpkg/[^/]*-old | var/lib/dbus/machine-id | etc/machine-id
    """,
    re.VERBOSE,
)
_PEP_552 = 3392  # from this magic number on, a .pyc header has four bytes of flags before the time


def normalised(path: Path, mtime: int, *, strip: str = "") -> Iterator[TarEntry]:
    """The entries of a tar from the engine, for a layer whose files all have the time `mtime`."""
    with tarfile.open(path, encoding="utf-8") as tar:

        def clean(name: str) -> str:
            return f"{name.removeprefix('./')}/".removeprefix(f"{strip}/").strip("/")

        members = {name: info for info in tar if (name := clean(info.name)) not in ("", ".")}
        first: dict[str, str] = {}
        for name in sorted(members, key=lambda name: name.split("/")):
            if _NOISE.fullmatch(name):
                continue
            # Of several hard links, whichever sorts first carries the content.
            original = clean(members[name].linkname) if members[name].islnk() else name
            source = members.get(original, members[name])
            info, content = copy.copy(source), None
            info.name = name
            if first.setdefault(original, name) != name:
                info.type, info.linkname = tarfile.LNKTYPE, first[original]
            elif info.isreg():
                content = tar.extractfile(source)
                cached = re.fullmatch(r"(.*)__pycache__/([^/.]+)\.[^/]+\.pyc", name)
                if content and cached and (module := members.get(f"{cached[1]}{cached[2]}.py")):
                    content = _redated(content, int(module.mtime), mtime)
            yield info, content


def _redated(content: IO[bytes], old: int, new: int) -> IO[bytes]:
    """A .pyc that was current for a module with the time `old` stays current when that becomes `new`."""
    data = bytearray(content.read())
    if len(data) >= 16:
        offset = 8 if struct.unpack_from("<H", data)[0] >= _PEP_552 else 4
        if struct.unpack_from("<I", data, offset)[0] == old:
            struct.pack_into("<I", data, offset, new)
    return io.BytesIO(data)
