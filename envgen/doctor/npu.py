"""Whether a machine has an Ascend NPU, and a CANN that pairs with the image's packages."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from envgen.doctor.contents import Contents, Item
from envgen.doctor.facts import cann_facts, covers, numbers, package_needs
from envgen.doctor.findings import Ascend, Finding
from envgen.doctor.host import installed_cann, under


def npu_findings(contents: Contents, ascend: Ascend, root: Path) -> Iterator[Finding]:
    paired = next((item for item in contents.known if item.release and item.release.cann), None)
    needing = contents.needing("npu") or paired
    if not ascend.devices and needing:
        text = f"no Ascend NPU (no /dev/davinci0), and {needing} does not import without its driver"
        yield Finding("npu", "problem", text, "run the image on an Ascend machine; building it needs none")
    elif not ascend.devices:
        yield Finding("npu", "warning", "no Ascend NPU (no /dev/davinci0), so the NPU checks are skipped")
    elif not ascend.driver:
        text = f"{', '.join(ascend.devices)}, but no driver version in {cann_facts().driver}"
        yield Finding("npu", "warning", text, "install the driver there, or add its directory to `mounts`")
    else:
        yield Finding("npu", "ok", f"{', '.join(ascend.devices)}; driver {ascend.driver}")
    yield _cann_finding(contents, paired or needing, root, has_npu=bool(ascend.devices))


def _cann_finding(contents: Contents, item: Item | None, root: Path, has_npu: bool) -> Finding:
    """Whether the CANN that the image gets, by an installer or a mount, is the one that `item` pairs with."""
    facts = cann_facts()
    wanted = item.release.cann if item and item.release else None
    get = f"get CANN {wanted} from {facts.download}" if wanted else f"get CANN from {facts.download}"
    mounts = [mount.partition(":")[0] for mount in contents.profile.mounts]
    version = contents.named_version(facts.installer, wanted=False)
    place = "the image"
    if not version and (found := installed_cann(root, mounts)):
        version, place = found
    if not version and not mounts:
        text = "cannot tell which CANN the image gets" + (f"; {item} pairs with {wanted}" if wanted else "")
        return Finding("cann", "warning", text, f"{get}, and keep its installer's file name")
    if not version:
        if elsewhere := installed_cann(root):
            get = f"mount CANN {elsewhere.version} from {elsewhere.prefix}, or {get}"
        absent = not all(os.path.exists(under(root, mount)) for mount in mounts)
        text = f"no CANN in {', '.join(mounts)}, which the profile mounts"
        return Finding("cann", "problem" if absent and item and has_npu else "warning", text, get)
    return _pairing(version, place, item, wanted, get)


def _pairing(version: str, place: str, item: Item | None, wanted: str | None, get: str) -> Finding:
    """Judge the CANN `version` that was found in `place`. `get` says how to get the one that is `wanted`."""
    if not wanted:
        text = f"CANN {version} in {place}; the tables do not know which one {item or 'the image'} needs"
        return Finding("cann", "warning", text, "compare the two in Ascend's release notes")
    if covers(wanted, version):
        return Finding("cann", "ok", f"CANN {version} in {place} pairs with {item}")
    # Within one major version, other pairings often work; and of a CANN that is in no row, nothing is known.
    releases = [row for needs in package_needs().values() for row in needs.releases]
    listed = any(row.cann and covers(row.cann, version) for row in releases)
    refused = listed and numbers(version)[:1] != numbers(wanted)[:1]
    text = f"CANN {version} is in {place}, but {item} pairs with {wanted}"
    return Finding("cann", "problem" if refused else "warning", text, f"{get}, or use the release made for {version}")
