"""Which of a profile's accelerators a container, or a check on this machine, gets."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from envgen import progress
from envgen.host.devices import Access, DeviceChoice, find_devices
from envgen.profile.keys import Profile

if TYPE_CHECKING:
    from envgen.engine.client import Engine


def device_access(profile: Profile, choice: DeviceChoice, engine: Engine | None = None) -> Access:
    """The devices that the profile or its checks name, as far as the engine's machine, or else this one, has them."""
    names = [*profile.devices, *(check.accelerator for check in profile.checks if check.accelerator)]
    if choice.disabled:
        return Access(absent=dict.fromkeys(names, "--no-devices is set"))
    if not names or not engine:
        return find_devices(names, choice.id)
    is_elsewhere = not engine.is_local or sys.platform != "linux"
    access = find_devices(names, choice.id, runtimes=engine.facts.runtimes if is_elsewhere else ())
    if access.gpus and engine.facts.drops_gpus:
        why = f"Podman {engine.facts.version} cannot hand over a GPU through its Docker socket; 5.4 and later can"
        progress.warn(why)
        return access.without_gpus(why)
    return access


def access_for_checks(profile: Profile, choice: DeviceChoice, engine: Engine | None = None) -> Access:
    """The same, without the cards that are too new for the profile's stack, on which every check would fail."""
    access = device_access(profile, choice, engine)
    wants_cuda = "cuda" in access.present or "cuda" in access.absent
    if choice.disabled or not wants_cuda or (engine and not engine.is_local):
        return access
    from envgen.doctor.cards import without_too_new_cards

    return without_too_new_cards(profile, access, choice.id)
