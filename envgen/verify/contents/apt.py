"""A profile's Debian packages against an image's."""

from __future__ import annotations

from collections.abc import Iterator

from envgen.profile.keys import Profile
from envgen.verify.contents.comparison import Comparison
from envgen.verify.contents.inventory import Inventory


def compare_apt(profile: Profile, inventory: Inventory) -> Iterator[Comparison]:
    if not profile.apt:
        return
    from envgen.debian.relations import requested

    for spec in profile.apt:
        relation = requested(spec)
        name = relation.name
        real = inventory.debian.get(name)
        versions = [real.version] if real else _provided_versions(name, inventory)
        yield Comparison(
            kind="apt",
            name=name,
            wanted=spec,
            found=" and ".join(version or "only provided by another package" for version in versions) or None,
            matches=any(map(relation.allows, versions)),
            where=profile.where("apt", spec),
            absence=debian_absence(inventory),
        )


def debian_absence(inventory: Inventory) -> str:
    """What to say of a Debian package that was not found."""
    return "is not installed" if inventory.debian else "cannot be seen (the image has no Debian packages)"


def _provided_versions(name: str, inventory: Inventory) -> list[str | None]:
    """The version of the virtual package `name` from each package that provides it; None where one gives none."""
    from debian.deb822 import PkgRelation

    versions: list[str | None] = []
    for package in inventory.debian.values():
        if name not in package.provides:  # parsing every package's list would be slow
            continue
        for relation, *_ in PkgRelation.parse_relations(package.provides):
            if relation["name"] == name:
                versions.append(relation["version"][1] if relation["version"] else None)
    return list(dict.fromkeys(versions))
