"""An image as one record: what the engine, a registry and a bundle each hand over or take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from envgen.files.hashing import value_hash
from envgen.image.history import HISTORY_PREFIX
from envgen.store.records import Layer

ROLE_LABEL = "envgen.image"
"""On every image that envgen makes. Its value is the image's role: base, stage, final or report."""
PROFILE_LABEL = "envgen.profile"
INPUTS_LABEL = "envgen.inputs"
"""The hash of everything that the image was made from."""

FIXED_DATE = "2020-01-01T00:00:00Z"

# Both lists go into hashes that locks and registries keep.
_INHERITED = ("Env", "Entrypoint", "Cmd", "Labels", "ExposedPorts", "Volumes", "StopSignal")
_FINGERPRINTED = (
    *("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels"),
    *("ExposedPorts", "Volumes", "StopSignal", "Healthcheck", "OnBuild", "Shell"),
)


class Image(Struct, frozen=True, kw_only=True):
    """An image's layers and settings, and its names if it is in an engine."""

    platform: str
    layers: tuple[str, ...]
    """The SHA-256 of each layer as an uncompressed tar, from the bottom. That is also its name in the store."""
    settings: dict[str, Any]
    """`config` in the OCI image specification: Env, Cmd, Labels and so on."""
    history: tuple[str, ...] = ()
    """A line for each layer. Only an image that is made here has it; `Engine.history` gives that of any other."""
    created: str = FIXED_DATE
    id: str = ""
    """The engine's name for it, once it is in one."""
    tags: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    """Its names in registries, as REPOSITORY@DIGEST."""

    @classmethod
    def of(cls, layers: Sequence[Layer], platform: str, settings: dict[str, Any], created: str = FIXED_DATE) -> Image:
        """The image of layers that are in the store."""
        hashes = tuple(layer.sha256 for layer in layers)
        lines = tuple(layer.history for layer in layers)
        return cls(platform=platform, layers=hashes, settings=settings, history=lines, created=created)

    @property
    def labels(self) -> dict[str, str]:
        return self.settings.get("Labels") or {}

    @property
    def diff_ids(self) -> list[str]:
        return [f"sha256:{layer}" for layer in self.layers]

    @property
    def inherited_settings(self) -> dict[str, Any]:
        """Those that a profile takes over from its base."""
        return {key: self.settings[key] for key in _INHERITED if self.settings.get(key)}

    @property
    def base_identity(self) -> str:
        """What a lock pins a base by: a hash of its layers and inherited settings, the same on every engine."""
        return value_hash(self.diff_ids, self._settings_under(_INHERITED))

    @property
    def fingerprint(self) -> str:
        """A hash of its layers and settings. Unlike its ID or digest, it is the same in any engine and registry."""
        system, _, architecture = self.platform.partition("/")
        return value_hash(system, architecture, self.diff_ids, self._settings_under(_FINGERPRINTED))

    def config(self) -> bytes:
        """Its OCI image configuration, whose bytes depend on nothing but this record."""
        system, _, architecture = self.platform.partition("/")
        document = {
            "architecture": architecture,
            "os": system,
            "created": self.created,
            "config": self.settings,
            "rootfs": {"type": "layers", "diff_ids": self.diff_ids},
            "history": [{"created": self.created, "created_by": HISTORY_PREFIX + line} for line in self.history],
        }
        return msgspec.json.encode(document, order="sorted")

    def _settings_under(self, keys: Sequence[str]) -> list[Any]:
        """Engines differ in whether they leave an empty setting out."""
        return [self.settings.get(key) or None for key in keys]


def env_list(env: Mapping[str, str]) -> list[str]:
    """Variables as the setting Env holds them."""
    return [f"{name}={value}" for name, value in env.items()]
