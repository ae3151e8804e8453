"""Reading a machine, with stand-ins for nvidia-smi and for its file system."""

import shutil

import pytest

from envgen import progress
from envgen.doctor import host
from envgen.doctor.contents import read_contents
from envgen.doctor.examine import hardware_findings, warn_about_host
from envgen.doctor.machine import disk_findings, engine_finding, memory_finding, toolkit_finding
from envgen.engine.facts import EngineFacts
from envgen.profile import load_profile
from envgen.store import Store
from tests.support import envgen, report_of

A100 = "echo '0, 535.104.05, NVIDIA A100-SXM4-80GB, 8.0'"
NPU = {"/dev/davinci0": "", "/dev/davinci1": "", "/dev/davinci_manager": ""} | {
    "/usr/local/Ascend/driver/version.info": "Version=21.0.2\nascendhal_version=4.0.0\n"
}


def found(profile, root):
    return {finding.topic: finding for finding in hardware_findings(read_contents(profile), root)}


def cann(version, prefix="/usr/local/Ascend"):
    record = f"{prefix}/ascend-toolkit/latest/x86_64-linux/ascend_toolkit_install.info"
    return {record: f"package_name=Ascend-cann-toolkit\nversion={version}\ninnerversion=V100\n"}


def warnings_of(profile):
    heard = []
    (listener := progress.Listener()).warning = heard.append
    with progress.listening(listener):
        warn_about_host(profile)
    return heard


def test_build_warns_of_an_unsupported_card_and_is_silent_with_none(program_saying):
    assert warnings_of(load_profile("gpu-dump")) == []
    program_saying(A100)
    (warning,) = warnings_of(load_profile("gpu-dump"))
    assert "NVIDIA A100-SXM4-80GB (compute capability 8.0) is unsupported" in warning
    assert "gpu-dump-modern" in warning


def test_a_profile_with_no_gpu_never_runs_nvidia_smi(program_saying, profile, tmp_path):
    program_saying(f": > {tmp_path}/ran")
    assert warnings_of(profile("pip: [six]")) == []
    assert not (tmp_path / "ran").exists()


def test_no_gpu_refuses_only_what_cannot_import(machine):
    assert found(load_profile("gpu-dump"), machine({}))["gpu"].status == "ok"
    assert found(load_profile("tf-1.6-windows"), machine({}))["gpu"].status == "problem"
    assert found(load_profile("tvm-v0.8", overrides={"cuda": "on"}), machine({}))["gpu"].status == "problem"


def test_an_old_driver_names_the_card_only(program_saying, machine):
    program_saying(
        """case "$1" in *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;; esac
        echo '0, 418.87.01, Tesla V100-SXM2-16GB'"""
    )
    findings = found(load_profile("gpu-dump"), machine({}))
    assert "capability 7.0) is supported" in findings["gpu"].text
    assert (findings["driver"].status, "440.33" in findings["driver"].text) == ("problem", True)


def test_one_usable_card_is_enough(program_saying, machine):
    program_saying(f"{A100}; echo '1, 535.104.05, Tesla T4, 7.5'")
    findings = list(hardware_findings(read_contents(load_profile("gpu-dump")), machine({})))
    assert [finding.status for finding in findings] == ["warning", "ok", "ok"]
    assert findings[0].fix == "add --device-id 1"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18", "version mismatch"),
        ("echo '0, 999.1, NVIDIA Z9, [N/A]'", "do not know NVIDIA Z9"),
        ("while :; do :; done", "no answer"),
    ],
)
def test_what_cannot_be_read_is_a_warning(program_saying, machine, monkeypatch, script, said):
    if "while" in script:
        monkeypatch.setattr(host, "SMI_TIMEOUT", 0.2)
    program_saying(script)
    finding = found(load_profile("gpu-dump"), machine({}))["gpu"]
    assert (finding.status, said in finding.text) == ("warning", True)


def test_avx(machine, profile):
    assert found(load_profile("tf-1.6"), machine({}))["cpu"].status == "ok"
    old = machine({"/proc/cpuinfo": "flags : fpu sse4_2 avx512_vnni\n"})
    assert found(load_profile("tf-1.6"), old)["cpu"].status == "problem"
    assert found(profile("extends: tf-1.6\npip: [tensorflow==1.5.1]"), old) == {}


@pytest.mark.parametrize(
    ("name", "route", "sets", "files", "status"),
    [
        ("npu-dump", "binary", {}, cann("5.0.2"), "ok"),
        ("npu-dump", "source", {}, cann("5.0.2.alpha005"), "ok"),
        ("npu-dump", "source", {"fork_branch": "2.0.4.tr5"}, cann("5.0.2"), "warning"),
        ("npu-dump", "binary", {}, cann("8.2.RC1"), "problem"),
        ("npu-dump", "binary", {}, cann("77.0"), "warning"),
        ("npu-dump", "binary", {"cann_prefix": "~/Ascend"}, cann("5.0.2", "~/Ascend"), "ok"),
        ("npu-dump", "binary", {"cann_prefix": "/opt/nowhere"}, cann("5.0.2"), "problem"),
        ("npu", "binary", {"cann_version": "8.2.RC1"}, cann("8.2.rc1"), "ok"),
        ("npu", "binary", {}, cann("8.2.RC1"), "problem"),
    ],
)
def test_the_hosts_cann_is_paired_with_the_packages(machine, name, route, sets, files, status):
    findings = found(load_profile(name, route=route, overrides={"cann_from": "host", **sets}), machine(NPU | files))
    assert findings["npu"].text == "davinci0, davinci1; driver 21.0.2"
    assert findings["cann"].status == status


def test_an_installer_is_paired_by_its_name_and_no_npu_refuses(machine, tmp_path):
    (installer := tmp_path / "Ascend-cann-toolkit_5.0.3_linux-x86_64.run").touch()
    (wheel := tmp_path / "torch-1.5.0+ascend.post3-cp37-cp37m-linux_x86_64.whl").touch()
    findings = found(load_profile("npu-dump", overrides={"cann": str(installer), "wheel": str(wheel)}), machine({}))
    assert (findings["npu"].status, findings["cann"].status) == ("problem", "ok")


def test_the_table_agrees_with_every_pairing_that_the_npu_profile_offers():
    for version in load_profile("npu").vars["cann_version"].choices:
        contents = read_contents(load_profile("npu", overrides={"cann_version": version}))
        assert contents.items["torch-npu"].release.cann == version


def test_engine_memory_and_container_toolkit(program_saying, profile):
    linux, windows = (EngineFacts(system=system, machine="x86_64") for system in ("linux", "windows"))
    pairs = [(linux, "gpu-dump"), (windows, "gpu-dump"), (linux, "tf-1.6-windows"), (windows, "tf-1.6-windows")]
    assert [engine_finding(info, load_profile(name)).status for info, name in pairs] == [
        "ok",
        "problem",
        "problem",
        "ok",
    ]
    assert engine_finding(linux, profile("platform: linux/arm64")).status == "warning"
    assert [memory_finding(size, load_profile("tf-1.6-windows")).status for size in (2e9, 8e9)] == ["warning", "ok"]
    assert toolkit_finding(linux, None).status == "warning"
    assert toolkit_finding(EngineFacts.from_info({"Runtimes": {"nvidia": {}}}), None).status == "ok"
    program_saying("", "nvidia-ctk")
    assert toolkit_finding(linux, None).status == "ok"


@pytest.mark.parametrize(("free", "status"), [(5e8, "problem"), (2e9, "warning"), (5e10, "ok")])
def test_disk_space_against_the_locks_sizes(tmp_path, monkeypatch, free, status):
    usage = shutil.disk_usage(tmp_path)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    (finding,) = disk_findings(Store(tmp_path / "new"), str(tmp_path), read_contents(load_profile("gpu-dump")))
    assert finding.status == status


def test_the_command_reads_this_machine(engine, program_saying):
    program_saying(A100)
    report = report_of("doctor", "gpu-dump", code=3)
    statuses = {finding["topic"]: finding["status"] for finding in report["findings"]}
    assert {"engine": "ok", "memory": "ok", "gpu": "problem", "driver": "ok"}.items() <= statuses.items()
    assert {"disk", "toolkit"} < set(statuses)


def test_no_engine_is_a_problem_and_the_rest_is_still_read(tmp_path):
    report = report_of("doctor", env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}, code=3)
    assert (report["findings"][0]["topic"], report["findings"][0]["status"]) == ("engine", "problem")
    assert {"disk", "gpu", "npu"} <= {finding["topic"] for finding in report["findings"]}


def test_the_build_command_warns_before_its_first_download(engine, program_saying, tmp_path):
    program_saying(A100)
    said = envgen("build", "gpu-dump", "--offline", env={"ENVGEN_CACHE_DIR": tmp_path / "empty"}, code=3).stderr
    assert said.index("gpu-dump-modern") < said.index("--offline is set")
