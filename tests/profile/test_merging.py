"""extends, routes, variables and --set."""

import jsonschema
import pytest
import yaml

from envgen.data.paths import PROFILES
from envgen.lock.request import inputs_hash
from envgen.profile import load_profile
from envgen.profile.export import profile_yaml, settings_of
from envgen.profile.finding import builtin_names
from envgen.profile.schema import profile_schema


def test_a_childs_package_replaces_its_parents_as_pip_compares_names(load):
    parent = {"a.yaml": "pip: [torch==1.4.0, pyyaml==3.13, typing_extensions==3.7, six]"}
    profile = load("extends: a.yaml\npip: [Torch == 1.5.0, PyYAML>5, Typing.Extensions>4]", parent)
    assert profile.pip == ("six", "Torch==1.5.0", "PyYAML>5", "Typing.Extensions>4")


def test_several_parents_apply_in_order_and_a_shared_one_once(load):
    files = {
        "root.yaml": "run: [root]\nenv: {A: root, B: root}\npaths: {PATH: /root}",
        "sub/left.yaml": "extends: ../root.yaml\nrun: [left]\nenv: {A: left}\ncopy: [{from: f, to: /f}]",
        "sub/f": "",
        "right.yaml": "extends: root\nrun: [right]\npaths: {PATH: /right}",
    }
    profile = load("extends: [sub/left.yaml, right.yaml]\nrun: [child]", files)
    assert profile.run == ("root", "left", "right", "child")
    assert profile.env == {"A": "left", "B": "root"}
    assert profile.paths == {"PATH": ("/right", "/root")}
    assert profile.copy[0].origin.endswith("/sub/f")


def test_a_cycle_is_named(refusal):
    message = refusal("extends: a.yaml", {"a.yaml": "extends: b.yaml", "b.yaml": "apt: []\nextends: a.yaml"})
    assert message.startswith("b.yaml:2:") and "a.yaml -> b.yaml -> a.yaml" in message


def test_a_named_check_replaces_its_parents(load):
    parent = {"a.yaml": "checks: [{name: x, command: old}, {import: os}]"}
    profile = load("extends: a.yaml\nchecks: [{name: x, command: new}, {import: os}]", parent)
    assert [(check.title, check.command) for check in profile.checks] == [("x", "new"), ("import os", None)]


SWITCHES = """
vars:
  cuda: {default: off, choices: [on, off]}
  greeting: hello
env: {GREETING: "${{ greeting }} ${{ route }}"}
when:
  cuda=on, route!=source: {conda: [cudatoolkit]}
routes:
  source: {apt: [gcc]}
  binary: {pip: [torch==1.5.0]}
"""


def test_routes_and_variables(load):
    assert (load(SWITCHES).route, load(SWITCHES).pip, load(SWITCHES).conda) == ("binary", ("torch==1.5.0",), ())
    changed = load(SWITCHES, overrides={"cuda": "TRUE", "greeting": "$x", "python": "3.8", "env.A": "1"})
    assert (changed.conda, changed.python) == (("cudatoolkit",), "3.8")
    assert changed.env == {"GREETING": "$x binary", "A": "1"}
    source = load(SWITCHES, route="source", overrides={"cuda": "on"})
    assert (source.apt, source.pip, source.conda) == (("gcc",), (), ())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"route": "sorce"}, "did you mean source"),
        ({"overrides": {"cdua": "on"}}, "did you mean cuda"),
        ({"overrides": {"cuda": "maybe"}}, "on, off"),
        ({"overrides": {"platform": "linux/mips"}}, "linux/arm64"),
    ],
)
def test_bad_choices_list_the_good_ones(refusal, options, said):
    assert said in refusal(SWITCHES, **options)


def test_a_mirror_keeps_a_sources_pin_and_another_file_drops_it(load):
    text = f"sources: {{a: {{archive: 'https://one.example/a-1.tgz', sha256: {'a' * 64}}}}}"
    assert load(text, overrides={"a": "https://two.example/x/a-1.tgz"}).sources["a"].sha256 == "a" * 64
    assert load(text, overrides={"a": "https://two.example/a-2.tgz"}).sources["a"].sha256 is None


@pytest.mark.parametrize("name", builtin_names())
def test_a_flattened_profile_loads_to_the_same(tmp_path, name):
    for route in load_profile(name).routes:
        profile = load_profile(name, route=route)
        (tmp_path / "flat.yaml").write_text(profile_yaml(profile))
        again = load_profile(tmp_path / "flat.yaml")
        assert (settings_of(again), again.route, inputs_hash(again)) == (
            settings_of(profile),
            route,
            inputs_hash(profile),
        )


def test_the_schema_accepts_every_builtin_file_and_refuses_an_unknown_key():
    jsonschema.Draft202012Validator.check_schema(profile_schema())
    validator = jsonschema.Draft202012Validator(profile_schema())
    paths = [*PROFILES.glob("*.yaml"), *PROFILES.glob("parts/*.yaml")]
    assert PROFILES / "gpu-dump.yaml" in paths
    for path in paths:
        assert [error.message for error in validator.iter_errors(yaml.safe_load(path.read_text()))] == [], path
    assert validator.is_valid({"python": 3.7, "extends": ["a"], "checks": [{"command": ["sh"], "needs": "npu"}]})
    assert not validator.is_valid({"pyhton": "3.7"})
    assert not validator.is_valid({"checks": [{"import": "a", "command": "b"}]})
