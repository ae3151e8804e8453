"""The command that is offered for looking inside an image that failed its checks."""

import re
import shlex
import sys

import pytest

from tests.support import envgen, small_profile

FAILS = "checks: [{command: 'false'}]"


def offered(done):
    return [shlex.split(line) for line in re.findall(r"^to look inside: (.*)$", done.stderr, re.MULTILINE)]


@pytest.fixture
def directory(tmp_path):
    path = tmp_path / "it's mine"
    path.mkdir()
    return path


def test_the_command_can_be_pasted(engine, directory):
    given = str(small_profile(directory, FAILS).relative_to(directory.parent))
    (command,) = offered(envgen("build", given, cwd=directory.parent, code=1))
    assert command[:4] == ["envgen", "run", given, "--image"]
    assert envgen(*command[1:], "--", "echo", "inside", cwd=directory.parent).stdout == "inside\n"


def test_each_of_several_profiles_is_named_by_its_own_file(engine, directory):
    broken = directory / "broken.yaml"
    broken.write_text("no_such_key: 1")
    failing = [str(small_profile(directory, FAILS)) for _ in range(2)]
    done = envgen("build", broken, *failing, code=2)
    assert [command[2] for command in offered(done)] == failing


@pytest.mark.parametrize(("outcome", "said", "code"), [("true", "verified", 2), ("false", "failed", 1)])
def test_the_verdict_is_printed_although_its_report_cannot_be_written(tmp_path, outcome, said, code):
    (tmp_path / "p.yaml").write_text(f"checks: [{{command: 'touch {tmp_path}/out; {outcome}'}}]")
    done = envgen("verify", "p.yaml", "--python", sys.executable, "--junit", "out/r.xml", cwd=tmp_path, code=code)
    assert f"p: {said}" in done.stdout and "error: out: " in done.stderr
