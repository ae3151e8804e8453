"""The binary profiles' locks."""

import pytest

from envgen.lock.file import current_entry, read_lock
from envgen.profile.load import load_profile
from tests.support import SMALL, envgen
from tests.verify.ops.test_images import HHB


@pytest.mark.parametrize("name", ["tvm", "tf-1.6", "gpu-dump-modern", HHB])
def test_the_shipped_lock_matches(name):
    assert current_entry(load_profile(name))


def test_giving_mnist_needs_no_other_lock():
    assert current_entry(load_profile("tvm", overrides={"mnist": __file__})) == current_entry(load_profile("tvm"))


@pytest.mark.slow
def test_a_newer_python_does_not_turn_a_locked_wheel_into_a_source_build(tmp_path):
    for python in ("3.7.5", "3.12"):
        (tmp_path / "mine.yaml").write_text(f"extends: {SMALL}\npython: '{python}'\npip: [numpy]")
        envgen("lock", tmp_path / "mine.yaml")
    (entry,) = read_lock(tmp_path / "mine.lock").entries
    assert ["-cp312-" in package.file for package in entry.packages if package.name == "numpy"] == [True]
