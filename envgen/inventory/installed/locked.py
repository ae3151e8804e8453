"""What the image of a lock entry holds, told without the image."""

from __future__ import annotations

import re
from contextlib import suppress

from msgspec.structs import replace

from envgen.data.distributions import default_distribution
from envgen.data.identities import identities
from envgen.debian.source_package import SourcePackage, derived_source, stated_source
from envgen.errors import InputError
from envgen.image import layout
from envgen.inventory.installed.values import Contents, Installed, System
from envgen.lock.entry import Entry, Package
from envgen.profile.requirement import pip_name
from envgen.profile.specs import package_facts
from envgen.store import Store

_BUILT_FOR_PYTHON = re.compile(r"py(\d\d|h|_\d)")  # also in a build such as cuda118py310h1234567_0


def locked_contents(entry: Entry, base: Contents | None = None, store: Store | None = None) -> Contents:
    """`base` is what the entry's base holds, if it has one and that is known. `store` may have its Debian packages."""
    packages = [from_lock(package, entry, store) for package in final_packages(entry)]
    if entry.base is None:
        distribution = default_distribution()
        system = System(distribution.vendor, distribution.version) if entry.select("apt", "base") else None
        return Contents(system=system, packages=tuple(packages))
    base = base or Contents()
    upgraded = {(one.name, one.architecture) for one in packages if one.kind == "apt"}
    upgraded |= {(name, "all") for name, _ in upgraded}
    kept = [one for one in base.packages if one.kind != "apt" or (one.name, one.architecture) not in upgraded]
    if entry.select("conda"):  # its prefix takes the place of the base's
        kept = [one for one in kept if not f"/{one.record}".startswith(f"{layout.PREFIX}/")]
    return replace(base, packages=(*kept, *packages))


def final_packages(entry: Entry) -> list[Package]:
    """What its image ends up with: a conda package is left out if pip installs the same distribution."""
    of_pip = {package.name for package in entry.installed if package.kind == "pip"} | {one.name for one in entry.trees}
    return [one for one in entry.installed if one.kind != "conda" or of_pip.isdisjoint(one.distributions)]


def from_lock(package: Package, entry: Entry, store: Store | None) -> Installed:
    """One of the entry's packages, as it is once it is installed."""
    name = pip_name(package.name) if package.kind == "pip" else package.name
    installed = Installed(kind=package.kind, name=name, version=package.version, locked=package)
    if package.kind == "apt":
        named = re.fullmatch(r".*_.*_([a-z0-9-]+)\.deb", package.file_name)
        architecture = named[1] if named else entry.platform.partition("/")[2]
        return replace(installed, architecture=architecture, source=_source_of(package, entry, store))
    if package.kind == "conda":
        return replace(
            installed,
            build=package.build,
            channel=package.channel,
            subdir=package.subdir,
            extension="conda" if package.file.endswith(".conda") else "tar.bz2",
            distributions=tuple((name, package.version) for name in _distributions_in(package)),
        )
    return installed


def _distributions_in(package: Package) -> tuple[str, ...]:
    """A lock says so where it had to look. Otherwise the package's name and build string have to tell."""
    if package.provides is not None:
        return package.provides
    known = package_facts().conda_to_pypi | identities().pypi
    if package.name in known:
        return (known[package.name],) if known[package.name] else ()
    if package.stage == "python":  # the interpreter's libraries hold none, though icu's build is named for a Python
        return ()
    return (pip_name(package.name),) if package.is_python or _BUILT_FOR_PYTHON.search(package.build) else ()


def _source_of(package: Package, entry: Entry, store: Store | None) -> SourcePackage:
    """The table is Debian 12's, so for the repositories of another base only the package itself is certain."""
    derived = derived_source(package.name, package.version, package.file)
    if not entry.base and not derived.is_assumed:
        return derived
    if store and store.has(package.sha256):
        from envgen.debian.control import control_fields

        with suppress(InputError, OSError):
            fields = control_fields(store.path(package.sha256), package.file_name)
            return stated_source(package.name, package.version, fields.get("Source"))
    return derived._replace(is_assumed=True)
