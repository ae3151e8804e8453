"""The pip part of a lock, against a local index."""

import json
import sys

import pytest

from envgen import render_profile
from tests.servers import sdist, serving, sha256, wheel
from tests.support import envgen, report_of, small_profile


@pytest.fixture
def lock(tmp_path, mirror):
    """Lock a profile, and give its pip packages by name."""
    mirror.publish(*wheel("six", "1.16.0"))

    def lock(text, *flags, code=0, env=None):
        path = small_profile(tmp_path, text, name="p")
        done = envgen("lock", path, "--json", *flags, env=mirror.pip_env() | (env or {}), code=code)
        if code:
            return done.stderr
        packages = json.loads(done.stdout)["packages"]
        return {one["name"]: one["file"] for one in packages if one["kind"] == "pip" and one["name"] != "six"}

    return lock


def test_a_modules_name_gets_the_name_of_its_package(lock):
    said = lock("pip: [yaml, PIL, requests]", code=2)
    assert "yaml is the name of a module; write pyyaml" in said and "write pillow" in said
    assert "check the name requests" in said


def test_markers_and_wheel_tags_are_the_images(lock, mirror):
    mirror.publish(
        *wheel("a", "1", "old; python_version < '3.8'", "new; python_version >= '3.8'", "win; os_name == 'nt'")
    )
    for tag in (
        "py3-none-any",
        "cp37-cp37m-manylinux1_x86_64",
        "cp311-cp311-manylinux1_x86_64",
        "cp37-cp37m-win_amd64",
    ):
        mirror.publish(*wheel("old", "1", tag=tag))
    assert lock("pip: [a]") == {"a": "a-1-py3-none-any.whl", "old": "old-1-cp37-cp37m-manylinux1_x86_64.whl"}


def test_one_changed_line_moves_only_what_it_must(lock, mirror, tmp_path):
    for name in "ab":
        mirror.publish(*wheel(name, "1"))
    lock("pip: [a, b]")
    before = (tmp_path / "p.lock").read_text().splitlines()
    for name in "ab":
        mirror.publish(*wheel(name, "2"))
    mirror.publish(*wheel("c", "1", "b>=2"))
    assert lock("pip: [a, b]", "--check")
    lock("pip: [a, b, c]", "--check", code=1)
    assert list(lock("pip: [a, b, c]").values()) == [f"{one}-py3-none-any.whl" for one in ("a-1", "b-2", "c-1")]
    added = set((tmp_path / "p.lock").read_text().splitlines()) - set(before)
    assert sorted(line.split('"')[7 if '"kind"' in line else 1] for line in added) == ["b", "c", "inputs", "parts"]
    assert "127.0.0.1" not in (tmp_path / "p.lock").read_text()


def test_a_conflict_names_the_packages_that_disagree(lock, mirror, tmp_path):
    for package in (
        wheel("left", "1", "core<2"),
        wheel("right", "1", "core>=2"),
        wheel("core", "1"),
        wheel("core", "2"),
    ):
        mirror.publish(*package)
    said = lock("pip: [left, right]", code=2)
    assert all(word in said for word in ("p.yaml:2", "left", "right", "core<2", "core>=2"))
    assert not (tmp_path / "p.lock").exists()


def test_an_overridden_pin_is_locked_rendered_and_verified_as_the_override(lock, mirror, tmp_path):
    mirror.publish(*wheel("a", "1"))
    mirror.publish(*(newer := wheel("a", "2")))
    text = f"pip: [a==1]\noverrides: ['{mirror.url}/files/{newer[0]}']"
    assert lock(text) == lock(text, "--check") == {"a": newer[0]}
    assert f"a @ {mirror.url}/files/{newer[0]}" in render_profile(tmp_path / "p.yaml").text
    for bound, code in ((">=20", 0), ("<20", 1)):
        text = f"pip: [packaging==1]\noverrides: [packaging{bound}]\nchecks: [{{import: json}}]"
        (tmp_path / "here.yaml").write_text(text)
        envgen("verify", tmp_path / "here.yaml", "--python", sys.executable, code=code)


def test_a_local_version_needs_its_index(lock, mirror):
    mirror.publish(*wheel("torch", "2.0.1"))
    assert "https://download.pytorch.org/whl/cu118" in lock("pip: [torch==2.0.1+cu118]", code=2)
    with serving() as other:
        other.publish(*wheel("torch", "2.0.1+cu118"))
        other.publish(*wheel("a", "9"))
        mirror.publish(*wheel("a", "1"))
        found = lock(f"pip: [torch==2.0.1+cu118, a]\npip_index: {{torch: '{other.url}/simple'}}")
        assert found == {"a": "a-1-py3-none-any.whl", "torch": "torch-2.0.1+cu118-py3-none-any.whl"}
        assert (
            "+cu118" in lock("pip: [torch==2.0.1+cu118]", env={"PIP_EXTRA_INDEX_URL": f"{other.url}/simple"})["torch"]
        )


def test_hashes_in_requirements_are_enforced(lock, mirror):
    mirror.publish(*(package := wheel("a", "1")))
    assert "--hash" in lock(f"pip: ['a==1 --hash=sha256:{'0' * 64}']", code=2)
    assert lock(f"pip: ['a==1 --hash=sha256:{sha256(package[1])}']") == {"a": package[0]}


def test_an_sdist_is_read_and_never_run_on_the_host(lock, mirror, tmp_path):
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')"
    requires = {"a.egg-info/requires.txt": "b\n\n[:python_version > '3.8']\nnew\n\n[extra]\nother\n"}
    for package in (sdist("a", "1", setup, requires), sdist("b", "2", setup), wheel("b", "1")):
        mirror.publish(*package)
    for tool in ("setuptools", "wheel"):
        mirror.publish(*wheel(tool, "1"))
    found = lock("pip: [a]")
    assert (found["a"], found["b"]) == ("a-1.tar.gz", "b-1-py3-none-any.whl")
    assert not (tmp_path / "ran").exists()


def test_a_changed_local_wheel_is_locked_again(lock, tmp_path):
    for text in ("one", "two"):
        name, content = wheel("a", "1", files={"data": text})
        (tmp_path / name).write_bytes(content)
        assert lock(f"pip: [./{name}]") == {"a": name}
        locked = (tmp_path / "p.lock").read_text()
        assert sha256(content) in locked and str(tmp_path) not in locked


def test_an_index_that_is_down_is_exit_3(tmp_path):
    with serving() as gone:
        env = gone.pip_env()
    done = envgen("lock", small_profile(tmp_path, "pip: [a]"), env=env, code=3)
    assert "cannot read the package index" in done.stderr


def test_as_of_takes_real_packages_as_they_stood(tmp_path):
    path = small_profile(tmp_path, "python: 3.7\npip: [numpy>=1.18, six>=1]")
    versions = {one["name"]: one["version"] for one in report_of("lock", path, "--as-of", "2020-09-30")["packages"]}
    assert (versions["numpy"], versions["six"], versions["python"]) == ("1.19.2", "1.15.0", "3.7.8")
    path.write_text(path.read_text().replace("six>=1]", "six>=1, attrs]"))
    later = {one["name"]: one["version"] for one in report_of("lock", path)["packages"]}
    assert later == versions | {"attrs": "20.2.0"}
