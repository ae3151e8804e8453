"""What a Windows profile may hold."""

from __future__ import annotations

import re

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Text
from envgen.profile.keys import Profile
from envgen.profile.normalise import existing

_ABSOLUTE_PATH = re.compile(
    r'([A-Za-z]:)?[/\\][^\x00-\x1f"<>|?*:]*'
)  # with none of the characters that Windows forbids
_LINUX_ONLY = ("python", "apt", "conda", "pip", "constraints", "links", "models", "check_packages")


def check_windows_profile(profile: Profile) -> None:
    """Refuse what a Windows Dockerfile would otherwise drop without a word."""
    if not profile.base:
        fix = "add one, such as `base: mcr.microsoft.com/windows/servercore:ltsc2019`"
        raise InputError("a Windows profile needs a `base`", where=profile.path, fix=fix)
    for key in _LINUX_ONLY:
        if getattr(profile, key) or getattr(profile.toolchain, key, None):
            fix = "install it in a step, with its installer under `sources`"
            if key == "check_packages":
                fix = "install them in the environment that `envgen verify --python` checks"
            if key == "models":
                fix = "put the URLs of its files under `copy`"
            raise InputError(f"`{key}` is for Linux profiles", where=profile.where(key), fix=fix)
    for name in profile.sources:
        if profile.sources[name].referer:
            fix = "download the file yourself, and give it as `path`"
            raise InputError("`referer` is for Linux profiles", where=profile.where("sources", name), fix=fix)
    for name, build in profile.builds.items():
        where = profile.where("builds", name)
        if build.patches or build.keep:
            fix = "put patches under `files` and apply them in a step; whatever a step makes stays in the image"
            raise InputError("`patches` and `keep` are for Linux profiles", where=where, fix=fix)
        for source in set(build.sources) - set(profile.sources):
            fix = did_you_mean(source, profile.sources) or "add it under `sources`"
            raise InputError(f"there is no source {source!r}", where=where, fix=fix)
        for path in build.files:
            existing(Text(path, where))
    if profile.workdir and not _ABSOLUTE_PATH.fullmatch(profile.workdir):
        cause = f"{profile.workdir!r} is not an absolute Windows path"
        raise InputError(cause, where=profile.where("workdir"), fix="start it with C:\\")
    for copy in profile.copy:
        where = profile.where("copy", copy.to)
        if not copy.is_download:
            existing(Text(copy.origin, where))
        if not _ABSOLUTE_PATH.fullmatch(copy.to):
            raise InputError(f"{copy.to!r} is not an absolute Windows path", where=where, fix="start it with C:\\")
