"""The probes of JAX and ONNX Runtime on the real packages: healthy ones pass, and sabotaged ones fail."""

import re

import pytest
from msgspec.structs import replace

from envgen import load_profile
from envgen.data.frameworks import frameworks
from envgen.probes import onnxruntime_catalogue
from envgen.profile.keys import Check
from envgen.project.evidence.code import Code, Import, Need
from envgen.project.inference.checks import add_checks
from envgen.project.sketch import Sketch
from envgen.verify.catalogue.operators import operators_of
from tests.support import report_of, small_profile, statuses
from tests.verify.frameworks import environment_with, rows_of

# Each is a sitecustomize.py, in which CHANGE stands for what becomes of a result.
CHANGED_RESULTS = {
    "jax": """
import jax, jax.numpy as xp
def sabotage(owner, name):
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: (lambda y: CHANGE)(real(*args, **options)))
for owner, name in [(xp, "add"), (xp, "matmul"), (jax.lax, "conv_general_dilated"), (jax.nn, "softmax")]:
    sabotage(owner, name)
""",
    "onnxruntime": """
import numpy as xp, onnxruntime
real = onnxruntime.InferenceSession.run
def run(self, names, feed):
    results = real(self, names, feed)
    return results if names[0].startswith("Abs") else [CHANGE for y in results]
onnxruntime.InferenceSession.run = run
""",
}
CHANGES = {
    "y * 1.2": "elements differ",
    "y * float('nan')": "NaN",
    "y.astype('int32')": "the type is int32",
    "y[1:]": "the shape is",
}
CLAIMS_CUDA = "import onnxruntime as o\no.get_available_providers = lambda: ['CUDAExecutionProvider']\n"
FALLBACKS = [
    ("jax", "", "(?i)unknown backend|gpu"),
    (
        "jax",
        "import jax\nreal = jax.devices\njax.devices = lambda *_: real('cpu')",
        "the result is on cpu, not on cuda",
    ),
    ("onnxruntime", "", "this onnxruntime has only"),
    ("onnxruntime", CLAIMS_CUDA, "CUDAExecutionProvider did not start"),
    (
        "onnxruntime",
        CLAIMS_CUDA + "o.InferenceSession.get_providers = lambda self: ['CUDAExecutionProvider']",
        "the model ran on CPUExecutionProvider, not on CUDAExecutionProvider",
    ),
]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """It has the newest of both, and no onnx."""
    return environment_with(tmp_path_factory.mktemp("frameworks"), "jax", "onnxruntime")


@pytest.fixture
def run(python, tmp_path, monkeypatch):
    def run(framework, *ops, sabotage="", devices=()):
        (tmp_path / "sitecustomize.py").write_text(sabotage)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        checks = tuple(Check(op=op, framework=framework) for op in ops)
        profile = replace(load_profile(f"parts/{framework}-checks"), checks=checks, devices=devices)
        return rows_of(profile, python, present=devices)

    return run


@pytest.mark.parametrize("name", ["jax", "onnxruntime"])
def test_each_listed_operator_is_in_the_catalogue(name):
    listed = [op for family in frameworks()[name].catalogue.values() for op in family]
    assert listed == list(operators_of(frameworks()[name]))
    assert name == "jax" or set(listed) == set(onnxruntime_catalogue.OPERATORS)


@pytest.mark.parametrize(
    ("module", "package", "devices"),
    [
        ("jax", "jax", []),
        ("jax", "jax-cuda12-plugin", ["cuda"]),
        ("onnxruntime", "onnxruntime", []),
        ("onnxruntime", "onnxruntime-gpu", ["cuda"]),
    ],
)
def test_a_project_that_imports_one_gets_its_checks(module, package, devices):
    sketch, code = Sketch(), Code(imports=[Import(module, Need.SURE, "main.py:1")])
    add_checks(sketch, code, load_profile("parts/numpy-checks"), {"jax": "0.4.30", package: "1.20.0"})
    assert sketch.values("checks")[1:] == [{"op": op, "framework": module} for op in ("add", "matmul", "conv2d")]
    assert sketch.values("devices") == devices


@pytest.mark.slow
@pytest.mark.parametrize("framework", CHANGED_RESULTS)
def test_a_healthy_one_passes_every_operator(run, framework):
    rows = run(framework, "add", "matmul", "conv2d", "all")
    assert [(row.name, row.reason) for row in rows if row.status == "failed"] == []
    assert [row.status for row in rows[:6]] == ["passed"] * 6
    passed = {(row.metrics["operator"], row.metrics["dtype"]) for row in rows[6:] if row.status == "passed"}
    assert {operator for operator, _ in passed} == set(operators_of(frameworks()[framework]))
    assert {("add", "float64"), ("add", "int64"), ("permute", "bfloat16"), ("eq", "bool")} <= passed


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("framework", CHANGED_RESULTS)
def test_a_wrong_result_fails_every_row(run, framework, change):
    sabotage = CHANGED_RESULTS[framework].replace("CHANGE", change)
    rows = run(framework, "add", "matmul", "conv2d", "softmax", sabotage=sabotage)
    ran = [row for row in rows if row.outcome != "not implemented"]
    assert len(ran) >= 9 and all(row.status == "failed" and CHANGES[change] in row.reason for row in ran)


@pytest.mark.slow
@pytest.mark.parametrize(("framework", "sabotage", "said"), FALLBACKS)
def test_a_fall_back_to_the_cpu_is_no_pass_on_the_device(run, framework, sabotage, said):
    rows = [row for row in run(framework, "add", "relu", sabotage=sabotage, devices=("cuda",)) if row.device == "cuda"]
    assert len(rows) == 3 and all(row.status == "failed" and re.search(said, row.reason) for row in rows)


@pytest.mark.slow
def test_a_jax_that_keeps_to_32_bits_fails_float64(run):
    sabotage = (
        "import jax\nreal = jax.config.update\njax.config.update = lambda key, value: 'x64' in key or real(key, value)"
    )
    rows = run("jax", "exp", sabotage=sabotage)
    assert [row.status for row in rows] == ["passed", "passed", "passed", "failed"]
    assert "turned an input of float64 into float32" in rows[-1].reason


@pytest.mark.slow
def test_an_old_onnxruntime_passes_in_an_image(engine, tmp_path):
    path = small_profile(tmp_path)
    path.write_text("extends: parts/onnxruntime-checks\npython: '3.7'\npip: [onnxruntime==1.4.0]")
    report = report_of("build", path)
    assert list(statuses(report).values()) == ["passed"] * 6
    assert report["checks"][0]["metrics"]["placed_on"] == "CPUExecutionProvider"
