"""The user's own settings for envgen: one small YAML file."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct

from envgen.errors import InputError
from envgen.profile.document import Text, read_document
from envgen.profile.shape import shape


class _File(Struct):
    """The keys of config.yaml."""

    registry: str = ""


def config_path() -> Path:
    """ENVGEN_CONFIG, or else config.yaml in the user's configuration directory."""
    if named := os.environ.get("ENVGEN_CONFIG"):
        return Path(named).expanduser()
    import platformdirs

    return platformdirs.user_config_path("envgen", appauthor=False) / "config.yaml"


def chosen_registry(given: str | None = None) -> Text | None:
    """The registry for this one command, and where it was named: `given`, or else ENVGEN_REGISTRY."""
    if given is not None:
        return Text(given, "--registry")
    if value := os.environ.get("ENVGEN_REGISTRY", "").strip():
        return Text(value, "ENVGEN_REGISTRY")
    return None


def default_registry() -> Text | None:
    """That of the file, which counts where nothing else names one."""
    path = config_path()
    if not path.exists():
        if os.environ.get("ENVGEN_CONFIG"):
            raise InputError(f"there is no file {path}", where="ENVGEN_CONFIG", fix="check the path, or unset it")
        return None
    return shape(read_document(path), _File, "envgen's configuration").get("registry") or None
