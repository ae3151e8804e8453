"""Which images of the engine can go. Only those that this store records as its own are ever touched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from envgen import progress
from envgen.engine.client import Engine, ListedImage
from envgen.image.value import ROLE_LABEL
from envgen.inventory.variants import variant_tag
from envgen.store import Store
from envgen.store.records import OWNED, VARIANTS, image_record_key
from envgen.text.wording import short_id

_OWN_NAME = re.compile(r"(localhost/|docker\.io/(library/)?)?(envgen/[^/]+|envgen-base):[^/]+")


def is_own(image: ListedImage, store: Store) -> bool:
    """By the store's record and not by a label, which any image made from ours inherits."""
    return store.recall(OWNED, image_record_key(image.id)) is not None


def spare_images(images: Sequence[ListedImage], store: Store, engine: Engine, *, everything: bool) -> list[ListedImage]:
    """Children come before their parents. An image stays if it has a user's name, container or child."""
    in_use = engine.images_in_use()
    children: dict[str, list[ListedImage]] = defaultdict(list)
    for image in images:
        children[image.parent].append(image)
    orphans = [key for key, variant in store.recall_all(VARIANTS).items() if not Path(variant.profile).exists()]
    orphan_tags = tuple(variant_tag("", key).rpartition("/")[2] for key in orphans)
    spare: dict[str, ListedImage] = {}

    def is_spare_name(tag: str) -> bool:
        return bool(_OWN_NAME.fullmatch(tag)) and (everything or tag.endswith(orphan_tags))

    def can_go(image: ListedImage, *, is_step: bool) -> bool:
        """The untagged children of a stage are the steps of a build that failed."""
        own = is_own(image, store)
        if not own and not is_step:
            return False
        is_stage = image.labels.get(ROLE_LABEL) == "stage"
        staying_children = [child for child in children[image.id] if not can_go(child, is_step=is_stage)]
        staying_names = [tag for tag in image.tags if not own or not is_spare_name(tag)]
        if not staying_children and not staying_names and image.id not in in_use:
            spare[image.id] = image
        return image.id in spare

    for image in images:
        can_go(image, is_step=False)
    return list(spare.values())


def remove_image(image: ListedImage, engine: Engine) -> bool:
    """Never by force, so the engine has the last word on what is in use. False if the image stays."""
    for name in image.tags or [image.id]:
        if refusal := engine.remove(name):
            progress.warn(f"{short_id(image.id)} stays: {refusal}")
            return False
    return True
