"""A check that cannot run here is never taken for one that passed, nor for one that failed."""

import os
import sys

import pytest

import envgen as api
from tests.images import bare_profile
from tests.support import envgen, report_of

pytestmark = pytest.mark.engine


def with_card(directory, name, capability):
    """The environment of a machine whose nvidia-smi lists this card."""
    (program := directory / "nvidia-smi").write_text(f"#!/bin/sh\necho '0, 550.54.15, {name}, {capability}'\n")
    program.chmod(0o755)
    return {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"}


def test_t18_verify_and_push_exit_3_when_no_check_can_run(tmp_path, registry):
    path = bare_profile(tmp_path, "checks: [{command: 'true', needs: npu}]")
    assert not api.build_image(path).verified
    said = envgen("verify", path, "--no-devices", "--junit", tmp_path / "junit.xml", code=3).stderr
    assert "nothing was checked" in said and "<error" in (tmp_path / "junit.xml").read_text()
    envgen("verify", path, "--no-devices", "--python", sys.executable, code=3)

    assert "--unverified" in envgen("push", path, "--no-devices", "--registry", registry, code=3).stderr
    with pytest.raises(api.MachineError, match="has no image"):
        api.pull_image(path, registry)
    assert not report_of("push", path, "--no-devices", "--registry", registry, "--unverified")["verified"]
    assert api.pull_image(path, registry).published.state == "unverified"


def test_t16_a_card_that_is_too_new_skips_the_cuda_checks_and_says_so(tmp_path):
    """The profile only claims gpu-dump's torch: what counts here is what envgen makes of that and of the card."""
    checks = "checks: [{name: cpu, command: 'true'}, {name: gpu, command: 'false', needs: cuda}]"
    (path := tmp_path / "p.yaml").write_text(f"pip: [torch==1.5.0]\ndevices: [cuda]\n{checks}")
    (torch := tmp_path / "site/torch-1.5.0.dist-info").mkdir(parents=True)
    (torch / "METADATA").write_text("Name: torch\nVersion: 1.5.0\n")
    env = with_card(tmp_path, "NVIDIA A100-SXM4-80GB", "8.0")
    env["PYTHONPATH"] = os.pathsep.join([str(torch.parent), os.environ.get("PYTHONPATH", "")])
    done = envgen("verify", path, "--python", sys.executable, env=env)
    assert "verified (1 passed, 1 skipped" in done.stdout
    assert all(words in done.stderr for words in ("SKIPPED", "A100", "too new", "gpu-dump-modern"))
    assert "too new" in envgen("verify", path, "--python", sys.executable, "--require", "cuda", env=env, code=3).stderr
    older = with_card(tmp_path, "Tesla V100", "7.0")
    report = report_of("verify", path, "--python", sys.executable, env=env | older, code=None)
    (row,) = (row for row in report["checks"] if row["name"] == "gpu")
    assert row["status"] == "failed" or row["reason"].startswith("no NVIDIA GPU on this machine")
