"""Whether an image differs from its profile only by edits to editable projects, which `run` mounts over its copies."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import yaml

from envgen import progress
from envgen.engine.client import Engine
from envgen.image.identity import image_files
from envgen.image.value import Image
from envgen.inventory.carried import carried_entry, carried_settings, is_as_built
from envgen.inventory.staleness import file_digests
from envgen.local.files import LocalFiles
from envgen.lock.entry import Entry
from envgen.profile.export import as_in_image, profile_yaml
from envgen.profile.keys import Profile
from envgen.profile.trees import BUILD_FILES, project_origin
from envgen.store import Store
from envgen.store.records import COPIED, image_record_key
from envgen.text.urls import file_name
from envgen.text.wording import first_few

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".f", ".f90", "CMakeLists.txt")
_MOST_NAMED = 4


def edits_since(
    image: Image, profile: Profile, entry: Entry, files: LocalFiles, store: Store, engine: Engine
) -> list[str] | None:
    """The files that were edited, by their paths from the profile. None if anything else has changed too."""
    before = store.recall(COPIED, image_record_key(image.id))
    if before is None or not is_as_built(image, engine) or carried_entry(image, store, engine) != entry:
        return None
    if carried_settings(image, store, engine) != yaml.safe_load(profile_yaml(as_in_image(profile), file_name)):
        return None
    now = file_digests(profile, files)
    edited = sorted(path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
    editable = {project_origin(str(tree.directory)) for tree in profile.directories if tree.editable}
    mounted = set(map(Path, editable))
    copied = {Path(origin) for origin in image_files(profile) if origin not in editable}
    for name in edited:
        path = Path(os.path.normpath(Path(profile.path).parent / name))
        if not any(map(path.is_relative_to, mounted)) or any(map(path.is_relative_to, copied)):
            return None
    return edited


def warn_of_compiled(edited: Sequence[str]) -> None:
    """What a build makes of such files is in the image, and a mount does not bring it up to date."""
    if stale := [path for path in edited if path.endswith(_COMPILED) or os.path.basename(path) in BUILD_FILES]:
        progress.warn(f"the image was built before {first_few(stale, _MOST_NAMED)} changed; `envgen build` updates it")
