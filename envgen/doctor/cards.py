"""Keeping checks off the cards that a profile's stack has no code for, because they came after it."""

from __future__ import annotations

from msgspec.structs import replace

from envgen import progress
from envgen.doctor.contents import read_contents
from envgen.doctor.gpu import too_new
from envgen.doctor.host import read_nvidia
from envgen.host.devices import Access
from envgen.profile.keys import Profile


def without_too_new_cards(profile: Profile, access: Access, device_id: int | None) -> Access:
    """`access` with only the cards that the stack can use. With none, CUDA is absent, for that reason."""
    cards = [gpu for gpu in read_nvidia().gpus if device_id in (None, gpu.index)]
    if not cards:
        return access
    contents = read_contents(profile)
    reasons = {gpu: reason for gpu in cards if (reason := too_new(contents, gpu))}
    if not reasons:
        return access
    usable = tuple(str(gpu.index) for gpu in cards if gpu not in reasons)
    if not usable:
        present = tuple(name for name in access.present if name != "cuda")
        return replace(access, present=present, gpus=(), absent=access.absent | {"cuda": reasons[cards[0]]})
    for gpu, reason in reasons.items():
        progress.warn(f"GPU {gpu.index} is not checked: {reason}")
    if not access.gpus:
        return access
    selectors = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": ",".join(usable)}
    return replace(access, gpus=usable, selectors=access.selectors | selectors)
