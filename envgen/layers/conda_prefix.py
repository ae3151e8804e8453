"""A conda prefix on the host, linked by rattler for the place that it will have in the image."""

from __future__ import annotations

import asyncio
import errno
import json
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import rattler
from rattler.exceptions import InstallerError

from envgen.errors import BuildError
from envgen.image import layout
from envgen.lock.entry import Package

_NEARLY_FULL = 20_000_000  # bytes


def link_prefix(
    files: Mapping[Package, Path], python: Package | None, replaced: Collection[str], subdir: str, scratch: Path
) -> Path:
    """Install the packages of `files` below `scratch`, without the files of those whose names are in `replaced`."""
    prefix = scratch / "prefix"
    (prefix / "conda-meta").mkdir(parents=True)
    for package, path in files.items():
        (scratch / package.file_name).symlink_to(path)  # rattler goes by the file's name
    records = [_record(package, scratch) for package in files]
    if python and python not in files:
        # noarch packages are placed by the version of a Python that rattler is told is installed.
        records.append(_record(python, scratch))
        note = prefix / f"conda-meta/python-{python.version}-{python.build}.json"
        rattler.PrefixRecord(records[-1], rattler.PrefixPaths()).write_to_path(note, False)
    installing = rattler.install(
        records,
        prefix,
        cache_dir=scratch / "cache",
        platform=rattler.Subdir(subdir),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=layout.PREFIX,
    )
    try:
        asyncio.run(installing)
    except InstallerError as error:
        if shutil.disk_usage(scratch).free < _NEARLY_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(scratch)) from None
        said = str(error).partition("Stack back")[0].strip()
        raise BuildError(f"cannot unpack the conda packages: {said}") from None
    _rewrite_records(prefix, list(files), replaced)
    return prefix


def _record(package: Package, directory: Path) -> rattler.RepoDataRecord:
    fields = rattler.PackageRecord(package.name, package.version, rattler.BuildString(package.build), 0, package.subdir)
    return rattler.RepoDataRecord(
        fields, package.file_name, (directory / package.file_name).as_uri(), directory.as_uri()
    )


def _rewrite_records(prefix: Path, packages: Sequence[Package], replaced: Collection[str]) -> None:
    """conda-meta with each package's own facts, and nothing about this machine."""
    by_name = {package.name: package for package in packages}
    (prefix / "conda-meta/history").write_bytes(b"")
    for path in (prefix / "conda-meta").glob("*.json"):
        written = json.loads(path.read_bytes())
        package = by_name.get(written["name"])
        if package is None or package.name in replaced:
            path.unlink()
            for file in written["files"] if package else ():
                (prefix / file).unlink(missing_ok=True)
                _remove_empty_parents(prefix / file, prefix)
            continue
        index = json.loads((Path(written["extracted_package_dir"]) / "info/index.json").read_bytes())
        own = {"channel": package.channel, "fn": written["fn"], "sha256": package.sha256, "size": package.size}
        path.write_text(json.dumps({**index, **own, "files": sorted(written["files"])}, indent=1, sort_keys=True))


def _remove_empty_parents(path: Path, top: Path) -> None:
    while (path := path.parent) != top and path.is_dir() and not any(path.iterdir()):
        path.rmdir()
