"""A file for `docker buildx bake`: one target for each profile, built from a directory of the profile's name."""

from __future__ import annotations

import json
from collections.abc import Sequence

from envgen.errors import InputError
from envgen.profile.keys import Profile


def bake_file(profiles: Sequence[Profile]) -> str:
    """Bake evaluates ${…} in every string, so only `repository`, which is plain letters, stands for a profile."""
    targets: dict[str, Profile] = {}
    for profile in profiles:
        name = profile.repository.replace(".", "_")
        name = "default_" if name == "default" else name  # the group's name
        if other := targets.get(name):
            cause = f"it and {other.path} would both be the target {name}"
            raise InputError(cause, where=profile.path, fix="rename one of the two files")
        targets[name] = profile
    # One builder does not do both Linux and Windows, and a target that fails stops the whole group.
    linux = [name for name, profile in targets.items() if profile.runs_on.is_linux]
    document = {
        "variable": {"REGISTRY": {"default": "envgen"}, "TAG": {"default": "latest"}},
        "group": {"default": {"targets": linux or list(targets)}},
        "target": {
            name: {
                "context": profile.repository,
                "dockerfile": "Dockerfile",
                "platforms": [profile.platform],
                "tags": [f"${{REGISTRY}}/{profile.repository}:${{TAG}}"],
            }
            for name, profile in targets.items()
        },
    }
    return json.dumps(document, indent=2) + "\n"
