"""The dump commands lose nothing of the user's: no choice in an acl.json, and no file."""

import json

import numpy as np
import pytest

from tests.dump.writers import noise, record, write_cann, write_hdf5
from tests.support import envgen

ENTRY = '{"model_name": "m", "layer": ["conv1", "\\u00e9"], "future": 1.50}'
ACL = f'{{"dump": {{"dump_path": ".", "dump_list": [{ENTRY}], "limit": 1e999}}}}'
EXPORTED = "mul/1/output/result.npy"


def contents(directory):
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def hdf5_dump(path, seed=0):
    return write_hdf5(path, {"mul/1/output/result": noise(4, seed=seed), "add/2/output/result": noise(4)})


@pytest.fixture
def acl(tmp_path):
    (tmp_path / "acl.json").write_text(ACL)
    return tmp_path / "acl.json"


def test_t27_config_keeps_the_selection_and_the_rest_as_typed(acl):
    envgen("dump", "config", acl, "--model", "m", "--model", "other", "--mode", "all")
    assert ENTRY in acl.read_text() and '"limit": 1e999' in acl.read_text()
    dump = json.loads(acl.read_text())["dump"]
    assert (dump["dump_mode"], dump["dump_list"][1]) == ("all", {"model_name": "other"})


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        (["--model", "m", "--all-ops"], [{"model_name": "m", "future": 1.5}]),
        (["--model", "m", "--op", "fc"], [{"model_name": "m", "layer": ["fc"], "future": 1.5}]),
        (["--single-op"], []),
    ],
)
def test_t27_config_prints_a_selection_that_it_is_told_to_drop(acl, flags, left):
    assert '"layer": ["conv1"' in envgen("dump", "config", acl, *flags).stderr
    assert json.loads(acl.read_text())["dump"]["dump_list"] == left


def test_t27_config_gives_a_scene_no_path_of_its_own(acl):
    acl.write_text('{"dump": {"dump_scene": "lite_exception"}}')
    envgen("dump", "config", acl, "--mode", "all")
    assert json.loads(acl.read_text())["dump"] == {"dump_scene": "lite_exception", "dump_mode": "all"}


def test_t27_config_does_not_write_into_its_graph(tmp_path):
    graph = tmp_path / "graph.json"
    graph.write_text(text := '{"name": "m", "graph": [{"op": [{"name": "a", "type": "Add"}]}]}')
    (tmp_path / "link.json").symlink_to(graph)
    envgen("dump", "config", tmp_path / "link.json", "--model", "m", "--graph", graph, code=2)
    assert graph.read_text() == text


def test_t27_a_report_never_replaces_a_file_of_a_dump(tmp_path):
    (dump := tmp_path / "dump").mkdir()
    np.save(dump / "a.npy", noise(4))
    np.save(tmp_path / "outside.npy", noise(4))
    (dump / "b.npy").symlink_to(tmp_path / "outside.npy")
    (dump / "report.csv").write_text("an earlier report")
    before = contents(tmp_path)
    for flag, target in (("--csv", "dump/a.npy"), ("--html", "outside.npy"), ("--csv", "dump/mapping.csv")):
        assert target in envgen("dump", "compare", "dump", "dump", flag, target, cwd=tmp_path, code=2).stderr
        assert contents(tmp_path) == before
    envgen("dump", "compare", dump, dump, "--csv", dump / "report.csv")
    assert "passed" in (dump / "report.csv").read_text()


def test_t27_export_replaces_its_own_files_and_no_others(tmp_path):
    out, first, second = tmp_path / "out", hdf5_dump(tmp_path / "1.h5"), hdf5_dump(tmp_path / "2.h5", seed=1)
    (out / EXPORTED).parent.mkdir(parents=True)
    np.save(out / EXPORTED, np.arange(3))
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    said = envgen("dump", "export", first, "-o", out, code=2).stderr
    assert EXPORTED in said and "--force" in said and contents(out) == before

    envgen("dump", "export", first, "-o", out, "--force")
    envgen("dump", "export", second, "-o", out)
    np.testing.assert_array_equal(np.load(out / EXPORTED), noise(4, seed=1), strict=True)
    assert (out / "notes.txt").read_text() == "mine"

    edited = np.load(out / EXPORTED, mmap_mode="r+")
    edited[0] = 7
    edited.flush()
    envgen("dump", "export", second, "-o", out, code=2)

    np.save(out / EXPORTED, noise(4, seed=1))  # the same tensor with no seal, as earlier versions wrote it
    envgen("dump", "export", second, "-o", out)


def test_t27_export_beside_a_dump_leaves_its_mapping_alone(tmp_path):
    write_cann(tmp_path, "Mul.a", 1, [record(noise(4))]).rename(tmp_path / "123")
    (tmp_path / "mapping.csv").write_bytes(f"123,Mul.{'a' * 300}.1.2.3\r\n".encode())
    before = contents(tmp_path)
    assert "mapping.csv" in envgen("dump", "export", tmp_path, "-o", tmp_path, "--force", code=2).stderr
    assert contents(tmp_path) == before
