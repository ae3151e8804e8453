"""Reading what is installed in an image from its files."""

import hashlib
import tarfile

import pytest

from envgen.engine.client import Engine
from envgen.engine.containers import created
from envgen.inventory.installed.excerpts import from_container, from_layers
from envgen.inventory.installed.gaps import gaps_in
from envgen.inventory.installed.records import choose, contents_of
from envgen.store import Store
from envgen.store.records import Layer
from tests.inventory.foreign import DEBIAN, Link, conda_record, distribution, foreign_image, tar_of

SITE = "lib/python3.11/site-packages"
TORCH = "torch-2.1.0.dist-info/METADATA"
MANY = {
    **DEBIAN,
    "etc/os-release": Link("../usr/lib/os-release"),
    "var/lib/dpkg/status": (
        "Package: bash\nStatus: install ok unpacked\nSource: bash (5.2-2)\nVersion: 5.2-2+b7\n\n"
        "Package: removed\nStatus: deinstall ok config-files\nVersion: 1\n"
    ),
    "var/lib/dpkg/status.d/libc6": "Package: libc6\nSource: glibc\nVersion: 2.36-9\n",
    "var/lib/dpkg/info/tool.list": f"/opt/tool\n/opt/tool/{SITE}/bundled-1.dist-info\n",
    **distribution(f"opt/tool/{SITE}", "bundled", "1"),
    **distribution("usr/lib/python3/dist-packages", "debians", "1", installer="debian"),
    **distribution("usr/local/lib/python3.11/dist-packages", "Mixed_Case", "1"),
    **distribution("app/vendor", "targeted", "1"),
    **distribution(f"root/.cache/pypoetry/virtualenvs/a/{SITE}", "poetrys", "1"),
    **distribution("root/.cache/uv/archive-v0/abc", "cached", "1"),
    **distribution(f"venv/{SITE}/setuptools/_vendor", "vendored", "1"),
    f"venv/{SITE}/~alf_removed-1.dist-info/METADATA": "Name: half-removed\nVersion: 1\n",
    f"venv/{SITE}/old-1-py2.7.egg-info": "Name: old\r\nVersion: 1\r\n",
    **distribution(f"not-utf8-\udcff/{SITE}", "old", "1"),
    f"venv/{SITE}/zipped-1-py2.7.egg": "PK",
    f"venv/{SITE}/developed.egg-link": "/code/developed\n.",
    "code/developed/developed.egg-info/PKG-INFO": "Name: developed\nVersion: 1\n",
    "code/unlinked/unlinked.egg-info/PKG-INFO": "Name: unlinked\nVersion: 1\n",
    # conda links an environment's files to those in its cache, which come first here.
    "conda/a/pytorch-2.1.0-h1_0/info/index.json": '{"name": "pytorch", "version": "2.1.0", "build": "h1_0"}',
    f"conda/a/pytorch-2.1.0-h1_0/{SITE}/{TORCH}": "Name: torch\nVersion: 2.1.0\n",
    f"conda/envs/ml/{SITE}/{TORCH}": Link(f"conda/a/pytorch-2.1.0-h1_0/{SITE}/{TORCH}", tarfile.LNKTYPE),
    **conda_record("conda/envs/ml", "pytorch", "2.1.0", f"{SITE}/{TORCH}", channel="https://me:pw@a.example/t/x/ours"),
    **conda_record("conda", "six", "1.15", f"{SITE}/six-1.15.dist-info/METADATA", f"{SITE}/six.py"),
    **distribution(f"conda/{SITE}", "six", "1.16"),
    f"conda/{SITE}/six.py": "",
    **conda_record("conda", "uninstalled", "1", f"{SITE}/uninstalled-1.dist-info/METADATA", f"{SITE}/uninstalled.py"),
    **conda_record("conda", "slimmed", "1", f"{SITE}/slimmed-1.dist-info/METADATA", f"{SITE}/slimmed/__init__.py"),
    f"conda/{SITE}/slimmed/__init__.py": "",
}


@pytest.fixture
def read(tmp_path):
    """What some layers hold."""
    store = Store(tmp_path)

    def layer(files):
        content = tar_of(files)
        sha256 = hashlib.sha256(content).hexdigest()
        (store.directory("blobs") / sha256).write_bytes(content)
        return Layer(sha256, len(content), "")

    return lambda *layers: contents_of(from_layers(list(map(layer, layers)), store, choose))


def names(contents, kind):
    return {f"{one.name} {one.version}" for one in contents.packages if one.kind == kind}


def test_every_environment_counts_and_no_cache_or_leftover_does(read):
    contents = read(MANY)
    by_name = {one.name: one for one in contents.packages}
    assert contents.system == ("debian", "12") and not gaps_in(contents, "it")
    assert names(contents, "apt") == {"bash 5.2-2+b7", "libc6 2.36-9"}
    assert (by_name["bash"].source[:2], by_name["libc6"].source[:2]) == (("bash", "5.2-2"), ("glibc", "2.36-9"))
    assert names(contents, "conda") == {"pytorch 2.1.0", "slimmed 1"}
    assert (by_name["pytorch"].distributions, by_name["pytorch"].channel) == ((("torch", "2.1.0"),), "ours")
    others = ("bundled", "developed", "mixed-case", "old", "poetrys", "targeted", "zipped")
    assert names(contents, "pip") == {"six 1.16", *(f"{name} 1" for name in others)}
    assert [one.name for one in contents.packages if one.is_bundled] == ["bundled"]


@pytest.mark.parametrize("index", ["", "[]", '{"name": "app", "version": "1", "build": "7"}'])
def test_what_only_looks_like_a_cache_hides_nothing(read, index):
    files = distribution(f"app/.venv/{SITE}", "a", "1")
    files |= distribution(f"srv/archive-viewer/{SITE}", "c", "1") | distribution(f"uv/archive-v0/x/{SITE}", "d", "1")
    assert names(read(files | {"app/info/index.json": index}), "pip") == {"a 1", "c 1"}


def test_the_engine_gives_what_the_store_does(engine, read):
    ours = Engine()
    with created(ours, foreign_image(engine, "many", MANY)) as container:
        assert contents_of(from_container(container, choose)) == read(MANY)
    ours.close()


def test_a_later_layer_takes_a_package_away(read):
    first = {f"venv/{SITE}/a-1.egg-info": "Name: a\nVersion: 1\n"}
    second = {f"venv/{SITE}/.wh.a-1.egg-info": "", **distribution(f"venv/{SITE}", "a", "2")}
    assert names(read(first, second), "pip") == {"a 2"}


def test_apk_is_read_and_its_python_packages_are_its_own(read):
    database = (
        f"P:libssl3\nV:3.1.4-r5\nA:x86_64\no:openssl\n\nP:py3-six\nV:1.16.0-r8\nF:usr/{SITE}/six-1.16.0.dist-info\n"
    )
    contents = read({"lib/apk/db/installed": database, **distribution(f"usr/{SITE}", "six", "1.16.0")})
    assert [(one.kind, one.name, one.source.name) for one in contents.packages] == [
        ("apk", "libssl3", "openssl"),
        ("apk", "py3-six", "py3-six"),
    ]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"var/lib/rpm/rpmdb.sqlite": "x"}, "has packages of rpm"),
        ({"usr/lib/sysimage/rpm/Packages.db": "x"}, "has packages of rpm"),
        ({"var/lib/pacman/local/bash-5-1/desc": "x"}, "has packages of pacman"),
        ({"program": "x"}, "no records of dpkg or apk"),
        (DEBIAN | {"c/conda-meta/a-1-0.json": '{"name": '}, "damaged records, whose packages are not listed: /c/"),
        (DEBIAN | {"c/conda-meta/a-1-0.json": '{"name": "", "version": "1"}'}, "damaged records"),
        (DEBIAN | {f"{SITE}/a-1.dist-info/METADATA": "Name: /\nVersion: 1"}, "damaged records"),
        (DEBIAN | {f"{SITE}/a-1.dist-info/METADATA": ""}, "damaged records"),
    ],
)
def test_what_cannot_be_read_is_said(read, files, said):
    (gap,) = gaps_in(read(files), "it")
    assert said in gap
