"""The hashes that a profile states for pip packages, and whether a file has one of them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from envgen.files.hashing import file_hash
from envgen.profile.keys import Profile
from envgen.profile.requirement import requirements

_STRONG = ("sha256:", "sha384:", "sha512:")  # all that pip takes after --hash


class StatedHashes(Struct, frozen=True):
    """One line's hashes, of which a file must have one."""

    name: str
    version: str | None
    values: tuple[str, ...]
    for_image: bool
    where: str

    @property
    def only_sha256(self) -> bool:
        """Whether a file can be judged without its bytes."""
        return all(value.startswith("sha256:") for value in self.values)

    def applies_to(self, name: str, version: str, stage: str) -> bool:
        """A line that pins a version is about that version in any stage, and any other about its own stage."""
        if name != self.name:
            return False
        if self.version:
            return same_version(self.version, version)
        return self.for_image == (stage == "image")

    def allows(self, sha256: str, path: Path | None = None) -> bool:
        """Whether the file passes. Hashes of other kinds count only with its `path`."""
        if f"sha256:{sha256}" in self.values:
            return True
        others = {value.partition(":")[0] for value in self.values} - {"sha256"}
        return path is not None and any(f"{kind}:{file_hash(path, kind)}" in self.values for kind in others)


def stated_hashes(profile: Profile, python: str) -> list[StatedHashes]:
    """The hashes on lines whose marker holds for this Python. A file must pass each that applies to it."""
    lists = [
        ("pip", profile.pip, True),
        ("constraints", profile.constraints, True),
        ("overrides", profile.overrides, True),
        ("pip_hashes", profile.pip_hashes, True),
        ("pip", profile.toolchain.pip, False),
        ("check_packages", profile.check_packages, False),
    ]
    found = []
    for key, specs, for_image in lists:
        for wanted in requirements(specs):
            if not (wanted.hashes or wanted.url_hashes) or not wanted.applies_to(profile.runs_on, python):
                continue
            groups = []
            if wanted.hashes:
                groups.append(tuple(value for value in wanted.hashes if value.startswith(_STRONG)))
            if wanted.url_hashes:
                groups.append(wanted.url_hashes)
            where = profile.where(key, wanted.text)
            found += [StatedHashes(wanted.name, wanted.version, group, for_image, where) for group in groups]
    return found


def applying(stated: Iterable[StatedHashes], name: str, version: str, stage: str) -> list[StatedHashes]:
    """Those of `stated` that are about one package."""
    return [one for one in stated if one.applies_to(name, version, stage)]


def same_version(pinned: str, version: str) -> bool:
    """Whether ==`pinned` allows `version`, as 1.0 allows 1.0.0 and 1.0+cpu."""
    if pinned == version:
        return True
    from packaging.specifiers import SpecifierSet

    try:
        return SpecifierSet(f"=={pinned}").contains(version, prereleases=True)
    except ValueError:
        return False
