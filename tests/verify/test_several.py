"""`verify` of several profiles goes on past a failure, and writes one file of each kind for all of them."""

import json
import re
import sys

import msgspec
import pytest
from junitparser import JUnitXml

import envgen as api
from envgen.cli.overview import print_overview
from envgen.verify.report import CheckResult, in_table, make_report
from tests.support import envgen, report_of, small_profile

PROFILES = {
    "a": "checks: [{name: shell, command: 'true'}]",
    "b": "checks: [{name: shell, command: 'false'}]",
    "c": "no_such_key: 1",
    "d": "checks: [{name: shell, command: 'true', needs: npu}]",
}
HOST = ("--python", sys.executable, "--no-devices")


@pytest.fixture
def family(tmp_path, monkeypatch):
    for name, text in PROFILES.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_profile_is_in_the_overview_and_in_each_file(family):
    done = envgen("verify", "*.yaml", *HOST, "--junit", "r.xml", "--html", "r.html", code=3)
    assert [re.split(r"\s\s+", line) for line in done.stdout.splitlines()[-5:]] == [
        ["profile", "result", "shell", "shell [npu]"],
        ["a", "verified", "passed", "-"],
        ["b", "failed", "failed", "-"],
        ["c", "error (exit 2)", "-", "-"],
        ["d", "incomplete", "-", "skipped"],
    ]
    suites = JUnitXml.fromfile("r.xml")
    counts = [(suite.name, suite.tests, suite.failures, suite.errors) for suite in suites]
    assert counts == [("a", 1, 0, 0), ("b", 1, 1, 0), ("c", 1, 0, 1), ("d", 2, 0, 1)]
    assert (suites.tests, suites.failures, suites.errors) == (5, 1, 2)
    page = (family / "r.html").read_text()
    assert "<title>4 profiles: failed</title>" in page and "no_such_key" in page
    assert re.findall(r'<header class="(\w+)">', page)[1:] == ["verified", "failed", "incomplete", "incomplete"]
    ids = re.findall(r' id="(.*?)"', page)
    assert len(ids) == len(set(ids)) and set(re.findall(r'href="#(.*?)"', page)) <= set(ids)


def test_the_json_lines_are_the_baseline_of_each_profile(family):
    lines = envgen("verify", "[abc].yaml", *HOST, "--json", code=2).stdout
    printed = [json.loads(line) for line in lines.splitlines()]
    assert [(one["profile"], one["verified"]) for one in printed] == [("a", True), ("b", False), ("c", False)]
    (family / "r.json").write_text(lines)
    (family / "a.yaml").write_text("checks: [{name: other, command: 'true'}]")
    (family / "b.yaml").write_text(PROFILES["a"])
    (family / "c.yaml").write_text(PROFILES["a"])
    verified = api.verify_profiles("*.yaml", python=sys.executable, baseline="r.json")
    a, b, c, d = verified.results
    assert "shell on cpu: passed, and no longer runs" in a.result.report.checks[-1].reason
    assert b.ok and not a.ok and not verified.ok
    assert "holds an error in place of" in c.result.cause and "has no report of d" in d.result.cause


@pytest.mark.parametrize(("pattern", "said"), [("[c].yaml", "no_such_key"), ("[z].yaml", "no profile matches")])
def test_a_pattern_leaves_no_earlier_report_however_few_it_matches(family, pattern, said):
    (family / "r.xml").write_text("of an earlier run")
    envgen("verify", pattern, *HOST, "--junit", "r.xml", code=2)
    assert JUnitXml.fromfile("r.xml").errors == 1 and said in (family / "r.xml").read_text()


def test_a_baseline_that_is_no_report_stops_them_all_and_the_files_say_so(family):
    (family / "r.json").write_text("{")
    with pytest.raises(api.InputError, match="cut short"):
        api.verify_profiles("*.yaml", python=sys.executable, baseline="r.json", junit="r.xml")
    assert [suite.errors for suite in JUnitXml.fromfile("r.xml")] == [1] * len(PROFILES)


@pytest.mark.parametrize("output", ["b.yaml", "b.lock", "c.yaml", "c.lock", "r.json"])
def test_a_report_file_replaces_no_input_of_any_profile(family, output):
    (family / "r.json").write_bytes(msgspec.json.encode(make_report("a", None, [])))
    with pytest.raises(api.InputError, match="is one of this command's inputs"):
        api.verify_profiles("*.yaml", python=sys.executable, baseline="r.json", junit=output)


def test_profiles_of_one_name_get_a_suite_each(family):
    (family / "b.yaml").write_text("name: a")
    assert api.verify_profiles(["a.yaml", family / "b.yaml"], python=sys.executable, junit="r.xml").ok
    classes = [case.classname for suite in JUnitXml.fromfile("r.xml") for case in suite]
    assert classes == ["envgen.a", "envgen.a (2)"]


def test_a_table_of_operators_is_one_column_of_the_overview(capsys):
    def report(*outcomes):
        cell = CheckResult(name="torch exp", status="passed")
        return make_report("p", None, [in_table(cell, "torch", "exp", "float32", outcome) for outcome in outcomes])

    print_overview([("p", report("passed", "not implemented")), ("q", report("failed", "passed"))])
    lines = [re.split(r"\s\s+", line) for line in capsys.readouterr().out.strip().splitlines()]
    assert lines == [["profile", "result", "torch operators"], ["p", "verified", "passed"], ["q", "failed", "failed"]]


@pytest.mark.slow
def test_each_profile_is_checked_in_its_own_image(small, tmp_path):
    done = envgen("verify", small, small_profile(tmp_path, "env: {UNBUILT: '1'}"), "--json", code=3)
    built, unbuilt = map(json.loads, done.stdout.splitlines())
    assert built["image"] == report_of("verify", small)["image"] and built["verified"]
    assert "there is no image" in unbuilt["error"]
