"""Whether an image's CUDA suits a machine's cards and driver."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from envgen.doctor.contents import Contents
from envgen.doctor.cuda import CudaUse, cuda_uses
from envgen.doctor.facts import Toolkit, cuda_facts, numbers
from envgen.doctor.findings import Finding, Gpu, Nvidia
from envgen.errors import InputError, did_you_mean

_TRY = "try it: `envgen build` with --require cuda compares the GPU's results with numpy's"


def described(gpu: str | None, driver: str | None) -> Nvidia:
    """Another machine, from --gpu and --driver."""
    if driver is not None and not (driver := re.sub(r"(?i)^[rv]", "", driver.strip())).isascii():
        driver = ""
    if driver is not None and not re.fullmatch(r"\d{3,4}(\.\d{1,4}){0,2}", driver):
        fix = "give the driver's version as nvidia-smi prints it, such as 535.104.05, and not CUDA's"
        raise InputError(f"{driver!r} is not a driver version", where="--driver", fix=fix)
    if gpu is None:
        return Nvidia(driver=driver)
    if number := re.fullmatch(r"(?i)(?:(?:sm|compute)[_-]?)?(1[0-9]|[1-9])[.,]?([0-9])a?", gpu.strip()):
        return Nvidia((Gpu("", f"{number[1]}.{number[2]}"),), driver)
    if not (capability := cuda_facts().capability(gpu)):
        hint = did_you_mean(gpu, [name for names in cuda_facts().cards.values() for name in names])
        fix = "give its compute capability, such as 8.6, from `nvidia-smi --query-gpu=compute_cap --format=csv`"
        raise InputError(f"unknown card {gpu!r}", where="--gpu", fix=f"{hint} Otherwise {fix}" if hint else fix)
    return Nvidia((Gpu(gpu.strip(), capability),), driver)


def gpu_findings(contents: Contents, nvidia: Nvidia) -> Iterator[Finding]:
    if not nvidia.gpus and not nvidia.driver:
        yield _no_gpu(contents, nvidia)
        return
    if not (uses := cuda_uses(contents)):
        yield Finding("gpu", "warning", "the tables know none of the packages that use the GPU", _TRY)
    for use in uses:
        yield from _judge(use, nvidia, windows=contents.profile.platform.startswith("windows"))


def too_new(contents: Contents, gpu: Gpu) -> str | None:
    """Why the image cannot use the card, if the reason is that the card came after its CUDA."""
    for use in cuda_uses(contents):
        toolkit = cuda_facts().toolkit(use.cuda) if use.cuda and not use.cpu_only else None
        if toolkit and (finding := _card(use, toolkit, gpu)).status == "problem" and _is_later(use, toolkit, gpu):
            return f"{gpu} is too new for {use}; {finding.fix}"
    return None


def _is_later(use: CudaUse, toolkit: Toolkit, gpu: Gpu) -> bool:
    """Whether the card is past the oldest that there is code for."""
    own = numbers(gpu.capability or "")
    return own >= numbers(toolkit.oldest) and (not use.code or any(numbers(code) <= own for code in use.code))


def _no_gpu(contents: Contents, nvidia: Nvidia) -> Finding:
    text = f"nvidia-smi does not work: {nvidia.failure}" if nvidia.failure else "no NVIDIA GPU (no nvidia-smi)"
    fix = "reboot if the driver was just updated; otherwise install it again" if nvidia.failure else None
    if item := contents.needing("cuda"):
        fix = fix or "run the image on a machine with a GPU; building it needs none"
        return Finding("gpu", "problem", f"{text}, and {item} does not import without the driver", fix)
    return Finding(
        "gpu", "warning" if fix else "ok", f"{text}; the image runs on the CPU, without its CUDA checks", fix
    )


def _judge(use: CudaUse, nvidia: Nvidia, windows: bool) -> Iterator[Finding]:
    item = use.item
    if use.cpu_only:
        yield Finding("gpu", "warning", f"{item} is a build without CUDA, so it will not use the GPU", "use a CUDA one")
        return
    toolkit = cuda_facts().toolkit(use.cuda) if use.cuda else None
    if item and item.origin != "source" and not item.version:
        yield Finding("gpu", "warning", f"the version of {item} is not fixed yet", "run `envgen lock`, and ask again")
    elif item and item.origin == "pip" and not item.release:
        yield Finding("gpu", "warning", f"the tables do not know {item}", _TRY)
    elif not toolkit:
        unknown = f"CUDA {use.cuda}" if use.cuda else f"which CUDA {item} uses"
        yield Finding("gpu", "warning", f"the tables do not know {unknown}", _TRY)
    if not toolkit:
        return
    kinds = {(gpu.name, gpu.capability): gpu for gpu in reversed(nvidia.gpus)}
    cards = [(gpu, _card(use, toolkit, gpu)) for gpu in sorted(kinds.values(), key=lambda gpu: gpu.index)]
    usable = next((gpu for gpu, finding in cards if finding.status != "problem"), None)
    for _, finding in cards:
        if usable and finding.status == "problem":
            finding = replace(finding, status="warning", fix=f"add --device-id {usable.index}")
        yield finding
    floor = toolkit.windows if windows else toolkit.linux
    if not nvidia.driver:
        yield Finding("driver", "ok", f"not given; CUDA {use.cuda} needs {floor} or later")
    # A driver given as 440 stands for that whole branch.
    elif (given := numbers(nvidia.driver)) < numbers(floor)[: len(given)]:
        text = f"driver {nvidia.driver} is too old for {use}, which needs {floor} or later"
        yield Finding("driver", "problem", text, "update the host's driver, or use a build for an earlier CUDA")
    else:
        yield Finding("driver", "ok", f"{nvidia.driver}; CUDA {use.cuda} needs {floor} or later")


def _card(use: CudaUse, toolkit: Toolkit, gpu: Gpu) -> Finding:
    """Compiled code runs on later cards of its own generation. PTX runs on any later card, if the libraries do."""
    if not gpu.capability:
        fix = "ask again with --gpu and its compute capability"
        return Finding("gpu", "warning", f"the tables do not know {gpu}, and the driver does not say what it is", fix)
    own, oldest, newest = numbers(gpu.capability), numbers(toolkit.oldest), numbers(toolkit.newest)
    in_toolkit = oldest <= own and own[0] <= newest[0]
    earlier = [code for code in use.code if numbers(code) <= own]
    if in_toolkit and (not use.code or any(numbers(code)[0] == own[0] for code in earlier)):
        return Finding("gpu", "ok", f"{gpu} is supported by {use}")
    has_ptx = any(code.endswith("PTX") for code in earlier) if use.code else own > newest
    if has_ptx and (in_toolkit or (toolkit.forward and own > newest)):
        text = f"{use} has no code for {gpu}, so the driver must compile some, which is slow and may fail"
        return Finding("gpu", "warning", text, _TRY)
    needs = use.item.needs if use.item else None
    later = _is_later(use, toolkit, gpu)
    known = (needs.too_new if later else needs.too_old) if needs else None
    fix = known or f"use {'a later' if later else 'an earlier'} CUDA, or another card"
    if in_toolkit and use.item and use.item.origin == "source":
        fix = f"add {gpu.capability} to the capabilities that the build compiles for"
    span = ", ".join(code.removesuffix("+PTX") for code in use.code) or f"{toolkit.oldest} to {toolkit.newest}"
    text = f"{gpu} is unsupported: {use} runs on {span}"
    return Finding("gpu", "problem", text, fix)
