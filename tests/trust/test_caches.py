"""A layer is filed under the bytes that went into it, and a verdict is reused only while it holds."""

import os

import pytest

import envgen as api
from tests.images import PASSING, bare_profile
from tests.servers import wheel
from tests.support import output_of, report_of, small_profile
from tests.trust.conftest import write

pytestmark = pytest.mark.engine


class Editor(api.Listener):
    """Saves a file as soon as the build starts a task whose name holds `moment`."""

    def __init__(self, path, text, moment):
        self.path, self.text, self.moment, self.saved = path, text, moment, False

    def started(self, task, total):
        if self.moment in task and not self.saved:
            self.saved = True
            self.path.write_text(self.text)


def test_t3_a_file_saved_during_a_build_misleads_no_later_one(engine, tmp_path, mirror):
    """The download of a wheel holds the build up between hashing the file and reading it."""
    original = os.urandom(8).hex()
    name, content = wheel(f"w{original}", "1")
    mirror.files[f"/{name}"] = content
    (tmp_path / "data").write_text(original)
    path = small_profile(tmp_path, f"pip: ['{mirror.url}/{name}']\ncopy: [{{from: data, to: /data}}]")
    with api.listening(editor := Editor(tmp_path / "data", "saved meanwhile", "unpack pip")):
        during = api.build_image(path, verify=False).image
    assert editor.saved and output_of(engine, during, "cat", "/data") == "saved meanwhile"
    assert api.verify_image(path).image == during

    (tmp_path / "data").write_text(original)
    assert output_of(engine, api.build_image(path, verify=False).image, "cat", "/data") == original


def test_t3_a_script_saved_while_the_checks_start_does_not_pass_for_the_one_before(tmp_path):
    (tmp_path / "check.sh").write_text("exit 1")
    path = bare_profile(tmp_path, "checks: [{script: check.sh}]")
    with api.listening(editor := Editor(tmp_path / "check.sh", "exit 0", "run 1 check")):
        api.build_image(path)
    (tmp_path / "check.sh").write_text("exit 1")
    assert editor.saved and not api.build_image(path).ok


def test_t4_with_mounts_the_checks_always_run_again(tmp_path):
    write(tmp_path, {"shared/state": "good"})
    for directory in (tmp_path, tmp_path / "shared"):
        directory.chmod(0o755)
    path = bare_profile(
        tmp_path, f"mounts: ['{tmp_path}/shared:/shared']\nchecks: [{{command: grep good /shared/state}}]"
    )
    assert api.build_image(path).verified
    (tmp_path / "shared/state").write_text("bad")
    assert not api.build_image(path).ok


def test_t4_a_verdict_is_reused_only_under_the_same_conditions(tmp_path, monkeypatch):
    path = bare_profile(tmp_path)
    reused = [api.build_image(path, offline=offline).reused for offline in (True, True, False, False, True)]
    assert reused == [False, True, False, True, True]
    monkeypatch.setenv("ENVGEN_CHECK_MEMORY", "1g")
    assert not api.build_image(path).reused


def test_t4_checks_that_used_the_network_run_again(tmp_path):
    path = bare_profile(tmp_path, "checks: [{command: [bash, -c, 'echo > /dev/udp/127.0.0.1/9']}]")
    assert [api.build_image(path).reused for _ in range(2)] == [False, False]


@pytest.mark.slow
def test_a_build_runs_again_when_a_directory_among_its_files_is_renamed(engine, tmp_path):
    write(tmp_path, {"one/file": "same", "two/file": "same"})
    text = "builds: {b: {files: [NAME], steps: ['ls /src/files > /names'], keep: [/names]}}\n" + PASSING
    for name in ("one", "two"):
        path = bare_profile(tmp_path, text.replace("NAME", name))
        assert output_of(engine, report_of("build", path)["image"], "cat", "/names") == f"{name}\n"
