"""`--set`, `${{ variables }}` and the conditions under `when`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import MAX_BYTES, Text
from envgen.profile.merge import Tree, inherited_hash
from envgen.profile.shape import FALSE, TRUE
from envgen.text.urls import file_name, is_url

SETTABLE_KEYS = ("python", "base", "as_of", "platform")

_REFERENCE = re.compile(r"\$(\$?)\{\{\s*([^{}]*?)\s*\}\}|\$\$\{\{")
_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|tbz2?|txz|zip|run|exe|whl|sh|deb)$", re.IGNORECASE)


def variable_values(declared: Tree, overrides: Mapping[str, str]) -> dict[str, str]:
    """Each variable's value: from --set, or its default."""
    values = {}
    for name, variable in declared.items():
        value = overrides.get(name, variable.get("default", ""))
        if variable.get("path") and overrides.get(name):
            value = os.path.abspath(os.path.expanduser(value))
        values[str(name)] = _chosen(name, variable, value, f"--set {name}" if name in overrides else name.where)
    plain = dict(values)
    for name, variable in declared.items():
        for condition, value in variable.get("when", {}).items():
            if holds(condition, plain) and name not in overrides:
                values[name] = _chosen(name, variable, value, condition.where)
    return values


def _chosen(name: str, variable: Tree, value: str, where: str) -> str:
    """`value` as the variable's `choices` spell it."""
    choices = variable.get("choices") or [value]
    if not (matches := [choice for choice in choices if _same(choice, value)]):
        raise InputError(f"{name} cannot be {value!r}", where=where, fix=f"use one of: {', '.join(choices)}")
    return str(matches[0])


def _same(one: str, other: str) -> bool:
    words = {one.lower(), other.lower()}
    return len(words) == 1 or words <= set(TRUE) or words <= set(FALSE)


def holds(condition: Text, values: Mapping[str, str]) -> bool:
    """Whether every part of `a=1, b!=2` is true."""
    verdicts = []
    for part in condition.split(","):
        found = re.fullmatch(r"\s*([\w.-]+)\s*(!=|==?)\s*(.*?)\s*", part)
        if not found:
            raise InputError(f"{condition!r} is not a condition", where=condition.where, fix="write NAME=VALUE")
        verdicts.append(_same(_value(found[1], values, condition.where), found[3]) == (found[2] != "!="))
    return all(verdicts)


def substitute(tree: Any, values: Mapping[str, str]) -> Any:
    """`tree` with each `${{ name }}` filled in. `$${{` stands for a literal `${{`."""
    if isinstance(tree, dict):
        return {key: substitute(value, values) for key, value in tree.items()}
    if isinstance(tree, list):
        return [substitute(item, values) for item in tree]
    if not isinstance(tree, Text) or "${{" not in tree:
        return tree
    if tree.count("${{") * max(map(len, values.values()), default=0) > MAX_BYTES:
        raise InputError(f"expands past the limit of {MAX_BYTES:,} characters", where=tree.where, fix="shorten it")
    return tree.saying(
        _REFERENCE.sub(lambda ref: ref[0][1:] if ref[1] != "" else _value(ref[2], values, tree.where), tree)
    )


def _value(name: str, values: Mapping[str, str], where: str) -> str:
    if name not in values:
        fix = did_you_mean(name, values) or "declare it under `vars`, or write $${{ for the text itself"
        raise InputError(f"there is no variable {name!r}", where=where, fix=fix)
    return values[name]


def apply_overrides(tree: Tree, overrides: Mapping[str, str], variables: Mapping[str, str]) -> Tree:
    """The merged profile with the --set values that are not variables: keys, `env.NAME` and sources."""
    tree = {**tree, "env": dict(tree.get("env", {})), "sources": dict(tree.get("sources", {}))}
    for name, value in overrides.items():
        text = Text(value, f"--set {name}")
        if name in variables:
            continue
        if name in SETTABLE_KEYS:
            tree[name] = text
        elif name.startswith("env."):
            tree["env"][text.saying(name.removeprefix("env."))] = text
        elif (source := name.removeprefix("sources.")) in tree["sources"]:
            tree["sources"][source] = _moved(tree["sources"][source], text)
        else:
            known = [*dict.fromkeys([*variables, *tree["sources"], *SETTABLE_KEYS]), "env.NAME"]
            fix = did_you_mean(name, known) or f"on this route you can set: {', '.join(known)}"
            raise InputError(f"the profile has nothing called {name!r}", where=text.where, fix=fix)
    return tree


def _moved(source: Tree, location: Text) -> Tree:
    """A source pointed elsewhere. A file must have the profile's hash, unless `#sha256=` states another."""
    kept = {key: value for key, value in source.items() if key in ("into", "unpack", "redistributable", "supplied")}
    kept |= inherited_hash(source)
    url, _, fragment = location.removeprefix("git+").partition("#")
    remote = is_url(url) or re.match(r"[\w.-]+@[\w.-]+:", url) is not None
    if not remote:
        path, _, sha256 = location.partition("#sha256=")
        stated = {"sha256": location.saying(sha256)} if sha256 else {}
        return kept | stated | {"path": location.saying(os.path.abspath(os.path.expanduser(path)))}
    is_git = location.startswith("git+") or url.endswith(".git") or not is_url(url)
    if is_git or ("git" in source and not _ARCHIVE.search(file_name(url))):
        same = {key: value for key, value in source.items() if key in ("tag", "branch", "commit")}
        revision = {"commit" if re.fullmatch(r"[0-9a-f]{40}", fragment) else "tag": location.saying(fragment)}
        submodules = source.get("submodules", True)
        return kept | {"git": [location.saying(url)], "submodules": submodules} | (revision if fragment else same)
    moved = kept | {"archive": [location.saying(url)]}
    if fragment.startswith("sha256="):
        moved["sha256"] = location.saying(fragment.removeprefix("sha256="))
    elif "sha256" in source and file_name(url) in map(file_name, source.get("archive", [])):
        moved["sha256"] = source["sha256"]
    return moved
