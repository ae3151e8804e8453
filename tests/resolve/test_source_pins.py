"""Git sources in the lock. None of this needs an engine."""

import json

import pytest

from tests.profiles.sources.standins import LOCAL_GIT, commit, git
from tests.support import envgen

BUILD = "builds: {tool: {steps: [cp -r . /opt/tool], keep: [/opt/tool]}}\n"


def locked(profile, *options):
    """The pin of the source `tool`, after `envgen lock`, and what the command said."""
    done = envgen("lock", profile, *options, env=LOCAL_GIT)
    entries = json.loads(profile.with_suffix(".lock").read_text())["entries"]
    (entry,) = [entry for entry in entries if bool(entry.get("set")) == bool(options)]
    return entry["sources"][0], done.stderr


@pytest.fixture
def twins(tmp_path):
    """A repository where v1 is both an annotated tag and a branch, and the commit of each."""
    repository = tmp_path / "tool"
    tagged = commit(repository, {"version": "tag"})
    git(repository, "tag", "--annotate", "--message", "One", "v1")
    newer = commit(repository, {"version": "branch"})
    git(repository, "branch", "v1")
    return repository, {"tag": tagged, "branch": newer}


@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_a_tag_and_a_branch_of_one_name_are_told_apart(tmp_path, twins, kind, profile_of):
    repository, commits = twins
    profile = profile_of(BUILD + f"sources: {{tool: {{git: '{repository.as_uri()}', {kind}: v1}}}}")
    assert locked(profile)[0]["commit"] == commits[kind]


def test_a_pin_outlasts_a_moved_tag_until_upgrade(tmp_path, twins, profile_of):
    repository, commits = twins
    profile = profile_of(BUILD + f"sources: {{tool: {{git: '{repository.as_uri()}', tag: v1}}}}")
    locked(profile)
    git(repository, "tag", "--force", "v1", commits["branch"])
    assert locked(profile)[0]["commit"] == commits["tag"]
    envgen("lock", profile, "--upgrade", env=LOCAL_GIT)
    assert commits["branch"] in profile.with_suffix(".lock").read_text()


def test_a_source_out_of_reach_is_left_unresolved_and_a_mirror_pins_it(tmp_path, twins, profile_of):
    repository, commits = twins
    profile = profile_of(BUILD + f"sources: {{tool: {{git: '{tmp_path.as_uri()}/gone', tag: v1}}}}")
    pin, said = locked(profile)
    assert "commit" not in pin
    assert "source tool is left unresolved" in said
    assert locked(profile, "--set", f"tool={repository.as_uri()}")[0]["commit"] == commits["tag"]
