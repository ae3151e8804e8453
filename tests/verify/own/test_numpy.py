"""An operator of the profile's own, really run: under numpy, which needs no download."""

import dataclasses
import sys

import pytest
from msgspec.structs import replace

from envgen import load_profile, verify_python
from envgen.data.frameworks import frameworks
from envgen.data.paths import PROBES
from envgen.errors import InputError
from envgen.files.archives import path_entries
from envgen.host.devices import Access, DeviceChoice
from envgen.reports.wording import check_diagnosis
from envgen.tasks.supervisor import supervise
from envgen.verify.catalogue.references import reference_rows
from envgen.verify.check_packages import CheckTargets
from envgen.verify.devices import device_access
from envgen.verify.host import host_target
from envgen.verify.own.running import own_rows
from envgen.verify.target import AlteredTarget
from tests.support import envgen
from tests.verify.frameworks import rows_of

QUICK = ", inputs: {shape: [n, d], types: float32}"
TWICE = "def ref(x):\n    return 2 * x\n"


def write(directory, source, keys=QUICK, op="ours.py:op", reference="ours.py:ref", **others):
    for name, text in {"ours": f"import numpy as np\n{source}", **others}.items():
        (directory / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        (directory / f"{name}.py").write_text(text)
    path = directory / "mine.yaml"
    path.write_text(f"checks:\n  - {{op: {op}, reference: {reference}, framework: numpy{keys}}}")
    return path


def rows(directory, source, keys=QUICK, **options):
    return verify_python(write(directory, source, keys, **options), sys.executable).checks


def test_with_no_further_keys_it_gets_a_table_and_a_fault_in_one_type_fails_that_cell(tmp_path):
    source = """
def op(x, gate, scale=1):
    result = x * np.tanh(gate) * scale
    if x.dtype == "float32" and x.size > 30000:
        result[-1, -1, -1] = 0
    return result

def ref(x, gate):
    assert x.dtype == gate.dtype == "float64"
    return x * np.tanh(gate)
"""
    done = envgen("verify", write(tmp_path, source, ""), "--python", sys.executable, code=1)
    assert done.stdout.splitlines()[1].split() == ["ours.py:op", "passed", "not", "implemented", "failed", "passed"]
    assert "op(tensor[3, 107, 103], tensor[3, 107, 103]): 1 of 33063 elements differ" in done.stderr


FAULTS = {
    "in place": ("def op(x):\n    x *= 3\n    return x\ndef ref(x):\n    return x", "elements differ"),
    "shape": (f"{TWICE}def op(x):\n    return 2 * x.ravel()", "the shape is (15,), not (3, 5)"),
    "type": (f"{TWICE}def op(x):\n    return 2 * x.astype(float)", "the type is float64, not float32"),
    "no type": (f"{TWICE}def op(x):\n    raise NotImplementedError", "it ran in no type"),
    "reference asks": ("def op(x):\n    return x\ndef ref(x):\n    return op(x)", "it calls the operator"),
    "reference NaN": ("op = np.log\nref = lambda x: np.log(x)", "gives NaN for (tensor[3, 5])"),
    "reference None": ("op = abs\ndef ref(x):\n    pass", "its result is None"),
}
SLOW_FAULTS = {
    "inputs": (f"{TWICE}def op(x, y):\n    return x + y", "ours.py:ref takes 1 input, and"),
    "reference empty": ("op = lambda x: x[:0]\nref = lambda x: x[:0]", "nothing to compare"),
    "another name": (f"{TWICE}op = ref", "are the same function"),
    "no result": (f"{TWICE}def op(x):\n    pass", "the result is None"),
    "NaN": (f"{TWICE}def op(x):\n    return x * np.float32('nan')", "15 NaN"),
    "strides": (f"{TWICE}def op(x):\n    return 2 * x.ravel('K').reshape(x.shape)", "transposed: "),
    "two results": (f"{TWICE}def op(x):\n    return 2 * x, x", "2 results, not 1"),
    "crash": (f"{TWICE}import os\ndef op(x):\n    os.abort()", "SIGABRT"),
    "exit": (f"{TWICE}def op(x):\n    raise SystemExit(0)", "SystemExit"),
    "reference exit": ("import os\nop = abs\nref = lambda x: os._exit(0)", "ended early"),
    "reference text": ("op = abs\nref = lambda x: 'x'", "not an array of real numbers"),
    "reference nothing": ("op = lambda x: ()\nref = lambda x: ()", "nothing to compare"),
    "reference infinite": ("op = lambda x: x + np.inf\nref = lambda x: x + np.inf", "nothing to compare"),
    "syntax": ("def op(:", "SyntaxError"),
    "not a function": (f"{TWICE}op = 3", "is of type int, and not a function"),
    "a class": (f"{TWICE}class op: pass", "is a class"),
    "missing": (f"{TWICE}from math import *", "there is no function ours.py:op"),
}


@pytest.mark.parametrize("name", [*FAULTS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_FAULTS)])
def test_a_fault_fails_and_so_does_a_check_that_could_not(tmp_path, name):
    source, said = (FAULTS | SLOW_FAULTS)[name]
    found = rows(tmp_path, source)
    assert found[-1].status == "failed" and said in found[-1].reason
    assert all(row.status != "passed" for row in found)


def test_an_error_shows_the_lines_of_the_file_and_of_its_neighbour(tmp_path):
    source = f"from near import deep\n{TWICE}def op(x):\n    return deep(x)"
    (row,) = rows(tmp_path, source, QUICK + ", files: near.py", near="def deep(x):\n    return 1 // 0")
    assert row.reason == "op(tensor[3, 5]): ZeroDivisionError: integer division or modulo by zero (near.py:2)"
    assert row.output.splitlines()[1:5] == [
        '  File "ours.py", line 6, in op',
        "    return deep(x)",
        '  File "near.py", line 2, in deep',
        "    return 1 // 0",
    ]


def test_inputs_give_shapes_a_domain_and_indices(tmp_path):
    source = "def op(a, b, i):\n    return np.log(a @ b)[i]\ndef ref(a, b, i):\n    return np.log(a[i].dot(b))"
    inputs = "[{shape: [7, k], range: [0.5, 2], types: float32}, {shape: [k, n], range: [0.5, 2]}, "
    (row,) = rows(tmp_path, source, f", inputs: {inputs}{{shape: [n], types: int64, range: [0, 6]}}]")
    assert row.status == "passed"
    assert row.metrics["cases"][-1]["case"] == "op(tensor[7, 37], tensor[37, 19], int64[19])"


SOUND = {
    "in place": "def op(x):\n    x *= 2\n    return x\ndef ref(x):\n    x *= 2\n    return x",
    "product": "op = lambda a, b: a @ b\nref = lambda a, b: np.einsum('ij,jk', a, b)",
    "steps": "op = lambda x: np.round(x * 3.3)\nref = lambda x: np.rint(3.3 * x)",
    "mask": "op = lambda x: np.where(x > 0, x, x - np.inf)\nref = lambda x: np.where(x <= 0, -np.inf, x)",
    "indices": "op = lambda x: (x.max(-1), x.argmax(-1).astype('int32'))\nref = lambda x: (x.max(-1), x.argmax(-1))",
    "float32 reference": "op = np.tanh\nref = lambda x: np.tanh(x).astype('float32')",
    "wrapped": "op = lambda *args: np.add(*args)\nref = lambda a, b: a + b",
    "one factory": "make = lambda k: lambda x: k * x\nop, ref = make(2), make(2.0)",
    "noisy": f"import os\nos.chdir('/')\nprint('@@')\n{TWICE}op = lambda x: x + x",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_operator_is_not_blamed(tmp_path, name):
    assert [row.outcome for row in rows(tmp_path, SOUND[name], "")] == ["passed", "not implemented", "passed", "passed"]


@pytest.mark.slow
def test_integers_must_be_equal(tmp_path):
    source = "op = lambda a, b: a + b + (a.dtype == 'int64')\nref = np.add"
    found = rows(tmp_path, source, ", inputs: {types: [int32, int64]}")
    assert [row.status for row in found] == ["passed", "failed"]


@pytest.mark.slow
def test_one_that_computes_in_float32_is_told_how_to_say_so(tmp_path):
    source = "op = lambda x: np.tanh(x.astype('float32')).astype(x.dtype)\nref = np.tanh"
    assert "leave float64 out" in rows(tmp_path, source, "")[-1].reason


def test_a_module_of_a_package_and_a_reference_of_the_same_name_elsewhere(tmp_path):
    files = {
        "pkg/__init__": "",
        "pkg/factor": "TWO = 2",
        "pkg/operator": "from .factor import TWO\ndef op(x):\n    return TWO * x",
        "refs/operator": TWICE,
    }
    names = {"op": "pkg/operator.py:op", "reference": "refs/operator.py:ref"}
    assert [row.status for row in rows(tmp_path, "", QUICK + ", files: pkg", **names, **files)] == ["passed"]


def test_a_neighbour_with_the_name_of_the_operators_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"two different files named ours\.py"):
        rows(tmp_path, f"{TWICE}op = abs", ", files: other/ours.py", **{"other/ours": ""})


def test_it_is_skipped_without_the_device_that_it_needs(tmp_path):
    path = write(tmp_path, f"{TWICE}op = abs", ", needs: cuda")
    path.write_text(path.read_text().replace("numpy", "torch"))
    (row,) = rows_of(load_profile(path), absent={"cuda": "there is none"})
    assert (row.name, row.device, row.status) == ("torch ours.py:op", "cuda", "skipped")


@pytest.mark.parametrize(
    ("fault", "status"),
    [("1 // 0", "failed"), ("stride", "failed"), ("raise ValueError('it must be contiguous')", "passed")],
)
def test_only_an_errors_own_words_refuse_a_strided_input(tmp_path, fault, status):
    source = f"{TWICE}def op(x):\n    if not x.flags.c_contiguous:\n        {fault}\n    return x + x"
    (row,) = rows(tmp_path, "", op="strided_ops.py:op", reference="strided_ops.py:ref", strided_ops=source)
    assert row.status == status


def test_it_must_run_in_some_type_on_each_device(tmp_path, monkeypatch):
    """numpy has no GPU, so a variable stands in for one."""
    source = f"{TWICE}import os\ndef op(x):\n    if 'ON_GPU' in os.environ:\n        raise NotImplementedError\n"
    check = load_profile(write(tmp_path, f"{source}    return x + x")).checks[0]

    def on_a_stand_in(run, cells, task):
        target = AlteredTarget(run.target, env={"ON_GPU": "1"} if run.device == "cuda" else {})
        found = reference_rows(dataclasses.replace(run, device="cpu", target=target), cells, task)
        return [replace(row, device=run.device) for row in found]

    monkeypatch.setattr("envgen.verify.own.running.reference_rows", on_a_stand_in)
    with host_target(sys.executable, Access()) as target:
        target.put(path_entries(PROBES, "envgen_probes"))
        targets = CheckTargets(lambda check: target)
        found = supervise(lambda: own_rows(check, {"cpu": None, "cuda": None}, "own", target, "here", targets))
    outcomes = [("cpu", "passed"), ("cuda", "not implemented"), ("cuda", "failed")]
    assert [(row.device, row.outcome) for row in found] == outcomes
    assert "`needs: cpu`" in found[-1].reason


def test_needs_cpu_keeps_it_off_the_profiles_devices_and_otherwise_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.setitem(frameworks(), "numpy", replace(frameworks()["numpy"], devices=("cuda",)))
    path = write(tmp_path, f"{TWICE}op = lambda x: x + x", f"{QUICK}, needs: cpu")
    assert load_profile(path).checks[0].needs is None
    path.write_text(f"devices: [cuda]\n{path.read_text()}\n  - {{import: json, needs: cpu}}")
    profile = load_profile(path)
    assert profile.checks[1].needs is None
    assert list(device_access(profile, DeviceChoice(None, True)).absent) == ["cuda"]
    found = rows_of(replace(profile, checks=profile.checks[:1]), absent={"cuda": "there is none"})
    assert [(row.device, row.status) for row in found] == [("cpu", "passed")]


def test_a_neighbour_that_is_not_listed_is_named_in_the_fix(tmp_path):
    files = {"ops/mine": f"import near\n{TWICE}op = abs", "ops/near": "", "tools/__init__": ""}
    files |= {"ops/script": "import tools.part", "ops/other": "import nowhere"}
    path = write(tmp_path, "", op="ops/mine.py:op", reference="ops/mine.py:ref", **files)
    path.write_text(f"{path.read_text()}\n  - script: ops/script.py\n  - script: ops/other.py")
    own, script, other = (check_diagnosis(row).fix for row in verify_python(path, sys.executable).checks)
    assert "`files: [ops/near.py]`" in own and "`files: [tools]`" in script and "`pip`" in other
