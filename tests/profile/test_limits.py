"""Input past a stated limit is refused, and no input gives anything but a profile or a refusal."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from envgen.errors import InputError
from envgen.profile.keys import Build, Check, ProfileFile, Source
from envgen.profile.shape import keys_of

LAUGHS = "a: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" + "x" * 1_000_000, "1,000,000 bytes"),
        ("pip: " + "[" * 100_000, "32 levels"),
        ("a: &a0 [x]\n" + "".join(f"k{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40)), "32 levels"),
        (LAUGHS, "100,000 values"),
        (f"a: &a {'x' * 500_000}\nrun: [{'*a, ' * 20}]", "4,000,000 characters"),
        ("pip: &a [*a]", "no finished anchor"),
        (f"env: {{A: {'x' * 70_000}}}", "60,000 bytes"),
    ],
    ids=["size", "nesting", "nesting by alias", "aliases", "text by alias", "self", "value"],
)
def test_limits(refusal, text, said):
    assert said in refusal(text)


def test_the_depth_of_extends(load, refusal):
    def chain(length):
        return {f"{n}.yaml": f"extends: {n + 1}.yaml" if n < length else "apt: [jq]" for n in range(1, length + 1)}

    assert load("extends: 1.yaml", chain(32)).apt == ("jq",)
    assert "32 levels" in refusal("extends: 1.yaml", chain(33))


WORDS = st.sampled_from([key for record in (ProfileFile, Check, Source, Build) for key in keys_of(record)])
SCALARS = st.sampled_from(["''", "~", "x", "3.10", "/a", "p.yaml", "'${{ x }}'", "a=b", "torch", "-1", "' '", "é"])
TREES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(WORDS, inner, max_size=3).map(lambda keys: f"{{{', '.join(map(': '.join, keys.items()))}}}")
    ),
    max_leaves=6,
)


@settings(max_examples=600, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(keys_of(ProfileFile))), TREES)
def test_any_shape_is_loaded_or_refused(load, key, tree):
    with contextlib.suppress(InputError):
        assert load(f"{key}: {tree}").name == "p"
