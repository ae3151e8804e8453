"""Which of a lock's wheels give the check packages to a Python that they were not locked for."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement as Parsed

from envgen.image.wheel_files import Wheel, opened_wheel
from envgen.lock.entry import CHECKS, SPARE, Entry, Package
from envgen.profile.keys import Profile
from envgen.profile.naming import command_for
from envgen.profile.pip_loose import loose_requirement
from envgen.profile.requirement import Requirement, pip_name, requirements
from envgen.resolve.pip.interpreter import Interpreter
from envgen.resolve.pip.metadata import parse_metadata
from envgen.resolve.pip.releases import Release
from envgen.verify.check_packages.python import Python
from envgen.verify.contents.inventory import UnreadableError, take_inventory
from envgen.verify.target import Target

_PURE = "-none-any.whl"
_INSTALL = "install them in its environment"


class UnfitError(Exception):
    """The check packages cannot be given to this Python. The message says why."""

    def __init__(self, why: str, fix: str = _INSTALL) -> None:
        super().__init__(why)
        self.fix = fix


def installed_versions(target: Target) -> dict[str, str]:
    """The version of each distribution that the target's Python would import."""
    try:
        distributions = take_inventory(target, is_image=False).distributions
    except UnreadableError as error:
        raise UnfitError(f"this Python cannot list what it has: {error.cause}") from None
    return {name: copies[0].version for name, copies in distributions.items() if copies}


class Fitter:
    """`installed` has the version of each distribution that the Python has. None of those is replaced."""

    def __init__(
        self,
        profile: Profile,
        entry: Entry | None,
        python: Python,
        installed: Mapping[str, str],
        fetch: Callable[[Package], Path],
    ) -> None:
        self._profile = profile
        self._entry = entry
        self._python = python
        self._installed = installed
        self._fetch = fetch
        abi = f"cp{python.markers['python_version'].replace('.', '')}{python.abi_flags}"
        self._tags = Interpreter(python.version, profile.runs_on, python.glibc or "2.0", abi=abi)

    def wheels(self) -> dict[Package, Path]:
        """Those of the check packages that it lacks, and of whatever they need here that it lacks."""
        pending = deque(self._applying(map(_by_name, requirements(self._profile.check_packages)), ""))
        wheels: dict[Package, Path] = {}
        followed: set[tuple[str, str]] = set()
        while pending:
            wanted = pending.popleft()
            name = pip_name(wanted.name)
            if name in self._installed:
                self._require_version(wanted, self._installed[name], "this Python has")
                continue
            package = self._locked(name)
            self._require_version(wanted, package.version, "the lock has")
            wheels[package] = self._fetch(package)
            for extra in ("", *map(pip_name, wanted.extras)):
                if (name, extra) not in followed:
                    followed.add((name, extra))
                    pending += self._applying(self._needs(package, wheels[package]), extra)
        return wheels

    def _applying(self, lines: Iterable[str], extra: str) -> list[Parsed]:
        """The requirements whose marker holds for this Python."""
        found = []
        for parsed in filter(None, map(loose_requirement, lines)):
            try:
                if parsed.marker is None or parsed.marker.evaluate(self._python.markers | {"extra": extra}):
                    found.append(parsed)
            except (ValueError, KeyError):  # as when the lock was made, one that cannot be judged does not hold
                continue
        return found

    def _require_version(self, wanted: Parsed, version: str, whose: str) -> None:
        name = pip_name(wanted.name)
        is_overridden = name in map(pip_name, self._profile.overrides)
        if wanted.specifier and not is_overridden and not Release(name, version).is_within(wanted.specifier):
            raise UnfitError(f"they need {name}{wanted.specifier}, and {whose} {version}")

    def _locked(self, name: str) -> Package:
        """What the lock takes from the image will do as well, if it is only Python."""
        if self._entry is None:
            fix = f"run `{command_for('lock', self._profile)}`, or {_INSTALL}"
            raise UnfitError(f"this Python lacks {name}, and the profile has no current lock", fix)
        of_image = [package for package in self._entry.select("pip", "image") if package.file.endswith(_PURE)]
        package = next(
            (one for one in [*self._entry.select("pip", CHECKS, SPARE), *of_image] if one.name == name), None
        )
        if package is None:
            fix = _INSTALL
            if self._entry.check_packages and any(name in one.distributions for one in self._entry.select("conda")):
                again = f"{command_for('lock', self._profile)} -P {self._entry.check_packages[0]}"
                fix += f"; `{again}` looks for one of pure Python"
            raise UnfitError(f"this Python lacks {name}, and the lock has no wheel of it to add", fix)
        if self._tags.rank(package.file) is None or not (package.file.endswith(_PURE) or self._is_like_the_image()):
            raise UnfitError(f"this Python lacks {name}, and {package.file} is for another")
        return package

    def _is_like_the_image(self) -> bool:
        """Whether a compiled wheel's tags can be judged as they are for an image."""
        markers = self._python.markers
        is_cpython = markers["platform_python_implementation"] == "CPython"
        return is_cpython and bool(self._python.glibc) and markers["platform_machine"] == self._profile.runs_on.machine

    def _needs(self, package: Package, path: Path) -> tuple[str, ...]:
        assert self._entry and self._entry.python
        with opened_wheel(Wheel(package.file, path), self._entry.python) as opened:
            metadata = parse_metadata(opened.metadata)
        if not self._tags.meets(metadata.requires_python):
            needs = f"needs Python {metadata.requires_python}, and this is {self._python.version}"
            raise UnfitError(f"{package.name} {package.version} {needs}")
        return metadata.requires


def _by_name(wanted: Requirement) -> str:
    """A line of the profile's without its hashes, and with the version of a file in the place of its location."""
    bounds = f"=={wanted.version}" if wanted.file and wanted.version else wanted.bounds
    return wanted.name + wanted.extras + bounds + (f"; {wanted.marker}" if wanted.marker else "")
