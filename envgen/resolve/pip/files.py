"""Choosing the one file of a resolved pip package: the best for the image that has the hashes which were stated."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from packaging import tags
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from envgen.errors import InputError
from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import Package
from envgen.lock.hashes import StatedHashes
from envgen.lock.wheelhouse import local_path, paths_in, wheelhouses
from envgen.profile.pip_rules import required_format
from envgen.resolve.pip.uv import Interpreter, Resolved, ResolvedFile

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class FileChooser:
    """Picks one file for each package that uv has resolved."""

    def __init__(self, fetcher: Fetcher, target: Interpreter) -> None:
        self.fetcher = fetcher
        self.profile = fetcher.profile
        self.target = target
        self.local: dict[Path, Package] = {}
        """The profile's own files that have been chosen, each with the package that it became."""
        self._ranks = {tag: rank for rank, tag in enumerate(_supported_tags(target))}

    def wheels(self, found: Resolved) -> list[ResolvedFile]:
        """The wheels that the image can use, best first."""
        ranked = []
        for file in found.files:
            if file.name.endswith(".whl"):
                _, _, build, wheel_tags = parse_wheel_filename(file.name)
                if ranks := [self._ranks[tag] for tag in wheel_tags if tag in self._ranks]:
                    ranked.append(((min(ranks), -(build[0] if build else 0), file.name), file))
        return [file for _, file in sorted(ranked, key=lambda pair: pair[0])]

    def choose(self, found: Resolved, stage: str, old: Package | None, stated: Sequence[StatedHashes]) -> Package:
        name, version = found.name, found.version
        files = self._usable(found, stage)
        if not files:
            cause = f"{name} {version} has no file for Python {self.target.python} on {self.profile.platform}"
            raise InputError(cause, where=self.profile.where("pip"), fix="choose another version of it, or of Python")
        # An index that gains a wheel later must not move a version that is already locked.
        files.sort(key=lambda file: not old or old.is_sdist or file.name != old.file)
        refusals = []
        for file in files:
            label, sha256 = file.name, self._sha256(file)
            if unmet := next((one for one in stated if not self._has(one, file, sha256)), None):
                refusals.append((unmet.where, f"if you trust {label}, add --hash=sha256:{sha256}"))
                continue
            size = old.size if old and old.sha256 == sha256 else file.size
            size = size or self._stored(file, sha256).stat().st_size
            package = Package(kind="pip", name=name, version=version, stage=stage, file=label, size=size, sha256=sha256)
            self._note_if_local(file, package)
            return package
        cause = f"no file of {name} {version} for this Python and platform has one of the hashes given with --hash"
        raise InputError(f"{cause} or in its URL", where=refusals[0][0], fix=refusals[0][1])

    def sdist(self, found: Resolved) -> tuple[Path, str]:
        """The path in the store and the name of a package's sdist, whose dependencies the resolver needs to know."""
        file = found.sdist or found.archive
        assert file, "uv was told to take no wheel"
        return self._stored(file, self._sha256(file)), file.name

    def _usable(self, found: Resolved, stage: str) -> list[ResolvedFile]:
        wanted = required_format(found.name, self.profile.no_binary, self.profile.only_binary)
        if stage.startswith("sdist:") or wanted == "wheel":
            return self.wheels(found)
        sdists = [file for file in found.files if not file.name.endswith(".whl")]
        return sdists if wanted == "sdist" else self.wheels(found) + sdists

    def _sha256(self, file: ResolvedFile) -> str:
        """What the index says. A local file is always read, as uv may remember an earlier one of that name."""
        if path := local_path(file.url):
            return self.fetcher.store.add(path)
        return file.hashes.get("sha256") or self._stored(file, None).name

    def _has(self, stated: StatedHashes, file: ResolvedFile, sha256: str) -> bool:
        return stated.allows(sha256) or (not stated.only_sha256 and stated.allows(sha256, self._stored(file, sha256)))

    def _stored(self, file: ResolvedFile, sha256: str | None) -> Path:
        fetcher = self.fetcher
        return fetcher.store.path(fetcher.downloader.file(fetcher.http("pip"), [file.url], file.name, sha256))

    def _note_if_local(self, file: ResolvedFile, package: Package) -> None:
        if chosen := local_path(file.url):
            in_wheelhouses = [directory / package.file for directory in wheelhouses(self.profile)]
            by_path = paths_in(self.profile.pip_requirements)
            for path in by_path + in_wheelhouses:
                if path.resolve() == chosen.resolve():
                    self.local[path] = package


def _supported_tags(target: Interpreter) -> list[tags.Tag]:
    version = Version(target.python).release[:2]
    platforms = []
    for minor in range(int(target.glibc.split(".")[1]), 4, -1):
        names = filter(None, [f"manylinux_2_{minor}", _OLD_MANYLINUX.get(minor)])
        platforms += [f"{name}_{target.machine}" for name in names]
    platforms.append(f"linux_{target.machine}")
    interpreter = f"cp{version[0]}{version[1]}"
    if version < (3,):
        abi = f"{interpreter}mu"
    elif version < (3, 8):
        abi = f"{interpreter}m"
    else:
        abi = interpreter
    return [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, interpreter, platforms)]
