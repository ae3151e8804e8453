"""Reading the dumper's HDF5 layout, and refusing what is not that."""

import random

import h5py
import numpy as np
import pytest

from envgen.dump import storage
from envgen.dump.reader import open_dump
from envgen.errors import InputError
from tests.dump.writers import CPU, GPU, NPU, add_tensor, noise, values_of, write_hdf5
from tests.support import envgen

OUTPUT = "add/1/output/result"


def contents(path, **options):
    with open_dump(path, **options) as dump:
        return {f"{op.source}/{t.name}": values_of(t) for op in dump.operators for t in dump.tensors(op)}


@pytest.mark.parametrize("device", [CPU, GPU, NPU])
def test_tensors_come_back_in_order_with_their_types(tmp_path, device):
    tensors = {
        "sum/2/input/self": noise(2, 3, 4).transpose(2, 0, 1),
        "sum/2/output/result": np.array(1.5, "float32"),
        "cat/10/input/tensors/tensors_2": np.array([200, 3], "uint8"),
        "cat/10/input/tensors/tensors_10": np.array([True, False]),
        "cat/10/output/result": noise(3, dtype="float16"),
        "add/11/output/result": np.zeros((0, 3), "int64"),
    }
    found = contents(write_hdf5(tmp_path / "d.h5", tensors | {"cat/10/input/dim": 0}, device))
    assert list(found) == list(tensors)
    for name, values in tensors.items():
        np.testing.assert_array_equal(found[name], values, strict=True)


@pytest.mark.parametrize(
    ("device", "stride", "strides", "expected"),
    [
        (GPU, [1, 2], True, [[0, 2, 4], [1, 3, 5]]),
        (GPU, [0, 1], True, [[0, 1, 2], [0, 1, 2]]),
        (GPU, [1, 2], False, [[0, 1, 2], [3, 4, 5]]),
        (NPU, [1, 2], True, [[0, 1, 2], [3, 4, 5]]),
        (GPU, [6, 1], True, [[0, 1, 2], [3, 4, 5]]),
        (GPU, [-3, 1], True, [[0, 1, 2], [3, 4, 5]]),
    ],
)
def test_when_the_stride_applies(tmp_path, device, stride, strides, expected):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        add_tensor(file, OUTPUT, np.arange(6).reshape(2, 3), device).attrs["Stride"] = stride
    assert contents(tmp_path / "d.h5", strides=strides)[OUTPUT].tolist() == expected


def test_compressed_datasets_are_read_in_pieces(tmp_path):
    values = noise(7, 5, 9).transpose(1, 0, 2)
    with h5py.File(tmp_path / "d.h5", "w", libver="latest", userblock_size=512) as file:
        add_tensor(file, OUTPUT, values, compression="gzip", chunks=(2, 2, 4))
        add_tensor(file, "add/1/input/self", values)
    with open_dump(tmp_path / "d.h5") as dump:
        for tensor in dump.tensors(dump.operators[0]):
            pieces = [storage.read(tensor, start, min(start + 11, 315)) for start in range(0, 315, 11)]
            np.testing.assert_array_equal(np.concatenate(pieces), values.ravel())


def tagged(dataset):
    dataset.attrs["Type"] = 0


def virtual(file, other):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource(other, OUTPUT, (4,))
    tagged(file.create_virtual_dataset(OUTPUT, layout))


BAD = {
    "/add is an external link": lambda f, other: f.update(add=h5py.ExternalLink(other, "/add")),
    "result is an external link": lambda f, other: f.update({OUTPUT: h5py.ExternalLink(other, OUTPUT)}),
    "result is a soft link": lambda f, _: f.update({OUTPUT: h5py.SoftLink("/add")}),
    "data in another file": lambda f, other: tagged(f.create_dataset(OUTPUT, (4,), "f4", external=[(other, 0, 16)])),
    "reference to data in another": virtual,
    "claims 4,398,046,511,104 bytes": lambda f, _: tagged(f.create_dataset(OUTPUT, (1 << 40,), "f4", chunks=(64,))),
    "claims 400 bytes": lambda f, _: tagged(f.create_dataset(OUTPUT, (100,), "f4")),
    "nest too deeply": lambda f, _: f.update({OUTPUT: f.create_group("add/1/output")}),
    "is not a sequence number": lambda f, _: f.create_group("model_weights/dense"),
    "/weights is not a group": lambda f, _: f.update(weights=[1.0]),
    "neither input nor output": lambda f, _: f.create_group("add/1/sideways"),
    "has no Type attribute": lambda f, _: f.update({OUTPUT: [1.0]}),
    "does not hold numbers": lambda f, _: tagged(f.create_dataset(OUTPUT, data="text")),
}


@pytest.mark.parametrize("cause", BAD)
def test_links_false_claims_and_foreign_layouts_are_refused(tmp_path, cause):
    other = write_hdf5(tmp_path / "other.h5", {OUTPUT: noise(4)})
    with h5py.File(tmp_path / "bad.h5", "w") as file:
        BAD[cause](file, str(other))
    with pytest.raises(InputError, match=rf"bad\.h5: .*{cause}"):
        contents(tmp_path / "bad.h5")


def test_a_truncated_file_is_named_and_no_report_is_written(tmp_path):
    whole = write_hdf5(tmp_path / "whole.h5", {OUTPUT: noise(4000)})
    (tmp_path / "cut.h5").write_bytes(whole.read_bytes()[:-100])
    done = envgen("dump", "compare", whole, "cut.h5", "--html", "r.html", "--json", cwd=tmp_path, code=2)
    assert "cut.h5: is a truncated or damaged HDF5 file" in done.stderr
    assert not done.stdout and not (tmp_path / "r.html").exists()


def test_fuzzed_files_are_read_or_refused(tmp_path):
    sound = write_hdf5(tmp_path / "sound.h5", {OUTPUT: noise(2, 3).T}).read_bytes()
    places = [at for at, byte in enumerate(sound) if byte]
    chance = random.Random(0)
    sizes = []
    refused = 0
    for number in range(400):
        data = bytearray(sound)
        data[chance.choice(places) + chance.choice((0, 0, -1))] = chance.randrange(256)
        (path := tmp_path / f"{number}.h5").write_bytes(data)
        try:
            sizes += [values.size for values in contents(path).values()]
        except InputError as error:
            assert error.where == str(path)
            refused += 1
    assert 0 < refused < 400
    assert 0 < max(sizes) < len(sound)
