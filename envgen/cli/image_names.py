"""REGISTRY/NAME:TAG where a command takes a profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from envgen.cli.options import open_profile

if TYPE_CHECKING:
    from envgen.profile.keys import Profile
    from envgen.registry.address import ImageName


def open_profile_or_image(
    name: str, route: str | None, sets: list[str] | None, base: str | None, platform: str | None, trust: bool
) -> Profile | ImageName:
    """As `open_profile`, unless `name` is that of an image in a registry."""
    from envgen.registry.address import ImageName, image_in

    if (reference := image_in(name)) is None:
        return open_profile(name, route, sets, base, platform, trust)
    image = ImageName(str(reference), platform=platform, trust=trust)
    image.refuse({"--route": route, "--set": sets, "--base": base})
    return image
