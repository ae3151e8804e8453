"""The table of operator by type, in each form of the report."""

import re

import msgspec
from junitparser import JUnitXml, Skipped
from markdown_it import MarkdownIt

from envgen import write_reports
from envgen.cli.reports import print_report
from envgen.reports.summary import summary_markdown
from envgen.verify.report import CheckResult, Report, in_table, make_report


def cell(operator, dtype, outcome, reason=""):
    row = CheckResult(name=f"torch {operator} {dtype}", status="passed", reason=reason)
    return in_table(row, "torch", operator, dtype, outcome)


REPORT = make_report(
    "mine",
    None,
    [
        CheckResult(name="import torch", status="passed"),
        cell("exp", "float32", "failed", "too large"),
        cell("exp", "float16", "not implemented", "no Half"),
        cell("<b>", "float16", "passed", '"no" gradient'),
        cell("<b>", "int64", "passed"),
    ],
)
TABLE = [
    ["operator", "float16", "float32", "int64"],
    ["exp", "not implemented", "failed", "-"],
    ["<b>", "passed*", "-", "passed"],
]


def last_table(page):
    rows = re.findall(r"(?s)<tr>(.*?)</tr>", page.rpartition("<table")[2])
    cells = [re.findall(r"(?s)<t[dh](?: [^>]*)?>(.*?)</t[dh]>", row) for row in rows]
    return [[re.sub("<.*?>", "", cell).replace("&lt;b&gt;", "<b>").lower() for cell in row] for row in cells]


def test_the_terminal(capsys):
    assert print_report(REPORT, "mine", as_json=False) == 1
    out, err = capsys.readouterr()
    assert [re.split(r"  +", line) for line in out.splitlines()[:3]] == TABLE
    assert "mine: failed (1 failed, 3 passed, 1 not implemented)" in out
    assert "torch exp float32 on cpu: too large" in err and "SKIPPED" not in err


def test_the_page_links_a_failed_cell_to_its_reason(tmp_path):
    write_reports(REPORT, html=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert last_table(page) == TABLE
    assert 'href="#check-2"' in page and 'id="check-2">\n<h3>torch exp float32' in page


def test_the_step_summary():
    assert last_table(MarkdownIt().enable("table").render(summary_markdown(REPORT))) == TABLE


def test_junit_has_a_case_for_each_cell(tmp_path):
    write_reports(REPORT, junit=tmp_path / "r.xml")
    (suite,) = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    (result,) = next(case for case in suite if case.name == "torch exp float16").result
    assert (suite.tests, type(result), result.message) == (5, Skipped, "not implemented: no Half")


def test_a_stored_report_keeps_its_cells():
    again = msgspec.json.decode(msgspec.json.encode(REPORT), type=Report)
    assert [row.outcome for row in again.checks] == ["passed", "failed", "not implemented", "passed", "passed"]


def test_nothing_implemented_is_not_verified():
    report = make_report("mine", None, [cell("exp", "float16", "not implemented", "no Half")])
    assert not report.verified and report.nothing_checked()
