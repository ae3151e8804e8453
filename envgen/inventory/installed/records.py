"""What the records of all the package managers add up to. A package that two of them know is counted once."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from envgen.inventory.installed import conda, pip, system
from envgen.inventory.installed.excerpts import Excerpts, Shorten, from_layers
from envgen.inventory.installed.values import Contents, Installed
from envgen.lock.entry import BasePin
from envgen.store import Store
from envgen.store.records import BASES, Layer

_DEBIANS_SITE = re.compile(r"usr/lib/python[\d.]*/dist-packages/")
_PIPS = ("pip", "uv")


def choose(path: str) -> Shorten | None:
    """How to read the file at `path`, if it is one of the records."""
    return system.choose(path) or pip.choose(path) or conda.choose(path)


def contents_of(files: Excerpts) -> Contents:
    """`files` are those that `choose` picked."""
    distributions = pip.Distributions(files)
    of_conda = conda.CondaPackages(files, distributions.found)
    packages = [*system.dpkg_packages(files), *system.apk_packages(files), *of_conda.found]
    packages += _pips_own(distributions, of_conda.owned_metadata, system.owned_metadata(files))
    return Contents(
        system=system.system_of(files),
        packages=tuple(sorted(packages, key=lambda one: (one.kind, one.name, one.version, one.record))),
        unread=system.unread_managers(files),
        damaged=tuple(sorted(distributions.damaged + of_conda.damaged)),
    )


def _pips_own(distributions: pip.Distributions, of_conda: set[str], of_system: set[str]) -> Iterator[Installed]:
    """A distribution's own Python packages are patched under their old versions, so PyPI's advisories do not apply."""
    for one in distributions.found:
        if one.record in of_conda:
            continue
        is_listed = one.record in of_system
        if one.record.startswith("usr/lib/") and (is_listed or _DEBIANS_SITE.match(one.record)):
            if not is_listed and distributions.installer_of(one) in _PIPS:
                yield one
        else:
            yield replace(one, is_bundled=is_listed)


def stored_base(pin: BasePin, store: Store) -> Contents | None:
    """What a profile's base holds, if the store has that image. `lock` and `build` put it there."""
    layers = _stored_layers(pin, store)
    return None if layers is None else contents_of(from_layers(layers, store, choose))


def has_stored_base(pin: BasePin, store: Store) -> bool:
    return _stored_layers(pin, store) is not None


def _stored_layers(pin: BasePin, store: Store) -> tuple[Layer, ...] | None:
    stored = store.recall(BASES, pin.layers) if pin.layers else None
    return stored.layers if stored and all(store.has(layer.sha256) for layer in stored.layers) else None
