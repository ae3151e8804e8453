"""`dump ls` and `dump export`, and the names of files."""

import json

import numpy as np
import pytest

from envgen.dump.compare import compare
from envgen.dump.export import export
from envgen.dump.names import read_mapping
from envgen.dump.reader import open_dump
from envgen.errors import InputError
from tests.dump import writers as w
from tests.dump.writers import RUN, STAMP, cann_bytes, network, noise, record, values_of, write_cann, write_hdf5
from tests.support import envgen

LONG = "block_" * 50
IMAGE = noise(2, 3, 4, 5, dtype="float16")


@pytest.fixture
def tree(tmp_path):
    run = tmp_path / "dump" / RUN
    run.mkdir(parents=True)
    content = cann_bytes([record(w.to_nc1hwc0(IMAGE), w.NC1HWC0, IMAGE.shape, ("relu/1", 0, w.NCHW))])
    for name in (
        f"Conv2D.old.11.{STAMP + 1}",
        f"Relu.usual.12.5.{STAMP + 2}",
        f"Add.new.6.13.{STAMP + 3}.1.0.77.0",
        f"Add.new_short.14.{STAMP + 4}.1.0.77.0",
        "1234567890123456789",
    ):
        (run / name).write_bytes(content)
    (run / "mapping.csv").write_text(f"1234567890123456789,Mul.{LONG}.15.7.{STAMP + 5}\n" * 2)
    return tmp_path / "dump"


def export_all(path, directory):
    with open_dump(path) as dump:
        return export(dump, dump.operators, directory)


def assert_same_dump(actual, expected):
    with compare(actual, expected) as comparison:
        assert {(row.status, row.max_abs_error) for row in comparison.rows} == {("passed", 0)}


def test_ls_reads_every_form_of_name(tree):
    listed = json.loads(envgen("dump", "ls", tree, "--json").stdout)
    assert [(e["op_type"], e["op"], e["task_id"], e["stream_id"], e["timestamp"] - STAMP) for e in listed] == [
        ("Conv2D", "old", 11, None, 1),
        ("Relu", "usual", 12, 5, 2),
        ("Add", "new", 13, 6, 3),
        ("Add", "new_short", 14, None, 4),
        ("Mul", LONG, 15, 7, 5),
    ]
    place = {"time": "20200913122640", "device": 0, "model": "resnet", "model_id": 1, "data_index": 0}
    assert listed[0].items() >= place.items()
    (tree / "notes.txt").write_text("ours")
    done = envgen("dump", "ls", tree, "--op", "Conv*")
    assert done.stdout.split("\n")[1].split() == [
        RUN,
        *["1", "old", "Conv2D", "output/0", "float16", "2x3x4x5", "NC1HWC0", "relu_1"],
    ]
    assert "ignored 1 other file(s)" in done.stderr
    assert "did you mean usual" in envgen("dump", "ls", tree, "--op", "usal", code=2).stderr


def test_a_hash_with_no_mapping_takes_its_name_from_the_header(tmp_path):
    run = tmp_path / "20200913122640/3"
    run.mkdir(parents=True)
    (run / "987").write_bytes(cann_bytes([record(IMAGE)], op_name="net/mul.1"))
    with open_dump(tmp_path) as dump:
        assert [(op.name, op.place.device, op.place.model) for op in dump.operators] == [("net_mul_1", 3, None)]
        assert "mapping.csv does not name 1 file(s)" in dump.warnings[0]


@pytest.mark.parametrize("text", ["7,a.b\n", '\ufeff"7";"a.b";\r\n\r\n', " 7 \t a.b"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_mapping_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "mapping.csv").write_bytes(text.encode(encoding))
    assert read_mapping(tmp_path) == {"7": "a.b"}


@pytest.mark.parametrize("row", ["1.23457E+18,c.d", "7,c.d", "8"])
def test_a_bad_mapping_row_is_named(tmp_path, row):
    (tmp_path / "mapping.csv").write_text(f"7,a.b\n{row}\n")
    with pytest.raises(InputError, match=r"mapping\.csv:2: "):
        read_mapping(tmp_path)


def test_export_of_a_tree_has_logical_shapes_and_reads_back(tree, tmp_path):
    files = json.loads(envgen("dump", "export", tree, "-o", tmp_path / "out", "--json").stdout)["files"]
    assert len(files) == 5 and files[0] == f"{RUN}/Conv2D.old.11.{STAMP + 1}.output.0.npy"
    for name in files:
        np.testing.assert_array_equal(np.load(tmp_path / "out" / name), IMAGE, strict=True)
    assert_same_dump(tree, tmp_path / "out")


def test_export_of_hdf5_reads_back_and_can_be_repeated(tmp_path):
    tensors = network() | {"cat/13/input/tensors/tensors_0": IMAGE.T, "加/14/output/result": np.array(True)}
    dump = write_hdf5(tmp_path / "d.h5", tensors)
    assert export_all(dump, tmp_path / "out") == export_all(dump, tmp_path / "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/cat/13/input/tensors/tensors_0.npy"), IMAGE.T, strict=True)
    assert_same_dump(tmp_path / "out", dump)


def test_export_names_an_unknown_format(tmp_path):
    path = write_cann(tmp_path, "MatMul.fc", 1, [record(IMAGE, w.FRACTAL_ZZ)])
    assert "format FRACTAL_ZZ is not one" in envgen("dump", "export", path, "-o", tmp_path / "out").stderr
    assert [file.name for file in (tmp_path / "out").iterdir()] == [f"{path.name}.output.0.FRACTAL_ZZ.npy"]


def test_no_name_leads_out_of_the_directory(tree, tmp_path):
    names = ["../1/output/..", "..\\..\\x/2/output/C:y", "nul/3/output/.hidden", f"{LONG}/4/output/{LONG}"]
    hdf5 = write_hdf5(tmp_path / "d.h5", dict.fromkeys(names, IMAGE))
    out = tmp_path / "deep/er/out"
    for name in ("../../../../../../../escaped", str(tmp_path / "escaped"), f"Mul.a/../../b.1.{STAMP}"):
        (tree / RUN / "mapping.csv").write_text(f"1234567890123456789,{name}\n")
        before = set(tmp_path.rglob("*"))
        written = {out / file for path in (hdf5, tree) for file in export_all(path, out).files}
        assert all(out in path.resolve().parents for path in written) and len(written) >= 8
        made = set(tmp_path.rglob("*")) - before
        assert written <= made | before
        assert [path for path in made if path not in out.parents and not path.is_relative_to(out)] == []


def test_a_link_in_the_directory_is_not_written_through(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/tanh").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="tanh: is a link"):
        export_all(write_hdf5(tmp_path / "d.h5", network()), tmp_path / "out")
    assert not any((tmp_path / "elsewhere").iterdir())
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["tanh"]


def test_a_failed_export_leaves_nothing(tmp_path):
    dump = write_hdf5(tmp_path / "d.h5", network() | {"late/99/other/x": IMAGE})
    with pytest.raises(InputError, match="neither input nor output"):
        export_all(dump, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("values", [np.asfortranarray(IMAGE), IMAGE.astype(">f4"), np.array(3), np.zeros((0, 2))])
def test_npy_files_in_any_order_of_axes_and_bytes(tmp_path, values):
    np.save(tmp_path / "x.npy", values)
    with open_dump(tmp_path) as dump:
        np.testing.assert_array_equal(values_of(*dump.tensors(*dump.operators)), values)


def test_bad_npy_files_are_named_and_objects_are_not_unpickled(tmp_path):
    np.save(path := tmp_path / "x.npy", np.arange(4))
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"x\.npy: is truncated"):
            assert_same_dump(path, path)
    np.save(path, np.array([{}]))
    with compare(path, path) as comparison:
        assert [(row.status, row.reason) for row in comparison.rows] == [
            ("skipped", "it holds object values, not numbers")
        ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", b"just some text", "not an HDF5, .npy or CANN dump"),
        ("run.h5", b"", "truncated or damaged"),
        ("run.npz", b"PK\x03\x04....", "is an archive"),
    ],
)
def test_foreign_files_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for path, said in ((tmp_path / name, f"{name}: .*{cause}"), (tmp_path, "holds no"), (tmp_path / "x", "no such")):
        with pytest.raises(InputError, match=said):
            export_all(path, tmp_path / "out")
