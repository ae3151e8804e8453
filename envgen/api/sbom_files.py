"""Which profiles and images `sbom` was given, and the file that each gets in a directory."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from envgen import progress
from envgen.api.named_images import image_to_read, is_image_name
from envgen.api.several import title_of
from envgen.errors import EnvgenError, InputError
from envgen.profile import Profile
from envgen.profile.patterns import expand_profiles

SUFFIX = ".cdx.json"
_LONGEST_STEM = 150


def expand_subjects(arguments: Sequence[str]) -> list[str]:
    """Patterns stand for profiles. The brackets of a registry's IPv6 address make none."""
    expanded = ([text] if is_image_name(text) else expand_profiles([text]) for text in arguments)
    return list(dict.fromkeys(name for names in expanded for name in names))


def output_files(
    arguments: Sequence[str], names: Sequence[str], output: str, load: Callable[[str], Profile]
) -> dict[str, Path]:
    """Where each of `names`, which `arguments` stand for, is written.

    For a pattern `output` is a directory even if only one profile matches, so that a script need not know how many do.
    """
    is_one_file = len(arguments) == 1 and list(names) == list(arguments)
    if is_one_file and not os.path.isdir(output) and not output.endswith(("/", os.sep)):
        return {names[0]: Path(output)}
    if os.path.exists(output) and not os.path.isdir(output):
        fix = f"name a directory, which gets a NAME{SUFFIX} for each; or leave out -o, for one to a line"
        raise InputError("is not a directory", where=output, fix=fix)
    stems = _distinct({name: _stem_and_place(name, load) for name in names})
    return {name: Path(output, stem + SUFFIX) for name, stem in stems.items()}


def _stem_and_place(name: str, load: Callable[[str], Profile]) -> tuple[str, tuple[str, ...]]:
    """What it is called, and the directories that a profile lies in."""
    if image_to_read(name):
        return name, ()
    try:
        with progress.muted():
            profile = load(name)
    except (EnvgenError, OSError):  # that is reported when its turn comes
        return title_of(name), Path(os.path.abspath(name)).parent.parts[1:]
    directories = Path(profile.path).parent.parts[1:]
    return profile.name, directories[:-1] if directories[-1:] == (profile.name,) else directories


def _distinct(named: dict[str, tuple[str, tuple[str, ...]]]) -> dict[str, str]:
    """Those that share a name get the directories that tell them apart before it, and failing that a number after."""
    stems = {}
    for name, (stem, place) in named.items():
        shared = _shared_depth([other for alike, other in named.values() if alike.lower() == stem.lower()])
        stems[name] = re.sub(r"[^\w.+-]+", "_", "-".join([*place[shared:], stem]))[-_LONGEST_STEM:]
    seen: Counter[str] = Counter()
    for name, stem in stems.items():
        seen[stem.lower()] += 1
        if seen[stem.lower()] > 1:
            stems[name] = f"{stem}~{seen[stem.lower()]}"
    return stems


def _shared_depth(places: Sequence[tuple[str, ...]]) -> int:
    """How many directories all of them start with."""
    levels = zip(*places, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
