"""Any sequence of edits and builds ends in the image and the verdict that a store without that history gives.

One store and one directory serve every sequence, and values come from small pools, so most builds meet what an earlier
one left. The store to compare with holds only what every project shares, Debian and Python, and is new each time.
"""

import contextlib
import io
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

import envgen as api
from tests.support import PREFIX, SMALL

pytestmark = pytest.mark.engine

VALUES = ("one", "two", "six", "bad")  # of one length, so that no size gives an edit away
READ = "cat /app/* /single /opt/conda/site-packages/*.payload; printenv | grep ^VALUE_"
FILES = ("app/a", "app/b", "single", "mounted/state", "beside")


def data_wheel(name, payload):
    info, stream = f"{name}-1.dist-info", io.BytesIO()
    files = {
        f"{name}.payload": payload,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(stream, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return stream.getvalue()


class Project:
    """A profile whose check fails if anything that it can see says "bad", and every way to edit it."""

    def __init__(self, directory, generator):
        self.directory, self.random = directory, generator
        self.path = directory / f"{PREFIX}sequence.yaml"
        self.variable, self.setting, self.mounts = "one", "one", False
        shutil.rmtree(directory, ignore_errors=True)
        for name in FILES:
            self.save(name, "one")
        for name in ("named", "listed", "spare"):
            self.save(f"wheels/{name}-1-py3-none-any.whl", data_wheel(name, "one"))
        self.save("requirements.txt", "--no-index\n--find-links wheels\nlisted")
        self.save("check.sh", f"! {{ {READ}; cat beside; cat /mounted/state || true; }} | grep bad")
        self.save("parent.yaml", "env: {VALUE_PARENT: one}")
        self.save_profile()
        shutil.copy(SMALL.with_suffix(".lock"), self.path.with_suffix(".lock"))
        for path in (directory, directory / "mounted", directory / "mounted/state"):
            path.chmod(0o755)

    def save(self, name, content):
        """With the same time as before, as `cp -p` and rsync may leave it."""
        (path := self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        os.utime(path, (1e9, 1e9))

    def save_profile(self):
        keys = [
            "extends: parent\nplatform: linux/amd64\npython: 3.7.5\nvars: {variable: one}",
            "requirements: requirements.txt\npip: [wheels/named-1-py3-none-any.whl]",
            f"env: {{VALUE_OWN: {self.setting}, VALUE_SET: '${{{{ variable }}}}'}}",
            "copy: [{from: app, to: /app}, {from: single, to: /single}]",
            "checks: [{script: check.sh, files: [beside]}]",
            f"mounts: ['{self.directory}/mounted:/mounted']" if self.mounts else "",
        ]
        self.save(self.path.name, "\n".join(keys))

    def edit(self):
        """Make one random edit, and say what it was."""
        choose = self.random.choice
        kind = choose(["file"] * 4 + ["wheel"] * 2 + ["profile", "parent", "variable", "mounts", "list", "tree"])
        value = choose(VALUES)
        if kind == "file":
            self.save(kind := choose(FILES), value)
        elif kind == "wheel":
            self.save(f"wheels/{(kind := choose(['named', 'listed']))}-1-py3-none-any.whl", data_wheel(kind, value))
        elif kind == "parent":
            self.save("parent.yaml", f"env: {{VALUE_PARENT: {value}}}")
        elif kind == "variable":
            self.variable = value
        elif kind == "list":
            self.save("requirements.txt", "--no-index\n--find-links wheels\n" + choose(["listed", "listed\nspare", ""]))
        elif kind == "tree":
            value = self.rearrange()
        else:
            self.setting, self.mounts = (value, self.mounts) if kind == "profile" else (self.setting, not self.mounts)
            self.save_profile()
        return f"{kind}={value}"

    def rearrange(self):
        extra, change = self.directory / "app/extra", self.random.choice(["add or remove", "mode", "ignore"])
        if change == "mode":
            (self.directory / "app/a").chmod(self.random.choice([0o644, 0o755]))
        elif change == "ignore":
            self.save(".dockerignore", self.random.choice(["", "app/b"]))
        elif extra.exists():
            extra.unlink()
        else:
            self.save("app/extra", self.random.choice(VALUES))
        return change

    def build(self):
        report = api.build_image(api.load_profile(self.path, overrides={"variable": self.variable}))
        return report.image, report.state


class Interference(api.Listener):
    """Saves a file as the build starts its n-th task, and keeps what it was, to put that back."""

    def __init__(self, project):
        self.project, self.name = project, project.random.choice(FILES)
        self.before, self.value = (project.directory / self.name).read_bytes(), project.random.choice(VALUES)
        self.countdown = project.random.randint(1, 4)

    def started(self, task, total):
        self.countdown -= 1
        if self.countdown == 0:
            self.project.save(self.name, self.value)


@contextlib.contextmanager
def using_store(store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENVGEN_CACHE_DIR", str(store))
        yield


def linked_copy(store, destination):
    """Files in a store are replaced and never changed, so links will do."""
    shutil.rmtree(destination, ignore_errors=True)
    return shutil.copytree(store, destination, copy_function=os.link, ignore=shutil.ignore_patterns("locks", "tmp"))


@pytest.fixture(scope="module")
def places(engine, tmp_path_factory):
    """A directory with the store `shared`, which has only Debian and Python, and the store `used`, a copy of it."""
    top = tmp_path_factory.mktemp("sequences")
    top.chmod(0o755)
    (path := top / f"{PREFIX}python.yaml").write_text("platform: linux/amd64\npython: 3.7.5")
    shutil.copy(SMALL.with_suffix(".lock"), path.with_suffix(".lock"))
    layers = engine.images.get(api.build_image(path).image).attrs["RootFS"]["Layers"]
    hashes = {layer.removeprefix("sha256:") for layer in layers}
    usual = Path(api.cache_info().store)
    records = [record for record in usual.glob("records/layers/*") if any(one in record.read_text() for one in hashes)]
    for file in [*records, *(usual / "blobs" / sha256 for sha256 in hashes)]:
        (copy := top / "shared" / file.relative_to(usual)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    with using_store(top / "shared"):  # so that it has listed those layers too
        path.write_text(f"{path.read_text()}\nlinks: [{{from: /bin/sh, to: /opt/sh}}]")
        api.build_image(path, offline=True)
    linked_copy(top / "shared", top / "used")
    yield top
    shutil.rmtree(top)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 500))])
def test_a_cache_never_lies(places, seed):
    project, story = Project(places / "project", generator := random.Random(seed)), []
    with using_store(places / "used"):
        for _ in range(generator.randint(1, 2)):
            story += [project.edit() for _ in range(generator.randint(1, 3))]
            if generator.random() < 0.6:
                story.append(f"build: {project.build()}")
                continue
            with api.listening(interference := Interference(project)):
                story.append(f"build: {project.build()}")
            if interference.countdown <= 0:  # a build that reuses everything starts no task
                story.append(f"meanwhile saved: {interference.name}={interference.value}")
            if generator.random() < 0.7:
                project.save(interference.name, interference.before)
                story.append("put back")
        story += [project.edit() for _ in range(generator.randint(0, 2))]
        result = project.build()
    with using_store(linked_copy(places / "shared", places / "new")):
        assert result == project.build(), "\n".join(story)
