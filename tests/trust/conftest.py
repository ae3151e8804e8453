"""What the tests of envgen's promises share. They use commands and documented names alone."""

import io
import json
import os
import tarfile

import pytest

from tests.registries import running_registry
from tests.support import envgen


@pytest.fixture(scope="package")
def registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.fixture
def empty_store(tmp_path_factory):
    """The environment for a store that knows nothing."""
    return {"ENVGEN_CACHE_DIR": tmp_path_factory.mktemp("empty-store")}


def write(directory, files):
    for name, text in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def printed(path, *words, flags=(), **options):
    """What a command prints under `envgen run`."""
    return envgen("run", path, *flags, "--", *words, **options).stdout.strip()


def lock_entry(path):
    (entry,) = json.loads(path.with_suffix(".lock").read_text())["entries"]
    return entry


def tarball(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(f"top/{name}")
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return stream.getvalue()


def files_in(directory):
    """The paths of the files and links below a directory."""
    paths = (os.path.join(root, name) for root, _, names in os.walk(directory) for name in names)
    return sorted(os.path.relpath(path, directory) for path in paths)
