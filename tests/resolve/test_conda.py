"""The conda part of a lock, resolved against conda-forge."""

import pytest

from tests.support import envgen, report_of, small_profile


def versions(path):
    return {(one["kind"], one["name"]): one["version"] for one in report_of("lock", path)["packages"]}


@pytest.mark.parametrize(("asked", "got"), [("3.10", "3.10."), ('">=3.7,<3.8"', "3.7.")])
def test_python_versions(tmp_path, asked, got):
    assert versions(small_profile(tmp_path, f"python: {asked}"))["conda", "python"].startswith(got)


def test_python_3_is_the_newest_even_if_a_parent_locked_an_older(tmp_path):
    assert int(versions(small_profile(tmp_path, "python: 3"))["conda", "python"].split(".")[1]) >= 13


def test_a_new_package_leaves_the_others_and_pip_uses_condas(tmp_path):
    before = versions(small_profile(tmp_path))
    after = versions(small_profile(tmp_path, "conda: [six=1.16.0]"))
    assert {key: before[key] for key in before.keys() - after.keys()} == {("pip", "six"): "1.16.0"}
    del before["pip", "six"]
    assert before.items() < after.items() and before["conda", "python"] == "3.7.5"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("conda: [hdf55]", ["did you mean hdf5"]),
        ("conda: [conda=22.11.1-1]", ["conda=22.11.1-1"]),
        ("python: 3.7.99", [":2:", "3.7.5"]),
        ("conda: ['openssl>=3']", ["python", "openssl >=3"]),
    ],
)
def test_what_cannot_be_had_is_named(tmp_path, text, said):
    message = envgen("lock", small_profile(tmp_path, text), code=2).stderr
    assert all(part in message for part in said), message


def test_an_exact_version_that_was_built_after_as_of_is_still_had(tmp_path):
    done = envgen("lock", small_profile(tmp_path, "as_of: 2020-09-30\npip: [six]"))
    assert "first built python 3.7.5 on 2021-01-28" in done.stderr
