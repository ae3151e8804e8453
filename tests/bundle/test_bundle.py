"""Bundles: made with the network, and built with an empty store and none."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
from unittest import mock

import pytest

from envgen.api.bundle import create_bundle, load_bundle
from envgen.bundle import format as bundles
from envgen.errors import InputError
from envgen.files.archives import bytes_entry, directory, symlink
from envgen.lock.entry import BasePin, Entry
from envgen.lock.file import read_lock
from envgen.lock.format import lock_text
from envgen.lock.request import inputs_hash, source_pins
from envgen.profile import load_profile
from tests.images import PASSING, bare_profile, derive, snapshot, tag_of
from tests.servers import sdist, sha256, wheel
from tests.support import PREFIX, envgen, output_of, program, report_of, small_profile


def cut_off(*args, cwd, store):
    """Run envgen in a network namespace that has no interface. The engine's socket is a file, so that still works.

    Where the machine allows no namespace, only the proxies, which lead to a closed port of ours, cut it off.
    """
    prefix = [program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        prefix = []
    command = [*prefix, sys.executable, "-m", "envgen", *map(str, args), "--json"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        env |= dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{closed.getsockname()[1]}")
        env["ENVGEN_CACHE_DIR"] = str(store)
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return json.loads(done.stdout)


def git_repository(path):
    path.mkdir()
    (path / "from-git").write_text("git\n")
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm first"):
        subprocess.run(["git", *command.split()], cwd=path, check=True)
    return path.as_uri()


@pytest.mark.slow
def test_every_kind_of_input_builds_with_an_empty_store_and_no_network(engine, mirror, tmp_path):
    (home := tmp_path / "home").mkdir()
    name, content = wheel("localwheel", "1.0")
    (home / name).write_bytes(content)
    (home / "links").mkdir()
    name_sdist, content = sdist(
        "fromsdist",
        "1.0",
        "import setuptools\nsetuptools.setup(name='fromsdist', version='1.0', py_modules=['fromsdist'])",
    )
    (home / "links" / name_sdist).write_bytes(content)
    (home / "my files/empty").mkdir(parents=True)
    (home / "my files/tool").write_text("#!/bin/sh\necho copied\n")
    (home / "my files/tool").chmod(0o755)
    (home / "my files/shell").symlink_to("/bin/sh")
    (home / "local").mkdir()
    (home / "local/from-directory").write_text("directory\n")
    (home / "check.py").write_text("import six, localwheel, fromsdist\n")
    mirror.files["/from-url"] = b"url\n"
    text = f"""
        pip: [./{name}, fromsdist]
        find_links: [links]
        copy: [{{from: my files, to: /opt/mine}}]
        sources:
          tree: {{git: "{git_repository(home / "repository")}"}}
          url: {{archive: "{mirror.url}/from-url"}}
          local: {{path: local}}
        builds:
          tree: {{sources: [tree, url, local], steps: ["cat /src/*/from-* > /opt/all"], keep: [/opt/all]}}
        checks:
          - script: check.py
          - {{command: /opt/mine/shell /opt/mine/tool, stdout: copied}}
    """
    path = small_profile(home, text)
    report_of("bundle", "create", path, "-o", tmp_path / "all.bundle")
    (entry,) = read_lock(path.with_suffix(".lock")).entries
    shutil.rmtree(home)

    (far := tmp_path / "far").mkdir()
    where = {"cwd": far, "store": tmp_path / "store"}
    loaded = cut_off("bundle", "load", tmp_path / "all.bundle", **where)
    assert sorted(os.listdir(far)) == [f"{path.stem}.{suffix}" for suffix in ("files", "lock", "yaml")]
    assert {package.sha256 for package in entry.packages} <= set(os.listdir(tmp_path / "store/blobs"))
    assert cut_off("cache", "prune", "--dry-run", **where)["parts"]["inputs and layers"]["count"] == 0
    assert cut_off("build", loaded["profile"], "--offline", "--locked", **where)["verified"]
    assert output_of(engine, tag_of(path), "cat", "/opt/all") == "directory\ngit\nurl\n"
    shutil.rmtree(tmp_path / "store")


def test_a_bundle_builds_the_same_image_with_an_empty_store_and_no_network(engine, small, tmp_path):
    (home := tmp_path / "home").mkdir()
    name, content = wheel("localwheel", "1.0")
    (home / name).write_bytes(content)
    (home / "my files").mkdir()
    (home / "my files/shell").symlink_to("/bin/sh")
    (home / "check.py").write_text("import six, localwheel\n")
    text = f"pip: [./{name}]\ncopy: [{{from: my files, to: /opt/mine}}]\nchecks: [{{script: check.py}}]"
    path = small_profile(home, text)
    image = report_of("build", path, "--no-verify")["image"]
    envgen("bundle", "create", path, "-o", tmp_path / "small.bundle")
    engine.api.remove_image(tag_of(path))
    shutil.rmtree(home)

    (far := tmp_path / "far").mkdir()
    where = {"cwd": far, "store": tmp_path / "store"}
    cut_off("bundle", "load", tmp_path / "small.bundle", **where)
    (entry,) = read_lock(far / f"{path.stem}.lock").entries
    assert {package.sha256 for package in entry.packages} == set(os.listdir(tmp_path / "store/blobs"))
    report = cut_off("build", path.stem, "--offline", "--locked", **where)
    assert report["verified"] and report["image"] == image
    shutil.rmtree(tmp_path / "store")


@pytest.mark.slow
def test_a_foreign_base_travels_in_the_bundle(engine, tmp_path):
    first, base = bare_profile(tmp_path / "first"), f"{PREFIX}base:1"
    derive(engine, report_of("build", first, "--no-verify")["image"], base)
    path = bare_profile(tmp_path / "home", f"base: {base}\nchecks: [{{command: cat /other}}]")
    envgen("bundle", "create", path, "-o", tmp_path / "base.bundle")
    engine.api.remove_image(base)
    where = {"cwd": tmp_path, "store": tmp_path / "store"}
    loaded = cut_off("bundle", "load", "base.bundle", **where)
    assert cut_off("build", loaded["path"], "--offline", "--locked", **where)["verified"]
    shutil.rmtree(tmp_path / "store")


@pytest.mark.slow
def test_a_built_in_profile_builds_by_its_name(engine, tmp_path):
    envgen("bundle", "create", "tvm", "-o", "tvm.bundle", cwd=tmp_path)
    where = {"cwd": tmp_path, "store": tmp_path / "store"}
    cut_off("bundle", "load", "tvm.bundle", **where)
    assert cut_off("build", "tvm", "--offline", "--tag", f"{PREFIX}tvm", **where)["verified"]
    shutil.rmtree(tmp_path / "store")


@pytest.mark.slow
def test_the_debian_base_is_made_from_a_bundle_too(engine, tmp_path):
    """Without --no-cache, as in the other tests, the engine's own copy of the base would be used."""
    envgen("bundle", "create", bare_profile(tmp_path / "home"), "-o", tmp_path / "bare.bundle")
    where = {"cwd": tmp_path, "store": tmp_path / "store"}
    loaded = cut_off("bundle", "load", "bare.bundle", **where)
    assert cut_off("build", loaded["path"], "--offline", "--no-cache", **where)["verified"]
    shutil.rmtree(tmp_path / "store")


@pytest.fixture
def tiny(tmp_path):
    """A real bundle of a few kilobytes: its lock has one source and no packages."""
    (home := tmp_path / "home").mkdir()
    (home / "archive").write_bytes(os.urandom(5000))
    (home / "note").write_text("note")
    path = home / "tiny.yaml"
    path.write_text(
        f"copy: [{{from: note, to: /note}}]\nsources: {{one: {{archive: '{(home / 'archive').as_uri()}'}}}}\n{PASSING}"
    )
    profile = load_profile(path)
    entry = Entry(
        route=profile.route, platform=profile.platform, inputs=inputs_hash(profile), sources=tuple(source_pins(profile))
    )
    path.with_suffix(".lock").write_text(lock_text([entry]))
    with store_at(tmp_path / "first-store"):
        create_bundle(profile, tmp_path / "tiny.bundle")
    (tmp_path / "far").mkdir()
    return tmp_path / "tiny.bundle"


def refusal(bundle, **options):
    """Why a bundle is refused. Nothing may have changed."""
    before = snapshot(bundle.parent), sorted(os.listdir(bundle.parent / "far"))
    with pytest.raises(InputError) as caught:
        load(bundle, **options)
    assert (snapshot(bundle.parent), sorted(os.listdir(bundle.parent / "far"))) == before and caught.value.fix
    return caught.value.cause


def load(bundle, **options):
    with store_at(bundle.parent / "store"):
        return load_bundle(bundle, bundle.parent / "far", **options)


def store_at(path):
    return mock.patch.dict(os.environ, ENVGEN_CACHE_DIR=str(path))


def repack(bundle, extra=(), change=lambda name, content: content):
    """The bundle with other members, and a checksum that fits them."""
    stream = io.BytesIO()
    tar = tarfile.open(fileobj=stream, mode="w")  # noqa: SIM115
    for info, content in bundles.members(bundle):
        if content is None:
            tar.addfile(info)
        elif info.name != bundles.CHECKSUM and (data := change(info.name, content.read())) is not None:
            tar.addfile(*bytes_entry(info.name, data))
    for info, content in extra:
        tar.addfile(info, content)
    bundle.write_bytes(stream.getvalue() + bundles._trailer(sha256(stream.getvalue())))
    return bundle


def test_a_bundle_cut_or_changed_anywhere_is_refused(tiny):
    whole = tiny.read_bytes()
    for at in [*range(0, len(whole), 256), len(whole) - 1]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            tiny.write_bytes(damaged)
            refusal(tiny)
    tiny.write_bytes(whole[:-3000])
    done = envgen(
        "bundle", "load", tiny, cwd=tiny.parent / "far", env={"ENVGEN_CACHE_DIR": tiny.parent / "store"}, code=2
    )
    assert "damaged" in done.stderr
    tiny.write_bytes(whole)
    assert load(repack(tiny)).inputs == 2


@pytest.mark.parametrize(
    "extra, words",
    [
        (lambda: [bytes_entry("../escaped", b"x")], "leads outside"),
        (lambda: [bytes_entry("/escaped", b"x")], "leads outside"),
        (lambda: [bytes_entry("work/.bashrc", b"x")], "no place in a bundle"),
        (lambda: [bytes_entry("work/tiny.yaml", b"x")], "no place in a bundle"),
        (lambda: [(symlink("work/tiny.files/1/link", "../../.."), None)], "no place in a bundle"),
        (
            lambda: [
                (directory("work/tiny.files/1/d"), None),
                (symlink("work/tiny.files/1/d/link", "../../../.."), None),
                bytes_entry("work/tiny.files/1/d/link/escaped", b"x"),
            ],
            "through the link",
        ),
        (lambda: [bytes_entry(f"blobs/{'0' * 64}", b"x")], "another hash"),
    ],
)
def test_members_that_do_not_belong(tiny, extra, words):
    assert words in refusal(repack(tiny, extra()))


@pytest.mark.parametrize(
    "member, change, words",
    [
        ("bundle.json", lambda text: text.replace(b'"format":1', b'"format":2'), "bundle format 2"),
        ("bundle.json", lambda text: text.replace(b'"tiny"', b'"../tiny"'), "is damaged"),
        ("bundle.json", lambda text: None, "not an envgen bundle"),
        ("blobs/", lambda text: None, "does not hold the inputs"),
        ("work/tiny.yaml", lambda text: text + b"apt: [git]\n", "does not match its profile"),
        ("work/tiny.yaml", lambda text: text.replace(b"tiny.files/1/", b"../../../home/"), "outside it"),
    ],
)
def test_contents_that_do_not_agree(tiny, member, change, words):
    assert words in refusal(repack(tiny, change=lambda name, text: change(text) if name.startswith(member) else text))


@pytest.mark.parametrize("name", ["tiny.yaml", "tiny.lock", "tiny.files/1/note"])
def test_a_differing_file_is_replaced_only_by_force(tiny, name):
    far = tiny.parent / "far"
    load(tiny)
    loaded = snapshot(far)
    load(tiny)
    (far / name).write_text("my own work")
    assert "differs from the bundle's" in refusal(tiny)
    load(tiny, force=True)
    assert snapshot(far) == loaded


def test_a_lock_keeps_its_other_entries(tiny):
    other = Entry(route="other", platform="linux/amd64", inputs="x", base=BasePin(image="theirs"))
    (tiny.parent / "far/tiny.lock").write_text(lock_text([other]))
    load(tiny)
    assert [entry.route for entry in read_lock(tiny.parent / "far/tiny.lock").entries] == ["binary", "other"]
