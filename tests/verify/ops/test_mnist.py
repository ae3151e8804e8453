"""The user's mnist.pkl.gz."""

import gzip
import os
import pickle
import struct

import numpy
import pytest

from envgen.errors import InputError
from envgen.profile.load import load_profile
from envgen.verify.ops import Random, digits, training, trials

IMAGES, CLASSES = Random(0).uniform(size=(12, 784)).astype("float32"), numpy.arange(12) % 10


def write(tmp_path, content):
    (path := tmp_path / "mnist.pkl.gz").write_bytes(gzip.compress(content, 1))
    return path


def sets(images=IMAGES, classes=CLASSES, protocol=2):
    return pickle.dumps(((images, classes),) * 3, protocol)


def python_2_pickle():
    """As the published file was written: bytes are str, and numpy's module is numpy.core."""

    def array(values):
        shape = b"(" + b"".join(b"J" + struct.pack("<i", size) for size in values.shape) + b"t"
        kind = b"cnumpy\ndtype\nU\x02" + values.dtype.str[1:].encode() + b"K\0K\1\x87R(K\3U\1<NNNK\0K\0K\0tb"
        data = b"T" + struct.pack("<i", values.nbytes) + values.tobytes()
        empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R"
        return empty + b"(K\1" + shape + kind + b"\x89" + data + b"tb"

    return b"\x80\x02" + (array(IMAGES) + array(CLASSES) + b"\x86") * 3 + b"\x87."


@pytest.mark.parametrize(
    "content",
    [python_2_pickle(), sets(), sets(protocol=4), sets(protocol=5), sets(numpy.asfortranarray(IMAGES.astype(">f8")))],
    ids=["python 2", "protocol 2", "protocol 4", "protocol 5", "big-endian columns"],
)
def test_any_pythons_pickle_is_read(tmp_path, content):
    seen, unseen = digits.read_mnist(write(tmp_path, content))
    assert (seen.images == IMAGES).all()
    assert (unseen.labels.argmax(axis=1) == CLASSES).all()


def test_a_pickle_cannot_run_anything(tmp_path):
    class Directory:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match=r"asks for \w+\.mkdir"):
        digits.read_mnist(write(tmp_path, pickle.dumps(Directory())))
    assert not (tmp_path / "made").exists()


BAD = {
    "truncated": sets()[:5000],
    "load key": b"<html>",
    "three sets": pickle.dumps({}),
    "plain numbers": sets(IMAGES.astype(object)),
    "shapes": sets(IMAGES[:, :5]),
    "between 0 and 1": sets(IMAGES * 255),
    "digits 0 to 9": sets(classes=CLASSES + 1),
    "more than 1 MB": bytes(1_000_001),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, monkeypatch, cause):
    monkeypatch.setattr(digits, "MAX_BYTES", 1_000_000)
    with pytest.raises(InputError, match=rf"mnist\.pkl\.gz: cannot be read as MNIST: .*{cause}"):
        digits.read_mnist(write(tmp_path, BAD[cause]))


def test_only_the_whole_data_set_is_held_to_the_published_accuracies(tmp_path, monkeypatch):
    checks = load_profile("tvm", overrides={"mnist": str(write(tmp_path, sets()))}).checks

    def accuracies():
        return [trials(check)[0].cases[1].expected[0].item() for check in checks if check.data]

    assert [round(share * 12, 6) % 1 for share in accuracies()] == [0, 0]
    monkeypatch.setattr(training, "MNIST_SIZES", (12, 12))
    assert accuracies() == [0.9282, 0.9708]
