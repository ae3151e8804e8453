"""Models in `add`, `remove`, `tree` and `lock --upgrade-package`."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from envgen import InputError, add_packages, load_profile, lock_profile, package_tree, remove_packages
from envgen.fetch.data import fetch_model
from envgen.fetch.fetcher import Fetcher
from envgen.store import Store
from tests.api.editing import HEAD
from tests.hub import TOKEN, serving_hub
from tests.support import envgen


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving_hub(monkeypatch, tmp_path / "hf") as running:
        yield running


def files(weights):
    return {"config.json": b"{}", "model.safetensors": weights}


def commits():
    return {model.repo: model.commit for model in lock_profile(".").models}


def test_a_model_is_added_upgraded_and_removed(project, hub):
    first = {repo: hub.publish(repo, files(b"old")) for repo in ("o/a", "o/b")}
    project.start("")
    before = project.files()
    add_packages(".", ["o/a", "o/b"], kind="model")
    assert project.text == "models:\n  - o/a\n  - o/b\n" and commits() == first
    assert package_tree(".", why="o/a").packages["model:o/a"].size == len(b"{}old")
    second = {repo: hub.publish(repo, files(b"newer")) for repo in first}
    lock_profile(".", upgrade_packages="o/a")
    assert commits() == {"o/a": second["o/a"], "o/b": first["o/b"]}
    add_packages(".", f"o/a@{first['o/a']}", kind="model")
    assert commits() == first
    remove_packages(".", ["o/a", "O/B"])
    assert project.files() == before


def test_a_parents_model_is_not_removed(project, hub):
    hub.publish("o/a", files(b"old"))
    (project.path / "parent.yaml").write_text("models: [o/a]\n")
    project.start("extends: parent.yaml\n")
    with pytest.raises(InputError, match=r"parent\.yaml:1: cannot take out o/a"):
        remove_packages(".", "o/a")


def test_a_found_profile_gets_a_private_model_only_on_the_users_word(project, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.private |= {"o/a", "o/b", "o/c"}
    for repo in hub.private:
        hub.publish(repo, files(b"ours"))
    with pytest.raises(InputError, match=r"(?s)private model o/a with your token.*--trust"):
        project.start("models: [o/a]\n")
    assert not hub.downloaded
    lock_profile(load_profile(".", trust=True))
    add_packages(".", "o/b", kind="model")
    assert commits().keys() == {"o/a", "o/b"}
    with pytest.raises(InputError, match="private model o/c"):
        project.start("models: [o/a, o/b, o/c]\n")
    assert len(lock_profile("envgen.yaml").models) == 3


def test_a_found_lock_gets_no_private_model_without_trust(project, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.private.add("o/private")
    for repo in ("o/private", "o/public"):
        hub.publish(repo, files(os.urandom(8).hex().encode()))
    Path("envgen.yaml").write_text(f"{HEAD}models: [o/private, o/public]\n")
    private, public = lock_profile("envgen.yaml").models

    def fetch(pin, trust=False):
        with closing(Fetcher(load_profile(".", trust=trust), Store())) as fetcher:
            return fetch_model(pin, fetcher)

    assert fetch(public)
    with pytest.raises(InputError, match="private model o/private with your token"):
        fetch(private)
    assert fetch(private, trust=True)


def test_removing_a_model_keeps_the_check_of_its_owners_module(project, hub):
    hub.publish("ours/a", files(b"old"))
    project.start("models: [ours/a]\nchecks: [{import: ours}]\n")
    remove_packages(".", "ours/a")
    assert project.text == "checks: [{import: ours}]\n"


@pytest.mark.parametrize("line", ["remove o/", "tree --why o/"])
def test_the_shell_is_offered_models(project, hub, line):
    hub.publish("o/a", files(b"old"))
    project.start("models: [o/a]\n")
    shell = {"_ENVGEN_COMPLETE": "complete_bash", "COMP_WORDS": f"envgen {line}", "COMP_CWORD": len(line.split())}
    assert envgen(env=shell).stdout.split() == ["o/a"]
