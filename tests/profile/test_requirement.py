"""A requirement's fields, against `packaging`, which is too slow to import for every command."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement as TheirRequirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envgen.data.platforms import platforms
from envgen.profile.document import Text
from envgen.profile.requirement import requirement
from envgen.profile.specs import clean_pip

BOUNDS = st.lists(st.sampled_from([">= 1.0", "<2", "!=1.5.*", "~=1.4", "==1.5.0+cpu"]), max_size=3).map(", ".join)


def parsed(text):
    return requirement(clean_pip(Text(text, "p.yaml:1")))


@given(
    name=st.from_regex(r"[A-Za-z][a-z0-9]{0,3}([._-][A-Za-z]{1,2})?", fullmatch=True),
    extras=st.sampled_from(["", "[a]", " [a, b]"]),
    bounds=st.one_of(BOUNDS, BOUNDS.filter(bool).map(" ({})".format)),
    marker=st.sampled_from(["", "; python_version < '3.8'", ' ; os_name=="nt" or platform_machine == "aarch64"']),
    hashes=st.lists(st.sampled_from(["sha256:" + "a" * 64, "sha512:" + "b" * 128]), max_size=2),
)
def test_it_agrees_with_packaging(name, extras, bounds, marker, hashes):
    theirs = TheirRequirement(name + extras + bounds + marker)
    ours = parsed(name + extras + bounds + marker + "".join(f" --hash {value}" for value in hashes))
    assert (ours.name, ours.origin, ours.hashes) == (canonicalize_name(theirs.name), "index", tuple(hashes))
    assert set(filter(None, ours.extras.strip("[]").split(","))) == theirs.extras
    assert SpecifierSet(ours.bounds) == theirs.specifier
    assert ours.marker == str(theirs.marker or "")


@pytest.mark.parametrize(
    ("text", "origin", "version"),
    [
        ("a==1.0", "index", "1.0"),
        ("a==1.*", "index", None),
        ("a>=1; python_version=='3.7'", "index", None),
        ("https://files.example/a-1.0-py3-none-any.whl#sha256=AB", "url", "1.0"),
        ("a[x] @ https://files.example/a-2.0.tar.gz ; os_name == 'posix'", "url", "2.0"),
        ("wheels here/a-3.0-py3-none-any.whl", "path", "3.0"),
    ],
)
def test_where_it_comes_from_and_what_it_pins(text, origin, version):
    assert (parsed(text).origin, parsed(text).version) == (origin, version)


@pytest.mark.parametrize(
    ("text", "origin", "editable"),
    [
        ("git+https://git.example/a@v1", "git", False),
        ("a @ git+https://git.example/a", "git", False),
        ("-e git+https://git.example/a", "git", True),
        ("-e .", "directory", True),
        (".[dev]", "directory", False),
    ],
)
def test_source_trees_are_known(text, origin, editable):
    assert (requirement(text).origin, requirement(text).editable) == (origin, editable)


def test_a_marker_is_judged_for_the_images_platform_and_python():
    wanted = parsed("a; platform_machine == 'aarch64' and python_version < '3.8'")
    cases = [("linux/arm64", "3.7.5"), ("linux/arm64", "3.10.1"), ("linux/amd64", "3.7.5")]
    assert [wanted.applies_to(platforms()[name], python) for name, python in cases] == [True, False, False]
