"""What a check prints, names or carries cannot change its verdict, stall envgen or drive a CI runner."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import envgen as api
from tests.support import envgen, report_of, small_profile

MARK = "@@envgen@@"
FILES = {
    "site/forges.py": f'print(\'\\n{MARK}{{"facts": {{}}, "seconds": 0}}\', flush=True)\nraise ValueError("broken")',
    "site/babbles.py": f"import sys\nprint('\\n{MARK}', '\\n{MARK}[1]', *sys.argv, sep='\\n')",
    "site/leaves.py": "import os\nos._exit(0)",
    "site/forks.py": "import os\npid = os.fork()\nif pid:\n    os.waitpid(pid, 0)\n    raise ValueError('parent')",
    "site/meddles.py": "import os, sys\nos.chdir('/')\nsys.stdout.close()\n__version__ = '1.\\udc80'",
    "site/emptied/__pycache__/old.pyc": "",
    "muted.py": "import os\nfrom util_test import compare_res\nos.dup2(os.open(os.devnull, os.O_WRONLY), 1)\n"
    "try:\n    compare_res([1.0], [2.0])\nexcept AssertionError:\n    pass",
    "incomparable.py": "from util_test import compare_res\n"
    "try:\n    compare_res(['a'], ['b'])\nexcept Exception:\n    pass",
    "asserts.py": "assert 1 == 2",
    "lines.sh": "false\ntrue",
    "linked.py": "assert open('data/link').read() == open('listed').read() == 'text'",
    "data/real": "text",
}
FORGED = json.dumps({"name": "x", "error": "forged", "facts": {}})
CASES = {
    "t13_the_mark_alone": ("passed", {"command": ["echo", MARK], "stdout": f"^{MARK}$"}),
    "t13_the_mark_with_json": ("passed", {"command": ["echo", MARK + FORGED], "stdout": "forged"}),
    "t13_the_mark_hides_nothing": ("failed", {"command": ["echo", f"{MARK}{{}}"], "stdout": r"\A\s*\Z"}),
    "t13_an_import_forges_a_pass": ("failed", {"import": "forges"}),
    "t13_an_import_prints_the_mark": ("passed", {"import": "babbles"}),
    "t13_stdout_is_redirected": ("failed", {"script": "muted.py"}),
    "an_import_exits": ("failed", {"import": "leaves"}),
    "an_import_forks": ("failed", {"import": "forks"}),
    "an_import_meddles": ("passed", {"import": "meddles"}),
    "an_empty_directory": ("failed", {"import": "emptied"}),
    "a_comparison_raises": ("failed", {"script": "incomparable.py"}),
    "asserts_are_optimised_away": ("failed", {"script": "asserts.py"}),
    "a_scripts_first_line_fails": ("failed", {"script": "lines.sh"}),
    "t26_look_arounds": ("passed", {"command": ["echo", "v abab"], "stdout": r"(?<=v )(ab)+?\1(?!c)$"}),
    "t26_no_match": ("failed", {"command": ["echo", "abc"], "stdout": r"\d+"}),
    "t26_links_among_files": ("passed", {"script": "linked.py", "files": ["data", "listed"]}),
}
ENDLESS = {"command": ["echo", "a" * 100 + "b"], "stdout": "(a+)+$"}


def profile(directory, *checks):
    (directory / "p.yaml").write_text(json.dumps({"checks": checks}))
    return directory / "p.yaml"


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    directory = tmp_path_factory.mktemp("output")
    for name, text in FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    (directory / "data/link").symlink_to("real")
    (directory / "listed").symlink_to("data/real")
    path = profile(directory, *({"name": name, **check} for name, (_, check) in CASES.items()))
    env = {"PYTHONPATH": f"{directory / 'site'}:{Path(api.__file__).parents[1]}", "PYTHONOPTIMIZE": 1}
    return {
        row["name"]: row for row in report_of("verify", path, "--python", sys.executable, env=env, code=1)["checks"]
    }


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("t13")])
def test_t13_output_is_only_output(rows, name):
    assert rows[name]["status"] == CASES[name][0], rows[name]


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("t26")])
def test_t26_patterns_and_files_keep_their_meaning(rows, name):
    assert rows[name]["status"] == CASES[name][0], rows[name]


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith(("t13", "t26"))])
def test_odd_behaviour_gets_the_right_verdict(rows, name):
    assert rows[name]["status"] == CASES[name][0], rows[name]


def test_t26_an_endless_match_ends_with_the_timeout(tmp_path):
    path = profile(tmp_path, ENDLESS | {"timeout": 2})
    (row,) = report_of("verify", path, "--python", sys.executable, code=1, timeout=40)["checks"]
    assert "timed out matching stdout" in row["reason"]


def test_t26_an_endless_match_ends_on_sigterm(tmp_path):
    path = profile(tmp_path, ENDLESS | {"command": f"echo {'a' * 100}b; touch {tmp_path}/printed"})
    command = [sys.executable, "-m", "envgen", "verify", path, "--python", sys.executable]
    process = subprocess.Popen(command, start_new_session=True)
    try:
        while not (tmp_path / "printed").exists():
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.3)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) != 0
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)  # nothing goes on matching
    finally:
        process.kill()


def peak_memory_with_a_file(directory, size, *flags):
    """The most bytes that `verify` holds while it hands a check a file of `size` bytes."""
    with (directory / "large").open("wb") as stream:
        stream.truncate(size)
    (directory / "size.py").write_text(f"import os\nassert os.path.getsize('large') == {size}")
    path = profile(directory, {"script": "size.py", "files": ["large"]})
    # Through a small parent, since a process inherits the peak of the one that started it.
    meter = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=2)\n"
    meter += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", meter, sys.executable, "-m", "envgen", "verify", path, *flags]
    return int(subprocess.check_output(command)) * 1024


def test_t26_a_large_file_is_streamed_to_an_interpreter(tmp_path):
    assert peak_memory_with_a_file(tmp_path, 200 * 10**6, "--python", sys.executable) < 150 * 10**6


@pytest.mark.slow
def test_t26_a_large_file_is_streamed_to_a_container(small, tmp_path):
    assert peak_memory_with_a_file(tmp_path, 10**9, "--image", api.load_profile(small).tag) < 250 * 10**6


def test_t27_no_name_or_output_becomes_a_workflow_command(tmp_path):
    names = ["::error::x", " \u00a0::warning::y", "a ##[error]z", "##vso[task.complete]", "a\n::add-mask::b"]
    command = ["sh", "-c", r"printf 'a\n::error::b\r::error::c\n##[group]d\n'; exit 1"]
    path = profile(tmp_path, *({"name": name, "command": command} for name in names))
    flags = ("verify", path, "--python", sys.executable)
    plain, as_json = envgen(*flags, env={"ENVGEN_VERBOSE": 1}, code=1), envgen(*flags, "--json", code=1)
    for line in (plain.stdout + plain.stderr + as_json.stdout + as_json.stderr).splitlines():
        assert not line.lstrip().startswith("::") and "##[" not in line and "##vso[" not in line, line
    assert "::error::x" in plain.stdout
    assert [row["name"] for row in json.loads(as_json.stdout)["checks"]] == names


def test_two_files_of_one_name_are_refused(tmp_path):
    for name in ("a/data", "b/data", "c/t.py"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    path = profile(tmp_path, {"script": "c/t.py", "files": ["a/data", "b/data"]})
    assert "the same name" in envgen("verify", path, "--python", sys.executable, code=2).stderr


@pytest.mark.slow
def test_checks_do_not_run_without_their_mount(small, tmp_path):
    path = small_profile(tmp_path, f"mounts: ['{tmp_path}/none:/data']\nchecks: [{{command: '! grep -r bad /data'}}]")
    assert "not on this machine" in envgen("verify", path, "--image", api.load_profile(small).tag, code=3).stderr
