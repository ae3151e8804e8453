"""A child's lock follows its parent's, and commands take a whole family by a pattern."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from envgen import InputError, MachineError, check_lock, expand_profiles, load_profile, lock_profile
from envgen.image.identity import image_key
from envgen.lock.file import own_entry
from envgen.lock.lookup import packages_named
from tests.api.editing import HEAD
from tests.channels import ChannelProject
from tests.support import envgen


def write(name, text, parent="envgen.yaml"):
    Path(f"{name}.yaml").write_text(f"extends: {parent}\n{text}")
    return f"{name}.yaml"


def child(name, text="", parent="envgen.yaml"):
    lock_profile(write(name, text, parent))
    return f"{name}.yaml"


def versions(profile, kind="pip"):
    return {package.name: package.version for package in own_entry(load_profile(profile)).select(kind)}


def key(profile):
    loaded = load_profile(profile)
    return image_key(loaded, own_entry(loaded), str)


def forget_the_parents(profile):
    """As envgen 0.1.0 wrote it."""
    path = Path(profile).with_suffix(".lock")
    path.write_text(re.sub(r'"parent [^"]*": "[^"]*", ', "", path.read_text()))
    assert '"parent ' not in path.read_text()


@pytest.fixture
def family(project):
    """A parent with lib and other at 1. Each has a version 2 that nothing has taken yet."""
    for name in ("lib", "other", "own"):
        project.publish(name, "1")
    project.publish("old_only", "1", "lib<2")
    project.start("pip: [lib, other]\n")
    child("plain", "pip: [own]\n")
    for name in ("lib", "other", "own"):
        project.publish(name, "2")
    return project


def test_c1_a_child_is_stale_when_its_parent_has_moved_and_takes_only_that(family):
    child("grandchild", parent="plain.yaml")
    lock_profile(".", upgrade_packages="lib")
    said = envgen("lock", "plain.yaml", "--check", code=1).stdout
    assert "is behind envgen.lock (pip lib 1 -> 2); run `envgen lock plain.yaml`" in said
    assert "pip lib 1 -> 2" in check_lock("grandchild.yaml").reason  # though its own parent has not followed yet
    for name in ("grandchild.yaml", "plain.yaml"):
        lock_profile(name)
        assert versions(name) == {"lib": "2", "other": "1", "own": "1"}
    assert check_lock("plain.yaml") and check_lock("grandchild.yaml")


def test_a_child_moves_a_package_of_its_own_if_the_fix_takes_that(family):
    child("capped", "pip: [old_only]\n")
    family.publish("old_only", "2", "lib")
    lock_profile(".", upgrade_packages="lib")
    lock_profile("capped.yaml")
    assert versions("capped.yaml") == {"lib": "2", "old-only": "2", "other": "1"} and check_lock("capped.yaml")


def test_a_child_that_cannot_follow_says_so_once_and_keeps_its_image(family):
    before = key(child("capped", "pip: [old_only]\n"))
    lock_profile(".", upgrade_packages="lib")
    with pytest.raises(MachineError, match="cannot show whether capped can take pip lib 1 -> 2"):
        lock_profile("capped.yaml", offline=True)
    lock_profile("capped.yaml")
    assert "capped cannot take pip lib 1 -> 2" in family.said
    assert check_lock("capped.yaml") and key("capped.yaml") == before
    lock_profile(".", upgrade_packages="other")
    assert check_lock("capped.yaml").reason.endswith("(pip other 1 -> 2)")
    lock_profile("capped.yaml")
    assert versions("capped.yaml") == {"lib": "1", "old-only": "1", "other": "2"}


def test_a_child_catches_up_once_what_held_it_back_is_gone(family):
    child("capped", "pip: [old_only]\n")
    lock_profile(".", upgrade_packages="lib")
    lock_profile("capped.yaml")
    family.publish("lib", "1.5")
    family.heard.clear()
    assert versions(child("capped", "pip: [old_only, own]\n"))["lib"] == "1" and "cannot take" not in family.said
    assert versions(child("capped", "pip: [own]\n"))["lib"] == "2"


def test_a_debian_source_stands_for_its_packages(family):
    entry = own_entry(load_profile("."))
    assert {one.name for one in packages_named("glibc", entry)} == {"libc6", "libc-bin"}
    assert {"openssl", "libssl3"} <= {one.name for one in packages_named("openssl", entry) if one.kind == "apt"}


def test_a_child_that_cannot_follow_goes_as_far_as_fits(family):
    child("capped", "pip: [old_only]\n")
    family.publish("lib", "1.5")
    lock_profile(".", upgrade_packages="lib")
    lock_profile("capped.yaml")
    assert versions("capped.yaml")["lib"] == "1.5" and "does not fit its other packages; it has 1.5" in family.said


@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_no_other_package_goes_back_for_a_move(family, name):
    family.publish(name, "1")
    family.publish(name, "2", "lib<2")
    child("capped", f"pip: [{name}]\n")
    lock_profile(".", upgrade_packages=["lib", "other"])
    lock_profile("capped.yaml")
    assert versions("capped.yaml") == {name: "2", "lib": "1", "other": "2"} and check_lock("capped.yaml")


def test_a_release_from_before_the_dependency_is_no_way_to_follow(project):
    project.publish("client", "0.1")
    project.publish("client", "1", "wire")
    project.publish("wire", "1")
    project.start("pip: [client]\n")
    project.publish("capping", "1", "client<2", "plug")
    project.publish("plug", "1")
    child("capped", "pip: [capping]\n")
    project.publish("client", "1.1", "wire<2")
    lock_profile("capped.yaml", upgrade_packages="client")
    project.publish("client", "2", "wire")
    project.publish("wire", "2")
    lock_profile(".", upgrade_packages=["client", "wire"])
    lock_profile("capped.yaml")
    assert versions("capped.yaml") == {"capping": "1", "client": "1.1", "plug": "1", "wire": "1"}
    assert "cannot take pip wire 1 -> 2" in project.said


def test_a_child_whose_own_bounds_rule_the_move_out_is_not_stale(family):
    child("pinned", "pip: ['lib<2']\n")
    lock_profile(".", upgrade_packages="lib")
    assert check_lock("pinned.yaml")


def test_a_child_that_went_ahead_is_not_taken_back(family):
    same = child("same")
    family.publish("lib", "3")
    lock_profile(same, upgrade_packages="lib")
    family.start("pip: [lib, other]\nconstraints: ['lib<3']\n")
    lock_profile(".", upgrade_packages=["lib", "other"])
    family.start("pip: [lib, other]\n")
    assert family.versions() == {"lib": "2", "other": "2"} and check_lock(same).reason.endswith("(pip other 1 -> 2)")
    lock_profile(same)
    assert versions(same) == {"lib": "3", "other": "2"}


def test_a_child_follows_a_parent_that_is_rolled_back(family):
    before = Path("envgen.lock").read_bytes()
    for name in (".", "plain.yaml"):
        lock_profile(name, upgrade_packages="lib")
    Path("envgen.lock").write_bytes(before)
    assert "pip lib 2 -> 1" in check_lock("plain.yaml").reason
    lock_profile("plain.yaml")
    assert versions("plain.yaml")["lib"] == "1"


def test_a_lock_with_no_record_is_stale_only_where_the_parent_is_ahead(family):
    lock_profile("plain.yaml", upgrade_packages="other")
    forget_the_parents("plain.yaml")
    before = Path("plain.lock").read_bytes()
    lock_profile("plain.yaml")
    assert Path("plain.lock").read_bytes() == before
    lock_profile(".", upgrade_packages="lib")
    assert check_lock("plain.yaml").reason.endswith("(pip lib 1 -> 2)")


def test_a_child_follows_a_download(family):
    family.mirror.files["/words.txt"] = b"one"
    family.start(f"copy: [{{from: {family.mirror.url}/words.txt, to: /opt/}}]\n")
    old = lock_profile(child("data")).downloads[0]
    lock = Path("envgen.lock")
    lock.write_text(lock.read_text().replace(old.sha256, "f" * 64))
    assert "words.txt 7692c3ad3540 -> ffffffffffff" in check_lock("data.yaml").reason
    assert lock_profile("data.yaml").downloads == (replace(old, sha256="f" * 64),) and check_lock("data.yaml")


@pytest.fixture
def forge(project, monkeypatch):
    monkeypatch.setenv("CONDARC", str(project.path / "condarc"))
    return ChannelProject(project.path).forge


def test_a_child_follows_conda_packages(project, forge):
    forge.add("core", "1").add("app", "1", "core <2").add("zoo", "1")
    project.start("conda: [core]\n", head="platform: linux/amd64\n")
    child("free", "conda: [app, zoo]\n")
    child("pinned", "conda: [core=1]\n")
    forge.add("core", "2").add("app", "2", "core").add("zoo", "2")
    lock_profile(".", upgrade_packages="core")
    assert check_lock("pinned.yaml") and "conda core 1 -> 2" in check_lock("free.yaml").reason
    lock_profile("free.yaml")
    assert versions("free.yaml", "conda") == {"app": "2", "core": "2", "zoo": "1"} and check_lock("free.yaml")


def test_a_child_takes_a_parents_debian_packages_with_no_index(family):
    fixed = Path("envgen.lock").read_text()
    version = versions(".", "apt")["zlib1g"]
    for lock in (Path("envgen.lock"), Path("plain.lock")):
        lock.write_text(lock.read_text().replace(f'"zlib1g", "version": "{version}"', '"zlib1g", "version": "1:1.1"'))
    assert check_lock("plain.yaml")
    Path("envgen.lock").write_text(fixed)
    assert f"apt zlib1g 1:1.1 -> {version}" in check_lock("plain.yaml").reason
    lock_profile("plain.yaml", offline=True)
    assert versions("plain.yaml", "apt") == versions(".", "apt")


@pytest.mark.slow
def test_a_child_follows_a_whole_upgrade_and_the_date_that_it_drops(project):
    for name in ("lib", "own"):
        project.publish(name, "1", uploaded="2021-01-01")
        project.publish(name, "2", uploaded="2023-01-01")
    Path("envgen.yaml").write_text(f"{HEAD}pip: [lib]\n")
    lock_profile(".", as_of="2022-01-01")
    child("plain", "pip: [own]\n")
    lock_profile(write("dated", ""), as_of="2021-06-01")
    lock_profile(".", upgrade=True)
    assert re.search(r"as_of 2022-01-01 -> today, .*pip lib 1 -> 2", check_lock("plain.yaml").reason)
    assert lock_profile("plain.yaml").as_of is None and versions("plain.yaml") == {"lib": "2", "own": "1"}
    assert versions("plain.yaml", "conda") == versions(".", "conda") and check_lock("plain.yaml")
    assert check_lock("dated.yaml")


def test_one_command_patches_those_that_have_the_package(family):
    child("lacking", "without: [lib]\n")
    lacking = Path("lacking.lock").read_bytes()
    write("a-new-one", "")
    said = envgen("tree", "--why", "lib", "*.yaml", code=2).stdout
    assert re.search(
        r"(?m)^envgen +lib +1 +pip\nplain +lib +1 +pip\nlib is in 2 of 4 images; 1 could not be read", said
    )
    assert "did you mean lib" in envgen("tree", "--why", "lbi", "pla*.yaml").stdout  # one match counts as several
    lines = envgen("lock", "-P", "lib", "*.yaml", "--json").stdout.splitlines()
    changes = {one["profile"]: [change["name"] for change in one["changes"]] for one in map(json.loads, lines)}
    assert list(changes) == ["envgen", "a-new-one", "lacking", "plain"]
    assert changes["envgen"] == changes["plain"] == ["lib"] and Path("lacking.lock").read_bytes() == lacking
    assert versions("a-new-one.yaml") == {"lib": "2", "other": "1"}
    assert "did you mean lib" in envgen("lock", "-P", "lbi", "*.yaml", code=2).stderr


@pytest.mark.parametrize(
    "command", ["lock", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tree", "sbom", "push", "pull"))]
)
def test_an_error_in_the_one_match_of_a_pattern_is_a_line_of_json(tmp_path, command):
    (tmp_path / "broken.yaml").write_text("no_such_key: 1")
    env = {"ENVGEN_REGISTRY": "host.test"}
    said = json.loads(envgen(command, "br*.yaml", "--json", cwd=tmp_path, env=env, code=2).stdout)
    assert (said["profile"], said["ok"], said["exit_code"]) == ("broken", False, 2)


def test_a_patch_names_the_entries_that_it_left(family):
    Path("envgen.yaml").write_text(Path("envgen.yaml").read_text() + "vars: {size: small}\n")
    lock_profile(load_profile(".", overrides={"python": "3.7"}))
    lock_profile(".", upgrade_packages="lib")
    assert "`envgen lock --route binary --platform linux/amd64 --set python=3.7 -P lib` updates it" in family.said


def test_patterns_take_projects_and_put_parents_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a": "extends: ../b", "b": "routes: {x: {extends: ../z/base.yaml}}", "c": "[", "z": ""}.items():
        (tmp_path / "envs" / name).mkdir(parents=True)
        (tmp_path / "envs" / name / ("envgen.yaml" if text else "base.yaml")).write_text(text or "python: 3.9")
    assert expand_profiles("envs/*") == ["envs/b", "envs/a", "envs/c"]
    assert expand_profiles("**/*.yaml")[:3] == ["envs/z/base.yaml", "envs/b/envgen.yaml", "envs/a/envgen.yaml"]
    assert expand_profiles("**") == ["envs/z/base.yaml", "envs/b", "envs/a", "envs/c"]
    with pytest.raises(InputError, match="no profile matches"):
        expand_profiles("envs/y*")


@pytest.mark.parametrize(
    ("parent", "own", "merged"),
    [
        ("pip: ['urllib3>=2.2']", "pip: [URLLib3]", ["urllib3>=2.2"]),
        ("pip: ['urllib3>=2.2']", "pip: ['urllib3[socks]']", ["urllib3>=2.2", "urllib3[socks]"]),
        ("pip: ['urllib3>=2.2']", "pip: ['urllib3<2']", ["urllib3<2"]),
        ("pip: ['urllib3>=2.2']", "pip: [urllib3]\nwithout: [urllib3]", ["urllib3"]),
        ("pip: ['urllib3>=2.2']", "requirements: requirements.txt", ["urllib3>=2.2"]),
        ("pip: ['a<2; python_version<\"3\"']", "pip: [a]", ['a<2; python_version < "3"', "a"]),
        ("pip: ['a[b]']", "pip: [a]", ["a"]),
        ("pip: ['https://example.org/a-1.zip']", "pip: [a]", ["a @ https://example.org/a-1.zip"]),
        ("conda: ['openssl >=3.1']", "conda: [openssl]", ["openssl >=3.1"]),
        ("conda: [hdf5=1.10]", "conda: ['ours::hdf5']", ["hdf5=1.10", "ours::hdf5"]),
        ("apt: [g++=4:12*]", "apt: [g++]", ["g++=4:12*"]),
        ("apt: ['openssl>=3.0.14']", "apt: [openssl]", ["openssl>=3.0.14"]),
        ("toolchain: {pip: [cython>=3]}", "toolchain: {pip: [cython<3]}", ["cython<3"]),
        ("toolchain: {pip: [cython<3]}", "toolchain: {pip: [Cython]}", ["cython<3"]),
    ],
)
def test_c2_a_bare_name_keeps_the_parents_bounds(tmp_path, parent, own, merged):
    (tmp_path / "requirements.txt").write_text("urllib3\n")
    (tmp_path / "parent.yaml").write_text(parent)
    (tmp_path / "child.yaml").write_text(f"extends: parent.yaml\n{own}")
    profile = load_profile(tmp_path / "child.yaml")
    assert [*profile.pip, *profile.conda, *profile.apt, *profile.toolchain.pip] == merged


def test_a_parents_floor_survives_a_ceiling_and_its_loss_is_said(project):
    for version in "123":
        project.publish("lib", version)
    project.start("pip: [lib==1]\n")
    project.start("pip: [lib]\n")
    child("capped", "constraints: [lib<3]\n")
    child("pinned", "constraints: [lib==1]\n")
    Path("envgen.yaml").write_text(f"{HEAD}pip: [lib]\nconstraints: [lib>=2]\n")
    lock_profile("capped.yaml")
    assert versions("capped.yaml") == {"lib": "2"} and "replaces" not in project.said
    lock_profile("pinned.yaml")
    assert "envgen.yaml:4: pinned replaces lib>=2 with bounds of its own, and so has 1" in project.said


def test_the_bounds_hold_beside_a_childs_extra(project):
    project.publish("plug", "1")
    for version in "123":
        project.publish("lib", version, 'plug; extra == "more"')
    project.start("pip: ['lib<3']\n")
    assert versions(child("extra", "pip: ['lib[more]']\n")) == {"lib": "2", "plug": "1"}
