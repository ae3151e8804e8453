"""The catalogue without torch: its names, its references, its judge, and what `all` means elsewhere."""

import base64
import runpy
import sys
from types import SimpleNamespace

import numpy
import pytest

from envgen import load_profile, verify_python
from envgen.data.frameworks import frameworks
from envgen.errors import InputError
from envgen.probes.catalogue import outcome_of
from envgen.verify.catalogue.cases import cases_of
from envgen.verify.catalogue.judging import judge
from envgen.verify.catalogue.numbers import rounded, to_bytes
from envgen.verify.catalogue.operators import operators_of
from envgen.verify.chosen import with_only_ops

TORCH = frameworks()["torch"]
OPERATORS = operators_of(TORCH)


def outcomes(cases, change=lambda case, values: values):
    """What a probe would give, whose results are the right ones after `change`."""

    def result(case, expected):
        data = to_bytes(change(case, expected.values.copy()), expected.dtype)
        return {"dtype": expected.dtype, "shape": expected.values.shape, "data": base64.b64encode(data)}

    return [{"results": [result(case, expected) for expected in case.expected]} for case in cases]


def test_the_table_of_frameworks_names_every_operator_once():
    assert [name for family in TORCH.catalogue.values() for name in family] == list(OPERATORS)
    assert len(OPERATORS) >= 100 and "all" not in OPERATORS and set(TORCH.ops) <= set(OPERATORS)


def test_bfloat16_rounds_to_the_nearest_and_then_to_even():
    assert list(rounded(numpy.array([1 + 2**-8, 1 + 3 * 2**-8, -1.005]), "bfloat16")) == [1, 1 + 2**-6, -1 - 2**-7]


def test_a_gradient_by_differences_is_the_derivative():
    case = next(case for case in cases_of(OPERATORS["mm"], "float64") if case.differentiated)
    a, b = case.inputs
    for expected, derivative in zip(case.expected, (case.weights @ b.T, a.T @ case.weights), strict=True):
        assert expected.values == pytest.approx(derivative, abs=1e-8)


def last_is_zero(case, values):
    if values.size > 1000:
        values.flat[-1] = 0
    return values


FAULTS = {
    "scale": (lambda case, values: values * 1.04, "exp(tensor[3, 5]): "),
    "tail": (last_is_zero, "exp(tensor[7, 149]): 1 of 1043 elements differ"),
    "gradient": (lambda case, values: values * (1.2 if case.differentiated else 1), "gradient of exp"),
    "strided": (
        lambda case, values: values[::-1] if case.layout == "strided" else values,
        "exp(tensor[3, 5]), strided",
    ),
    "NaN": (lambda case, values: values * numpy.nan, "exp(tensor[3, 5]): 15 of 15 elements differ"),
}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_rounding_passes_and_each_fault_fails(dtype):
    cases = cases_of(OPERATORS["exp"], dtype)
    assert judge(cases, outcomes(cases))[:2] == ("passed", "")
    for fault, said in FAULTS.values():
        outcome, reason, _ = judge(cases, outcomes(cases, fault))
        assert (outcome, reason[: len(said)]) == ("failed", said)


@pytest.mark.slow
@pytest.mark.parametrize("name", OPERATORS)
def test_no_operator_passes_with_results_of_zero(name):
    """Nor, then, is any limit so wide or any reference so empty that its cell cannot fail."""
    for dtype in OPERATORS[name].types:
        cases = cases_of(OPERATORS[name], dtype)
        assert judge(cases, outcomes(cases)).outcome == "passed"
        measured = judge(cases, outcomes(cases, lambda case, values: numpy.zeros_like(values))).metrics["cases"]
        assert "problem" in measured[0]
        assert all("problem" in case for case in measured[:2] if case["case"].startswith("gradient"))


def test_an_empty_case_does_not_pass_an_operator_that_has_no_kernel():
    cases = cases_of(OPERATORS["exp"], "float16")
    right = zip(cases, outcomes(cases), strict=True)
    only_empty = [{"absent": "no Half"} if case.inputs[0].size else outcome for case, outcome in right]
    assert judge(cases, only_empty)[:2] == ("not implemented", "no Half")


def test_a_missing_gradient_qualifies_a_pass():
    cases = cases_of(OPERATORS["exp"], "float16")
    right = zip(cases, outcomes(cases), strict=True)
    outcome, reason, _ = judge(cases, [{"absent": "no Half"} if case.differentiated else one for case, one in right])
    assert outcome == "passed" and "not implemented, as gradient of exp" in reason


def test_all_is_every_op_of_a_framework_that_has_no_catalogue():
    report = verify_python("parts/numpy-checks", sys.executable, ops="all")
    assert [(row.name, row.metrics["operator"], row.metrics["dtype"], row.status) for row in report.checks] == [
        (f"numpy {op} {dtype}", op, dtype, "passed")
        for op, dtypes in {"add": ("float16", "float32"), "matmul": ("float32", "float64")}.items()
        for dtype in dtypes
    ]


def test_a_torch_that_does_not_import_is_one_failure_and_opinfo_never_passes_on_the_cpu(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    report = verify_python("parts/torch-checks", sys.executable, ops=["relu", "opinfo"])
    assert [(row.name, row.status) for row in report.checks] == [("torch relu", "failed"), ("torch OpInfo", "skipped")]


def test_a_chosen_op_needs_the_device_that_the_profiles_own_do():
    profile = load_profile("parts/torch-checks", overrides={"checks_need": "npu"})
    assert [(check.op, check.needs) for check in with_only_ops(profile, ["all"]).checks] == [("all", "npu")]


@pytest.mark.parametrize(
    ("text", "ops", "said"),
    [
        ("checks: [{op: softmx, framework: torch}]", [], "softmax"),
        ("checks: [{op: opinfo, framework: numpy}]", [], "use one of: all, add, matmul"),
        ("checks: [{op: add, framework: torch}]", ["softmx"], "softmax"),
        ("checks: [{import: torch}]", ["all"], "has no `op` check"),
    ],
)
def test_an_op_that_cannot_be_run_is_refused(tmp_path, text, ops, said):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=said):
        verify_python(tmp_path / "mine.yaml", sys.executable, ops=ops)


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        ("\"exp\" not implemented for 'Half'", "absent"),
        ("_th_mm not supported on CPUType for Half", "absent"),
        ("CUDA error: CUBLAS_STATUS_NOT_SUPPORTED when calling cublasGemmEx", "absent"),
        ("CUDA error: operation not supported", "error"),
        ("CUDA error: no kernel image is available for execution on the device", "error"),
    ],
)
def test_a_missing_kernel_is_told_from_a_faulty_install(monkeypatch, message, meaning):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace())
    lacks = runpy.run_module("envgen.probes.torch_probe")["Probe"].lacks
    working = SimpleNamespace(lacks=lacks, round_trip=lambda array: array)
    assert list(outcome_of(RuntimeError(message), working)) == [meaning]
