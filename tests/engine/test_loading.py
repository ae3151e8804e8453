"""Loading an image: only new layers are sent, whichever store the engine has, and a failure is one."""

import contextvars
import os
from contextlib import closing

import pytest

from envgen import progress
from envgen.engine import loading
from envgen.engine.client import Engine
from envgen.engine.loading import load_image
from envgen.engine.transfer import save_layers
from envgen.errors import MachineError
from envgen.files.archives import bytes_entry, tar_bytes
from envgen.image.value import Image
from envgen.store import Store
from envgen.store.records import Layer
from envgen.tasks.stopping import Scope, current_scope

pytestmark = pytest.mark.engine


class Tasks(progress.Listener):
    def __init__(self):
        self.names = []

    def started(self, task, total):
        self.names.append(task)


@pytest.fixture
def ours():
    with closing(Engine()) as engine:
        yield engine


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def layer_of(store, content=None):
    with store.writer() as blob:
        blob.write(content or tar_bytes([bytes_entry("file", os.urandom(16))]))
    return Layer(blob.sha256, blob.size, "a test")


def load(engine, store, layers):
    """The image's ID, and how many layers each upload had."""
    with progress.listening(tasks := Tasks()):
        image = engine.temporary(load_image(engine, store, Image.of(layers, "linux/amd64", {})))
    return image, [int(name.split()[1]) for name in tasks.names]


def test_h1_a_load_sends_what_is_new_and_the_image_is_whole(ours, store, tmp_path):
    bottom, middle, top, other = (layer_of(store) for _ in range(4))
    first, sent = load(ours, store, [bottom, middle, top])
    assert sent == [3]
    again, sent = load(ours, store, [bottom, middle, top])
    assert again == first and sum(sent) == 0
    second, sent = load(ours, store, [bottom, middle, other])
    assert sent == [1]
    assert ours.remove(first) is None
    saved = save_layers(ours, Store(tmp_path / "empty"), ours.existing_image(second), "a test")
    assert saved == [bottom, middle, other]
    assert load(ours, store, [bottom, middle, top])[1] == [1]


def test_a_stop_after_the_engine_has_made_the_image_does_not_lose_its_id(ours, store, monkeypatch):
    layers = [layer_of(store)]
    load(ours, store, layers)
    send, scope = loading._send, Scope()

    def send_and_stop(*arguments):
        said = send(*arguments)
        scope.stop_requested = True
        return said

    monkeypatch.setattr(loading, "_send", send_and_stop)
    context = contextvars.copy_context()
    context.run(current_scope.set, scope)
    image = Image.of(layers, "linux/amd64", {"Labels": {"test": "another"}})
    assert ours.image(ours.temporary(context.run(load_image, ours, store, image)))


def test_h2_a_layer_that_the_engine_cannot_unpack_is_an_error(ours, store):
    whole = tar_bytes([bytes_entry("file", os.urandom(20_000))])
    label = {"test": os.urandom(8).hex()}
    image = Image.of([layer_of(store, whole[:10_000])], "linux/amd64", {"Labels": label})
    with pytest.raises(MachineError, match="unexpected EOF"), ours.explaining():
        load_image(ours, store, image)
    assert not ours.images(f"test={label['test']}")
