"""Locking `check_packages` on top of the image's packages."""

import pytest

from envgen.errors import InputError
from envgen.resolve.pip.interpreter import Interpreter
from envgen.resolve.pip.resolver import PipResolver
from envgen.resolve.pip.stages import resolve_stages
from tests.servers import sdist, wheel


def locked(bench, text, previous=()):
    with bench.fetcher(text) as fetcher:
        target = Interpreter("3.9.7", fetcher.profile.runs_on, "2.36")
        bench.stages = resolve_stages(PipResolver(fetcher, target, bench.conda, previous))
    return {(package.name, package.stage): package.version for package in bench.stages.packages}


@pytest.fixture
def index(bench):
    bench.publish(wheel("core", "1"), wheel("core", "2", "helper; extra == 'more'"), wheel("helper", "1"))
    bench.publish(wheel("tester", "1", "core"), wheel("tester", "2", "core>=2", "helper"))
    return bench


def test_only_what_the_image_lacks_is_locked_for_the_checks(index):
    found = locked(index, "pip: [core]\ncheck_packages: [tester, 'absent; python_version < \"3\"']")
    assert found == {("core", "image"): "2", ("tester", "checks"): "2", ("helper", "checks"): "1"}
    assert index.stages.check_packages == ("tester",)
    extra = locked(index, "pip: [core]\ncheck_packages: ['core[more]']")
    assert extra == {("core", "image"): "2", ("helper", "checks"): "1"}


def test_a_check_package_gives_way_and_the_image_does_not(index):
    locked(index, "pip: [core==1]")
    found = locked(index, "pip: [core]\ncheck_packages: [tester]", index.stages.packages)
    assert found == {("core", "image"): "1", ("tester", "checks"): "1"}


@pytest.mark.parametrize("image", ["pip: [core==1]", "conda: [core]"])
def test_one_that_needs_another_version_than_the_images_is_refused(index, image):
    if image.startswith("conda"):
        metadata = "lib/python3.9/site-packages/core-1.dist-info/METADATA"
        index.install("core", "1", {metadata: "Name: core\nVersion: 1\n"})
    with pytest.raises(InputError, match=r"(?s)p\.yaml:3: .*core: the image has 1, .*tester 2 needs core>=2.*fix: "):
        locked(index, f"{image}\ncheck_packages: [tester==2]")
    with pytest.raises(InputError, match=r"(?s)core: the image has 1, .*p\.yaml:3: asks for core==2"):
        locked(index, f"{image}\ncheck_packages: [core==2]")


def test_constraints_overrides_and_earlier_choices_hold(index):
    assert locked(index, "constraints: [tester<2]\ncheck_packages: [tester]")["tester", "checks"] == "1"
    assert locked(index, "check_packages: [tester]", index.stages.packages)["tester", "checks"] == "1"
    found = locked(index, "pip: [core]\noverrides: [core==1]\ncheck_packages: [tester==2]")
    assert found == {("core", "image"): "1", ("tester", "checks"): "2", ("helper", "checks"): "1"}


def test_a_stated_hash_must_be_the_files(index):
    with pytest.raises(InputError, match="one of the hashes"):
        locked(index, f"check_packages: [helper==1 --hash=sha256:{'0' * 64}]")


def test_an_sdist_or_an_unknown_name_is_refused_with_a_fix(index):
    index.publish(sdist("old", "1", ""), wheel("user", "1", "old"))
    with pytest.raises(InputError, match=r"(?s)p\.yaml:2: .*old 1 has no wheel.*user 1 needs old.*put old under `pip`"):
        locked(index, "check_packages: [user]")
    with pytest.raises(InputError, match=r"(?s)nowhere: was not found.*check the name"):
        locked(index, "check_packages: [nowhere]")


def test_what_they_take_from_conda_gets_a_spare_wheel_if_the_index_has_one_of_pure_python(index):
    names = {"outer": "1", "helper": "1.post1", "compiled": "1", "unlisted": "1", "unneeded": "1"}
    for name, version in names.items():
        metadata = f"lib/python3.9/site-packages/{name}-{version}.dist-info/METADATA"
        index.install(name, version, {metadata: f"Name: {name}\nVersion: {version}\n"})
    index.publish(wheel("compiled", "1", tag="cp39-cp39-manylinux1_x86_64"), wheel("unneeded", "1"))
    index.publish(wheel("user", "1", "outer", "compiled", "unlisted"), wheel("outer", "1", "helper"))
    index.publish(wheel("helper", "2"))
    found = locked(index, "check_packages: [user]")
    assert found == {("user", "checks"): "1", ("outer", "spare"): "1", ("helper", "spare"): "1"}
