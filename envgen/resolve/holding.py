"""Making a resolver take particular versions, whatever else has to move for them."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from envgen.lock.entry import Package
from envgen.profile.keys import Profile
from envgen.profile.specs import apt_name, conda_name


def holding(profile: Profile, packages: Iterable[Package]) -> Profile:
    """The profile, asking for exactly these versions."""
    versions: dict[str, dict[str, str]] = {"apt": {}, "conda": {}, "pip": {}}
    for package in packages:
        versions[package.kind][package.name] = package.version
    channels = {conda_name(spec): "".join(spec.rpartition("::")[:2]) for spec in profile.conda}
    other_apt = [spec for spec in profile.apt if apt_name(spec) not in versions["apt"]]
    apt = [f"{name}={version}" for name, version in versions["apt"].items()]
    conda = [f"{channels.get(name, '')}{name}=={version}" for name, version in versions["conda"].items()]
    pip = [f"{name}=={version}" for name, version in versions["pip"].items()]
    return replace(
        profile, apt=(*other_apt, *apt), conda=(*profile.conda, *conda), constraints=(*profile.constraints, *pip)
    )
