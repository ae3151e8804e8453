"""What a list of packages is known to lack, in words."""

from __future__ import annotations

from envgen.inventory.installed.values import Contents
from envgen.text.wording import first_few

_MOST_NAMED = 3


def gaps_in(contents: Contents, name: str) -> list[str]:
    """`name` is that of the image."""
    gaps = [
        f"{name} has packages of {manager}, which envgen cannot read, so they are not listed"
        for manager in sorted(contents.unread)
    ]
    if contents.damaged:
        paths = first_few([f"/{path}" for path in contents.damaged], _MOST_NAMED)
        gaps.append(f"{name} has damaged records, whose packages are not listed: {paths}")
    if not contents.unread and not any(one.kind in ("apt", "apk") for one in contents.packages):
        gaps.append(f"{name} has no records of dpkg or apk, so its system's programs and libraries are not listed")
    return gaps
