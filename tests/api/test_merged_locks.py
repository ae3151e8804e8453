"""`lock` on a file in which git has left conflict markers."""

import subprocess
from pathlib import Path

import pytest

from envgen import InputError, check_lock, load_profile, lock_profile
from envgen.lock.file import own_entries, read_lock
from tests.api.editing import HEAD
from tests.support import envgen, program

LOCK = Path("envgen.lock")


def branch(project, start, text, upgrade=()):
    """The lock that one side makes from `start`."""
    LOCK.write_bytes(start)
    project.start(text)
    lock_profile(".", upgrade_packages=upgrade)
    return LOCK.read_bytes()


def merge(ours, ancestor, theirs, text, *options):
    """Have git merge the locks, and write the profile as a person would merge it."""
    for path, content in ((LOCK, ours), (Path("ancestor"), ancestor), (Path("theirs"), theirs)):
        path.write_bytes(content)
    done = subprocess.run([program("git"), "merge-file", *options, LOCK, "ancestor", "theirs"])
    assert done.returncode > 0 and "<<<<<<<" in LOCK.read_text()
    Path("envgen.yaml").write_text(HEAD + text)


@pytest.fixture
def start(project):
    for name in ("alpha", "lib", "mid", "zeta"):
        project.publish(name, "1")
    project.start("pip: [lib]\n")
    return LOCK.read_bytes()


@pytest.mark.parametrize(("options", "saved"), [((), "utf-8"), (("--diff3", "--marker-size=12"), "utf-16")])
def test_c4_both_sides_keep_what_they_chose(project, start, options, saved):
    ours = branch(project, start, "pip: [alpha, lib]\n")
    project.publish("lib", "2")
    theirs = branch(project, start, "pip: [lib, zeta]\n", upgrade="lib")
    for name in ("alpha", "lib", "zeta"):
        project.publish(name, "3")
    merge(ours, start, theirs, "pip: [alpha, lib, zeta]\n", *options)
    LOCK.write_bytes(LOCK.read_text().replace("\n", "\r\n").encode(saved))
    assert check_lock(".").reason.startswith("holds an unfinished merge, from line")
    lock_profile(".")
    assert project.versions() == {"alpha": "1", "lib": "2", "zeta": "1"} and check_lock(".")
    assert read_lock(LOCK).entries[0].parts == lock_profile(".").parts


def test_the_older_choice_stays_where_the_newer_does_not_fit(project, start):
    project.publish("capping", "1", "lib<3")
    ours = branch(project, start, "pip: [capping, lib]\n")
    project.publish("lib", "2")
    project.publish("lib", "3")
    theirs = branch(project, start, "pip: [lib, mid]\n", upgrade="lib")
    merge(ours, start, theirs, "pip: [capping, lib, mid]\n")
    lock_profile(".")
    assert (
        project.versions() == {"capping": "1", "lib": "1", "mid": "1"} and "cannot take pip lib 1 -> 3" in project.said
    )


@pytest.mark.parametrize(("in_git", "kept"), [(True, "1"), (False, "2")])
def test_git_shows_which_side_took_a_package_back(project, start, in_git, kept):
    def git(*words, check=True):
        person = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run([program("git"), *person, *words], check=check, capture_output=True)

    def commit(content):
        LOCK.write_bytes(content)
        git("add", LOCK)
        git("commit", "--message", "lock")

    project.publish("lib", "2")
    ancestor = branch(project, start, "pip: [lib]\n", upgrade="lib")
    ours, theirs = branch(project, ancestor, "pip: [lib, mid]\n"), branch(project, start, "pip: [alpha, lib]\n")
    git("init", "--initial-branch", "ours")
    commit(ancestor)
    git("switch", "--create", "theirs")
    commit(theirs)
    git("switch", "ours")
    commit(ours)
    git("-c", "merge.conflictStyle=merge", "merge", "theirs", check=False)
    if not in_git:
        git("add", LOCK)
    Path("envgen.yaml").write_text(f"{HEAD}pip: [alpha, lib, mid]\n")
    lock_profile(".")
    assert project.versions() == {"alpha": "1", "lib": kept, "mid": "1"}


def test_a_package_that_the_merged_profile_drops_goes(project, start):
    ours, theirs = (branch(project, start, f"pip: [{name}, lib]\n") for name in ("alpha", "zeta"))
    merge(ours, start, theirs, "pip: [alpha, lib]\n")
    lock_profile(".")
    assert project.versions() == {"alpha": "1", "lib": "1"}


def test_a_lock_that_cannot_be_resolved_keeps_its_markers(project, start):
    ours, theirs = (branch(project, start, f"pip: [{name}, lib]\n") for name in ("alpha", "zeta"))
    merge(ours, start, theirs, "pip: [alpha, lib==9, zeta]\n")
    before = project.files()
    with pytest.raises(InputError):
        lock_profile(".")
    assert "unfinished merge" in envgen("build", "--locked", code=2).stderr and project.files() == before


def test_another_entry_keeps_both_sides_choices_until_it_is_locked(project, start):
    def other():
        return load_profile(".", overrides={"python": "3.7"})

    def both(name):
        branch(project, ancestor, f"pip: [{name}, lib]\n")
        lock_profile(other())
        return LOCK.read_bytes()

    lock_profile(other())
    ancestor = LOCK.read_bytes()
    merge(both("alpha"), ancestor, both("zeta"), "pip: [alpha, lib, zeta]\n")
    project.publish("zeta", "2")
    lock_profile(".")
    assert "--set python=3.7` updates it" in project.said and len(own_entries(other())) == 2
    assert not check_lock(other())
    assert {one.name: one.version for one in lock_profile(other()).select("pip")} == project.versions()


@pytest.mark.parametrize(
    ("lost", "said"), [(">>>>>>> theirs\n", "do not pair up"), ('"packages": [', "one side of it")]
)
def test_a_merge_that_was_half_mended_by_hand_is_named(project, start, lost, said):
    ours, theirs = (branch(project, start, f"pip: [{name}, lib]\n") for name in ("alpha", "zeta"))
    merge(ours, start, theirs, "pip: [alpha, lib, zeta]\n")
    LOCK.write_text(LOCK.read_text().replace(lost, "", 1))
    with pytest.raises(InputError, match=rf"(?s)envgen.lock:\d+: .*{said}.*git checkout --merge"):
        lock_profile(".")


def test_a_profile_with_markers_is_the_users_to_merge(project):
    Path("envgen.yaml").write_text(f"{HEAD}<<<<<<< HEAD\npip: [alpha]\n=======\npip: [zeta]\n>>>>>>> other\n")
    with pytest.raises(InputError, match=r"envgen\.yaml:3: holds an unfinished merge"):
        lock_profile(".")
