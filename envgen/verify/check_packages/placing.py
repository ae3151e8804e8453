"""Unpacking check packages in a target's scratch directory, outside its Python's own environment."""

from __future__ import annotations

import json
import shlex
import tarfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from envgen.data.paths import PROBES
from envgen.files.archives import TarEntry, TarWriter, bytes_entry, directory, moved, tar_entries
from envgen.image import interpreter, layout
from envgen.image.wheel_files import INTERPRETER, Wheel, opened_wheel
from envgen.lock.entry import Package
from envgen.store import Store
from envgen.verify.check_packages.python import Python
from envgen.verify.target import AlteredTarget, Target

_TOP = "check-packages"
_PREFIX = f"{_TOP}/prefix"
_STARTUP = f"{_TOP}/startup"
_PYTHONS = f"{_TOP}/pythons"
_LAUNCHERS = f"{_TOP}/launchers"
_PROGRAMS = f"{layout.PREFIX[1:]}/bin/"


class Placed(NamedTuple):
    """Check packages that have been unpacked."""

    target: Target
    """In which every process has them."""
    named: Collection[str]
    """The modules of the packages that the profile names."""
    hidden: Collection[str]
    """Those of the packages that these only depend on."""


def place_wheels(
    wheels: Mapping[Package, Path],
    named: Collection[str],
    locked: Package,
    python: Python,
    target: Target,
    store: Store,
) -> Placed:
    """`named` are the projects that the profile asks for. The files are laid out as for the lock's Python, `locked`."""
    modules: dict[str, set[str]] = {}
    files_of_named: set[str] = set()
    with store.scratch() as scratch:
        with (scratch / "wheels.tar").open("wb") as stream:
            writer = TarWriter(stream, existing=["opt"])
            for package in sorted(wheels, key=lambda package: (package.name not in named, package.name)):
                with opened_wheel(Wheel(package.file, wheels[package]), locked) as opened:
                    opened.write(writer)
                    opened.write_record(writer, {})
                    modules[package.name] = opened.modules
                    if package.name in named:
                        files_of_named.update(opened.checksums())
            writer.close()
        of_named = {module for name in modules.keys() & named for module in modules[name]}
        hidden = set().union(*modules.values()) - of_named
        settings = {
            "root": target.root,
            "packages": f"{target.root}/{_PREFIX}/{interpreter.site_packages(locked)}",
            "hidden": sorted(hidden),
        }
        with tarfile.open(scratch / "wheels.tar", encoding="utf-8") as tar:
            programs = dict(_programs(tar, files_of_named, python, target.root))
            target.put(_files(tar, settings, programs, python, target.root))
    path = target.path_with(f"{target.root}/{_LAUNCHERS}", python.path)
    env = {
        "PATH": f"{target.root}/{_PYTHONS}:{path}",
        "PYTHONPATH": ":".join(filter(None, [f"{target.root}/{_STARTUP}", python.python_path])),
    }
    return Placed(AlteredTarget(target, env=env), of_named, hidden)


def _files(
    tar: tarfile.TarFile, settings: Mapping[str, object], programs: Mapping[str, list[str]], python: Python, root: str
) -> Iterator[TarEntry]:
    for folder in (_TOP, _PREFIX, _STARTUP, _PYTHONS, _LAUNCHERS):
        yield directory(folder), None
    yield bytes_entry(f"{_STARTUP}/sitecustomize.py", (PROBES / "check_site.py").read_bytes())
    yield bytes_entry(f"{_STARTUP}/check_site.json", json.dumps(settings).encode())
    for name in python.names:
        yield bytes_entry(f"{_PYTHONS}/{name}", _launcher([python.executable], f"{root}/{_STARTUP}"), 0o755)
    for name, words in programs.items():
        yield bytes_entry(f"{_LAUNCHERS}/{name}", _launcher(words, f"{root}/{_STARTUP}"), 0o755)
    yield from moved(tar_entries(tar, "the check packages"), strip=layout.PREFIX[1:], under=_PREFIX)


def _programs(
    tar: tarfile.TarFile, files: Collection[str], python: Python, root: str
) -> Iterator[tuple[str, list[str]]]:
    """The name of each program among `files`, and how to start it. Its first line may name the image's Python."""
    first_line = f"#!{INTERPRETER}\n".encode()
    for member in tar.getmembers():
        name = member.name.removeprefix(_PROGRAMS)
        if member.name in files and "/" not in name and (content := tar.extractfile(member)):
            path = f"{root}/{_PREFIX}/bin/{name}"
            yield name, [python.executable, path] if content.read(len(first_line)) == first_line else [path]


def _launcher(words: Sequence[str], startup: str) -> bytes:
    """A check may set PYTHONPATH itself, as in `PYTHONPATH=src pytest`, so each program puts ours back."""
    return f"""#!/bin/sh
startup={shlex.quote(startup)}
case ":$PYTHONPATH:" in
    ":$startup:"*) ;;
    *) export PYTHONPATH="$startup${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
exec {shlex.join(words)} "$@"
""".encode(errors="surrogateescape")
