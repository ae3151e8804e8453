"""`apt: ["NAME>=VERSION"]`."""

import re
import subprocess

import pytest
from msgspec.structs import replace

from envgen import load_profile, progress
from envgen.data.paths import TEMPLATES
from envgen.errors import InputError
from envgen.image.plan import make_plan
from envgen.lock.damage import apt_damage
from envgen.lock.entry import Entry
from envgen.render.dockerfile import standalone
from envgen.resolve.apt import choose_packages
from tests.images import bare_profile
from tests.resolve.pip_bench import Bench
from tests.resolve.test_debian_solver import index_of
from tests.support import envgen, program, report_of, statuses


@pytest.fixture
def profile_with(tmp_path):
    def profile_with(text):
        (tmp_path / "p.yaml").write_text(f"platform: linux/amd64\n{text}\n")
        return load_profile(tmp_path / "p.yaml")

    return profile_with


def added(profile, *offered, installed=(), old=()):
    """What is put on a base that has `installed`."""
    index = index_of(f"{text}; Filename: a.deb; Size: 1; SHA256: {'0' * 64}" for text in offered)
    base = [deb for debs in index_of(installed).named.values() for deb in debs]
    return choose_packages(index, profile, profile.toolchain.apt, base, old)


def versions(packages):
    return {(package.name, package.stage): package.version for package in packages}


@pytest.mark.parametrize(
    "written", ["openssl>=3.0.14", "OpenSSL >= 3.0.14", "openssl (>= 3.0.14)", "openssl(>=3.0.14)"]
)
def test_each_spelling_of_a_floor(profile_with, written):
    assert profile_with(f"apt: [{written}]").apt == ("openssl>=3.0.14",)


@pytest.mark.parametrize(
    "written",
    ["ssl>3", "ssl (>> 3)", "ssl<=3", "ssl!=3", "ssl=>3", "ssl>=3,<4", "ssl>=", "ssl>=3.*", "ssl>=new", "ssl (>= 3"],
)
def test_any_other_bound_is_refused_with_the_forms_that_work(profile_with, written):
    with pytest.raises(InputError, match=r"(?s)p\.yaml:2: .*fix: write .*>=VERSION"):
        profile_with(f"apt: [{written}]")


def test_a_child_replaces_or_removes_a_floor_by_its_name(profile_with, tmp_path):
    (tmp_path / "parent.yaml").write_text("apt: [openssl>=3, ed>=1]")
    assert profile_with("extends: parent.yaml\napt: [openssl>=3.1]\nwithout: [ed]").apt == ("openssl>=3.1",)


def test_a_package_of_the_base_moves_only_if_it_is_below_its_floor(profile_with):
    offered = ["ssl=3.0.10; Depends: libssl (= 3.0.10)", "libssl=3.0.10"]
    installed = ["ssl=3.0.9; Depends: libssl (= 3.0.9)", "libssl=3.0.9"]
    assert added(profile_with("apt: [ssl>=3.0.9]"), *offered, installed=installed) == []
    raised = added(profile_with("apt: [ssl>=3.0.10~rc1]"), *offered, installed=installed)
    assert versions(raised) == {("ssl", "image"): "3.0.10", ("libssl", "image"): "3.0.10"}
    for_builds = added(profile_with("toolchain: {apt: [libssl>=3.0.10]}"), *offered, installed=installed)
    assert versions(for_builds) == {("ssl", "toolchain"): "3.0.10", ("libssl", "toolchain"): "3.0.10"}


def test_c3_a_locked_version_stays_until_the_floor_passes_it(profile_with):
    old = added(profile_with("apt: [ssl]"), "ssl=1")
    assert added(profile_with("apt: [ssl>=1]"), "ssl=1", "ssl=2", old=old) == old
    higher = profile_with("apt: [ssl>=1.5]")
    new = added(higher, "ssl=1", "ssl=2", old=old)
    assert versions(new) == {("ssl", "image"): "2"}
    entry = Entry(route="binary", platform="linux/amd64", inputs="", packages=tuple(new))
    assert apt_damage(higher, entry) is None
    assert apt_damage(higher, replace(entry, packages=tuple(old))) == "it has ssl 1, which is below 1.5"


def test_a_floor_raises_the_library_of_the_same_source_too(profile_with):
    offered = [f"{name}={version}" for name in ("ssl", "libssl", "zip") for version in "12"]
    old = added(profile_with("apt: [ssl=1, libssl=1, zip=1]"), *offered)
    old = [one if one.name == "zip" else replace(one, file=f"pool/main/o/openssl/{one.file_name}") for one in old]
    new = added(profile_with("apt: [ssl>=2, libssl, zip]"), *offered, old=old)
    assert {one.name: one.version for one in new} == {"ssl": "2", "libssl": "2", "zip": "1"}


def test_an_epoch_counts_first_and_that_is_said_where_it_alone_meets_the_floor(profile_with):
    listener = Bench(None, None)
    with progress.listening(listener):
        assert added(profile_with("apt: [git>=2.30]"), "git=1:2.39") and not listener.warnings
        assert added(profile_with("apt: [git>=2.50]"), "git=1:2.39")
    assert "write git>=1:2.50" in listener.said
    with pytest.raises(InputError, match=r"p\.yaml:4: Debian 12 has no git 1:2\.50 or later \(the newest is 1:2\.39\)"):
        added(profile_with("apt:\n- ed\n- git>=1:2.50"), "git=1:2.39", "git=1:2.9", "ed=1")


def test_a_dockerfile_with_no_lock_installs_by_name_and_then_compares(profile_with):
    text = standalone(make_plan(profile_with("apt: [dpkg>=1.0]"), None)).text
    assert ">=" not in text and re.search(r"ca-certificates dpkg \\\n && require_at_least dpkg 1\.0 ", text)
    program("dpkg-query")

    def compared(floor):
        script = f". {TEMPLATES}/scripts/download.sh; require_at_least dpkg {floor}"
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)

    assert compared("1.0").returncode == 0
    assert compared("9:1").returncode == 1 and "asks for dpkg 9:1 or later" in compared("9:1").stderr


@pytest.mark.slow
def test_a_floor_through_every_command(engine, tmp_path):
    path = bare_profile(tmp_path)
    envgen("add", "--apt", "openssl (>= 3.0.14)", "--profile", path)
    assert "openssl>=3.0.14" in path.read_text()
    image = report_of("build", path)["image"]
    assert report_of("tree", path)["packages"]["apt:openssl"]["asked_at"]
    assert statuses(report_of("verify", path, "--image", image))["contents", "cpu"] == "passed"
    envgen("lock", path, "-P", "openssl")
    envgen("lock", path, "--check")
    lock = path.with_suffix(".lock").read_text()
    assert "has no openssl 99 or later" in envgen("add", "--apt", "openssl>=99", "--profile", path, code=2).stderr
    path.write_text(path.read_text().replace("3.0.14", "99"))
    assert envgen("lock", path, "--check", code=None).returncode
    assert statuses(report_of("verify", path, "--image", image, code=1))["contents", "cpu"] == "failed"
    assert path.with_suffix(".lock").read_text() == lock
    envgen("remove", "openssl", "--profile", path)
    assert "openssl" not in path.read_text()
