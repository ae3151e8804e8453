"""Putting one file's keys in a single spelling, with absolute paths, so that they can be merged."""

from __future__ import annotations

import os
from pathlib import Path

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Text
from envgen.profile.merge import Tree
from envgen.profile.pip_rules import check_formats, displaced_hashes
from envgen.profile.requirement import pip_name
from envgen.profile.requirements_file import SWITCHES, Values, anchor_pip, read_requirements
from envgen.profile.specs import clean_apt, clean_conda, conda_name, rejoin
from envgen.text.urls import is_url


def normalise(keys: Tree, directory: Path) -> Tree:
    """`keys` ready to merge. `directory` is where their file lies."""

    def anchor(path: Text) -> Text:
        """A backslash parts directories, as on Windows, unless there is a file with one in its name."""
        written = directory / os.path.expanduser(path)
        found = written if os.path.lexists(written) else directory / os.path.expanduser(path.replace("\\", "/"))
        return path.saying(os.path.abspath(found))

    def anchored(record: Tree, *names: str) -> Tree:
        given = {name: record[name] for name in names if record.get(name)}
        moved = {name: [*map(anchor, item)] if isinstance(item, list) else anchor(item) for name, item in given.items()}
        return record | moved

    keys = _packages(keys, directory)
    if "toolchain" in keys:
        keys["toolchain"] = _packages(keys["toolchain"], directory)
    from_files: Values = {}
    for name in keys.pop("requirements", []):
        values = read_requirements(Path(existing(anchor(name))), earlier=from_files)
        if len(values.get("index_url", [])) > len(from_files.get("index_url", [])):
            keys.setdefault("index_url", values["index_url"][-1])
        from_files = values
    keys = _with_requirements(keys, from_files)
    check_formats(keys)
    if python := [spec for spec in keys.get("conda", []) if conda_name(spec) == "python"]:
        if "python" in keys:
            raise InputError("python is given twice", where=python[0].where, fix="keep the `python` key only")
        keys["conda"] = [spec for spec in keys["conda"] if spec not in python]
        keys["python"] = python[0].saying(python[0].removeprefix("python").strip() or "3")
    changes = {
        "pip_index": lambda table: {name.saying(pip_name(name)): url for name, url in table.items()},
        "find_links": lambda places: [place if is_url(place) else anchor(place) for place in places],
        "devices": lambda names: [_word(name) for name in names if name],
        "copy": lambda copies: [anchored(copy, "from") for copy in copies],
        "sources": lambda table: {name: anchored(source, "path") for name, source in table.items()},
        "builds": lambda table: {name: anchored(build, "patches", "files") for name, build in table.items()},
        "checks": lambda checks: [anchored(_check(check), "script", "files", "data") for check in checks],
    }
    return {key: changes[key](value) if key in changes else value for key, value in keys.items()}  # type: ignore[no-untyped-call]


def existing(path: Text) -> Text:
    """`path`, which must be there."""
    if not os.path.exists(path):
        parent, name = os.path.split(path)
        hint = did_you_mean(name, os.listdir(parent)) if os.path.isdir(parent) else None
        fix = hint or "check the path; one in a profile is relative to that profile"
        raise InputError(f"there is no file {path}", where=path.where, fix=fix)
    return path


def _with_requirements(keys: Tree, from_files: Values) -> Tree:
    """`keys` with what their requirements files say. A package under `pip` replaces the files' of that name."""
    keys = dict(keys)
    own = set(map(pip_name, keys.get("pip", [])))
    if hashes := displaced_hashes(from_files.get("pip", []), keys.get("pip", [])):
        keys["pip_hashes"] = keys.get("pip_hashes", []) + hashes
    for key, values in from_files.items():
        if key == "index_url":
            others = [url for url in values if url.rstrip("/") != keys[key].rstrip("/")]
            keys["overruled_indexes"] = [url.saying(url.where) for url in others]
        elif key in SWITCHES:
            keys[key] = True
        else:
            keys[key] = keys.get(key, []) + [value for value in values if key != "pip" or pip_name(value) not in own]
    return keys


def _word(text: Text) -> Text:
    return text.saying(text.strip().lower())


def _check(check: Tree) -> Tree:
    return {key: _word(value) if key in ("op", "framework", "needs") else value for key, value in check.items()}


def _packages(keys: Tree, directory: Path) -> Tree:
    keys = dict(keys)
    for key in keys.keys() & {"apt", "conda", "pip", "constraints", "pip_hashes"}:
        clean = clean_apt if key == "apt" else clean_conda if key == "conda" else lambda s: anchor_pip(s, directory)
        keys[key] = [clean(spec) for spec in rejoin(keys[key])]
    return keys
