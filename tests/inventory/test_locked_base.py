"""Finding a lock's base in an engine whose names stand for several platforms, as on the containerd store."""

from types import SimpleNamespace

from envgen.image.value import Image
from envgen.inventory.installed import images
from envgen.lock.entry import BasePin
from envgen.store import Store
from envgen.store.records import Layer


def test_the_base_that_is_read_is_that_of_the_locks_platform(monkeypatch):
    digits = {"linux/amd64": "1", "linux/arm64": "2"}
    of = {platform: Image.of([Layer(digit * 64, 0, "")], platform, {}) for platform, digit in digits.items()}
    engine = SimpleNamespace(image=lambda name: of["linux/amd64"], image_for=lambda name, platform: of[platform])
    monkeypatch.setattr(images, "read_image", lambda name, image, *_: SimpleNamespace(contents=image.platform))
    pin = BasePin(image="theirs:1", layers=of["linux/arm64"].base_identity)
    assert images.base_contents(pin, "linux/arm64", Store(), engine) == "linux/arm64"
    assert images.base_contents(pin, "linux/amd64", Store(), engine) is None
