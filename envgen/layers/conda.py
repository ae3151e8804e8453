"""Layers of conda packages, linked on the host by rattler for the prefix that they will have in the image."""

from __future__ import annotations

import asyncio
import json
import os
import re
import shlex
import shutil
import tarfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from envgen import progress
from envgen.engine.steps import job
from envgen.engine.transfer import Layer
from envgen.errors import BuildError
from envgen.files.archives import Entry, TarWriter, path_entries, symlink, tar_entries
from envgen.image import layout
from envgen.image.listing import OPAQUE, listing
from envgen.layers.bytecode import PythonImage, is_module, with_bytecode
from envgen.layers.workshop import Workshop, names
from envgen.lock.entry import Package

ROOT = layout.PREFIX[1:]


def site_packages(python: Package) -> str:
    """Relative to the prefix."""
    return f"lib/python{'.'.join(python.version.split('.')[:2])}/site-packages"


def interpreter_layers(shop: Workshop, python: Package) -> list[Layer]:
    """Python and its libraries. Its .pyc files need it to run, so they have a layer of their own."""
    packages = shop.entry.select("conda", "python")

    def fill(tar: TarWriter) -> None:
        with _linked(shop, packages) as prefix:
            tar.add_all(_entries(prefix))
        tar.add(symlink(f"{ROOT}/bin/python{python.version}", "python"))
        tar.add(symlink(f"{ROOT}/site-packages", site_packages(python)))

    return shop.cached(shop.key("python", packages), lambda: [shop.write(f"conda: Python {python.version}", fill)])


def stdlib_bytecode_layers(shop: Workshop, interpreter: Layer, python: PythonImage) -> list[Layer]:
    def modules(sources: TarWriter) -> None:
        with tarfile.open(shop.store.trusted(interpreter.sha256), encoding="utf-8") as layer:
            sources.add_all(entry for entry in tar_entries(layer, "Python") if entry[1] and is_module(entry[0].name))

    def fill(tar: TarWriter) -> None:
        with progress.task("compile Python's own modules"), with_bytecode(shop, python, tar, modules):
            pass

    return shop.cached(shop.key("bytecode", interpreter), lambda: [shop.write("Python's own .pyc files", fill)])


def conda_layers(
    shop: Workshop, packages: Sequence[Package], replaced: Collection[str], python: PythonImage
) -> list[Layer]:
    """One layer for `packages`, without the Python distributions of those whose names are in `replaced`."""

    def fill(tar: TarWriter) -> None:
        with _linked(shop, packages, replaced) as prefix:
            modules = (entry for entry in _entries(prefix) if entry[1] and is_module(entry[0].name))
            with with_bytecode(
                shop, python, tar, lambda sources: sources.add_all(modules if shop.entry.python else ())
            ):
                tar.add_all(_entries(prefix))

    key = shop.key("conda", [one.sha256 for one in packages], sorted(replaced), shop.entry.python)
    return shop.cached(key, lambda: [shop.write(f"conda: {names(packages)}", fill)])


def fresh_prefix_layers(shop: Workshop) -> list[Layer]:
    """Hides a conda prefix that the base image has, since two cannot be mixed."""
    base = shop.base_image
    if not base or ROOT not in base.files.paths or not shop.entry.select("conda"):
        return []
    progress.warn(f"the profile's Python and conda packages replace the {layout.PREFIX} of {base.pin.image}")
    return [shop.write(f"an empty {layout.PREFIX}", lambda tar: tar.add_bytes(f"{ROOT}/{OPAQUE}", b""))]


def post_link_layers(
    shop: Workshop, below: list[Layer], own: Sequence[Layer], packages: Sequence[Package]
) -> list[Layer]:
    """What the post-link scripts of `packages`, which are in the layers `own`, write."""
    present = {path for layer in own for path in listing(layer, shop.store) if path.endswith("-post-link.sh")}
    commands = [
        shlex.join(
            ["env", f"PREFIX={layout.PREFIX}", f"PKG_NAME={one.name}", f"PKG_VERSION={one.version}", "bash", f"/{path}"]
        )
        for one in packages
        if (path := f"{ROOT}/bin/.{one.name}-post-link.sh") in present
    ]
    messages = f"{layout.PREFIX}/.messages.txt"
    script = "\n".join([*commands, f"if [ -f {messages} ]; then cat {messages}; rm {messages}; fi"])

    def make() -> list[Layer]:
        title = "conda's post-link scripts"
        with progress.task(f"run {title}"), job(shop.engine, shop.image(below), title, script, {}) as container:
            return shop.changes(container, below, title)

    return shop.cached(shop.key("post-link", below, script), make) if commands else []


def _entries(prefix: Path) -> Iterator[Entry]:
    return path_entries(prefix, ROOT, skip=("__clobbers__", ".guard", "CACHEDIR.TAG"))


@contextmanager
def _linked(shop: Workshop, packages: Sequence[Package], replaced: Collection[str] = ()) -> Iterator[Path]:
    import rattler
    from rattler.exceptions import InstallerError

    def record(package: Package, path: Path) -> rattler.RepoDataRecord:
        subdir, file = package.file.split("/")
        build = re.sub(r"\.(conda|tar\.bz2)$", "", file).rpartition("-")[2]
        fields = rattler.PackageRecord(package.name, package.version, rattler.BuildString(build), 0, subdir)
        return rattler.RepoDataRecord(fields, file, (path / file).as_uri(), path.as_uri())

    paths, python = shop.fetch(packages), shop.entry.python
    with progress.task(f"unpack conda: {names(packages)}"), shop.store.scratch() as scratch:
        for package, path in zip(packages, paths, strict=True):
            (scratch / package.file.partition("/")[2]).symlink_to(path)  # rattler goes by the file's name
        records = [record(package, scratch) for package in packages]
        # noarch packages are placed by the version of a Python that rattler is told is installed.
        there = [record(python, scratch)] if python and python not in packages else []
        (scratch / "prefix/conda-meta").mkdir(parents=True)
        for one in there:
            note = scratch / f"prefix/conda-meta/python-{one.version}-{one.build}.json"
            rattler.PrefixRecord(one, rattler.PrefixPaths()).write_to_path(note, False)
        installing = rattler.install(
            records + there,
            scratch / "prefix",
            cache_dir=scratch / "cache",
            platform=rattler.Subdir("linux-aarch64" if shop.profile.platform.endswith("arm64") else "linux-64"),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=layout.PREFIX,
        )
        try:
            asyncio.run(installing)
        except InstallerError as error:
            if shutil.disk_usage(scratch).free < 20_000_000:
                raise OSError(28, os.strerror(28), str(shop.store.root)) from None
            raise BuildError(
                f"cannot unpack the conda packages: {str(error).partition('Stack back')[0].strip()}"
            ) from None
        _rewrite_records(scratch / "prefix", packages, replaced)
        yield scratch / "prefix"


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
        own = {"channel": "conda-forge", "fn": written["fn"], "sha256": package.sha256, "size": package.size}
        path.write_text(json.dumps({**index, **own, "files": sorted(written["files"])}, indent=1, sort_keys=True))


def _remove_empty_parents(path: Path, top: Path) -> None:
    while (path := path.parent) != top and path.is_dir() and not any(path.iterdir()):
        path.rmdir()
