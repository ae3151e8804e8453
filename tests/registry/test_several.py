"""`push` and `pull` of several profiles and names."""

import json

import pytest

import envgen as api
from envgen.profile.patterns import expand_profiles
from envgen.registry.claims import TagClaims
from tests.images import images_of, tag_of
from tests.registry.test_publishing import remove_images
from tests.registry.tiny import tiny_profile
from tests.support import envgen


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_patterns_stand_for_profiles_and_never_for_images():
    names = ["[::1]:5000/team/one:1", "tf-1.6-g*", "host.test/two", "tf-1.6-gpu"]
    assert expand_profiles(names) == ["[::1]:5000/team/one:1", "tf-1.6-gpu", "host.test/two"]


@pytest.mark.parametrize("flag", ["--digest", "--tag"])
def test_an_option_for_one_image_is_refused_for_several(flag, stand_in):
    done = envgen("pull", "tvm-v0.*", "--registry", stand_in.host, flag, "a" * 64, code=2)
    assert f"{flag}: is for one image, and 9 were named" in done.stderr and not stand_in.requests


def test_two_profiles_of_one_name_cannot_share_a_readable_tag(tmp_path):
    def profile(file, text):
        (tmp_path / file).write_text(text)
        return api.load_profile(tmp_path / file)

    first, claims = profile("a.yaml", "name: Our Stack\nregistry: one.test"), TagClaims()
    namesake = profile("b.yaml", "name: our-stack\nregistry: one.test")
    claims.for_push(first, None, ["1.0"])
    claims.for_push(first, None, ["1.0"])
    claims.for_push(namesake, None, [])
    claims.for_push(profile("c.yaml", "name: our-stack\nregistry: other.test"), None, ["1.0"])
    with pytest.raises(api.InputError, match=r"b.yaml: would take the tag one.test/our-stack:1.0 from .*a.yaml"):
        claims.for_push(namesake, None, ["1.0"])


@pytest.mark.slow
def test_a_family_is_pushed_and_pulled_past_a_failure(engine, registry, tmp_path):
    paths = sorted(tiny_profile(engine, tmp_path, f"registry: {registry}/family") for _ in range(3))
    first, unbuilt, last = paths
    pattern, names = tmp_path / "*.yaml", [f"{registry}/family/{path.stem}" for path in paths]
    for path in (first, last):
        api.build_image(path)
    pushed = {one["profile"]: one for one in lines_of(envgen("push", pattern, "-t", "latest", "--json", code=3))}
    assert pushed[unbuilt.stem]["exit_code"] == 3
    assert all({"image", "tag latest"} <= set(pushed[path.stem]["new"]) for path in (first, last))

    api.build_image(unbuilt)
    said = envgen("push", *paths, "-t", "latest").stdout
    assert [line.split()[1] for line in said.splitlines() if line.startswith("new: ")] == [
        "nothing;",
        "image,",
        "nothing;",
    ]

    for path in paths:
        remove_images(engine, path)
    pulled = lines_of(envgen("pull", names[0], f"{names[1]}:absent", last, "--locked", "--json", code=3))
    assert [one["ok"] for one in pulled] == [True, False, True] and "one of its tags" in pulled[1]["error"]
    assert [list(images_of(engine, path).values()) for path in paths] == [
        [[f"{names[0]}:latest"]],
        [],
        [[tag_of(last)]],
    ]
    assert len(lines_of(envgen("pull", pattern, "--json"))) == 3


@pytest.mark.slow
def test_namesakes_and_several_platforms(engine, registry, tmp_path):
    (tmp_path / "other").mkdir()
    one, two = tiny_profile(engine, tmp_path), tiny_profile(engine, tmp_path)
    namesake = tiny_profile(engine, tmp_path / "other", "env: {OTHER: 1}", name=one.stem)
    for platform in ("linux/arm64", "linux/amd64"):
        envgen("build", one, two, namesake, "--platform", platform)
    there = ("--registry", registry, "--json")
    both = ("--platform", "linux/amd64,linux/arm64")
    pushed = lines_of(envgen("push", one, namesake, two, *there, *both, "--tag", "1.0", code=2))
    assert "would take the tag" in pushed[1]["error"]
    assert all("index" in index["new"] and len(index["images"]) == 2 for index in (pushed[0], pushed[2]))
    assert api.pull_by_name(pushed[0]["tags"][0]).report.digest == pushed[0]["images"]["linux/amd64"]["digest"]

    assert f"has moved; it was {pushed[0]['digest']}" in envgen("push", namesake, *there, "--tag", "1.0").stderr
    assert f"takes the tag {tag_of(one)}" in envgen("pull", one, namesake, *there).stderr
