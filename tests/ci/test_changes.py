"""`envgen ci --since`, in a real repository: the jobs that a change touches, and its packages in Markdown."""

import os
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from envgen import WorkflowOptions, github_workflow, touched_jobs
from envgen.data.paths import PROFILES
from envgen.lock.changes import Change
from envgen.lock.differences import EntryChanges
from envgen.reports.changes import changes_markdown, choice_markdown
from tests.ci.github import WORKFLOW, commit, git
from tests.support import SMALL

LOCK = SMALL.with_suffix(".lock").read_text()
NEWER_LOCK = LOCK.replace('"name": "six", "version": "1.16.0"', '"name": "six", "version": "1.17.0"')
FILES = {
    "base.yaml": "platform: linux/amd64\npython: 3.7.5\npip: [six]",
    "base.lock": LOCK,
    "envs/web.yaml": "extends: ../base.yaml\nrequirements: [web.txt]\ncopy: [{from: ../site, to: /site}]",
    "envs/web.lock": LOCK,
    "envs/web.txt": "-r ../common.txt",
    "envs/train.yaml": "extends: ../base.yaml\npip: [-e ../project]\nchecks: [{script: check.py, files: [../data]}]",
    "envs/tool.yaml": "sources: {tool: {path: ../source}}\nbuilds: {tool: {patches: [fix.patch], keep: [/opt]}}",
    "envs/linked.yaml": "extends: tvm\ncopy: [{from: ../link/a.txt, to: /a}]",
    "project/pyproject.toml": "[project]\nname = 'ours'\nversion = '1'",
    "site/.dockerignore": "drafts",
    "common.txt": "idna",
    **dict.fromkeys(["site/index.html", "site/drafts/a", "site-notes/a", "project/ours.py", "source/main.c"], "text"),
    **dict.fromkeys(["envs/check.py", "envs/fix.patch", "data/a.csv", "real/a.txt", "other/a.txt"], "text"),
    **dict.fromkeys(["README.md", "vendor/envgen/a.py", WORKFLOW], "text"),
}
ALL = "linked tool train web"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A repository with one commit, and the jobs of its workflow."""
    directory = tmp_path_factory.mktemp("team")
    git(directory, "init", "--quiet")
    (directory / "link").symlink_to("real")
    commit(directory, FILES)
    git(directory, "tag", "first")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        return directory, github_workflow("envs/*.yaml", WorkflowOptions()).jobs


@pytest.fixture
def since(team, monkeypatch):
    """Gives what has been touched since the first commit, in the working directory."""
    directory, jobs = team
    monkeypatch.chdir(directory)
    git(directory, "reset", "--quiet", "--hard", "first")
    return lambda name="first", install="./vendor/envgen": touched_jobs(jobs, name, install=install, workflow=WORKFLOW)


def names(touched):
    return " ".join(job.id.partition("-")[0] for job in touched.jobs)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "", "site-notes/a": "", "poetry.lock": "", "site/drafts/a": ""}, ""),
        ({"base.yaml": "python: 3.8"}, "train web"),
        ({"base.lock": NEWER_LOCK}, "train web"),
        ({"envs/web.lock": None}, "web"),
        ({"common.txt": "certifi"}, "web"),
        ({'site/new "größe"\n.html': ""}, "web"),
        ({"site/index.html": None, "site-notes/index.html": "text"}, "web"),
        ({"site/.dockerignore": ""}, "web"),
        ({"project/ours.py": ""}, "train"),
        ({"envs/check.py": ""}, "train"),
        ({"data/a.csv": None}, "train"),
        ({"envs/fix.patch": ""}, "tool"),
        ({"source/main.c": ""}, "tool"),
        ({"real/a.txt": ""}, "linked"),
        ({"tvm.lock": LOCK}, "linked"),
        ({"envs/tool.yaml": "pip: ["}, "tool"),
        ({"envs/web.yaml": None}, "web"),
        ({WORKFLOW: ""}, ALL),
        ({".grype.yaml": ""}, ALL),
        ({"vendor/envgen/a.py": ""}, ALL),
    ],
    ids=lambda value: ascii(next(iter(value))) if isinstance(value, dict) else value,
)
def test_a_change_touches_the_jobs_that_read_its_files(since, files, expected):
    commit(Path(), files)
    assert names(since()) == expected


def test_a_link_that_moves_touches_what_is_read_through_it(since):
    os.remove("link")
    os.symlink("other", "link")
    assert since().reasons == {"linked-binary": "link changed"}


@pytest.mark.parametrize("install", ["vendor/envgen[all]", "envgen @ file:vendor/envgen"])
def test_a_vendored_envgen_is_known_however_pip_is_given_it(since, install):
    Path("vendor/envgen/a.py").write_text("")
    assert names(since(install=install)) == ALL and not since(install="git+https://git.example/envgen").jobs


def test_an_edit_that_was_reverted_counts_since_its_image_may_have_the_tag(since):
    commit(Path(), {"envs/fix.patch": ""})
    commit(Path(), {"envs/fix.patch": "text"})
    assert names(since()) == "tool" and not since("HEAD").jobs


def test_everything_runs_if_the_commit_is_unknown_or_was_forced_away(since):
    gone = commit(Path(), {"README.md": "one"})
    git(Path(), "commit", "--quiet", "--amend", "--message", "Other")
    for name in ("", "0" * 40, gone, "--all"):
        assert names(since(name)) == ALL and since(name).locks is None


def test_changed_new_renamed_and_deleted_locks(since):
    shipped = (PROFILES / "tvm.lock").read_text()
    files = {"base.lock": NEWER_LOCK, "envs/web.lock": None, "envs/site.lock": LOCK, "Cargo.lock": "version = 3"}
    commit(
        Path(), files | {"tvm.lock": shipped.replace('"name": "bash", "version": "', '"name": "bash", "version": "9')}
    )
    found = {entry.lock: (entry.state, [change.name for change in entry.changes]) for entry in since().locks}
    assert found == {"base.lock": ("changed", ["six"]), "tvm.lock": ("changed", ["bash"])}

    renamed = commit(Path())
    shutil.copy(PROFILES / "tvm.lock", "envs/tool.lock")
    commit(Path(), {"envs/site.lock": None, "base.lock": NEWER_LOCK.replace("{\n", "{\n<<<<<<< ours\n", 1)})
    touched = since(renamed)
    assert {entry.lock: entry.state for entry in touched.locks} == {
        "envs/site.lock": "deleted",
        "envs/tool.lock": "new",
    }
    assert list(touched.unreadable) == ["base.lock"]


def test_a_users_text_stays_text_in_markdown():
    text = "`` <img src=x> [a](b) | @all *c*\n# d"
    change = Change("download", text, text, text, None)
    entries = [EntryChanges(lock=text, variant="", state=state, changes=[change]) for state in ("changed", "new")]
    markdown = changes_markdown(entries, {text: text}, "read") + choice_markdown({text: text}, 2, None)
    inline = [child for token in MarkdownIt().enable("table").parse(markdown) for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not any("@" in child.content for child in inline if child.type == "text")
    assert sum(child.content == " ".join(text.split()) for child in inline) == 7


def test_twenty_locks_list_a_move_once_and_fit_a_pull_requests_body():
    moves = [Change("apt", f"package-{number}", "image", "1", "2") for number in range(2000)]
    entries = [EntryChanges(lock=f"{number}.lock", variant="", state="changed", changes=moves) for number in range(20)]
    markdown = changes_markdown(entries, {str(number): "x" * 999 for number in range(256)}, "upgraded")
    assert markdown.count("| apt `package-0` | `1` | `2` | all 20 locks that changed |") == 1
    assert len(markdown) < 65_536 and markdown.count(" more.") == 2
