"""The arguments that many functions of the API share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from envgen.errors import InputError
from envgen.files.paths import StrPath
from envgen.host.devices import DeviceChoice
from envgen.profile import Profile, load_profile

if TYPE_CHECKING:
    from envgen.store import Store

ProfileLike = Profile | StrPath
"""A built-in name, a file or a project; or what `load_profile` gave, to choose a route or set a variable."""

ALL_DEVICES = DeviceChoice()


def as_profile(profile: ProfileLike) -> Profile:
    return profile if isinstance(profile, Profile) else load_profile(profile)


def trusted_profile(profile: ProfileLike, store: Store) -> Profile:
    """For a command that reads or mounts what the profile names: a stranger's is refused unless it is trusted."""
    loaded = as_profile(profile)
    if loaded.may_be_anyones:
        from envgen.profile.trust import require_trust

        require_trust(loaded, store)
    return loaded


def refuse_empty(value: str, flag: str) -> None:
    if not value.strip():
        raise InputError("is empty", where=flag, fix="give it a value; if that comes from a variable, set the variable")
