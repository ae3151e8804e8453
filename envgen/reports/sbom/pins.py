"""The components for what a lock pins besides packages: sources, projects, downloads, models and the base."""

from __future__ import annotations

import re

from packageurl import PackageURL

from envgen.data.identities import known_products
from envgen.lock.entry import BasePin, DownloadPin, ModelPin, SourcePin, TreePin
from envgen.profile.keys import Source
from envgen.profile.requirement import repository_at
from envgen.reports.sbom.fields import Json, hashes, properties, with_cpes, without_empty
from envgen.text.urls import file_name


def source_component(pin: SourcePin, source: Source) -> Json:
    urls = [url.partition("?")[0] for url in source.git + source.archive]
    named = re.search(r"\d+(\.\d+)+", pin.file or "")
    version = source.tag or pin.commit or source.branch or (named[0] if named else None)
    qualifiers = {"checksum": f"sha256:{pin.sha256}"} if pin.sha256 else {}
    if source.git:
        qualifiers["vcs_url"] = f"git+{urls[0]}" + (f"@{pin.commit or version}" if version else "")
    elif urls:
        qualifiers["download_url"] = urls[0]
    purl = PackageURL("generic", None, pin.name, version, qualifiers).to_string()
    component = {
        "type": "library",
        "bom-ref": purl,
        "name": pin.name,
        "version": version,
        "scope": "required",
        "purl": purl,
        "hashes": hashes(pin.sha256),
        "properties": properties(
            stage="source",
            commit=pin.commit,
            unresolved=None if pin.resolved else "true",
            redistributable=None if source.redistributable else "false",
        ),
    }
    release = re.fullmatch(r"v?(\d+(\.\d+)+)", version or "")
    return without_empty(with_cpes(component, known_products(pin.name), release[1]) if release else component)


def tree_component(pin: TreePin) -> Json:
    """It is no package of PyPI's, whatever its name, so its purl is a generic one."""
    qualifiers, subdirectory = {}, None
    if pin.git:
        url, _, subdirectory = repository_at(pin.git)
        qualifiers["vcs_url"] = f"git+{url.partition('?')[0]}@{pin.commit}"
    purl = PackageURL("generic", None, pin.name, pin.version, qualifiers, subdirectory).to_string()
    return {
        "type": "library",
        "bom-ref": purl,
        "name": pin.name,
        "version": pin.version,
        "scope": "required",
        "purl": purl,
        "properties": properties(stage="image", commit=pin.commit, editable="true" if pin.editable else None),
    }


def download_component(pin: DownloadPin) -> Json:
    name = file_name(pin.url) or "download"
    qualifiers = {"checksum": f"sha256:{pin.sha256}", "download_url": pin.url.partition("?")[0]}
    purl = PackageURL("generic", None, name, None, qualifiers).to_string()
    return {
        "type": "file",
        "bom-ref": purl,
        "name": name,
        "scope": "required",
        "purl": purl,
        "hashes": hashes(pin.sha256),
    }


def model_component(pin: ModelPin, *, restricted: bool) -> Json:
    """A hub's names of licences are not SPDX's, so one is given as a name."""
    owner, _, name = pin.repo.partition("/")
    purl = PackageURL("huggingface", owner, name, pin.commit).to_string()
    files = [{"type": "file", "name": file.path, "hashes": hashes(file.sha256)} for file in pin.files]
    component = {
        "type": "machine-learning-model",
        "bom-ref": purl,
        "name": pin.repo,
        "version": pin.commit,
        "scope": "required",
        "purl": purl,
        "licenses": [{"license": {"name": pin.license}}] if pin.license else None,
        "components": files,
        "properties": properties(revision=pin.revision, redistributable="false" if restricted else None),
    }
    return without_empty(component)


def base_component(base: BasePin) -> Json:
    repository = base.image.partition("@")[0]
    tag = ""
    if tagged := re.fullmatch(r"(.*):([\w.-]+)", repository):  # a colon that a slash follows is a port's
        repository, tag = tagged.groups()
    qualifiers = {"repository_url": repository, "tag": tag}
    purl = PackageURL("oci", None, repository.rpartition("/")[2], base.digest, qualifiers).to_string()
    version = {"version": base.digest or tag} if base.digest or tag else {}
    return {"type": "container", "bom-ref": purl, "name": repository, **version, "purl": purl}
