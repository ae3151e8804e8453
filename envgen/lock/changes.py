"""What differs between two lock entries, package by package."""

from __future__ import annotations

from msgspec import Struct

from envgen.files.hashing import value_hash
from envgen.lock.entry import Entry
from envgen.text.wording import counted


class Change(Struct, frozen=True):
    """One package, source, download, model or base that was added (no `old`), removed (no `new`) or changed."""

    kind: str
    """apt, conda, pip, source, download, model or base; of an image, also apk or another package manager."""
    name: str
    stage: str
    """`image`, or the stage of a package that is only for building or for checks."""
    old: str | None
    new: str | None

    def __str__(self) -> str:
        name = f"{self.kind} {self.name}"
        if self.stage != "image":
            name += f" ({self.stage})"
        if self.old and self.new:
            return f"~ {name} {self.old} -> {self.new}"
        return f"+ {name} {self.new}" if self.new else f"- {name} {self.old}"


def changes(old: Entry, new: Entry) -> list[Change]:
    """What differs, sorted by kind, name and stage."""
    before, after = _contents(old), _contents(new)
    found = []
    for key in sorted(before.keys() | after.keys()):
        if key not in before:
            found.append(Change(*key, None, after[key][0]))
        elif key not in after:
            found.append(Change(*key, before[key][0], None))
        else:
            # The same version may be another build, or even other bytes under the same file name.
            for was, now in zip(before[key], after[key], strict=True):
                if was != now:
                    found.append(Change(*key, was, now))
                    break
    return found


def _contents(entry: Entry) -> dict[tuple[str, str, str], tuple[str, ...]]:
    """By kind, name and stage: what identifies each input, from the roughest description to the most exact."""
    contents: dict[tuple[str, str, str], tuple[str, ...]] = {}
    for package in sorted(entry.packages, key=lambda package: package.stage != "base"):
        key = (package.kind, package.name, "image" if package.in_image else package.stage)
        contents[key] = (package.version, package.file_name, f"sha256:{package.sha256}")
    for source in entry.sources:
        contents["source", source.name, "image"] = (source.commit or source.sha256 or "unresolved",)
    for tree in entry.trees:
        contents["pip", tree.name, "image"] = (tree.version, tree.commit or "a directory", tree.declared)
    for download in entry.downloads:
        contents["download", download.url, "image"] = (f"sha256:{download.sha256}",)
    for model in entry.models:
        files = counted(len(model.files), "file")
        exact = f"{files} ({value_hash(model.files)[:12]})"
        contents["model", model.repo, "image"] = (model.commit, files, exact, "gated" if model.gated else "not gated")
    if entry.base:
        contents["base", "image", "image"] = (entry.base.reference, entry.base.layers or "unresolved")
    return contents
