"""The TVM probe against each era's names, and against kernels that are wrong."""

import ast
import shutil
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from envgen.data.paths import PROBES
from envgen.host.devices import Access
from envgen.profile.load import load_profile
from envgen.tasks.supervisor import supervise
from envgen.verify.checks import run_checks
from envgen.verify.host import host_target
from envgen.verify.ops import dlsys, training
from tests.support import report_of, small_profile, statuses

OLD_TVM = Path(__file__).with_name("old_tvm.py")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs some of the part's checks on the stand-in, at sizes that numpy can evaluate in one piece."""
    draw = dlsys._draw

    def shrunk(random, low, high, *shapes):
        return draw(random, low, high, *(tuple(n if n < 30 else n % 11 + 3 for n in shape) for shape in shapes))

    monkeypatch.setattr(dlsys, "_draw", shrunk)
    for name, value in {"SIZES": (10, 7), "BATCH": 4, "EPOCHS": 1}.items():
        monkeypatch.setattr(training, f"SYNTHETIC_{name}", value)
    shutil.copy(OLD_TVM, tmp_path / "tvm.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run(era, fault="", ops=(), devices=()):
        monkeypatch.setenv("TVM_ERA", era)
        monkeypatch.setenv("TVM_FAULT", fault)
        profile = load_profile("parts/tvm-checks")
        checks = tuple(check for check in profile.checks if not ops or check.op in ops)
        profile = replace(profile, checks=checks, devices=devices)
        with host_target(sys.executable, Access(present=devices)) as target:
            return supervise(lambda: run_checks(profile, target))

    return run


@pytest.mark.parametrize(
    ("era", "names"),
    [
        ("v0.1", ["tvm.create_schedule", "tvm.select"]),
        ("v0.5", ["tvm.create_schedule", "tvm.if_then_else"]),
        ("v0.7", ["tvm.te.create_schedule", "tvm.tir.if_then_else"]),
        ("v0.8", ["tvm.te.create_schedule", "tvm.tir.if_then_else"]),
    ],
)
def test_every_check_passes_with_only_one_eras_names(run, era, names):
    rows = run(era, devices=("cuda",))
    assert [(row.status, row.reason) for row in rows] == [("passed", "")] * 28
    assert {(row.device, row.metrics["target"]) for row in rows} == {("cpu", "llvm"), ("cuda", "cuda")}
    assert rows[0].metrics["api"] == [*names, "tvm.nd.array"]


def test_a_sum_that_loses_a_term_fails_whatever_has_one(run):
    failed = {row.name.split()[1] for row in run("v0.1", "short sum") if row.status == "failed"}
    assert failed == {"matmul", "conv2d", "softmax", "softmax_cross_entropy", "reduce_sum", "logreg", "mlp"}


def test_an_element_that_is_never_written_fails(run):
    rows = run("v0.7", "short loop", ops=("relu", "broadcast"))
    assert [(row.status, "1 NaN" in row.reason) for row in rows] == [("failed", True)] * 2


def test_a_wrong_gradient_fails_the_model_that_uses_it(run):
    rows = run("v0.5", "no condition", ops=("relu_gradient", "logreg", "mlp"))
    assert [row.status for row in rows] == ["failed", "passed", "failed"]
    assert rows[2].reason.startswith("loss: 2 of 3 elements differ")


def test_a_build_without_cuda_fails_where_there_is_a_gpu(run):
    cpu, cuda = run("v0.8", "no cuda", ops=("add",), devices=("cuda",))
    assert (cpu.status, cuda.status, "USE_CUDA" in cuda.reason) == ("passed", "failed", True)


def test_verify_python_needs_no_engine(tmp_path):
    shutil.copy(OLD_TVM, tmp_path / "tvm.py")
    (tmp_path / "mine.yaml").write_text("checks: [{op: add, framework: tvm}, {op: softmax, framework: tvm}]")
    env = {"PYTHONPATH": tmp_path, "TVM_ERA": "v0.1", "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    command = ("verify", tmp_path / "mine.yaml", "--python", sys.executable)
    report = report_of(*command, env=env)
    assert (report["verified"], report["image"], len(report["checks"])) == (True, None, 2)
    wrong = report_of(*command, env=env | {"TVM_FAULT": "short sum"}, code=1)
    assert statuses(wrong) == {("tvm add", "cpu"): "passed", ("tvm softmax", "cpu"): "failed"}


@pytest.mark.parametrize("path", sorted(PROBES.glob("*.py")), ids=lambda path: path.name)
def test_probes_have_no_syntax_newer_than_python_3_5(path):
    tree = ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 5))
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr | ast.AnnAssign)]


@pytest.mark.slow
def test_the_probes_run_on_python_3_5(engine, tmp_path):
    text = f"""
        python: '3.5'
        conda: [numpy, libgfortran=3]
        copy: [{{from: '{OLD_TVM}', to: /opt/old/tvm.py}}]
        env: {{PYTHONPATH: /opt/old, TVM_ERA: v0.1}}
        checks:
          - {{op: softmax, framework: tvm}}
          - {{op: logreg, framework: tvm}}
          - {{command: python -m compileall -q /envgen-checks/envgen_probes && python -V, stdout: 'Python 3.5'}}
    """
    path = small_profile(tmp_path)
    path.write_text(text)
    assert list(statuses(report_of("build", path)).values()) == ["passed"] * 3
