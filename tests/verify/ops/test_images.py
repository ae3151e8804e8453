"""The probes on real frameworks."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from envgen.data.paths import PROBES
from envgen.engine.client import Engine
from envgen.host.devices import Access
from envgen.profile.keys import Check
from envgen.profile.load import load_profile
from envgen.tasks.supervisor import supervise
from envgen.verify.checks import run_checks
from envgen.verify.container import container_target
from tests.support import PREFIX, output_of, report_of, statuses

HHB = Path(__file__).parent / "profiles/hhb-tvm.yaml"
TVMS = pytest.mark.parametrize("profile", ["tvm", HHB], ids=["tvm", "hhb-tvm"])


@pytest.fixture(scope="module")
def built(engine, tmp_path_factory):
    return cache(lambda name: report_of("build", name, "--locked", "--no-verify", cwd=tmp_path_factory.mktemp("built")))


def fresh_report(built, profile):
    """The checks, which `built` leaves out."""
    return report_of("verify", profile, "--image", built(profile)["image"], "--no-devices")


@contextmanager
def altered(engine, image, script, *changes):
    """Someone else's image: `image` after a shell script, committed by the engine."""
    container = engine.containers.run(image, ["sh", "-ec", script], user="root", detach=True)
    try:
        assert container.wait()["StatusCode"] == 0, container.logs()
        tag = container.commit(f"{PREFIX}altered", changes=list(changes)).tags[0]
    finally:
        container.remove(force=True)
    try:
        yield tag
    finally:
        engine.images.remove(tag)


def told_of_a_gpu(image, framework, op):
    """The rows of one check, in a container that gets no GPU although the machine is said to have one."""
    profile = replace(load_profile("tvm"), checks=(Check(op=op, framework=framework),), devices=("cuda",))

    engine = Engine()

    def run():
        with container_target(profile, image, Access(present=("cuda",)), engine) as target:
            return run_checks(profile, target)

    return supervise(run, engine)


def stranger(engine, image, script=""):
    """`image` with no `python` command, a user who has no name or home, and an entrypoint of its own."""
    script += "\nrm /opt/conda/bin/python; if command -v python; then exit 1; fi"
    return altered(engine, image, script, "USER 4321", 'ENTRYPOINT ["false"]', "WORKDIR /")


def test_probes_run_in_a_strangers_image(engine, small, tmp_path):
    (tmp_path / "mine.yaml").write_text("checks: [{import: six}, {import: numpy}, {command: id -u, stdout: '4321'}]")
    with stranger(engine, load_profile(small).tag) as image:
        report = report_of("verify", tmp_path / "mine.yaml", "--image", image, code=1)
    assert list(statuses(report).values()) == ["passed", "failed", "passed"]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["gpu-dump", "gpu-dump-modern"])
def test_torch_in_a_strangers_image(engine, built, profile):
    # torch 1.5.0 itself cannot be imported without numpy.
    no_numpy = """rm -r "$(python -c 'import numpy; print(numpy.__path__[0])')" """ if "modern" in profile else ""
    with stranger(engine, built(profile)["image"], no_numpy) as image:
        report = report_of("verify", "parts/torch-checks", "--image", image)
    rows = [(f"torch {op} {dtype}", "cpu") for op in ("add", "matmul", "conv2d") for dtype in ("float16", "float32")]
    assert statuses(report) == dict.fromkeys(rows, "passed")


@pytest.mark.slow
@TVMS
def test_tvm_passes_every_check(built, profile):
    rows = [check for check in fresh_report(built, profile)["checks"] if check["name"].startswith("tvm ")]
    assert [row["status"] for row in rows] == ["passed"] * 14
    assert rows[0]["metrics"]["api"][0] == ("tvm.te.create_schedule" if profile == HHB else "tvm.te.create_prim_func")


@pytest.mark.slow
@TVMS
def test_a_wrong_kernel_fails_on_real_tvm(engine, built, profile, tmp_path):
    script = """
        folder=$(python -c 'import importlib.util as u; print(u.find_spec("tvm").submodule_search_locations[0])')
        echo 'exp = lambda x, exact=exp: exact(x * 1.05)' >> "$folder/te/__init__.py"
    """
    checks = [{"op": op, "framework": "tvm"} for op in ("add", "softmax", "logreg")]
    (tmp_path / "few.yaml").write_text(f"checks: {checks}")
    with altered(engine, built(profile)["image"], script) as image:
        add, softmax, logreg = report_of("verify", tmp_path / "few.yaml", "--image", image, code=1)["checks"]
    assert (add["status"], softmax["status"], logreg["status"]) == ("passed", "failed", "failed")
    assert "elements differ" in softmax["reason"]
    assert logreg["reason"].startswith("loss: ")


@pytest.mark.slow
@TVMS
def test_tvm_accepts_the_gpu_schedule(engine, built, profile):
    """As far as it goes without a GPU: each of the five stages is spread over threads."""
    script = """if True:
        import tvm
        from probes.tvm_api import Api
        from probes.tvm_kernels import Kernels
        api = Api("cpu")
        api.target, kernels, logits = "cuda", Kernels(api), api.te.placeholder((400, 1000), "float32", "logits")
        arguments = [logits, kernels.reduce_sum(kernels.softmax(logits))]
        if api._has_schedules:
            print(tvm.lower(api._schedule(kernels.stages), arguments))
        else:
            print(api._module(arguments, kernels.stages))
    """
    sources = {path.name: path.read_text() for path in PROBES.glob("tvm_*.py")}
    unpack = f"import os; os.mkdir('probes')\nfor n, s in {sources!r}.items(): open('probes/' + n, 'w').write(s)\n"
    program = output_of(engine, built(profile)["image"], "python", "-c", unpack + script, working_dir="/tmp")
    assert sum('"threadIdx.x"' in line for line in program.splitlines()) == 5, program


@pytest.mark.slow
def test_tensorflow_reports_where_its_matmul_ran(built):
    report = fresh_report(built, "tf-1.6")
    names = ["contents", "tensorflow matmul", "import tensorflow"]
    assert statuses(report) == {(name, "cpu"): "passed" for name in names}
    assert report["checks"][1]["metrics"]["placed_on"].endswith("/device:CPU:0")


@pytest.mark.slow
def test_a_cuda_run_that_tensorflow_places_on_the_cpu_fails(built):
    cpu, cuda = told_of_a_gpu(built("tf-1.6")["image"], "tensorflow", "matmul")
    assert (cpu.status, cuda.status) == ("passed", "failed")
    assert cuda.reason.endswith("/device:CPU:0, not on a GPU")


@pytest.mark.slow
def test_current_torch_passes_every_check(built):
    report = fresh_report(built, "gpu-dump-modern")
    assert {(device, status) for (_, device), status in statuses(report).items()} == {
        ("cpu", "passed"),
        ("cuda", "skipped"),
    }
    assert {"dump a training step", "torch conv2d float16"} <= {name for name, _ in statuses(report)}
