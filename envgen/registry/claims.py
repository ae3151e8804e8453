"""Keeping the profiles of one command from taking each other's tags unnoticed. Two that share a name would."""

from __future__ import annotations

import os
from collections.abc import Sequence

from envgen import progress
from envgen.errors import InputError
from envgen.profile.keys import Profile
from envgen.registry.address import require_registry


class TagClaims:
    """Which profile's file first asked for each tag."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}

    def for_push(self, profile: Profile, registry: str | None, tags: Sequence[str]) -> None:
        """Refuse a profile whose readable tags are another's. Whoever pulled by name would get the wrong image."""
        for tag in tags:
            reference = require_registry(registry, profile).image(profile, tag)
            if owner := self._other_owner(reference, profile):
                cause = f"would take the tag {reference} from {owner}, so it was not pushed"
                raise InputError(cause, where=profile.path, fix="give one of the two another `name`")

    def for_pull(self, profile: Profile) -> None:
        """Only a warning, as in `build`: each profile finds its image here by the hash of its inputs."""
        if owner := self._other_owner(profile.tag, profile):
            progress.warn(f"{profile.path} takes the tag {profile.tag} from {owner}; rename one of them")

    def _other_owner(self, tag: str, profile: Profile) -> str | None:
        owner = self._owners.setdefault(tag, profile.path)
        return None if os.path.samefile(owner, profile.path) else owner
