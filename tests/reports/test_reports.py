"""JUnit, HTML and the step summary, each read by a real parser. `--python` gives real verdicts with no engine."""

import html
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from envgen.reports.summary import MAX_BYTES, summary_markdown
from envgen.verify.report import CheckResult, make_report
from tests.support import envgen, program, small_profile

ODD = "<script>document.title=1</script> | *a* `b` [c](d) &amp; ]]> \\ é"
PROFILE = rf"""
checks:
  - import: json
  - import: cv2_is_not_here
  - name: '{ODD}'
    command: printf '\033[31mred\001\n```\n</pre>\n'; exit 3
  - {{name: on the npu, command: 'true', needs: npu}}
"""


def verify(directory, text, *flags, code):
    (directory / "p-1.0.yaml").write_text(text, encoding="utf-8")
    files = ("--junit", "out/junit.xml", "--html", "out/report.html")
    env = {"GITHUB_STEP_SUMMARY": directory / "summary.md"}
    return envgen("verify", "p-1.0.yaml", "--no-devices", *files, *flags, cwd=directory, env=env, code=code)


def cases_of(directory):
    (suite,) = JUnitXml.fromfile(str(directory / "out/junit.xml"))
    return suite, {case.name: case for case in suite}


def summary_html(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mixed")
    (directory / "summary.md").write_text("earlier text\n\n")
    done = verify(directory, PROFILE, "--python", sys.executable, code=1)
    assert "\x1b" not in done.stdout + done.stderr
    return directory


def test_junit_has_every_verdict(mixed):
    suite, cases = cases_of(mixed)
    assert (suite.tests, suite.failures, suite.skipped, suite.errors) == (4, 2, 1, 0)
    assert cases["import json"].is_passed
    assert cases["import json"].classname == "envgen.p-1_0"
    (skipped,), (failure,) = cases["on the npu [npu]"].result, cases[ODD].result
    assert isinstance(skipped, Skipped) and skipped.message == "--no-devices is set"
    assert isinstance(failure, Failure) and failure.text.startswith("exit code 3") and "red\\x01" in failure.text
    assert "likely cause" in cases["import cv2_is_not_here"].result[0].text


def test_junit_has_only_attributes_that_jenkins_allows(mixed):
    counts = {"name", "tests", "failures", "errors", "time"}
    allowed = {"testsuites": counts, "testsuite": counts | {"skipped"}, "testcase": {"name", "classname", "time"}}
    root = ElementTree.parse(mixed / "out/junit.xml").getroot()
    for tag, names in allowed.items():
        assert {frozenset(element.attrib) for element in root.iter(tag)} == {frozenset(names)}


def test_chromium_shows_users_text_as_text(mixed, tmp_path):
    command = [program("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--dump-dom"]
    page = subprocess.check_output([*command, (mixed / "out/report.html").as_uri()], text=True, timeout=120)
    assert "<title>p-1.0: failed</title>" in page
    assert html.escape(ODD, quote=False) in page and "&lt;/pre&gt;" in page
    assert re.findall(r'<tr class="(\w+)">', page) == ["passed", "failed", "failed", "skipped"]
    assert not re.search(r'<script|<link|\ssrc=|href="[^#]', page)


def test_the_summary_is_appended_and_keeps_text_as_text(mixed):
    page = summary_html((mixed / "summary.md").read_text(encoding="utf-8"))
    assert page.startswith("<p>earlier text</p>") and "p-1.0: failed</h3>" in page
    assert f"<td>{html.escape(ODD)}</td>" in page and page.count("<tr>") == 5
    assert "```\n&lt;/pre&gt;\n</code></pre>" in page and "<script" not in page


def test_no_checks_is_skipped_and_never_passed(tmp_path):
    verify(tmp_path, "python: '>=3'", "--python", sys.executable, code=0)
    suite, cases = cases_of(tmp_path)
    assert list(cases) == ["contents", "checks"] and suite.skipped == 1 and cases["checks"].is_skipped
    assert "unverified" in (tmp_path / "out/report.html").read_text()
    assert "unverified" in (tmp_path / "summary.md").read_text()


def test_an_unmet_requirement_is_an_error_in_every_report(tmp_path):
    verify(tmp_path, "checks: [import: json]", "--python", sys.executable, "--require=cuda", "--require=npu", code=3)
    suite, cases = cases_of(tmp_path)
    assert suite.errors == 2 and list(cases) == ["import json", "envgen verify", "envgen verify (2)"]
    for name in ("out/report.html", "summary.md"):
        assert "p-1.0: incomplete" in (tmp_path / name).read_text()


def test_a_run_that_cannot_start_replaces_the_earlier_report(tmp_path):
    verify(tmp_path, "checks: [import: json]", "--python", sys.executable, code=0)
    assert verify(tmp_path, "checks: [import: json]", "--python", tmp_path / "none", code=None).returncode in (2, 3)
    (case,) = cases_of(tmp_path)[1].values()
    assert isinstance(case.result[0], Error)
    assert re.findall(r"### \S+ (.*)", (tmp_path / "summary.md").read_text()) == ["p-1.0: verified", "Error"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--junit", "."], "is a directory"),
        (["--html", "p.yaml/r.html"], "not a directory"),
        (["--junit", "r", "--html", "./r"], "the same file"),
    ],
)
def test_a_bad_path_is_refused_before_any_check(tmp_path, flags, said):
    (tmp_path / "p.yaml").write_text(f"checks: [command: touch {tmp_path}/ran]")
    assert said in envgen("verify", "p.yaml", "--python", sys.executable, *flags, cwd=tmp_path, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["p.yaml"]


@pytest.mark.parametrize("full", [False, True])
def test_a_summary_that_cannot_be_written_is_only_a_warning(tmp_path, full):
    (tmp_path / "p.yaml").write_text("checks: [import: json]")
    (tmp_path / "full.md").write_bytes(bytes(MAX_BYTES - 10))
    env = {"GITHUB_STEP_SUMMARY": tmp_path / ("full.md" if full else "none/summary.md")}
    assert "step summary" in envgen("verify", "p.yaml", "--python", sys.executable, cwd=tmp_path, env=env).stderr
    assert (tmp_path / "full.md").stat().st_size == MAX_BYTES - 10


def test_a_huge_report_still_fits_a_summary_with_its_failures_first():
    passed = [CheckResult(name=f"{number}" + "*" * 5000, status="passed") for number in range(3000)]
    text = summary_markdown(
        make_report("p", None, [*passed, CheckResult(name="last", status="failed", output="x" * 8000)])
    )
    assert len(text.encode()) < MAX_BYTES and "| last |" in text and "2801 more checks" in text


def test_build_writes_its_verdict_and_its_failure_to_the_summary(small, tmp_path):
    env = {"GITHUB_STEP_SUMMARY": tmp_path / "summary.md"}
    envgen("build", small, env=env)
    envgen("build", small_profile(tmp_path, "run: [no-such-program]"), env=env, code=4)
    text = (tmp_path / "summary.md").read_text()
    assert f"{small.stem}: verified" in text and "The build failed" in text and "no-such-program" in text
