"""Entries that were edited or badly merged: their hashes still match the profile, and their packages do not.

A lock does not record what each package needs, so only those that the profile names can be missed.
"""

from __future__ import annotations

from envgen.lock.entry import CHECKS, Entry, Package
from envgen.lock.hashes import same_version
from envgen.lock.request import conda_specs
from envgen.profile.keys import Profile
from envgen.profile.requirement import distribution_of, pip_name, requirements
from envgen.profile.specs import apt_floor, apt_name, conda_name, pypi_name


def conda_damage(profile: Profile, entry: Entry) -> str | None:
    """What is wrong with the entry's conda packages, if anything."""
    packages = entry.select("conda")
    locked = {package.name for package in packages}
    for name in map(conda_name, [*conda_specs(profile), *profile.toolchain.conda]):
        if name not in locked and not name.startswith("__"):  # a virtual package is never locked
            return f"it has no conda package {name}"
    for package in packages:
        if not package.file_name.lower().startswith(f"{package.name}-{package.version}-".lower()):
            return _mislabelled(package)
    return None


def pip_damage(profile: Profile, entry: Entry) -> str | None:
    """The same for pip. A requirement with a marker is left out, since the resolver is the judge of those."""
    versions = {package.name: package.version for package in entry.select("pip", "image")}
    elsewhere = {pypi_name(package.name) for package in entry.select("conda")} | set(map(pip_name, profile.provided))
    elsewhere |= {name for package in entry.packages for name in package.provides or ()}
    elsewhere |= {tree.name for tree in entry.trees}
    overridden = set(map(pip_name, profile.overrides))
    for_checks = versions | {package.name: package.version for package in entry.select("pip", CHECKS)}
    asked = [(wanted, versions.get(wanted.name)) for wanted in requirements(profile.pip)]
    asked += [(wanted, for_checks.get(wanted.name)) for wanted in requirements(profile.check_packages)]
    for wanted, version in asked:
        if wanted.name in overridden:
            continue
        if wanted.is_source_tree or wanted.marker or (version is None and wanted.name in elsewhere):
            continue
        if version is None:
            return f"it has no pip package {wanted.name}"
        if wanted.origin == "index" and wanted.version and not same_version(wanted.version, version):
            return f"it has {wanted.name} {version}, and not {wanted.version}"
    for package in entry.select("pip"):
        in_file = None if package.is_sdist else distribution_of(package.file)
        if in_file and not same_version(in_file[1].replace("_", "-"), package.version):
            return _mislabelled(package)
    return None


def apt_damage(profile: Profile, entry: Entry) -> str | None:
    """The same for Debian's packages, of which only one that is locked below its floor is noticed."""
    in_image = {package.name: package.version for package in entry.installed if package.kind == "apt"}
    in_builds = in_image | {package.name: package.version for package in entry.select("apt", "toolchain")}
    for specs, versions in ((profile.apt, in_image), (profile.toolchain.apt, in_builds)):
        for spec in filter(apt_floor, specs):
            name = apt_name(spec).partition(":")[0]
            if name in versions and not _is_at_least(versions[name], apt_floor(spec)):
                return f"it has {name} {versions[name]}, which is below {apt_floor(spec)}"
    return None


def _is_at_least(version: str, floor: str) -> bool:
    from debian.debian_support import Version

    try:
        return bool(Version(version) >= Version(floor))
    except ValueError:
        return False


def data_damage(profile: Profile, entry: Entry) -> str | None:
    """The same for its downloads and models."""
    hashes = {pin.url: pin.sha256 for pin in entry.downloads}
    for url, stated in profile.downloads.items():
        if url not in hashes or stated not in (None, hashes[url]):
            return f"it does not have the hash of {url}"
    locked = {(pin.repo, pin.revision) for pin in entry.models if pin.files}
    for model in profile.models:
        if (model.repo, model.revision) not in locked:
            return f"it has no model {model.repo}"
    return None


def _mislabelled(package: Package) -> str:
    return f"{package.file_name} is not {package.name} {package.version}"
