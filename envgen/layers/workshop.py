"""What every maker of layers needs: the cache, the fetcher, and images to run things in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from envgen import progress
from envgen.api.session import Session
from envgen.engine.client import MADE_BY
from envgen.engine.owner import OWNER
from envgen.engine.transfer import Layer, load_image, save_layers
from envgen.files.archives import EPOCH, TarWriter
from envgen.files.hashing import value_hash
from envgen.image import layout
from envgen.image.base import BaseImage
from envgen.image.identity import RECIPE
from envgen.inventory.variants import Attempt
from envgen.layers.normalise import normalised
from envgen.local.files import LocalFiles
from envgen.lock.entry import Entry, Package
from envgen.text.wording import first_few

CREATED = "2020-01-01T00:00:00Z"


class Workshop:
    def __init__(
        self, session: Session, entry: Entry, files: LocalFiles, attempt: Attempt, *, no_cache: bool = False
    ) -> None:
        """Each layer that is made or reused is noted in `attempt`, to be removed when no later build has used it."""
        self.session, self.entry, self.files, self.attempt, self.no_cache = session, entry, files, attempt, no_cache
        self.profile, self.store, self.engine = session.profile, session.store, session.engine
        self._fresh: set[str] = set()
        self._images: dict[str, str] = {}
        self._guard = threading.Lock()

    @cached_property
    def base_image(self) -> BaseImage | None:
        return self.session.base_image(self.entry.base) if self.entry.base else None

    @cached_property
    def env(self) -> dict[str, str]:
        """The variables of the system: the base's, with conda's on top."""
        inherited = self.base_image.settings.get("Env", []) if self.base_image else []
        before = {"PATH": layout.SYSTEM_PATH} | dict(item.partition("=")[::2] for item in inherited)
        return layout.applied(before, layout.system_env(any(item.in_image for item in self.entry.select("conda"))))

    def fetch(self, packages: Iterable[Package]) -> list[Path]:
        return self.session.fetcher.packages(packages, self.entry.debian_snapshot)

    def key(self, *inputs: object) -> str:
        return value_hash(RECIPE, self.profile.platform, *inputs)

    def cached(self, key: str, make: Callable[[], list[Layer]]) -> list[Layer]:
        """The layers that `make` gives, made once for each `key` however many processes ask."""
        self.attempt.files.update([f"records/layers/{key}.json", f"locks/layers-{key}"])
        with self.store.exclusive(f"layers-{key}", "making layers that this image needs too"):
            known = self.store.recall("layers", key, list[Layer])
            usable = not self.no_cache or key in self._fresh
            if known is None or not usable or not all(self.store.has(layer.sha256) for layer in known):
                self.store.remember("layers", key, known := make())
                self._fresh.add(key)
            return self._used(known)

    def write(self, comment: str, fill: Callable[[TarWriter], None], mtime: int = EPOCH) -> Layer:
        with self.store.writer() as blob:
            fill(tar := TarWriter(blob, mtime=mtime))
            tar.close()
        return self._used([Layer(blob.sha256, blob.size, comment)])[0]

    def image(self, layers: Sequence[Layer], env: Mapping[str, str] | None = None) -> str:
        """An image of `layers` to run a job in, which is removed afterwards."""
        settings = {"Env": env_list(env or self.env), "Labels": {MADE_BY: "stage", OWNER: self.engine.owner}}
        key = value_hash(layers, settings)
        with self._guard:
            if key not in self._images:
                self._images[key] = self.engine.temporary(self.load(layers, settings))
            return self._images[key]

    def load(self, layers: Sequence[Layer], settings: Mapping[str, Any], created: str = CREATED) -> str:
        image = load_image(self.engine, self.store, layers, self.profile.platform, settings, created)
        if settings["Labels"][MADE_BY] == "stage":
            self.attempt.files.add(f"records/owned/{image.removeprefix('sha256:')}.json")
        return self.store.own_image(image)

    def changes(self, container: str, below: Sequence[Layer], comment: str) -> list[Layer]:
        """What a job wrote, as a layer."""
        image = self.engine.temporary(self.engine.api.commit(container)["Id"])
        return self.top_layers(image, len(below), [comment])

    def top_layers(self, image: str, skip: int, comments: Sequence[str]) -> list[Layer]:
        """An image's layers after the first `skip`, normalised."""
        with progress.task(f"take the result of {comments[0].partition(':')[0]} from the engine"):
            raws = self._used(save_layers(self.engine, self.store, image, skip, comments[0]))
            # The builder makes no layer for a step that changed nothing, so steps and layers may not pair up.
            comments = comments if len(comments) == len(raws) else ["; ".join(comments)] * len(raws)
            return [self._normalised(raw, comments[n], skip + n) for n, raw in enumerate(raws)]

    def _used(self, layers: list[Layer]) -> list[Layer]:
        for layer in layers:
            self.attempt.files.update([f"blobs/{layer.sha256}", f"records/listings/{layer.sha256}.json"])
        return layers

    def _normalised(self, raw: Layer, comment: str, height: int) -> Layer:
        mtime = time_above(height)
        return self.write(comment, lambda tar: tar.add_all(normalised(self.store.path(raw.sha256), mtime)), mtime)


def time_above(height: int) -> int:
    """The time of files that may replace others. It differs from theirs, or Python would trust a stale .pyc."""
    return EPOCH + 1 + height


def env_list(env: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in env.items()]


def names(packages: Sequence[Package], most: int = 4) -> str:
    """Some packages in a few words, for progress and for `docker history`."""
    if len(packages) == 1:
        return f"{packages[0].name} {packages[0].version}"
    largest = [package.name for package in sorted(packages, key=lambda package: -package.size)]
    return first_few(largest, most)
