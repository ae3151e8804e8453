"""Several profiles in one `build`."""

import json

import pytest

from envgen.errors import InputError
from envgen.profile.patterns import expand_profiles
from tests.images import bare_profile, images_of, tag_of
from tests.support import PREFIX, envgen


def test_patterns_match_built_in_names_and_files_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("tvm-v0.10.yaml", "tvm-v0.2.yaml", "tvm-v0.2.lock", "odd[1].yaml", "v9.yml", "v10.yml"):
        (tmp_path / name).touch()
    found = expand_profiles(["tvm-v0.2", "TVM-v0.[1-3]", "tvm-v0.2*", "v*", "odd[1].yaml"])
    assert found == ["tvm-v0.2", "tvm-v0.1", "tvm-v0.3", "v9.yml", "v10.yml", "odd[1].yaml"]
    with pytest.raises(InputError, match="no profile matches"):
        expand_profiles(["nothing-*"])


def test_one_tag_for_several_is_refused():
    assert "cannot share one tag" in envgen("build", "tvm-*", "--tag", "mine", code=2).stderr


def test_it_goes_on_past_every_kind_of_failure(engine, tmp_path):
    texts = ["pyhton: 3", "run: ['exit 7']", "checks: [{name: shell, command: 'false'}]"]
    paths = [bare_profile(tmp_path, text, f"{PREFIX}many{number}") for number, text in enumerate(texts)]
    paths.append(bare_profile(tmp_path, name=f"{PREFIX}many3"))
    lines = [json.loads(line) for line in envgen("build", "*.yaml", "--json", cwd=tmp_path, code=4).stdout.splitlines()]
    assert [line["profile"] for line in lines] == [path.stem for path in paths]
    assert [(line["ok"], line.get("exit_code")) for line in lines] == [
        (False, 2),
        (False, 4),
        (False, None),
        (True, None),
    ]
    assert list(images_of(engine, paths[3]).values()) == [[tag_of(paths[3])]]

    table = envgen("build", paths[0], *paths[2:], code=2).stdout.splitlines()[-4:]
    assert [line.split()[1:] for line in table] == [
        ["result", "shell"],
        ["error", "(exit", "2)", "-"],
        ["failed", "failed"],
        ["verified", "passed"],
    ]
