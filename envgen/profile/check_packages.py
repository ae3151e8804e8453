"""The key `check_packages`: what it may hold, and what can be known of its packages without their files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.profile.keys import Profile
from envgen.profile.normalise import existing
from envgen.profile.requirement import pip_name, requirement

_INDEX_KEYS = ("index_url", "extra_index_urls", "find_links", "pip_index")


def refuse_all_but_wheels(specs: Iterable[Text]) -> None:
    """Check packages are never built, since they must be had wherever the image is checked."""
    for spec in specs:
        wanted = requirement(spec)
        if wanted.is_source_tree or (wanted.file and not wanted.file.endswith(".whl")):
            fix = "make one with `pip wheel --no-deps`, and name that file; or put it under `pip`"
            raise InputError("`check_packages` takes only wheels, and builds nothing", where=spec.where, fix=fix)
        if wanted.path:
            existing(spec.saying(str(wanted.path)))


def may_be_of_check_packages(module: str, profile: Profile) -> bool:
    """Whether a module looks like that of a package which only `check_packages` names, going by names alone."""
    from envgen.data.modules import distributions_of

    names = set(map(pip_name, profile.check_packages)) - set(map(pip_name, profile.pip))
    return not names.isdisjoint([pip_name(module.partition(".")[0]), *distributions_of(module)])


def keys_for_fetching(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Of the profile in a stranger's image: its check packages, and the servers that they may come from.

    Those are asked only once the image is trusted. No path on this machine is kept, nor a URL that one of
    its variables would be put into.
    """
    specs = [requirement(spec) for spec in _texts(settings.get("check_packages"))]
    if not specs:
        return {}
    kept = [one.text if _is_plain_url(one.location) or not one.location else one.name for one in specs]
    keys: dict[str, Any] = {"check_packages": kept}
    for key in _INDEX_KEYS:
        value = settings.get(key)
        if isinstance(value, dict):
            keys[key] = {name: url for name, url in value.items() if _is_plain_url(url)}
        elif isinstance(value, list):
            keys[key] = list(filter(_is_plain_url, value))
        elif _is_plain_url(value):
            keys[key] = value
    return keys


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _is_plain_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://")) and "$" not in value
