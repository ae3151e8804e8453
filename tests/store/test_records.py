"""Records, and how long each kind lasts."""

import time

import pytest

from envgen.inventory.spare_files import spare_files
from envgen.store import Store, records
from envgen.store.records import IndexCopy, Layer, RecordKind

KEY = "a" * 64


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def blob(store, content):
    with store.writer() as writer:
        writer.write(content)
    return writer.sha256


def test_a_record_that_was_altered_or_has_another_shape_counts_as_absent(store):
    store.remember(records.BUILT, KEY, "sha256:1")
    assert store.recall_all(records.BUILT) == {KEY: "sha256:1"}
    assert store.recall(records.BUILT.shaped(list[str]), KEY) is None
    path = store.root / records.BUILT.path(KEY)
    path.write_text(path.read_text().replace("sha256:1", "sha256:2"))
    assert store.recall(records.BUILT, KEY) is None


def test_with_no_image_only_what_outlasts_prune_is_needed(store):
    layer, bundled, recent, old = (blob(store, content) for content in (b"layer", b"bundled", b"recent", b"old"))
    store.remember(records.LAYERS, KEY, [Layer(layer, 5, "a layer")])
    store.remember(records.BUNDLES, KEY, [bundled])
    store.remember(records.INDEXES, KEY, IndexCopy(recent, time.time(), {}))
    store.remember(records.INDEXES, "b" * 64, IndexCopy(old, 0, {}))
    store.remember(records.TRUSTED, KEY, True)
    store.remember(RecordKind("verdicts", str), KEY, "of a kind that only an earlier release had")
    store.remember(RecordKind("mine", str), KEY, "of a kind that is somebody else's")
    spare = spare_files(store, engine=None, images=[])
    assert {path.name for path in spare.blobs} == {layer, old}
    assert sorted((path.parent.name, path.name[0]) for path in spare.records) == [
        ("indexes", "b"),
        ("layers", "a"),
        ("verdicts", "a"),
    ]
