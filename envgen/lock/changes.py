"""What differs between two lock entries, package by package."""

from __future__ import annotations

from msgspec import Struct

from envgen.lock.entry import Entry


class Change(Struct, frozen=True):
    kind: str
    """apt, conda, pip, source or base."""
    name: str
    stage: str
    """`image`, or the build-only stage that the package belongs to."""
    old: str | None
    new: str | None

    def __str__(self) -> str:
        name = f"{self.kind} {self.name}" + ("" if self.stage == "image" else f" ({self.stage})")
        if self.old and self.new:
            return f"~ {name} {self.old} -> {self.new}"
        return f"+ {name} {self.new}" if self.new else f"- {name} {self.old}"


def changes(old: Entry, new: Entry) -> list[Change]:
    before, after = _contents(old), _contents(new)
    found = []
    for key in sorted(before.keys() | after.keys()):
        one, other = before.get(key), after.get(key)
        if one and other and one != other:
            # The same version may be another build, or even other bytes under the same file name.
            level = next(level for level in range(len(one)) if one[level] != other[level])
            found.append(Change(*key, one[level], other[level]))
        elif one != other:
            found.append(Change(*key, one[0] if one else None, other[0] if other else None))
    return found


def _contents(entry: Entry) -> dict[tuple[str, str, str], tuple[str, ...]]:
    contents: dict[tuple[str, str, str], tuple[str, ...]] = {}
    for package in sorted(entry.packages, key=lambda package: package.stage != "base"):
        key = (package.kind, package.name, "image" if package.in_image else package.stage)
        contents[key] = (package.version, package.file_name, f"sha256:{package.sha256}")
    for source in entry.sources:
        contents["source", source.name, "image"] = (source.commit or source.sha256 or "unresolved",)
    if entry.base:
        contents["base", "image", "image"] = (entry.base.reference, entry.base.layers or "unresolved")
    return contents
