"""Which CUDA an image uses, and which cards it has code for."""

from __future__ import annotations

import re

from msgspec import Struct

from envgen.doctor.contents import Contents, Item
from envgen.doctor.facts import covers, cuda_facts
from envgen.text.urls import file_name


class CudaUse(Struct, frozen=True):
    item: Item | None
    """The package that uses CUDA; None where the image has only the toolkit."""
    cuda: str | None
    code: tuple[str, ...] = ()
    """Capabilities, such as 7.5 or 7.5+PTX. Empty if only the toolkit's range is known."""
    cpu_only: bool = False

    def __str__(self) -> str:
        if self.item and self.cuda:
            return f"{self.item} with CUDA {self.cuda}"
        return str(self.item or f"CUDA {self.cuda}")


def cuda_uses(contents: Contents) -> list[CudaUse]:
    facts = cuda_facts()
    versions = [contents.items[name].version for name in facts.packages if name in contents.items]
    toolkit = next(filter(None, versions), None) or contents.named_version(facts.installer)
    toolkit = toolkit and ".".join(toolkit.split(".")[:2])
    users = [item for item in contents.known if item.needs and any(row.cuda for row in item.needs.releases)]
    uses = [_use(item, toolkit, contents) for item in users]
    return uses or ([CudaUse(None, toolkit, _compiled_for(contents))] if toolkit else [])


def _use(item: Item, toolkit: str | None, contents: Contents) -> CudaUse:
    profile, release = contents.profile, item.release
    if item.origin != "pip":
        return CudaUse(item, toolkit, _compiled_for(contents) if item.origin == "source" else ())
    # A build for another CUDA says so after the + of its version, or at the end of its index's URL.
    index = profile.pip_index.get(item.name) or profile.index_url or ""
    flavour = (item.version or "").partition("+")[2] or file_name(index)
    if flavour.startswith(("cpu", "rocm", "xpu")):
        return CudaUse(item, None, cpu_only=True)
    x86 = profile.runs_on.is_x86
    if named := re.match(r"cu(\d+)(\d)", flavour):
        cuda: str | None = f"{named[1]}.{named[2]}"
    else:
        # A wheel that bundles CUDA ignores a toolkit beside it; one that depends on CUDA's wheels has them locked.
        wheels = [contents.items[name] for name in cuda_facts().packages if name in contents.items]
        locked = any(wheel.origin == "pip" for wheel in wheels)
        cuda = release.cuda if release and release.cuda and x86 and not locked else toolkit
    if not (cuda and release and item.needs and x86):
        return CudaUse(item, cuda)
    lists = [*release.code.items(), *item.needs.code.items()]
    return CudaUse(item, cuda, tuple(next((code for series, code in lists if covers(series, cuda)), "").split()))


def _compiled_for(contents: Contents) -> tuple[str, ...]:
    profile = contents.profile
    for env in (*(build.env for build in profile.builds.values()), profile.toolchain.env):
        for name in filter(env.get, cuda_facts().architecture_variables):
            found = [re.fullmatch(r"(\d+)\.?(\d)a?(\+PTX)?", word) for word in re.split(r"[;, ]+", env[name].strip())]
            if all(found):
                return tuple(f"{one[1]}.{one[2]}{one[3] or ''}" for one in found if one)
    return ()
