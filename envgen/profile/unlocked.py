"""What a profile puts in its image without its lock listing the packages."""

from __future__ import annotations

from envgen.profile.keys import Profile


def unlocked_steps(profile: Profile) -> list[str]:
    """Those of its keys whose steps may install anything. A `base` is no step, and is read for itself."""
    steps = {"builds": profile.builds, "copy": profile.copy, "run": profile.run}
    return [key for key, value in steps.items() if value]
