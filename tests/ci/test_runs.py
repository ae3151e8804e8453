"""The jobs of a workflow that build nothing, run by tests/ci/github.py."""

from pathlib import Path

import pytest

from envgen import WorkflowOptions, github_workflow
from tests.ci.github import WORKFLOW, JobRun, chosen, commit, git
from tests.ci.test_changes import LOCK, NEWER_LOCK

PLAN, CURRENT, RESULT = "choose the images", "this workflow is up to date", "all images"
UPDATES = "envgen-lock-updates"


@pytest.fixture
def first(github):
    """The first commit, with two profiles and their workflow."""
    commit(Path(), {"envs/a.yaml": "apt: [git]", "envs/b.yaml": "apt: [make]", "envs/a.lock": LOCK})
    github_workflow("envs/*.yaml", WorkflowOptions(install="./vendor"), Path(WORKFLOW)).write(WORKFLOW)
    return commit(Path())


def on_branch(name, files):
    git(Path(), "checkout", "--quiet", "-b", name)
    commit(Path(), files)
    git(Path(), "checkout", "--quiet", "main")


def test_a_pull_request_builds_what_it_touches_and_lists_its_packages(github, first):
    on_branch("patch", {"envs/a.lock": NEWER_LOCK})
    commit(Path(), {"envs/b.yaml": "apt: [make, curl]"})
    plan = github.run("pull_request", "patch", only=["plan"])[PLAN]
    assert chosen(plan) == ["a-binary"]
    assert "| `a-binary` | `envs/a.lock changed` |" in plan.summary
    assert "| pip `six` | `1.16.0` | `1.17.0` | `envs/a.lock` |" in plan.summary


def test_a_push_makes_up_for_the_runs_that_did_not_pass(github, first):
    commit(Path(), {"envs/b.yaml": "apt: [make, curl]"})
    commit(Path(), {"README.md": "More"})
    assert chosen(github.run("push", only=["plan"])[PLAN]) == ["a-binary", "b-binary"]  # gh fails
    github.lists("run", f"{first}\n")
    assert chosen(github.run("push", only=["plan"])[PLAN]) == ["b-binary"]
    assert github.gh_calls[-1].startswith("run list --workflow envgen.yml --branch main --event push --status success")


def test_a_change_that_touches_no_image_passes_and_a_new_profile_does_not(github, first):
    on_branch("words", {"README.md": "More"})
    ran = github.run("push", "words")
    assert {name: run.passed for name, run in ran.items()} == {PLAN: True, CURRENT: True, RESULT: True}

    on_branch("third", {"envs/c.yaml": "apt: [curl]"})
    ran = github.run("pull_request", "third", only=["current", "result"])
    assert not ran[CURRENT].passed and not ran[RESULT].passed
    assert "envgen ci 'envs/*.yaml' --install" in ran[CURRENT].summary and "id: c-binary" in ran[CURRENT].summary


def test_a_workflow_that_was_printed_in_a_subdirectory_knows_that_it_is_current(github, monkeypatch):
    commit(Path(), {"envs/a.yaml": "apt: [git]"})
    monkeypatch.chdir("envs")
    text = github_workflow(Path("a.yaml").absolute(), WorkflowOptions(overrides={"env.A": "it's $(a)"})).text
    commit(github.repository, {WORKFLOW: text})
    current = github.run("schedule", only=["current"])[CURRENT]
    assert current.passed and str(github.repository) not in text, current.log


@pytest.mark.parametrize(
    ("event", "branch", "job"),
    [
        ("pull_request", "main", "a"),
        ("push", "other", "a"),
        ("workflow_dispatch", "other", "a"),
        ("push", "main", "publish a"),
        ("workflow_dispatch", "main", "publish a"),
        ("schedule", "main", "publish a"),
    ],
)
def test_only_the_default_branch_publishes(github, first, monkeypatch, event, branch, job):
    git(Path(), "branch", "other")
    monkeypatch.setattr(github, "_job", lambda *arguments: JobRun(Path()))
    plan = {"outputs": {"jobs": '[{"id": "a"}]'}}
    assert list(github.run(event, branch, only=["image", "publish"], given={"plan": plan})) == [job]


def test_a_cancelled_job_fails_the_result_and_the_pull_request_of_updates_hears_of_it(github, first):
    git(Path(), "branch", UPDATES)
    for result, state in {"cancelled": "failure", "success": "success"}.items():
        ran = github.run("workflow_dispatch", UPDATES, only=["result", "report"], given={"image": {"result": result}})
        assert ran[RESULT].passed == (state == "success")
        assert f"statuses/{first} -f context=all images -f state={state} " in github.gh_calls[-1]


def test_one_pull_request_gets_the_locks_and_nothing_else(github, first):
    (proposal := github.directory / "artifacts/lock-updates").mkdir()
    Path("envs/a.lock").write_text(NEWER_LOCK)
    Path("envs/b.yaml").write_text("run: [something else]")
    (proposal / "locks.patch").write_text(git(Path(), "diff") + "\n")
    for listed, call in {"": f"pr create --head {UPDATES} --base main", "12\n": "pr edit 12 --body-file"}.items():
        github.lists("pr", listed)
        upgrade = {"result": "failure", "outputs": {"changed": "true"}}
        (run,) = github.run("schedule", only=["propose"], given={"upgrade": upgrade}).values()
        assert run.passed, run.log
        assert (
            github.gh_calls[-2].startswith(call) and github.gh_calls[-1] == f"workflow run envgen.yml --ref {UPDATES}"
        )
        assert git(Path(), "diff", "--name-only", f"main..{UPDATES}") == "envs/a.lock"
        assert git(Path(), "rev-parse", f"{UPDATES}^") == first
    assert not github.run("schedule", only=["propose"], given={"upgrade": {"outputs": {"changed": "false"}}})
