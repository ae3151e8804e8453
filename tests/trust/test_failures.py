"""A failure in any line or pipe is the failure of the step or the check, and what is no failure stays none."""

import json
import re
import subprocess
import sys

import pytest
import yaml

import envgen as api
from tests.images import PASSING, bare_profile, derive
from tests.support import envgen, output_of

FAILING = [
    "false\ntrue",
    "false; true",
    "false | cat",
    "false | head -1",
    "false && true\ntrue",
    "! true\ntrue",
    "! seq 1000000 | grep -q 1\ntrue",
    "x=$(false; echo)",
    "(false; true)",
    "for x in false true; do $x && true; done",
    "false && cat <<END\ntext\nEND\ntrue",
    "{ echo a; sleep 0.1; false; } | grep -q a",
    "echo a | grep -q b",
    "[ -d / ] && [ \\( 1 = 1 \\) ] && false && true\ntrue",
    "(false; true) && true",
    "{ false; true; } > /dev/null && true",
    "true && for x in false true; do $x; done && true",
    "f() { false; true; }\nf && true\ntrue",
    "test -d / && false && true\ntrue",
    "export X=$(false)",
    "true && export X=`false`\ntrue",
    "false && true\nexec 3<> /dev/null",
    "exec 3<> /dev/null\nfalse && true\ntrue",
    "false && true\ncat <<END; true\ntext\nEND",
]
PASSING_LINES = [
    "(false; false) && false || true",
    "(true; true) \\\n  && true # a comment\ntrue",
    'true && export X=$(echo a b)\nsh -c \'test "$X" = "a b"\'',
    "cat > /tmp/kept.$$ <<END; true\na && b\nc\nEND\ngrep -qx 'a && b' /tmp/kept.$$; rm /tmp/kept.$$",
    "false || true\ntrue",
    "! false\ntrue",
    "if false; then false; fi; true",
    "set +e\nfalse\ntrue",
    "yes | head -1",
    "a=1 b=2\nyes | head -1\ntest $a$b = 12",
    "a=1 b=2 # both\nyes | head -1\ntest $a$b = 12",
    "yes | head -2 | head -1",
    "seq 100000 | xargs -n 1000 echo | head -1",
    "{ trap '' PIPE; echo a; sleep 0.2; echo b; } | grep -q a",
    "seq 100000 | head -2 2> /dev/null | head -1 > /dev/null && true\ntrue",
    "x=$(yes | head -1)",
    "seq 1000000 | grep -q 1 && true\ntrue",
    "if seq 1000000 2>&1 | grep -q 1; then true; else false; fi",
    "for x in false true; do $x && break; done; true",
    "true && cat <<END\na && b | head\nEND\ntrue # a && b",
    "false && true &\nwait",
    """test "$(echo 'a\\tb' {1,2})" = "$(printf 'a\\tb {1,2}')" """,
]
CONDITION = (
    "[ -f /absent ] && rm /absent && (true; true) && false\nseq 2 | while read n; do [ $n = 3 ] && false; done; true"
)


def statuses_of(report):
    return {check.name: check.status for check in report.checks if check.name != "contents"}


@pytest.mark.parametrize("where", ["host", pytest.param("image", marks=pytest.mark.engine)])
def test_t5_checks(tmp_path, where):
    (tmp_path / "bare.sh").write_text("false | cat\ntrue")
    checks = [{"name": line, "command": line} for line in [*FAILING, CONDITION, *PASSING_LINES]]
    path = bare_profile(tmp_path, yaml.safe_dump({"checks": [*checks, {"script": "bare.sh"}]}))
    report = api.verify_python(path, sys.executable) if where == "host" else api.build_image(path)
    expected = dict.fromkeys([*FAILING, CONDITION, "bare.sh"], "failed") | dict.fromkeys(PASSING_LINES, "passed")
    assert statuses_of(report) == expected


@pytest.mark.parametrize("base", [None, "example.test/base:1"])
@pytest.mark.parametrize("key", ["run", "builds"])
def test_t5_each_step_of_the_standalone_dockerfile(tmp_path, key, base):
    """Each RUN is run here, under the SHELL that it would have."""
    lines = [*FAILING, CONDITION, *PASSING_LINES]
    if key == "builds":  # which are bash's, and get the rest of their settings from a script in the toolchain
        lines = [line for line in lines if "{1,2}" not in line and line != "x=$(false; echo)"]
    steps = [
        f": step {number}\n{line}" if "\n" in line else f": step {number}; {line}" for number, line in enumerate(lines)
    ]
    keys = {"run": steps} if key == "run" else {"builds": {"b": {"steps": steps, "keep": ["/opt"]}}}
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(keys | ({"base": base} if base else {})))
    shell, succeeded = ["/bin/sh", "-c"], {}
    for keyword, text in re.findall(r"(?m)^(SHELL|RUN) (.*)", api.render_profile(tmp_path / "p.yaml").text):
        if keyword == "SHELL":
            shell = json.loads(text)
        elif step := re.search(r": step (\d+)", text):
            words = json.loads(text) if text.startswith("[") else [*shell, text]
            succeeded[lines[int(step[1])]] = subprocess.run(words, capture_output=True).returncode == 0
    assert succeeded == {line: line not in FAILING for line in lines}


@pytest.mark.engine
def test_t5_a_run_step(engine, tmp_path):
    path = bare_profile(tmp_path, yaml.safe_dump({"run": ["ls /absent | sort\necho done"]}))
    assert "(exit code 2): RUN ls /absent | sort\n    echo done" in envgen("build", path, code=4).stderr
    path = bare_profile(tmp_path, yaml.safe_dump({"run": [f"{CONDITION}\nyes | head -1 > /said"]}) + PASSING)
    assert output_of(engine, api.build_image(path).image, "cat", "/said") == "y\n"


@pytest.mark.slow
@pytest.mark.engine
def test_t5_a_run_step_under_plain(tmp_path):
    envgen("build", bare_profile(tmp_path, "run: ['false | cat']"), "--plain", code=4)


@pytest.mark.engine
def test_a_shell_that_cannot_see_into_a_pipe_fails_the_check(engine, small, tmp_path):
    image = derive(engine, api.build_image(bare_profile(tmp_path)).image, script="rm /usr/bin/bash")
    path = bare_profile(tmp_path, 'checks: [{command: "false | cat"}, {command: "false || true"}]')
    try:
        report = api.verify_image(path, image)
    finally:
        engine.api.remove_image(image)
    assert [check.status for check in report.checks] == ["failed", "passed"]


@pytest.mark.parametrize("saved", [b"#!/bin/sh\r\ntrue\r\n", b"\xef\xbb\xbftrue\n", "true\n".encode("utf-16")])
def test_a_script_that_the_shell_cannot_read_is_refused_for_that(tmp_path, saved):
    (tmp_path / "check.sh").write_bytes(saved)
    with pytest.raises(api.InputError, match="dos2unix"):
        api.load_profile(bare_profile(tmp_path, "checks: [{script: check.sh}]"))
