"""The tvm-v0.x profiles: their real toolchains, and their recipes on stand-ins for TVM's source."""

import pytest

from envgen.profile import load_profile
from tests.profiles.sources.standins import LOCAL_GIT, tvm_standin
from tests.support import PREFIX, envgen, output_of, report_of

pytestmark = pytest.mark.slow

# One release for each kind of recipe: its tag, build system, name for topi, and LLVM.
KINDS = {
    "tvm-v0.2": ("v0.2", "make", "topi", 6),
    "tvm-v0.4": ("v0.4", "cmake", "topi", 6),
    "tvm-v0.9": ("v0.9.0", "cmake", "tvm.topi", 10),
}

USERS_TEST = """
import own
import tvm
import {topi} as topi


def test_kernels():
    assert tvm.LIB.LLVMMajor() == {llvm}
    assert tvm.LIB.Add(1.5, 2.25) == 3.75
    assert tvm.LIB.Catches()
    assert topi.twice(4) == 8
"""


def build_standin(name, directory, *options):
    tag, builder, topi, _ = KINDS[name]
    url, image = tvm_standin(directory, builder, topi, tag), f"envgen/{PREFIX}{name}:latest"
    envgen("build", name, "--set", f"tvm={url}", "--no-verify", "--tag", image, *options, cwd=directory, env=LOCAL_GIT)
    return image


@pytest.mark.parametrize("minor", range(1, 10))
def test_the_toolchain_builds_from_the_shipped_lock(engine, tmp_path, minor):
    name = f"tvm-v0.{minor}"
    options = ["--locked", "--target", "toolchain", "--tag", f"envgen/{PREFIX}{name}:toolchain"]
    image = report_of("build", name, *options, cwd=tmp_path, env=LOCAL_GIT)["image"]
    script = 'llvm-config --version && "$CXX" -dumpversion && cmake --version'
    llvm, gcc, cmake = output_of(engine, image, "bash", "-c", script).splitlines()[:3]
    assert llvm.startswith("6.0." if minor <= 6 else "10.0.")
    assert gcc == "7.5.0"
    assert cmake.startswith("cmake version 3.")
    assert load_profile(name).tested == {"source": "toolchain verified"}


@pytest.mark.parametrize("name", KINDS)
def test_the_recipe_builds_a_standin_that_a_users_nosetests_can_use(engine, tmp_path, name):
    image, (_, _, topi, llvm) = build_standin(name, tmp_path), KINDS[name]
    (tests := tmp_path / "project/tests").mkdir(parents=True)
    (tests / "test_tvm_op.py").write_text(USERS_TEST.format(topi=topi, llvm=llvm))
    (tests.parent / "python").mkdir()
    (tests.parent / "python/own.py").write_text("")
    command = (
        "PYTHONPATH=$PYTHONPATH:$PWD/python nosetests -v tests/test_tvm_op.py"  # as docs/reference/stacks.md has it
    )
    done = envgen("run", name, "--image", image, "--", "sh", "-c", command, cwd=tests.parent)
    assert "test_tvm_op.test_kernels ... ok" in done.stderr + done.stdout

    leftovers = "command -v llvm-config cmake make || true; find /opt/tvm -name '*.[oa]'"
    assert output_of(engine, image, "bash", "-c", leftovers) == ""
    assert output_of(engine, image, "find", "/opt/tvm/python", "-name", "*.pyc")

    # A stand-in imports, but must not pass for TVM.
    checks = report_of("verify", name, "--image", image, cwd=tmp_path, code=1)["checks"]
    passed = {check["name"] for check in checks if check["status"] == "passed"}
    assert passed == {"contents", "import tvm", f"import {topi}", "nosetests --version"}


@pytest.mark.parametrize("name", ["tvm-v0.2", "tvm-v0.4"])
def test_the_cuda_switch_links_against_everything_but_the_driver(engine, tmp_path, name):
    image = build_standin(name, tmp_path, "--set", "cuda=on")
    libraries = output_of(engine, image, "sh", "-c", "ldd /opt/tvm/*/libtvm.so").splitlines()
    assert [line.split()[0] for line in libraries if "not found" in line] == ["libcuda.so.1"]
    assert {"libcudart.so.12", "libnvrtc.so.12"} <= {line.split()[0] for line in libraries}

    kernel = "#include <cuda_fp16.h>\n__global__ void fill(float* x) { x[threadIdx.x] = 1; }"
    script = 'cd /tmp && echo "$0" > k.cu && nvcc --ptx -arch=sm_70 k.cu && cat k.ptx'
    assert ".target sm_70" in output_of(engine, image, "sh", "-c", script, kernel)

    report = report_of("verify", name, "--set", "cuda=on", "--image", image, "--no-devices", cwd=tmp_path)
    ran = {check["name"] for check in report["checks"] if check["status"] != "skipped"}
    assert ran == {"contents", "nosetests --version"}


def test_the_standin_refuses_a_recipe_without_the_llvm_flag(engine, tmp_path):
    url, profile = tvm_standin(tmp_path, "make", "topi", "v0.2"), tmp_path / f"{PREFIX}no-llvm.yaml"
    profile.write_text("extends: tvm-v0.2\nbuilds: {tvm: {steps: [cp make/config.mk . && make]}}\n")
    said = envgen("build", profile, "--set", f"tvm={url}", env=LOCAL_GIT, code=4).stderr
    assert "config.mk must set LLVM_CONFIG" in said
