"""From the files of a profile and its parents to one merged Profile."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from envgen.data.paths import PROFILES
from envgen.data.platforms import architecture_named, host_platform, platforms
from envgen.errors import InputError, did_you_mean
from envgen.files.reading import read_text
from envgen.profile.document import MAX_BYTES, Text, parse_document, read_document
from envgen.profile.finding import SUFFIXES, find_profile, names_directory
from envgen.profile.keys import FORMAT, Overlay, Profile, ProfileFile
from envgen.profile.merge import INHERITED_HASH, Tree, merge
from envgen.profile.normalise import normalise
from envgen.profile.privacy import Secrets, separate_secrets
from envgen.profile.rules import check_rules
from envgen.profile.shape import keys_of, shape
from envgen.profile.variables import apply_overrides, holds, substitute, variable_values
from envgen.text.credentials import MASK, holds_credential, public, stand_in
from envgen.text.urls import file_name, is_url

MAX_EXTENDS_DEPTH = 32
MAX_PARENTS = 256
LOADED_MARK = "# Loaded from a bundle."
"""How `bundle load` starts the profile that it writes."""

_FOR_A_PROJECT = "name its directory, as in `envgen build .`; or list it in a profile, under `requirements`"


def load_profile(
    reference: str | os.PathLike[str],
    *,
    route: str | None = None,
    overrides: Mapping[str, str] | None = None,
    trust: bool = False,
) -> Profile:
    """The built-in profile, YAML file or project directory `reference`, merged for one route.

    `overrides` are the values of --set. `trust` is --trust: a profile from a bundle or a directory may then reach
    outside its own files, now and later.
    """
    path = find_profile(os.fspath(reference), Path())
    profile = _load(_Files(), path, route, dict(overrides or {}), found=names_directory(os.fspath(reference)))
    if trust:
        from envgen.profile.trust import grant_trust
        from envgen.store import Store

        grant_trust(profile, Store())
    return profile


def load_unwritten(text: str, path: Path) -> Profile:
    """The profile of a project, as it would be if `text` were written to `path`."""
    files = _Files()
    files[path] = shape(parse_document(text, path), ProfileFile, "the profile")
    return _load(files, path, None, {}, found=True)


def files_extended(reference: str) -> tuple[Path, set[Path]]:
    """The real path of a profile, and those of its parents and theirs, on any route."""
    files, path = _Files(), find_profile(reference, Path())
    parents = {file.resolve() for route in _routes(files, path) for file in files.lineage(path, route)[:-1]}
    return path.resolve(), parents


def _load(files: _Files, path: Path, route: str | None, overrides: dict[str, str], *, found: bool) -> Profile:
    routes = _routes(files, path)
    route = _choose_route(routes, route, path)
    lineage = files.lineage(path, route)

    declared = _declared_variables(files, lineage)
    supported = _supported_platforms(files, lineage)
    platform = _choose_platform(supported, overrides.pop("platform", None), path)
    values = variable_values(declared, overrides)
    known = {"route": route, "platform": platform, "machine": platforms()[platform].machine, **values}

    tree = apply_overrides(_merged_settings(files, lineage, route, known), overrides, values)
    tree, secrets = separate_secrets(tree, values)
    tree = check_rules(tree, platform)
    inherited_hashes = _take_inherited_hashes(tree["sources"])
    labels = _labels(overrides, declared, values, tree)
    declared, values = _without_secrets(declared, values, secrets)

    tree |= {
        "name": _name(files[path], path),
        "path": os.path.abspath(path),
        "builtin": path.resolve().parent == PROFILES,
        "description": _description(files, lineage),
        "route": route,
        "routes": routes,
        "platform": platform,
        "platforms": supported,
        "vars": declared,
        "values": values,
        "set_values": _public_labels(labels, secrets),
        "tested": files[path].get("tested", {}),
        "parents": [str(file.absolute()) for file in reversed(lineage[:-1])],
        "places": _places(tree),
        "inherited_hashes": inherited_hashes,
        "private_urls": secrets.urls,
        "secret_vars": sorted(secrets.variables),
        "host_variables": sorted(secrets.host_variables),
        "set_variables": [name.removeprefix("env.") for name in overrides if name.startswith("env.")],
        "strangers": [os.path.abspath(file) for file in lineage if _came_from_bundle(file)],
        "found": found,
    }
    return msgspec.convert(_plain(tree), Profile)


def _name(keys: Tree, path: Path) -> str:
    """The name is also that of files, such as those of a bundle."""
    name = keys.get("name")
    if name and not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        fix = "use up to 100 letters, digits, spaces and . _ -"
        raise InputError(f"{name!r} is not a name for a profile", where=name.where, fix=fix)
    return str(name or path.stem)


class _Files(dict[Path, Tree]):
    """The keys of profile files, by path. Each file is read once, when it is first asked for."""

    def __missing__(self, path: Path) -> Tree:
        _refuse_other_files(path)
        document = read_document(path)
        if isinstance(document, dict) and "dependencies" in document:
            raise InputError("is an environment.yml, and not a profile", where=path, fix=_FOR_A_PROJECT)
        if document == "":
            raise InputError("the profile is empty", where=path, fix="`envgen init NAME` writes one to start from")
        version = document.get(Text("format", "")) if isinstance(document, dict) else None
        if isinstance(version, Text) and version.isdecimal() and version != str(FORMAT):
            cause = f"this is profile format {version}, and this envgen reads format {FORMAT}"
            raise InputError(cause, where=version.where, fix="upgrade envgen")
        tree: Tree = shape(document, ProfileFile, "the profile")
        self[path] = tree
        return tree

    def routes(self, path: Path) -> Tree:
        """One file's routes, by their names in lower case."""
        return {name.lower(): keys for name, keys in self[path].get("routes", {}).items()}

    def parents(self, path: Path, route: str | None) -> list[Text]:
        """What one file extends, on every route and then on `route`."""
        return [*self[path].get("extends", []), *self.routes(path).get(route, {}).get("extends", [])]

    def lineage(self, path: Path, route: str | None) -> list[Path]:
        """The files in the order they apply: parents left to right, each once, and `path` last."""
        done: dict[Path, Path] = {}

        def visit(file: Path, chain: list[Path]) -> None:
            for parent in self.parents(file, route):
                found = find_profile(parent, file.parent, file)
                real = found.resolve()
                if real in chain:
                    cycle = [*chain[chain.index(real) :], found]
                    cause = f"`extends` goes round in a cycle: {' -> '.join(link.name for link in cycle)}"
                    raise InputError(cause, where=parent.where, fix="remove one of these parents")
                if len(chain) > MAX_EXTENDS_DEPTH or len(self) > MAX_PARENTS:
                    cause = f"`extends` is past the limit of {MAX_EXTENDS_DEPTH} levels or {MAX_PARENTS} files"
                    raise InputError(cause, where=parent.where, fix="join some of the parents")
                if real not in done:
                    visit(found, [*chain, real])
            done[file.resolve()] = file

        visit(path, [path.resolve()])
        return list(done.values())


def _refuse_other_files(path: Path) -> None:
    """Those that the shell's completion offers beside a profile."""
    if path.suffix == ".lock" and any(path.with_suffix(suffix).is_file() for suffix in SUFFIXES):
        raise InputError("is a lock, and not a profile", where=path, fix="name the YAML file beside it")
    if re.fullmatch(r"requirements.*\.txt|pyproject\.toml|setup\.py|Pipfile|Dockerfile", path.name):
        raise InputError("is a project's file, and not a profile", where=path, fix=_FOR_A_PROJECT)


def _routes(files: _Files, path: Path) -> list[str]:
    """The routes that a profile and its parents name. With none, it has the one that describes it."""
    lineage = files.lineage(path, None)
    if named := [name for file in lineage for name in files.routes(file)]:
        return list(dict.fromkeys(named))
    return ["source"] if any(files[file].get("builds") for file in lineage) else ["binary"]


def _choose_route(routes: list[str], wanted: str | None, path: Path) -> str:
    if not wanted:
        return "binary" if "binary" in routes else routes[0]
    route = wanted.lower()
    if route not in routes:
        fix = did_you_mean(route, routes) or f"use --route with one of: {', '.join(routes)}"
        raise InputError(f"the profile has no route {route!r}", where=path, fix=fix)
    return route


def _declared_variables(files: _Files, lineage: list[Path]) -> Tree:
    """Every file's `vars`. A child changes only those keys of a variable that it gives."""
    declared: Tree = {}
    for file in lineage:
        for name, variable in files[file].get("vars", {}).items():
            declared[name] = declared.get(name, {}) | variable
    return declared


def _supported_platforms(files: _Files, lineage: list[Path]) -> list[str]:
    """Those of the nearest file that has a `platform`."""
    for file in reversed(lineage):
        if "platform" in files[file]:
            return [_platform(text) for text in files[file]["platform"]]
    return []


def _merged_settings(files: _Files, lineage: list[Path], route: str, known: Mapping[str, str]) -> Tree:
    """Each file's own keys, then its route's, then those of its conditions that hold. `known` are the variables."""
    tree: Tree = {}
    for file in lineage:
        conditional = [keys for condition, keys in files[file].get("when", {}).items() if holds(condition, known)]
        for keys in (files[file], files.routes(file).get(route, {}), *conditional):
            settings = {key: value for key, value in keys.items() if key in keys_of(Overlay)}
            tree = merge(tree, normalise(substitute(settings, known), file.parent))
    return tree


def _description(files: _Files, lineage: list[Path]) -> str:
    """That of the nearest file that has one."""
    for file in reversed(lineage):
        if description := files[file].get("description"):
            return public(description) if holds_credential(description) else str(description)
    return ""


def _platform(text: Text) -> str:
    """Docker's name for a platform. An architecture alone is Linux's."""
    written = text.strip().lower()
    if "/" not in written:
        written = f"linux/{written}"
    system, _, machine = written.partition("/")
    name = f"{system}/{architecture_named(machine)}"
    if name not in platforms():
        raise InputError(f"unknown platform {text!r}", where=text.where, fix=f"use one of: {', '.join(platforms())}")
    return name


def _choose_platform(listed: list[str], wanted: str | None, path: Path) -> str:
    if wanted is None:
        return host_platform() if not listed or host_platform() in listed else listed[0]
    name = _platform(Text(wanted, "--platform"))
    if listed and name not in listed:
        raise InputError(f"the profile does not build for {name}", where=path, fix=f"use {' or '.join(listed)}")
    return name


def _labels(overrides: Mapping[str, str], declared: Tree, values: Mapping[str, str], tree: Tree) -> dict[str, str]:
    """What --set changed, as a lock entry records it: with a file's name for its path, and without `env.NAME`."""
    labels = {}
    for name, value in sorted(overrides.items()):
        source = name.removeprefix("sources.")
        if name in declared:
            if values[name] != declared[name].get("default", ""):
                labels[name] = file_name(value) if os.path.isabs(values[name]) else values[name]
        elif source in tree["sources"]:
            labels[source] = value if is_url(value) else file_name(value.partition("#sha256=")[0])
        elif not name.startswith("env."):
            labels[name] = value
    return labels


def _public_labels(labels: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """`labels` without credentials. A value that only may be one stays as its stand-in, to tell entries apart."""
    shown = {private: url for url, private in secrets.urls.items()}
    public_labels = {}
    for name, value in labels.items():
        if name not in secrets.variables:
            url, mark, fragment = value.partition("#")
            public_labels[name] = public(shown.get(url, url) + mark + fragment)
        elif any(stand_in(value) in url for url in secrets.urls):
            public_labels[name] = stand_in(value)
    return public_labels


def _without_secrets(declared: Tree, values: Mapping[str, str], secrets: Secrets) -> tuple[Tree, dict[str, str]]:
    """The variables as `show` prints them."""

    def shown(name: str, value: str) -> str:
        return MASK if value and name in secrets.variables else public(value)

    defaults = {name: one | {"default": shown(name, one.get("default", ""))} for name, one in declared.items()}
    return defaults, {name: shown(name, value) for name, value in values.items()}


def _take_inherited_hashes(sources: Tree) -> dict[str, str]:
    """Remove from `sources` the hashes that moved sources passed on, and give those that still apply.

    A checkout or a repository that takes the place of a published archive is not that file, and has no hash.
    """
    hashes = {}
    for name, source in sources.items():
        sha256 = source.pop(INHERITED_HASH, None)
        is_tree = source.get("git") or os.path.isdir(source.get("path", ""))
        if sha256 and not source.get("sha256") and (source.get("supplied") or not is_tree):
            hashes[name] = sha256.lower()
    return hashes


def _came_from_bundle(path: Path) -> bool:
    return path.exists() and read_text(path, limit=MAX_BYTES).startswith(LOADED_MARK)


def _places(tree: Tree) -> dict[str, str]:
    """The `file:line` of each key, and of each text directly under it, for `Profile.where`."""
    places: dict[str, str] = {}
    for key, value in [*tree.items(), *tree.get("toolchain", {}).items()]:
        located = value if isinstance(value, Text) else key
        if isinstance(located, Text):
            places.setdefault(str(key), located.where)
        if not isinstance(value, list | dict):
            continue
        for item in value:
            texts = item.values() if isinstance(item, dict) else [item]
            places.update({f"{key} {text}": text.where for text in texts if isinstance(text, Text)})
    return places


def _plain(tree: Any) -> Any:
    """`tree` with ordinary strings in the place of Text."""
    if isinstance(tree, dict):
        return {str(key): _plain(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_plain(item) for item in tree]
    return str(tree) if isinstance(tree, str) else tree
