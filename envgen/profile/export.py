"""A merged profile written out again as one YAML file, with no credential in it."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
import yaml
from msgspec.structs import replace

from envgen.files.reading import UNDECODED, escape_undecoded
from envgen.profile.channels import relocated_channel
from envgen.profile.functions import FUNCTION_KEYS, with_path
from envgen.profile.keys import FORMAT, PATH_KEYS, Profile, Settings
from envgen.profile.requirement import requirement
from envgen.profile.trees import anywhere
from envgen.text.urls import is_url

_NEVER_WRAP = 1 << 20  # columns


def settings_of(profile: Profile, relocate: Callable[[str], str] = str) -> dict[str, Any]:
    """The profile's keys as plain values. `relocate` gives the text that stands for each path on the host."""
    everything = msgspec.json.decode(msgspec.json.encode(profile))
    keys: dict[str, Any] = {
        key: everything[key] for key in Settings.__struct_encode_fields__ if _is_set(everything, key)
    }
    for key, names in PATH_KEYS.items():
        records = keys.get(key, [])
        for record in records.values() if isinstance(records, dict) else records:
            for name in filter(record.get, names):
                if name != "from" or not is_url(record[name]):
                    record[name] = _each_text(record[name], relocate)
    for check in keys.get("checks", []):
        check.update({name: with_path(check[name], relocate) for name in FUNCTION_KEYS if name in check})
    for table, key in ((keys, "pip"), (keys.get("toolchain", {}), "pip"), (keys, "check_packages")):
        if key in table:
            table[key] = [requirement(spec).relocated(relocate) for spec in table[key]]
    if "find_links" in keys:
        keys["find_links"] = [place if is_url(place) else relocate(place) for place in keys["find_links"]]
    if "channels" in keys:
        keys["channels"] = [relocated_channel(place, relocate) for place in keys["channels"]]
    return {"description": profile.description, "platform": profile.platform, **keys}


def _is_set(settings: dict[str, Any], key: str) -> bool:
    """An empty `entrypoint` or `cmd` says something: that the image has none."""
    return bool(settings.get(key)) or (key in ("entrypoint", "cmd") and key in settings)


def as_in_image(profile: Profile) -> Profile:
    """The profile as an image carries it and is known by.

    It is without the options that only guide pip's resolver, and without the names of the directories under `pip`.
    It is also without its registry, its tasks and its mounts, so that changing them builds nothing. Only a mount that
    is written as format 1 first had it, with an absolute path and no mode, stays: pushed images are known by those.
    """
    unguided = replace(
        profile, only_binary=(), prereleases=False, require_hashes=(), pip_hashes=(), no_index=False, trusted_hosts=()
    )
    mounts = tuple(mount.text for mount in profile.mounted if not mount.mode)
    pip, labels = tuple(map(anywhere, profile.pip)), dict(sorted(profile.labels.items()))
    return replace(unguided, pip=pip, labels=labels, registry=None, tasks={}, mounts=mounts)


def host_paths(profile: Profile, *, find_links: bool = False) -> list[str]:
    """The files and directories that a build and its checks read. Of `find_links` and channels, only locked files."""
    paths: list[str] = []

    def note(path: str) -> str:
        paths.append(path)
        return path

    settings_of(profile if find_links else replace(profile, find_links=(), channels=()), note)
    return list(dict.fromkeys(paths))


def local_urls(profile: Profile) -> list[str]:
    """The paths in the `file:` URLs of its archives and package indexes."""
    urls = [url for source in profile.sources.values() for url in source.archive]
    urls += [profile.index_url or "", *profile.extra_index_urls, *profile.pip_index.values(), *profile.find_links]
    urls += profile.channels
    urls += [wanted.location for wanted in profile.pip_requirements if wanted.location]
    return [unquote(urlsplit(url).path) for url in urls if url.lower().startswith("file:")]


def profile_yaml(profile: Profile, relocate: Callable[[str], str] = str) -> str:
    """A profile file that stands alone, and loads to the same settings and route."""
    keys = _each_text(settings_of(profile, relocate), lambda text: text.replace("${{", "$${{"))
    keys["description"] = profile.description
    return dump_yaml({"format": FORMAT, **keys, "routes": {profile.route: {}}})


def dump_yaml(value: object) -> str:
    """`value` as YAML, by the pure-Python writer, so that the bytes do not depend on which libyaml is installed."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NEVER_WRAP)
    return escape_undecoded(text)


class _Dumper(yaml.SafeDumper):
    """Writes YAML as people do: lists indented under their key, and text of several lines as a block."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes can escape U+FFFD, and the rarer line breaks, which a reader would otherwise fold.
        if UNDECODED in data or not data.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in data:
            style = "|"
        else:
            style = None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    """`value` with `change` applied to every string in it, apart from keys."""
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def description_of(profile: Profile) -> dict[str, Any]:
    """What `show` prints: the settings, with the commonest keys there even if empty, and what --set can change."""
    variables = {
        name: {"value": profile.values[name], **msgspec.to_builtins(variable)}
        for name, variable in profile.vars.items()
    }
    always_there: dict[str, Any] = {
        "name": profile.name,
        "description": "",
        "route": profile.route,
        "routes": list(profile.routes),
        "platform": "",
        "vars": json.loads(json.dumps(variables)),  # with lists for tuples
        "python": None,
        "apt": [],
        "conda": [],
        "pip": [],
        "env": {},
        "copy": [],
        "run": [],
        "checks": [],
    }
    return always_there | settings_of(profile)
