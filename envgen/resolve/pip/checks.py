"""What is refused before and after pip packages are resolved, although the resolver has no objection."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from envgen.errors import InputError, MachineError, did_you_mean
from envgen.lock.entry import Package
from envgen.lock.hashes import applying, stated_hashes
from envgen.lock.wheelhouse import local_path
from envgen.profile.keys import Profile
from envgen.profile.requirement import pip_name, requirements
from envgen.resolve.pip.owners import Owners


class UnusedIndexError(InputError):
    """`pip_index` has a key for a `package` that nothing needs."""

    def __init__(self, package: str, where: str, fix: str) -> None:
        super().__init__(f"pip_index names {package}, which is not among the pip packages", where=where, fix=fix)
        self.package = package


def check_places(profile: Profile) -> None:
    """Refuse settings under which a package could come from another place than the one that was meant."""
    for where in profile.overruled_indexes:
        cause = f"this --index-url differs from the one at {profile.where('index_url')}"
        raise InputError(cause, where=where, fix="keep one, and give the other with --extra-index-url")
    for place in profile.find_links:
        if (path := local_path(place)) and not path.exists():
            fix = "put it back, or take it out of `find_links`"
            raise InputError(f"there is no directory {path}", where=profile.where("find_links", place), fix=fix)


def check_hashed(profile: Profile, python: str, packages: Sequence[Package]) -> None:
    """Each of `packages` must be pinned and have a stated hash, as in pip's hash-checking mode."""
    stated = stated_hashes(profile, python)
    wanted = requirements(profile.pip + profile.constraints + profile.overrides + profile.pip_hashes)
    pinned = {one.name for one in wanted if (one.version or one.location) and one.applies_to(profile.runs_on, python)}
    lacking = [
        one for one in packages if one.name not in pinned or not applying(stated, one.name, one.version, one.stage)
    ]
    if not lacking:
        return
    names = [package.name for package in lacking]
    own_line = next((profile.where("pip", spec) for spec in profile.pip if pip_name(spec) in names), None)
    cause = (
        f"hashes are required (by --require-hashes or any --hash), and == or --hash is missing for {', '.join(names)}"
    )
    lines = "".join(f"\n    {one.name}=={one.version} --hash=sha256:{one.sha256}" for one in lacking)
    where = own_line or profile.where("require_hashes", profile.require_hashes[0])
    raise InputError(cause, where=where, fix=f"if you trust these files, state them:{lines}")


def check_index_keys(owners: Owners, resolved: set[str]) -> None:
    """A key of `pip_index` that names nothing leaves the package that was meant to the other indexes."""
    profile = owners.profile
    known = resolved | set(map(pip_name, [*profile.pip, *profile.toolchain.pip, *profile.provided]))
    known |= set(map(pip_name, profile.check_packages))
    for name in sorted(profile.pip_index.keys() - known):
        where = profile.where("pip_index", name)
        hint = did_you_mean(name, resolved - profile.pip_index.keys())
        inherited = profile.is_inherited("pip_index", name)
        # Then it may serve another child or variant, unless it is near a name here and its own index denies it.
        shared = inherited or len(profile.routes) > 1 or len(profile.platforms) > 1 or bool(profile.vars)
        if not shared or (hint and owners.is_unknown_to_its_index(name)):
            raise UnusedIndexError(name, where, hint or "remove it, or add the package to `pip`")


def misspelt_index_key(profile: Profile, unknown: Iterable[str]) -> str | None:
    """The fix, if a package that the resolver did not find is close to a key of `pip_index`."""
    missing = set(unknown) - profile.pip_index.keys()
    for name in sorted(profile.pip_index.keys() - set(map(pip_name, profile.pip))):
        if hint := did_you_mean(name, missing):
            return f"pip_index names {name}, at {profile.where('pip_index', name)}; {hint}"
    return None


def check_offline(owners: Owners, packages: Iterable[Package], previous: Iterable[Package]) -> None:
    """Offline, only an old answer says that an earlier index lacks a package, and that is not enough to choose it."""
    if not owners.fetcher.offline or sum(index.is_remote for index in owners.indexes) < 2:
        return
    locked = {package.sha256 for package in previous}
    for package in packages:
        if package.sha256 not in locked and package.name not in owners.fetcher.own_indexes:
            cause = f"cannot tell which of the indexes has {package.name}, as --offline is set"
            raise MachineError(cause, fix="drop --offline, or name its index under `pip_index`")
