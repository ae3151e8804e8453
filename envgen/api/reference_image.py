"""For `verify --image --locked`: what a profile's image has from its base and its own steps, which no lock lists."""

from __future__ import annotations

from contextlib import suppress

from envgen import progress
from envgen.engine.client import Engine
from envgen.errors import EnvgenError
from envgen.host.devices import Access
from envgen.inventory.locked_base import locked_base
from envgen.inventory.lookup import find_image
from envgen.lock.entry import Entry
from envgen.profile.keys import Profile
from envgen.profile.unlocked import unlocked_steps
from envgen.store import Store
from envgen.verify.container import container_target
from envgen.verify.contents.extras import Reference
from envgen.verify.contents.inventory import Inventory, take_inventory


def read_reference(
    profile: Profile, lock: Entry, image: str, store: Store, engine: Engine, inventory: Inventory
) -> Reference | None:
    """The profile's own image if the engine has it, or else its base. Nothing is pulled.

    `image` is the ID of the image under test, and `inventory` what that has.
    """
    if not (lock.base or unlocked_steps(profile) or profile.mounts):
        return None
    own = _own_image(profile, store, engine)
    reference = own or _base_image(lock, engine)
    if reference is None:
        return None
    if reference != image:
        try:
            with container_target(profile, reference, Access(), engine, network=False) as target:
                inventory = take_inventory(target, is_image=True)
        except EnvgenError as error:
            progress.warn(f"cannot list what the profile's {'own image' if own else 'base'} has: {error.cause}")
            return None
    return Reference(inventory, is_whole=own is not None)


def _own_image(profile: Profile, store: Store, engine: Engine) -> str | None:
    with suppress(EnvgenError):  # it is not built, or a file that it is made from is not on this machine
        return find_image(profile, store, engine).id
    return None


def _base_image(lock: Entry, engine: Engine) -> str | None:
    found = locked_base(lock.base, lock.platform, engine) if lock.base else None
    return found.id if found else None
