"""What is said of a floor, `NAME>=VERSION` under `apt`, that cannot be met or that is met by an epoch alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from debian.debian_support import Version

from envgen import progress
from envgen.debian.index import Deb, PackageIndex
from envgen.debian.relations import requested
from envgen.errors import InputError
from envgen.profile.keys import Profile
from envgen.profile.specs import apt_floor


class UnmetFloorError(InputError):
    """No version of a package is as new as the profile asks."""


def refuse_unmet_floors(specs: Iterable[str], index: PackageIndex, installed: Sequence[Deb], profile: Profile) -> None:
    """Name every floor that is above all the versions in the index and in the base."""
    unmet = {}
    for spec in filter(apt_floor, specs):
        floor = requested(spec)
        listed = [*index.named.get(floor.name, ()), *index.providers.get(floor.name, ()), *installed]
        debs = list(filter(index.is_native, listed))
        if any(deb.satisfies(floor) for deb in debs):
            continue
        newest = max((deb.version for deb in debs if deb.name == floor.name), key=Version, default=None)
        found = f"the newest is {newest}" if newest else "only other packages provide it"
        unmet[spec] = f"{floor.name} {floor.version} or later ({found})"
    if unmet:
        place = f"the sources of {profile.base} have" if profile.base else f"{profile.distribution.title} has"
        fix = "lower the floor, since Debian puts security fixes in the version that it has; or use conda's package"
        cause = f"{place} no {', and no '.join(unmet.values())}"
        raise UnmetFloorError(cause, where=profile.where("apt", next(iter(unmet))), fix=fix)


def warn_of_epochs(specs: Iterable[str], chosen: Iterable[Deb], profile: Profile) -> None:
    """A floor with no epoch is below every version that has one, so git>=2.50 takes 1:2.39."""
    versions = {deb.name: deb.version for deb in chosen}
    for floor, spec in ((requested(spec), spec) for spec in specs if apt_floor(spec)):
        epoch, _, rest = versions.get(floor.name, "").partition(":")
        if rest and ":" not in floor.version and not floor.allows(rest):
            cause = f"{floor.name} {versions[floor.name]} meets {spec} only because its epoch, {epoch}:, counts first"
            progress.warn(f"{profile.where('apt', spec)}: {cause}; write {floor.name}>={epoch}:{floor.version}")
