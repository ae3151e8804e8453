"""Which CUDA an image uses, and which cards it has code for."""

from __future__ import annotations

import re

from msgspec import Struct

from envgen.doctor.contents import Contents, Item
from envgen.doctor.facts import Toolkit, covers, cuda_facts
from envgen.text.urls import file_name

_CUDA_FLAVOUR = re.compile(r"cu(?P<major>\d+)(?P<minor>\d)")  # cu118
_CAPABILITY = re.compile(r"(?P<major>\d+)\.?(?P<minor>\d)a?(?P<ptx>\+PTX)?")  # 7.5, 75, 9.0a or 8.6+PTX


class CudaUse(Struct, frozen=True):
    """One user of CUDA in an image: which version it runs on, and which cards it has code for."""

    item: Item | None
    """The package that uses CUDA; None where the image has only the toolkit."""
    cuda: str | None
    code: tuple[str, ...] = ()
    """Capabilities, such as 7.5 or 7.5+PTX. Empty if only the toolkit's range is known."""
    cpu_only: bool = False

    @property
    def toolkit(self) -> Toolkit | None:
        """What the tables say of its CUDA."""
        return cuda_facts().toolkit(self.cuda) if self.cuda else None

    def __str__(self) -> str:
        if self.item and self.cuda:
            return f"{self.item} with CUDA {self.cuda}"
        return str(self.item or f"CUDA {self.cuda}")


def cuda_uses(contents: Contents) -> list[CudaUse]:
    """One for each package that the tables know to use CUDA; without any, one for the toolkit, if there is one."""
    toolkit = _toolkit_version(contents)
    users = [item for item in contents.known if item.needs and any(row.cuda for row in item.needs.releases)]
    if users:
        return [_use(item, toolkit, contents) for item in users]
    return [CudaUse(None, toolkit, _compiled_for(contents))] if toolkit else []


def _toolkit_packages(contents: Contents) -> list[Item]:
    return [contents.items[name] for name in cuda_facts().packages if name in contents.items]


def _toolkit_version(contents: Contents) -> str | None:
    """MAJOR.MINOR of the CUDA that a package, an installer or the base image brings."""
    versions = [item.version for item in _toolkit_packages(contents) if item.version]
    version = versions[0] if versions else contents.named_version(cuda_facts().installer)
    return ".".join(version.split(".")[:2]) if version else None


def _use(item: Item, toolkit: str | None, contents: Contents) -> CudaUse:
    if item.origin == "source":
        return CudaUse(item, toolkit, _compiled_for(contents))
    if item.origin == "conda":
        return CudaUse(item, toolkit)
    profile = contents.profile
    # A build for another CUDA says so after the + of its version, or at the end of its index's URL.
    index = profile.pip_index.get(item.name) or profile.index_url or ""
    flavour = (item.version or "").partition("+")[2] or file_name(index)
    if flavour.startswith(("cpu", "rocm", "xpu")):
        return CudaUse(item, None, cpu_only=True)
    release = item.release if profile.runs_on.is_x86 else None  # the tables describe only those wheels
    # A wheel that bundles CUDA ignores a toolkit beside it; one that depends on CUDA's wheels has them locked.
    has_cuda_wheels = any(package.origin == "pip" for package in _toolkit_packages(contents))
    cuda = toolkit
    if named := _CUDA_FLAVOUR.match(flavour):
        cuda = f"{named['major']}.{named['minor']}"
    elif release and release.cuda and not has_cuda_wheels:
        cuda = release.cuda
    if cuda and release and item.needs:
        for series, code in (*release.code.items(), *item.needs.code.items()):
            if covers(series, cuda):
                return CudaUse(item, cuda, tuple(code.split()))
    return CudaUse(item, cuda)


def _compiled_for(contents: Contents) -> tuple[str, ...]:
    """The capabilities that the profile's builds name, in a variable such as TORCH_CUDA_ARCH_LIST."""
    profile = contents.profile
    for env in (*(build.env for build in profile.builds.values()), profile.toolchain.env):
        for name in filter(env.get, cuda_facts().architecture_variables):
            words = re.split(r"[;, ]+", env[name].strip())
            found = [match for match in map(_CAPABILITY.fullmatch, words) if match]
            if len(found) == len(words):
                return tuple(f"{one['major']}.{one['minor']}{one['ptx'] or ''}" for one in found)
    return ()
