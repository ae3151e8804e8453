"""An operator of the profile's own in real images, under each framework."""

import shutil

import pytest

import envgen as api
from tests.registries import running_registry
from tests.support import envgen, report_of, small_profile, statuses

pytestmark = [pytest.mark.slow, pytest.mark.engine]

REFERENCE = """
import numpy
def in_numpy(x):
    return x / (1 + numpy.exp(-x))
def in_float32(x):
    return in_numpy(x.astype("float32"))
"""
# For each framework: a sound operator, and one whose result is right and whose gradient is not.
SOURCES = {
    "torch": """
import torch
def sound(x):
    return x * torch.sigmoid(x)
def wrong_slope(x):
    return x * torch.sigmoid(x).detach()
""",
    "jax": """
import jax
sound = jax.jit(lambda x: x * jax.nn.sigmoid(x))
def wrong_slope(x):
    return x * jax.lax.stop_gradient(jax.nn.sigmoid(x))
""",
    "tensorflow": """
import tensorflow as tf
def sound(x):
    return x * tf.sigmoid(x)
def wrong_slope(x):
    return x * tf.stop_gradient(tf.sigmoid(x))
""",
}
STACKS = {
    "torch": "python: '3.12'\nconda: [pytorch-cpu, numpy, 'libblas=*=*openblas']",
    "jax": "python: '3.12'\npip: [jax]",
    "tensorflow": "python: '2.7'\nas_of: 2018-06-01\npip: [tensorflow==1.4.1]",
}


@pytest.mark.parametrize(
    ("framework", "reference"), [*((name, "in_numpy") for name in SOURCES), ("torch", "in_float32")]
)
def test_a_sound_operator_passes_and_a_wrong_gradient_fails(tmp_path, framework, reference):
    (tmp_path / "ours.py").write_text(SOURCES[framework] + REFERENCE)
    checks = [
        f"{{op: ours.py:{op}, reference: ours.py:{reference}, framework: {framework}}}"
        for op in ("sound", "wrong_slope")
    ]
    path = small_profile(tmp_path)
    path.write_text(f"{STACKS[framework]}\nchecks: [{', '.join(checks)}]")
    rows = report_of("build", path, code=1)["checks"]
    in_bfloat16 = ["skipped"] * 2 if framework == "tensorflow" else ["passed", "failed"]
    for row in rows[4:]:
        assert row["status"] == "skipped" or row["reason"].startswith("gradient of wrong_slope(")
    assert [row["status"] for row in rows[:4]] == ["passed", in_bfloat16[0], "passed", "passed"]
    assert [row["status"] for row in rows[4:]] == ["failed", in_bfloat16[1], "failed", "failed"]


def test_its_files_count_wherever_a_scripts_do(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "near.py").write_text("ONE = 1")
    (theirs / "ours.py").write_text(f"{REFERENCE}from near import ONE\nop = lambda x: ONE * x / (numpy.exp(-x) + 1)")
    check = "{op: ours.py:op, reference: ours.py:in_numpy, framework: numpy, files: near.py}"
    path = small_profile(theirs, f"pip: [numpy]\nchecks: [{check}]")
    built = report_of("build", path)
    assert statuses(built)["numpy ours.py:op float32", "cpu"] == "passed"
    assert report_of("build", path)["reused"]
    assert len(report_of("verify", path, "--image", built["image"], "--op", "op", "--checks-only")["checks"]) == 4
    assert "ours.py" not in api.render_profile(path, format="apptainer").text.partition("%test")[2]

    api.create_bundle(path, tmp_path / "bundle")
    loaded = report_of("build", api.load_bundle(tmp_path / "bundle", tmp_path / "ours").path, "--offline")
    assert (loaded["image"], statuses(loaded)) == (built["image"], statuses(built))

    (tmp_path / "registry").mkdir()
    with running_registry(tmp_path / "registry") as host:
        envgen("push", path, "--registry", host, "--tag", "1.0")
        moved = shutil.move(theirs, tmp_path / "moved")
        assert statuses(report_of("pull", f"{host}/{path.stem}:1.0", cwd=tmp_path / "registry")) == statuses(built)

    assert report_of("build", moved / path.name)["image"] == built["image"]
    (moved / "ours.py").write_text((moved / "ours.py").read_text().replace("ONE * x", "1.001 * x"))
    edited = report_of("build", moved / path.name, code=1)
    assert edited["image"] == built["image"] and statuses(edited)["numpy ours.py:op float32", "cpu"] == "failed"
