"""A whole CycloneDX document."""

from __future__ import annotations

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from envgen import __version__, progress
from envgen.files.hashing import value_hash
from envgen.inventory.installed.gaps import gaps_in
from envgen.inventory.installed.locked import from_lock, locked_contents
from envgen.inventory.installed.records import stored_base
from envgen.inventory.installed.values import Contents, ImageContents, Installed, System
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile, Source
from envgen.profile.unlocked import unlocked_steps
from envgen.reports.sbom import pins
from envgen.reports.sbom.fields import Json, properties
from envgen.reports.sbom.packages import package_components, system_component
from envgen.store import Store
from envgen.text.wording import first_few

SPECIFICATION = "1.6"

_IMAGE = "image"
_MOST_NAMED = 5


def bill_of_materials(
    profile: Profile,
    entry: Entry,
    *,
    toolchain: bool = False,
    store: Store | None = None,
    built: Contents | None = None,
) -> Json:
    """What the entry's image holds. With `toolchain`, also what only builds or checks it, with the scope `excluded`.

    A lock does not list its base's packages. They are read from `store`, or else `built` has those of the whole image.
    """
    if entry.unresolved:
        progress.warn(f"the lock leaves {', '.join(entry.unresolved)} unresolved, so the list has no hash for that")
    base = stored_base(entry.base, store) if entry.base and store else None
    contents = built or locked_contents(entry, base, store)
    gaps = []
    if entry.base and not (base or built):
        gaps = [
            f"the base {entry.base.image} is not in the store, so its packages and its distribution are not listed, "
            "and scanners will match no system package; build the profile first, or name its image"
        ]
    elif entry.base:
        gaps = gaps_in(built or base or contents, entry.base.image)
    settings = {f"set:{name}": value for name, value in profile.set_values.items()}
    subject = {
        "name": profile.name,
        "version": value_hash(entry)[:16],
        "description": profile.description,
        "properties": properties(route=entry.route, platform=entry.platform, **settings),
    }
    bill = _Bill(contents, entry, gaps)
    if toolchain:
        bill.add_toolchain(entry, store)
    bill.add(_pinned(entry, profile.sources, profile.restricted))
    brings_more = bool(entry.base or unlocked_steps(profile))
    return bill.document(subject, "pre-build", "incomplete" if brings_more else None)


def bill_of_image(image: ImageContents, *, toolchain: bool = False) -> Json:
    """What is installed in it. If it is as envgen built it, also what else its lock pins."""
    entry, made = image.entry, image.provenance
    gaps = gaps_in(image.contents, image.name)
    bill = _Bill(image.contents, entry, gaps)
    if entry and made:
        if toolchain:
            bill.add_toolchain(entry, None)
        bill.add(_pinned(entry, made.sources, made.restricted))
    elif toolchain:
        progress.warn(f"--toolchain adds nothing for {image.name}, which is not an image as envgen built it")
    subject = {"name": image.name, "version": image.id, "properties": properties(platform=image.platform)}
    return bill.document(subject, "post-build", "incomplete" if gaps else _aggregate_of(image))


def _aggregate_of(image: ImageContents) -> str | None:
    """None if all of it came from its lock. Any other image may hold programs that no package manager installed."""
    entry, made = image.entry, image.provenance
    is_whole = entry and made and not (entry.base or made.has_run_steps or made.own_paths)
    return None if is_whole else "unknown"


def _pinned(entry: Entry, sources: Mapping[str, Source], restricted: Collection[str]) -> Iterator[Json]:
    for pin in entry.sources:
        yield pins.source_component(pin, sources.get(pin.name, Source()))
    yield from map(pins.download_component, entry.downloads)
    for model in entry.models:
        yield pins.model_component(model, restricted=model.gated or model.repo in restricted)


class _Bill:
    """Gathers components, each once. `gaps` say what the list lacks, to the user and in the document."""

    def __init__(self, contents: Contents, entry: Entry | None, gaps: list[str]) -> None:
        self._components: dict[str, Json] = {}
        self._inside: dict[str, dict[str, None]] = {}
        self._assumed: list[str] = []
        self._gaps = gaps
        self._system = contents.system or System(_likely_vendor(contents, entry), "")
        if entry and entry.base:
            self.add([pins.base_component(entry.base)])
        if contents.system:
            self.add([system_component(contents.system)])
        trees = {tree.name: tree for tree in entry.trees} if entry else {}
        for package in contents.packages:
            if package.kind == "pip" and package.origin and package.name in trees:
                trees[package.name] = replace(trees[package.name], version=package.version)
            else:
                self._add_package(package)
        self.add(map(pins.tree_component, trees.values()))

    def add(self, components: Iterable[Json]) -> None:
        """The same package in another environment only adds its place."""
        for component in components:
            first = self._components.setdefault(component["bom-ref"], component)
            if first is not component and "evidence" in component:
                places = first.setdefault("evidence", {"occurrences": []})["occurrences"]
                places += component["evidence"]["occurrences"]

    def add_toolchain(self, entry: Entry, store: Store | None) -> None:
        for package in entry.packages:
            if not package.in_image:
                self._add_package(from_lock(package, entry, store))

    def _add_package(self, package: Installed) -> None:
        own, *inside = package_components(package, self._system)
        self.add([own, *inside])
        if inside:
            self._inside.setdefault(own["bom-ref"], {}).update(dict.fromkeys(one["bom-ref"] for one in inside))
        if package.source and package.source.is_assumed:
            self._assumed.append(package.name)

    def document(self, subject: Json, phase: str, aggregate: str | None) -> Json:
        """`subject` has the fields of the image's own component, and `aggregate` says how complete the list is."""
        for gap in self._gaps:
            progress.warn(gap)
        if self._assumed:
            progress.warn(
                f"the source of {first_few(self._assumed, _MOST_NAMED)} is assumed from the file's name, "
                "since the package is not in the store; build the profile first, or name its image"
            )
        image = {"type": "container", "bom-ref": _IMAGE, **subject}
        image["properties"] += [one for gap in self._gaps for one in properties(incomplete=gap)]
        required = [reference for reference, one in self._components.items() if one.get("scope") != "excluded"]
        needs = {_IMAGE: required, **self._inside}
        body = {
            "metadata": {
                "lifecycles": [{"phase": phase}],
                "tools": {"components": [{"type": "application", "name": "envgen", "version": __version__}]},
                "component": image,
            },
            "components": list(self._components.values()),
            "dependencies": [{"ref": reference, "dependsOn": list(others)} for reference, others in needs.items()],
        }
        if aggregate:
            body["compositions"] = [{"aggregate": aggregate, "assemblies": [_IMAGE]}]
        serial = uuid.uuid5(uuid.NAMESPACE_OID, value_hash(body)).urn
        return {"bomFormat": "CycloneDX", "specVersion": SPECIFICATION, "serialNumber": serial, "version": 1, **body}


def _likely_vendor(contents: Contents, entry: Entry | None) -> str:
    """Where there is no os-release to say whose the packages are. Ubuntu's versions and names do."""
    if any(package.kind == "apk" for package in contents.packages):
        return "alpine"
    names = [package.version for package in contents.packages]
    if entry and entry.base:
        names += [entry.base.image, *(package.file for package in entry.packages)]
    return "ubuntu" if any("ubuntu" in name for name in names) else "debian"
