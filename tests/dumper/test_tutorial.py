"""docs/tutorials/operator-dumps.md, and what the comparers make of the dumps that it leaves."""

import json

import numpy as np
import pytest

from tests.dump import vendor
from tests.support import envgen

pytestmark = pytest.mark.engine


def compare(tutorial, actual, *options, code):
    done = envgen("dump", "compare", actual, "good.h5", "--json", *options, cwd=tutorial.directory, code=code)
    return json.loads(done.stdout)


def test_every_command_does_what_the_page_shows(tutorial):
    assert sum(step.command.startswith("envgen run gpu-dump") for step in tutorial.steps) == 3
    for step in tutorial.steps:
        step.check()


def test_compare_names_the_faulty_operator(tutorial):
    report = compare(tutorial, "bad.h5", code=1)
    first = report["first_divergence"]
    assert (first["op"], first["seq"], first["tensor"]) == ("tanh", 7, "output/result")
    assert {"addmm", "MkldnnConvolutionBackward"} < {
        row["op"] for row in report["tensors"] if row["status"] == "failed"
    }


def test_in_load_mode_nothing_else_differs(tutorial):
    rows = compare(tutorial, "replay.h5", code=1)["tensors"]
    assert {row["status"] for row in rows} == {"passed", "failed"}
    assert [row["op"] for row in rows if row["max_abs_error"] > 1e-5] == ["tanh"]


def test_the_exported_tensors_show_the_fault(tutorial):
    (x,), (y,) = ((tutorial.directory / "tensors").rglob(pattern) for pattern in ("*self*.npy", "*result*.npy"))
    x, y = np.load(x), np.load(y)
    np.testing.assert_allclose(y, x / (1 + abs(x)), rtol=1e-6)


@pytest.mark.parametrize("actual", ["bad.h5", "replay.h5"])
def test_the_vendors_comparer_reads_our_dumps_and_agrees(tutorial, tmp_path, actual):
    theirs = vendor.compare(tutorial.directory / actual, tutorial.directory / "good.h5", tmp_path)
    assert theirs["tanh", 7, "output/result"]["relative_euclidean_distance"] > 0.3
    vendor.assert_agrees(compare(tutorial, actual, code=1), theirs)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--load", "good.h5"]], ids=["dump", "load"])
def test_a_dump_from_current_torch_pairs_with_one_from_1_5(tutorial, modern_image, options):
    envgen("run", "gpu-dump-modern", "--", "python", "train_step.py", "modern.h5", *options, cwd=tutorial.directory)
    rows = compare(tutorial, "modern.h5", "--min-paired", "1", code=0)["tensors"]
    outputs = [row for row in rows if row["tensor"].startswith("output/")]
    assert len(outputs) == 26 and all(row["relative_euclidean_distance"] < 1e-5 for row in outputs)
