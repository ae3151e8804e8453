"""What a lock's conda packages give pip, and the bounds that keep them working if pip replaces one."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from envgen.fetch.fetcher import Fetcher
from envgen.lock.entry import Package
from envgen.lock.ordering import parsed_version
from envgen.profile.specs import conda_name, package_facts, pypi_name
from envgen.resolve.pip.conda_contents import conda_contents
from envgen.resolve.pip.question import Need
from envgen.resolve.pip.releases import Release, normal_version
from envgen.tasks.few import gather_few


class FromConda:
    """The Python distributions of some conda packages."""

    def __init__(self, fetcher: Fetcher, packages: Sequence[Package]) -> None:
        self._profile = fetcher.profile
        self._packages = packages
        # An interpreter's libraries hold none. PyPy itself has cffi and greenlet.
        worth_reading = [one for one in packages if one.stage != "python" or one.name.startswith("pypy3")]
        read = gather_few(lambda package: conda_contents(fetcher, package), worth_reading)
        self._contents = dict(zip(worth_reading, read, strict=True))
        self._releases = {package.name: list(self._releases_in(package)) for package in self._contents}

    def labelled(self) -> list[Package]:
        """The packages, each saying what it provides where its name would mislead."""
        found = []
        for package in self._packages:
            plain = replace(package, provides=None)
            names = tuple(sorted(release.name for release in self._releases.get(package.name, ())))
            is_plain = package not in self._contents or names == plain.distributions
            found.append(plain if is_plain else replace(plain, provides=names))
        return found

    def installed(self, *, with_toolchain: bool) -> dict[str, Release]:
        packages = [package for package in self._contents if package.in_image or with_toolchain]
        return {release.name: release for package in packages for release in self._releases[package.name]}

    def modules(self, *, replaced: Collection[str]) -> dict[str, Sequence[str]]:
        """Those of each package in the image, but for the packages that hold one of the `replaced` distributions."""
        return {
            package.name: contents.modules
            for package, contents in self._contents.items()
            if package.in_image and not any(release.name in replaced for release in self._releases[package.name])
        }

    def constraints(self, *, with_toolchain: bool, replaced: Collection[str]) -> list[Need]:
        """What the profile asks of conda stays; and what conda's packages need of each other holds.

        `replaced` are the distributions that pip is sure to install anew, whose own needs no longer count.
        """
        profile, needs = self._profile, []
        asked = {conda_name(spec): spec for spec in profile.conda}
        origins = self._origins(asked)
        for package, contents in self._contents.items():
            own, spec = self._releases[package.name], asked.get(package.name)
            if not (package.in_image or with_toolchain) or not (own or spec):
                continue
            where = profile.where("conda", origins.get(package.name, ""))
            for release in own if spec else ():
                needs.append(Need(release.name, release.exactly, where=where, conda=spec))
            if any(release.name in replaced for release in own):
                continue
            by = Release(package.name, package.version)
            for dependency in contents.depends:
                bounds = _as_pip_bounds(dependency)
                for release in self._releases.get(conda_name(dependency), ()) if bounds else ():
                    if release.is_within(bounds):  # if not, the channel has since corrected the package's bound
                        needs.append(Need(release.name, bounds, where=where, by=by, conda=spec or package.name))
        return needs

    def _releases_in(self, package: Package) -> Iterator[Release]:
        contents = self._contents[package]
        distributions = contents.distributions
        by_name = pypi_name(package.name)
        # With no metadata, its name is all that there is to go by. Old py-opencv has even its modules in libopencv.
        if not distributions and (contents.modules or package.name in package_facts().conda_to_pypi):
            is_taken = any(by_name in other.distributions for other in self._contents.values())
            distributions = {} if is_taken else {by_name: ""}
        for name, version in distributions.items():
            parsed = parsed_version(version)
            is_stated = parsed is not None and any(parsed.release)  # a build that lost its version says 0.0.0
            yield Release(name, normal_version(version if is_stated else package.version), conda=package)

    def _origins(self, asked: Mapping[str, str]) -> dict[str, str]:
        """For each package, the nearest of the profile's conda packages that is it or needs it."""
        depends = {package.name: contents.depends for package, contents in self._contents.items()}
        origins, pending = dict(asked), deque(asked)
        while pending:
            name = pending.popleft()
            for needed in map(conda_name, depends.get(name, ())):
                if needed not in origins:
                    origins[needed] = origins[name]
                    pending.append(needed)
        return origins


def _as_pip_bounds(dependency: str) -> SpecifierSet:
    """The versions in a conda dependency, such as `thinc >=8.1,<8.2`. Any version, if pip has no way to say it."""
    _, versions, *_ = (*dependency.split(), "")
    parts = [f"=={part}" if part[:1].isdigit() else part for part in versions.split(",")]
    with suppress(InvalidSpecifier):
        return SpecifierSet(",".join(re.sub(r"(?<=\d)\*$", ".*", part) for part in parts))
    return SpecifierSet()
