"""diff and bisect."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from envgen.api.bisect import search
from envgen.lock.file import read_lock
from envgen.lock.format import lock_text
from envgen.profile import load_profile
from envgen.resolve.versions import dates_between, package_kind, with_version
from tests.images import images_of, snapshot, tag_of
from tests.servers import wheel
from tests.support import SMALL, envgen, report_of, small_profile


def found(report):
    return [(change["kind"], change["name"], change["old"], change["new"]) for change in report["changes"]]


def test_diff_of_locks_and_profiles_needs_no_engine(tmp_path):
    (entry,) = read_lock(SMALL.with_suffix(".lock")).entries
    packages = [replace(one, version="2") if one.name == "six" else one for one in entry.packages if one.name != "sed"]
    other = replace(entry, route="source", packages=tuple(packages))
    (lock := tmp_path / "both.lock").write_text(lock_text([entry, other]))
    env = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    assert envgen("diff", SMALL, lock, env=env).stdout == "no package differs\n"
    lines = envgen("diff", lock, lock, "--route", "binary", "--route", "source", env=env, code=1).stdout.splitlines()
    assert lines[0].startswith("- apt sed ") and lines[1:] == ["~ pip six 1.16.0 -> 2", "1 changed, 0 added, 1 removed"]
    assert "it has: binary" in envgen("diff", lock, lock, "--route", "third", code=2).stderr


def test_diff_resolves_a_profile_without_writing_its_lock(tmp_path):
    path = small_profile(tmp_path, "pip: [six==1.15.0]")
    assert found(report_of("diff", SMALL, path, code=1)) == [("pip", "six", "1.16.0", "1.15.0")]
    assert list(tmp_path.iterdir()) == [path]


def test_a_profile_does_not_differ_from_its_image_as_the_engine_has_it(engine, small, tmp_path):
    assert report_of("diff", small, tag_of(small), env={"ENVGEN_CACHE_DIR": tmp_path})["ok"]
    assert "did you mean gpu-dump" in envgen("diff", "gpu-dmup", small, code=2).stderr


@given(st.data())
def test_the_search_finds_the_tightest_bounds_there_are(data):
    count = data.draw(st.integers(2, 60))
    first_bad = data.draw(st.integers(1, count - 1))
    broken = data.draw(st.sets(st.integers(0, count - 1))) - {0, count - 1}
    tried = []

    def judge(number):
        tried.append(number)
        return "skipped" if number in broken else "good" if number < first_bad else "bad"

    testable = set(range(count)) - broken
    expected = max(one for one in testable if one < first_bad), min(one for one in testable if one >= first_bad)
    assert search(count, judge) == expected and len(tried) == len(set(tried))
    assert broken or len(tried) <= count.bit_length()


def test_variants_and_dates(tmp_path):
    profile = load_profile(small_profile(tmp_path, "pip: ['Foo_Bar[x]>=1']\nconstraints: [foo-bar<2]\nconda: [hdf5]"))
    assert [package_kind(profile, name) for name in ("foo-bar", "hdf5", "python", "zlib")] == [
        "pip",
        "conda",
        "python",
        "conda",
    ]
    variant = with_version(profile, "pip", "foo-bar", "3")
    assert variant.pip == ("six==1.16.0", "foo-bar[x]==3") and not variant.constraints
    assert dates_between("2020-03-01", "2020-02-28") == ["2020-03-01", "2020-02-29", "2020-02-28"]


def test_bisect_finds_the_release_of_six_that_added_ensure_str(engine, small, tmp_path):
    path = small_profile(
        tmp_path, """checks: [{name: old, command: "python -c 'import six; exit(hasattr(six, \\"ensure_str\\"))'"}]"""
    )
    before = snapshot(tmp_path)
    result = report_of("bisect", path, "--package", "six", "--good", "1.10.0", "--bad", "1.13", "--check", "old")
    assert (result["last_good"], result["first_bad"], result["checks"]) == ("1.11.0", "1.12.0", ["old"])
    assert found(result) == [("pip", "six", "1.11.0", "1.12.0")] and not result["untested"]
    assert snapshot(tmp_path) == before and not images_of(engine, path)


@pytest.fixture
def flaky(mirror, tmp_path):
    """A package that breaks in release 4, on 20 May 2021. Release 3 does not resolve, and 3.1 does not install."""
    mirror.publish(*wheel("six", "1.16.0"))
    for number, day in enumerate(["01", "05", "10", "20"], 1):
        files = {"flaky.py": "raise ImportError('broken')"} if number == 4 else None
        name, content = wheel("flaky", str(number), *(["absent"] if number == 3 else []), files=files)
        mirror.publish(name, content, f"2021-05-{day}")
    mirror.publish(*wheel("flaky", "3.1", files={"../outside.py": ""}), "2021-06-01")
    path = small_profile(tmp_path, "pip: [flaky]\nchecks: [{import: flaky}]")
    return lambda *args, **options: envgen("bisect", path, *args, env=mirror.pip_env(), **options)


def test_bisect_steps_over_versions_that_do_not_resolve_or_build(engine, small, flaky):
    out = flaky("--package", "flaky", "--good", "2", "--bad", "4", "--check", "import flaky").stdout
    assert "first bad: flaky 4 (last good: 2)" in out and "could not be tested: 3, 3.1" in out


@pytest.mark.slow
def test_bisect_over_dates(engine, small, flaky):
    out = flaky("--good", "2021-05-16", "--bad", "2021-05-22").stdout
    assert "first bad: as_of 2021-05-20 (last good: 2021-05-19)" in out and "~ pip flaky 2 -> 4" in out


@pytest.mark.parametrize(
    "args, words",
    [
        ("--package flaky --good 1 --bad 9", "such as 1, 2, 3, 3.1, 4"),
        ("--package nothing --good 1 --bad 2", "has no package nothing"),
        ("--package sed --good 1 --bad 2", "comes from Debian"),
        ("--good 1.0 --bad 2.0", "add --package"),
        ("--package flaky --good 3 --bad 4", "--good 3 cannot be tested"),
    ],
)
def test_bisect_with_bad_input(flaky, args, words):
    assert words in flaky(*args.split(), code=2).stderr
