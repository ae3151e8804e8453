"""An operator of the profile's own, before anything runs: what is refused, and where its files count."""

import sys

import pytest
import yaml

from envgen import load_profile, show_profile, verify_python
from envgen.errors import InputError
from envgen.local.files import local_files
from envgen.profile.export import host_paths, settings_of
from envgen.profile.trust import permissions_needed
from envgen.registry.checks import carried_checks, checks_attachment
from envgen.store import Store
from envgen.text.urls import file_name
from envgen.verify.chosen import with_only_ops
from envgen.verify.verdict import check_files
from tests.verify.frameworks import rows_of

OURS = "def Fused(x):\n    return x + x\n\ndef plain(x):\n    return 2 * x\n"
BOTH = "op: ours.py:Fused, reference: ours.py:plain, framework: numpy"


def write(directory, check=BOTH, source=OURS, more=""):
    directory.mkdir(exist_ok=True)
    (directory / "ours.py").write_bytes(source if isinstance(source, bytes) else source.encode())
    (directory / "envgen.yaml").write_text(f"checks:\n  - {{{check}}}\n{more}")
    return directory / "envgen.yaml"


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (BOTH.replace("op: ours", "op: ourz"), r"there is no file \S+ourz.py.*did you mean ours.py"),
        (BOTH.replace("Fused", "fused"), "has no function fused.*did you mean Fused"),
        (BOTH.replace("plain", "x"), "has no function x"),
        (BOTH.replace("plain", "Fused"), "is its own reference"),
        (BOTH.replace("ours.py:plain", "./sub/../ours.py:Fused"), "is its own reference"),
        ("op: ours.py:Fused, framework: numpy", "has no `reference`"),
        ("op: ours.py:Fused, reference: ours.py:plain", "op ours.py:Fused has no framework"),
        ("op: add, reference: ours.py:plain, framework: numpy", "`reference` does not apply to the built-in op add"),
        ("op: add, files: ours.py, framework: numpy", "`files` does not apply to the built-in op add"),
        ("import: numpy, reference: ours.py:plain", "`reference` does not apply to `import`"),
        (BOTH.replace("ours.py:Fused", "ours.py"), "does not name a function in a file"),
        (BOTH.replace("ours.py:Fused", "ours:Fused"), "does not name a function in a file"),
        (BOTH.replace("ours.py:plain", "plain"), "reference 'plain' does not name a function"),
        (BOTH.replace("ours.py:Fused", r"'C:\work\ours.py:Fused'"), "C:/work/ours.py is a path on Windows"),
        (BOTH.replace("numpy", "tvm"), "cannot be for tvm.*torch, tensorflow, jax, numpy"),
        (f"{BOTH}, data: ours.py", "list it under `files`"),
        (f"{BOTH}, inputs: {{range: [3, 1]}}", "is not a range"),
        (f"{BOTH}, inputs: {{range: [0, inf]}}", "is not a range"),
        (f"{BOTH}, inputs: {{range: [0, 1e6]}}", "float16 cannot hold 1e6"),
        (f"{BOTH}, inputs: {{range: 3}}", "is not a range"),
        (f"{BOTH}, inputs: {{shape: 3x5}}", "is not the size of an axis"),
        (f"{BOTH}, inputs: {{shape: [0]}}", "is not the size of an axis"),
        (f"{BOTH}, inputs: {{shape: [9999, 9999]}}", "past the limit"),
        (f"{BOTH}, inputs: [{{shape: [3]}}, {{}}]", "only some of `inputs` have a shape"),
        (f"{BOTH}, inputs: {{types: flaot32}}", "did you mean float32"),
        (f"{BOTH}, inputs: [{{types: float16}}, {{types: float32}}]", "no type in common"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, check, said):
    with pytest.raises(InputError, match=f"(?s)envgen.yaml:2: .*{said}"):
        load_profile(write(tmp_path, check))


def test_a_file_in_utf_16_is_refused(tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        load_profile(write(tmp_path, source=OURS.encode("utf-16")))


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + OURS.replace("\n", "\r\n"),
        "print 'Python 2'",
        "from elsewhere import *",
        "try:\n    from fast import Fused\nexcept ImportError:\n    Fused = None\nplain = abs",
        OURS + "raise SystemExit('never run on the host')",
    ],
)
def test_a_file_that_may_have_the_functions_is_left_to_the_image(tmp_path, source):
    assert load_profile(write(tmp_path, source=source)).checks[0].title == "numpy ours.py:Fused"


def test_paths_are_the_parents_and_none_reaches_the_image(tmp_path):
    write(tmp_path / "parent", BOTH + ", inputs: {shape: [n, 3], range: [-1, 1], types: [FP16], gradient: no}")
    (tmp_path / "child.yaml").write_text("extends: parent/envgen.yaml")
    profile = load_profile(tmp_path / "child.yaml")
    assert host_paths(profile) == [str(tmp_path / "parent/ours.py")] == list(set(check_files(profile)))
    inputs = [{"shape": ["n", "3"], "range": ["-1", "1"], "types": ["float16"], "gradient": False}]
    assert settings_of(profile, file_name)["checks"] == [{**yaml.safe_load(f"{{{BOTH}}}"), "inputs": inputs}]
    (tmp_path / "shown.yaml").write_text(show_profile(profile))
    assert load_profile(tmp_path / "shown.yaml").checks == profile.checks


def test_a_profile_that_was_found_needs_trust_to_run_its_code_here_or_to_read_elsewhere(tmp_path):
    project = write(tmp_path / "project").parent
    assert not permissions_needed(load_profile(project))
    with pytest.raises(InputError, match="outside a container"):
        verify_python(project, sys.executable)
    (tmp_path / "private.py").write_text(OURS)
    write(project, BOTH.replace("ours.py:plain", "../private.py:plain"))
    assert f"read {tmp_path / 'private.py'}" in permissions_needed(load_profile(project))


def test_the_files_travel_with_a_pushed_image(tmp_path):
    profile = load_profile(write(tmp_path / "theirs", BOTH + ", inputs: {shape: [3], types: float32}"))
    with local_files(profile, Store()) as files:
        attachment = checks_attachment(profile, files)
    (tmp_path / "theirs/ours.py").unlink()
    settings = settings_of(profile, file_name)
    carried = carried_checks("theirs", settings, attachment.content, tmp_path, "host.test/theirs:1")
    assert [(row.name, row.status) for row in rows_of(carried.profile)] == [("numpy ours.py:Fused float32", "passed")]

    (tmp_path / "bare").mkdir()
    _, skipped = carried_checks("theirs", settings, None, tmp_path / "bare", "host.test/theirs:1")
    assert [(row.name, row.status) for row in skipped] == [("numpy ours.py:Fused", "skipped")]


def test_a_pulled_check_takes_no_file_of_this_machine(tmp_path):
    path = write(tmp_path / "private").with_name("ours.py")

    def carried(op, reference):
        check = {op: f"{path}:Fused", reference: f"{path}:plain", "framework": "numpy"}
        return carried_checks("theirs", {"checks": [check]}, None, tmp_path, "host.test/theirs:1")

    assert not carried("op", "reference").profile.checks
    with pytest.raises(InputError, match="did not come with the image"):
        carried("Op", "Reference")


def test_op_chooses_it_by_name_and_as_one_of_all(tmp_path):
    profile = load_profile(write(tmp_path, BOTH + ", needs: cuda"))

    def chosen(*ops):
        return [(check.title, check.needs) for check in with_only_ops(profile, ops).checks]

    assert chosen("Fused") == chosen("ours.py:Fused", "Fused") == [("numpy ours.py:Fused", "cuda")]
    assert chosen("add") == [("numpy add", None)]
    assert chosen("all") == [("numpy all", None), ("numpy ours.py:Fused", "cuda")]
    with pytest.raises(InputError, match="did you mean Fused"):
        chosen("Fuzed")
