"""Finding, in the engine, the base image that a lock pins."""

from __future__ import annotations

from envgen.engine.client import Engine
from envgen.image.value import Image
from envgen.lock.entry import BasePin


def locked_base(pin: BasePin, platform: str, engine: Engine) -> Image | None:
    """Only that very image, by its digest or its name. Either may stand for several platforms. Nothing is pulled."""
    for name in (pin.reference, pin.image):
        image = engine.image_for(name, platform)
        if image and image.base_identity == pin.layers:
            return image
    return None
