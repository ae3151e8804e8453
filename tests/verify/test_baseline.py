"""`verify --baseline` fails where an error has grown or a check no longer runs, and never for rounding."""

import codecs
import json
import subprocess
import sys

import msgspec
import numpy
import pytest
from junitparser import JUnitXml

import envgen as api
from envgen.probes.tolerance import compare
from envgen.profile.keys import Check
from envgen.verify.baseline import with_baseline
from envgen.verify.baseline.reading import read_baselines
from envgen.verify.catalogue.cases import cases_of
from envgen.verify.catalogue.judging import judge
from envgen.verify.report import CheckResult, in_table, make_report
from tests.support import ROOT, envgen, report_of, small_profile
from tests.verify.catalogue.test_host import OPERATORS, outcomes

DRIFT = """
import numpy
exact = numpy.dot
numpy.dot = lambda a, b: exact(a, b) * (1 + 2e-5 if a.dtype == "float32" else 1)
"""


def row(name="op", status="passed", **fields):
    return CheckResult(name=name, status=status, **fields)


def against(old, new, ops=()):
    chosen = [Check(op=op, framework="torch") for op in ops]
    return with_baseline(make_report("p", None, new), make_report("p", None, old), None, chosen)


def worse(old, new, ops=()):
    report = against(old, new, ops)
    found = [(one["check"], one["case"], one["how"]) for one in report.checks[-1].metrics["regressions"]]
    assert (report.checks[-1].status == "failed") == bool(found) and not (found and (report.ok or report.verified))
    return found


def test_a_drift_within_the_tolerance_fails_in_every_report(tmp_path):
    command = ("verify", "parts/numpy-checks", "--python", sys.executable)
    earlier = api.verify_python("parts/numpy-checks", sys.executable)
    text = msgspec.json.encode(earlier).decode() + "\r\n"
    (tmp_path / "r.json").write_bytes(text.encode("utf-16"))  # as Windows PowerShell saves it
    assert api.verify_python("parts/numpy-checks", sys.executable, baseline=earlier).checks[-1].status == "passed"

    (tmp_path / "sitecustomize.py").write_text(DRIFT)
    env = {"PYTHONPATH": f"{tmp_path}:{ROOT}", "GITHUB_STEP_SUMMARY": tmp_path / "r.md"}
    flags = ("--baseline", "r.json", "--json", "--junit", "r.xml", "--html", "r.html")
    done = envgen(*command, *flags, cwd=tmp_path, env=env, code=1)
    report = json.loads(done.stdout)
    *checks, last = report["checks"]
    assert not report["ok"] and not report["verified"] and {one["status"] for one in checks} == {"passed"}
    grown = last["metrics"]["regressions"]
    assert [(one["check"], one["how"]) for one in grown] == [("numpy matmul float32", "grown")] * 3
    case, old, new = "(128, 64) by (64, 256)", f"{grown[0]['old']:.3g}", f"{grown[0]['new']:.3g}"
    said = f"numpy matmul float32 on cpu, case {case}: the error grew from {old} to {new}"
    (suite,) = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    failed = {one.name: one.result[0].text for one in suite if one.result}
    assert failed.keys() == {"baseline", "baseline: numpy matmul float32"}
    assert all(said in text for text in [done.stderr, *failed.values()])
    assert f"<td>{case}</td><td>error grew</td><td>{old}</td><td>{new}</td>" in (tmp_path / "r.html").read_text()
    assert f"| {case} | error grew | {old} | {new} |" in (tmp_path / "r.md").read_text()


def measured(actual, expected, **options):
    difference, metrics = compare(actual, expected, **options)
    assert difference is None
    return [row(metrics={"cases": [{"case": "result", **metrics}]})]


def off_by(units, dtype, scale=1.0):
    expected = (numpy.linspace(1, 1.9, 50) * scale).astype(dtype)
    return measured(expected + units * numpy.spacing(expected), expected, rtol=0.5)


@pytest.mark.parametrize(
    ("dtype", "old", "new", "has_grown"),
    [
        ("float32", 0, 0, False),
        ("float32", 0, 4, False),
        ("float32", 0, 8, True),
        ("float32", 5, 15, False),
        ("float32", 5, 25, True),
        ("float32", 200, 350, False),
        ("float32", 200, 450, True),
        ("float32", 450, 0, False),
        ("float64", 1, 3, False),
        ("float64", 1, 1000, True),
        ("float16", 0, 1, False),
        ("float16", 0, 4, True),
    ],
)
@pytest.mark.parametrize("scale", [2.0**-8, 2.0**10])
def test_growth_is_judged_in_last_places(dtype, old, new, has_grown, scale):
    assert bool(worse(off_by(old, dtype, scale), off_by(new, dtype, scale))) == has_grown


def test_another_order_of_adding_is_not_growth_even_where_terms_cancel():
    terms = numpy.random.RandomState(0).uniform(-1000, 1000, (4, 5000)).astype("float32")
    forwards, backwards = sum(terms), sum(terms[::-1])
    assert (forwards != backwards).any() and not worse(measured(forwards, forwards), measured(backwards, forwards))
    zeros = numpy.zeros(5)
    assert not worse(measured(zeros, zeros, atol=1e-6), measured(zeros + 2e-16, zeros, atol=1e-6))


def test_a_huge_value_does_not_hide_the_growth_of_the_others():
    expected = numpy.array([-1e9, 1, 2, 3], "float32")
    assert worse(measured(expected, expected), measured(expected + numpy.float32(2e-5), expected))


def test_nor_does_the_last_bit_of_a_large_value():
    expected = numpy.array([1000, 1, 0.5, 0.7], "float32")
    old = expected + numpy.spacing(expected) * numpy.array([1, 0, 0, 0], "float32")
    new = old * numpy.array([1, 1.00006, 1, 1], "float32")
    said = against(measured(old, expected), measured(new, expected)).checks[-1].reason
    assert "the error grew from 0.5 to 503 last places" in said


@pytest.mark.parametrize(
    ("old", "new", "more", "has_grown"),
    [(0.001, 0.6, {}, True), (0.001, 0.005, {}, False), (0.01, 0.2, {"rough_reference": True}, False)],
)
def test_a_cell_grows_by_its_share_of_the_limit_too(old, new, more, has_grown):
    def using(share):
        case = {"case": "gradient", "max_abs_error": 1e-4, "limit_used": share, **more}
        return [row(metrics={"dtype": "float32", "cases": [case]})]

    assert bool(worse(using(old), using(new))) == has_grown


def test_a_trained_models_accuracy_is_not_an_error():
    def trained(error):
        case = {"case": "accuracy", "max_abs_error": error, "value": 0.9 + error, "expected": 0.9}
        return [row(metrics={"cases": [case]})]

    assert not worse(trained(0.0), trained(0.001))


def cell(dtype="float32", factor=1.0, device="cpu", change=lambda given: given, operator="exp"):
    cases = cases_of(OPERATORS[operator], dtype)
    outcome, reason, metrics = judge(cases, change(outcomes(cases, lambda case, values: values * factor)))
    result = row(f"torch {operator} {dtype}", device=device, reason=reason, metrics=metrics)
    return in_table(result, "torch", operator, dtype, outcome)


@pytest.mark.parametrize(
    ("dtype", "noise", "drift"), [("float32", 2e-7, 5e-6), ("float64", 1e-15, 1e-11), ("bfloat16", 4e-3, 2.4e-2)]
)
def test_a_cell_of_the_catalogue_grows_within_its_limit(dtype, noise, drift):
    old, drifted = cell(dtype), cell(dtype, 1 + drift)
    assert not worse([old], [cell(dtype, 1 + noise)])
    assert drifted.status == "passed" and (old.name, "exp(tensor[3, 5])", "grown") in worse([old], [drifted])


def test_a_cell_or_a_case_that_is_no_longer_implemented_is_worse():
    whole, absent = cell(), {"absent": "no kernel"}
    none = cell(change=lambda given: [absent] * len(given))
    assert worse([whole], [none]) == [(whole.name, None, "not implemented")]
    most = cell(change=lambda given: [*given[:-1], absent])
    assert worse([whole], [most]) == [(whole.name, whole.metrics["cases"][-1]["case"], "not implemented")]
    assert not worse([most], [most]) and not worse([most], [whole]) and not worse([none], [whole])


def test_fewer_samples_are_worse_only_if_the_others_are_not_implemented():
    old = [row(metrics={"samples": 9})]
    assert not worse(old, [row(metrics={"samples": 7})])
    assert worse(old, [row(metrics={"samples": 7}, reason="no kernel")]) == [
        ("op", "2 of 9 samples", "not implemented")
    ]


def test_checks_and_cases_that_are_gone_are_worse_and_new_ones_are_not():
    def calls(number):
        return row("script", metrics={"cases": [{"case": "result", "max_abs_error": 0.0}] * number})

    old = [row("a"), row("b"), row("c"), row("twice"), row("twice"), row("d", "failed"), row("e", "skipped"), calls(2)]
    new = [row("a", "skipped"), row("c", "failed"), row("twice"), row("new", "skipped"), calls(1)]
    hows = [("a", None, "skipped"), ("b", None, "gone"), ("c", None, "failed"), ("twice", None, "gone")]
    assert worse(old, new) == [*hows, ("script", "result", "gone")]
    assert not worse([row("contents"), row("contents", kind="contents")], [row("contents (check)")])
    assert against([row(status="skipped")], [row()]).checks[-1].status == "skipped"


def test_a_device_that_has_gone_is_one_line_with_its_reason():
    old = [in_table(row(f"torch {op} float32", device="cuda"), "torch", op, "float32", "passed") for op in "abcdefgh"]
    report = against(old, [row("torch all", "skipped", device="cuda", reason="no GPU")])
    assert "and 3 more on cuda: each passed, and is now skipped: no GPU\n" in report.checks[-1].reason
    assert len(report.checks[-1].metrics["regressions"]) == len(old)


def test_with_op_only_those_operators_are_compared():
    exp, log, quick = cell(), cell(operator="log"), row("torch log float32", metrics={"cases": [{"case": "(5, 3)"}]})
    old = [row("import torch"), quick, exp, log, cell(device="cuda")]
    assert not worse(old, [log], ["log"])
    assert worse(old, [exp], ["exp"]) == [(exp.name, None, "gone")]
    assert worse(old, [exp, cell(device="cuda")], ["all"]) == [(log.name, None, "gone")]
    assert worse(old[:1], [exp], ["exp"]) == [("import torch", None, "gone")]
    assert not worse([quick, log], [log, quick])


@pytest.mark.parametrize("name", [None, "mine"])
def test_with_op_an_own_operator_that_is_now_skipped_is_worse_whatever_its_name(name):
    own = Check(op="dir/ours.py:sq", reference="dir/ours.py:ref", framework="torch", name=name)
    table = name or "torch"
    before = in_table(row(f"{table} ours.py:sq float32", device="cuda"), table, "ours.py:sq", "float32", "passed")
    old = make_report("p", None, [cell(), before])
    new = make_report("p", None, [cell(), row(own.title, "skipped", device="cuda", reason="no GPU")])
    report = with_baseline(new, old, None, [Check(op="exp", framework="torch"), own])
    assert f"{before.name} on cuda: passed, and is now skipped: no GPU" in report.checks[-1].reason


def test_where_every_check_is_now_skipped_it_is_exit_1(tmp_path):
    (tmp_path / "p.yaml").write_text("checks: [{name: a, command: 'true', needs: npu}]")
    (tmp_path / "r.json").write_bytes(msgspec.json.encode(make_report("p", None, [row("a", device="npu")])))
    flags = ("--python", sys.executable, "--no-devices", "--baseline", "r.json")
    done = envgen("verify", "p.yaml", *flags, cwd=tmp_path, code=1)
    assert "a on npu: passed, and is now skipped: --no-devices is set" in done.stderr


GOOD = msgspec.to_builtins(make_report("p", None, [row()]))
LINE = json.dumps(GOOD)
STOPPED = {"profile": "p", "ok": False, "error": "no image", "exit_code": 3}


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + LINE.encode(),
        f"{json.dumps(GOOD | {'profile': 'other'})}\r\n\r\n{LINE}\r\n".encode("utf-16"),
        json.dumps([GOOD | {"profile": "other"}, GOOD], indent=2).encode(),
        json.dumps(GOOD | {"reference": "registry.example/p", "published": GOOD}, indent=2).encode(),
        f"{json.dumps(STOPPED | {'profile': 'other'})}\n{LINE}".encode(),
    ],
)
def test_a_baseline_is_read_as_people_save_it(tmp_path, data):
    (tmp_path / "r.json").write_bytes(data)
    assert read_baselines(tmp_path / "r.json").of("p").checks == (row(),)


def test_a_report_of_the_first_release_is_a_baseline():
    earlier = read_baselines(ROOT / "tests/release/stored/report.json").of("checked")
    assert worse(earlier.checks, []) == [("import json", None, "gone")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "cannot be read"),
        (" \n", "is empty"),
        ('<?xml version="1.0"?><testsuites/>', "is XML or HTML"),
        (f"{LINE}\n{LINE[:-9]}", "r.json:2: the report is cut short"),
        (f"... run 1 check\n{LINE}", "r.json:1: is not a JSON report"),
        ("[" * 100_000, "is not a JSON report"),
        ("[]", "not a report of"),
        ('{"format": 1, "entries": []}', "not a report of"),
        (json.dumps(GOOD | {"format": 2, "checks": "other"}), "format 2"),
        (LINE.replace('"metrics": {}', '"metrics": {"cases": [{"case": "a", "max_abs_error": "big"}]}'), "not a rep"),
        (json.dumps(GOOD | {"profile": "other"}), "has no report of p, only of other"),
        (json.dumps(GOOD | {"checks": []}), "has no checks"),
        (f"{LINE}\n{LINE}", "holds 2 reports of p"),
        (json.dumps(STOPPED), "holds an error in place of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_baseline_that_will_not_do_is_refused_before_any_check(tmp_path, text, said):
    (tmp_path / "p.yaml").write_text(f"checks: [command: touch {tmp_path}/ran]")
    if text is not None:
        (tmp_path / "r.json").write_text(text)
    with pytest.raises(api.InputError) as caught:
        api.verify_profile(tmp_path / "p.yaml", python=sys.executable, baseline=tmp_path / "r.json")
    assert said in str(caught.value) and caught.value.fix and not (tmp_path / "ran").exists()


def test_no_output_replaces_the_baseline_unnoticed(tmp_path):
    (tmp_path / "p.yaml").write_text("checks: [import: json]")
    (tmp_path / "r.json").write_text(LINE)
    with pytest.raises(api.InputError, match="is one of this command's inputs"):
        api.verify_profile(tmp_path / "p.yaml", baseline=tmp_path / "r.json", html=tmp_path / "r.json")
    assert (tmp_path / "r.json").read_text() == LINE
    command = [sys.executable, "-m", "envgen", "verify", "p.yaml", "--json", "--baseline", "r.json"]
    with (tmp_path / "r.json").open("w") as output:
        done = subprocess.run(command, cwd=tmp_path, stdout=output, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "the shell emptied it" in done.stderr


@pytest.mark.slow
def test_a_failed_baseline_leaves_the_images_verdict_alone(engine, tmp_path):
    path = small_profile(tmp_path)
    built = report_of("build", path)
    (tmp_path / "same.json").write_text(json.dumps(built))
    (tmp_path / "more.json").write_text(json.dumps(built | {"checks": [*built["checks"], GOOD["checks"][0]]}))
    for flags in ((), ("--image", built["image"])):
        assert report_of("verify", path, *flags, "--baseline", tmp_path / "same.json")["verified"]
        assert not report_of("verify", path, *flags, "--baseline", tmp_path / "more.json", code=1)["ok"]
    again = report_of("build", path)
    assert again["reused"] and again["verified"] and len(again["checks"]) == len(built["checks"])
