"""What an image needs so that the profile's `user` works under a plain `docker run`.

`build` writes it as a layer, and a rendered recipe with shell commands.
"""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from envgen.image import layout
from envgen.image.plan import Plan

PASSWD, GROUP = "/etc/passwd", "/etc/group"

_SYSTEM_DIRECTORY = re.compile(
    r"/(home|media|mnt|opt|srv|var|var/\w+(?<!/www)|usr/src)?"  # these themselves
    rf"|(/(bin|boot|dev|etc|lib\w*|proc|root|run|sbin|sys)|/usr(?!/src/)|{layout.PREFIX})(/.*)?"  # and all in these
)


class Account(NamedTuple):
    """The profile's `user`, taken apart. Each part is a name or a number, and `group` may be empty."""

    user: str
    group: str
    workdir: str | None
    """The directory that it is given, unless anyone may write there. None for root, and for one of the system's."""

    @property
    def names(self) -> dict[str, str]:
        """The name that each file must have a line for already."""
        return {
            file: name for file, name in ((PASSWD, self.user), (GROUP, self.group)) if name and not name.isdecimal()
        }

    @property
    def lines(self) -> dict[str, tuple[str, str]]:
        """For each file: a number, and the line to add if it has none. With no line, a user is in root's group."""
        gid = self.group if self.group.isdecimal() else self.user
        lines = {}
        if self.user.isdecimal():
            lines[PASSWD] = self.user, f"user{self.user}:*:{self.user}:{gid}::{layout.HOME}:/bin/bash"
        if gid.isdecimal():
            lines[GROUP] = gid, f"group{gid}:x:{gid}:"
        return lines


def account_of(plan: Plan) -> Account | None:
    """None for envgen's own user, whom every image has."""
    if not plan.profile.user:
        return None
    user, _, group = plan.user.partition(":")
    workdir = "/" + posixpath.normpath(plan.program.workdir).lstrip("/")
    is_left_alone = user in ("0", "root") or _SYSTEM_DIRECTORY.fullmatch(workdir)
    return Account(user, group, None if is_left_alone else workdir)
