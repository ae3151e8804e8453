"""The components for apt, apk, conda and pip packages, with what each scanner needs to find their advisories."""

from __future__ import annotations

import re

from packageurl import PackageURL

from envgen.data.identities import has_no_product, known_products
from envgen.debian.source_package import SourcePackage
from envgen.inventory.installed.values import Installed, System
from envgen.reports.sbom.fields import Json, cpe_text, hashes, properties, with_cpes, without_empty

_DEBIAN_VERSION = re.compile(r"(?:(?P<epoch>\d+):)?(?P<upstream>.+?)(?:-(?P<revision>[^-]+))?")
_TRIVY = "aquasecurity:trivy"


def system_component(system: System) -> Json:
    """Both scanners take the distribution from this, and match no system package without it."""
    name = system.vendor
    return without_empty({"type": "operating-system", "bom-ref": name, "name": name, "version": system.version})


def package_components(package: Installed, system: System) -> list[Json]:
    """Its own, and then one for each Python distribution in it. `system` has no version if that is not known."""
    if package.kind == "pip":
        qualifiers = {"file_name": package.locked.file_name} if package.locked else {}
        return [_component(package, PackageURL("pypi", None, package.name, package.version, qualifiers))]
    return _of_conda(package) if package.kind == "conda" else [_of_system(package, system)]


def _component(package: Installed, purl: PackageURL, more: list[Json] | None = None) -> Json:
    locked = package.locked
    component = {
        "type": "library",
        "bom-ref": purl.to_string(),
        "name": package.name,
        "version": package.version,
        "scope": "excluded" if locked and not locked.in_image else "required",
        "purl": purl.to_string(),
        "hashes": hashes(locked.sha256 if locked else None),
        "properties": properties(stage=locked.stage if locked else None) + (more or []),
        "evidence": {"occurrences": [{"location": f"/{package.record}"}]} if package.record else None,
    }
    return without_empty(component)


def _of_system(package: Installed, system: System) -> Json:
    """Grype reads the source from the purl's `upstream`, and Trivy from properties of its own."""
    source = package.source or SourcePackage(package.name, package.version)
    qualifiers = {"arch": package.architecture, "distro": "-".join(system) if system.version else ""}
    if source.version != package.version:
        qualifiers["upstream"] = f"{source.name}@{source.version}"
    elif source.name != package.name:
        qualifiers["upstream"] = source.name
    parts = _DEBIAN_VERSION.fullmatch(source.version) if package.kind == "apt" else None
    more = properties(_TRIVY, SrcName=source.name, SrcVersion=parts["upstream"] if parts else source.version)
    if parts:
        more += properties(_TRIVY, SrcRelease=parts["revision"], SrcEpoch=parts["epoch"])
    more += properties(source="assumed" if source.is_assumed else None)
    kind = "deb" if package.kind == "apt" else "apk"
    return _component(package, PackageURL(kind, system.vendor, package.name, package.version, qualifiers), more)


def _of_conda(package: Installed) -> list[Json]:
    """No advisories name conda's packages. Python's are known by their names on PyPI, and the others by CPEs."""
    qualifiers = {"build": package.build, "channel": package.channel, "subdir": package.subdir}
    purl = PackageURL("conda", None, package.name, package.version, qualifiers | {"type": package.extension})
    own = _component(package, purl)
    products = known_products(package.name)
    if not products and not package.distributions and not has_no_product(package.name):
        products = [f"*:{cpe_text(package.name)}"]
    found = [with_cpes(own, products, _without_epoch(package.version))]
    for name, version in package.distributions:
        on_pypi = PackageURL("pypi", None, name, version).to_string()
        named = {"type": "library", "bom-ref": on_pypi, "name": name, "version": version, "scope": own["scope"]}
        found.append(named | {"purl": on_pypi, "properties": properties(conda=package.name)})
    return found


def _without_epoch(version: str) -> str:
    return version.rpartition("!")[2] or version
