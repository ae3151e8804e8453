"""Putting one file's keys in a single spelling, with absolute paths, so that they can be merged."""

from __future__ import annotations

import os
import re
from pathlib import Path

from envgen.errors import InputError, did_you_mean
from envgen.profile.channels import DEFAULT_CHANNEL, channel_in, clean_channel, is_directory
from envgen.profile.data import check_models, clean_model, with_clean_url
from envgen.profile.document import Text
from envgen.profile.functions import FUNCTION_KEYS, function_in
from envgen.profile.keys import PATH_KEYS
from envgen.profile.listed_files import add_listed_files
from envgen.profile.merge import Tree
from envgen.profile.pip_rules import check_formats
from envgen.profile.registry import clean_registry
from envgen.profile.requirement import pip_name
from envgen.profile.requirements_file import anchor_pip
from envgen.profile.running import anchor_mount, clean_port
from envgen.profile.specs import clean_apt, clean_conda, conda_name, rejoin
from envgen.text.urls import is_url

_INCLUDE = re.compile(r"(?:-r|--requirement\b)[\s=]*(?P<file>.*)")


def normalise(keys: Tree, directory: Path) -> Tree:
    """`keys` ready to merge. `directory` is where their file lies."""
    _refuse_options(keys.get("pip", []))
    keys = _with_clean_packages(keys, directory)
    if "toolchain" in keys:
        keys["toolchain"] = _with_clean_packages(keys["toolchain"], directory)
    _move_python_out_of_conda(keys)
    if names := keys.pop("requirements", []):
        add_listed_files(keys, [Path(existing(_absolute(name, directory))) for name in names])
    check_formats(keys)
    if "pip_index" in keys:
        keys["pip_index"] = {name.saying(pip_name(name)): url for name, url in keys["pip_index"].items()}
    if "find_links" in keys:
        keys["find_links"] = [place if is_url(place) else _absolute(place, directory) for place in keys["find_links"]]
    if "channels" in keys:
        places = map(clean_channel, keys["channels"])
        keys["channels"] = [_absolute(place, directory) if is_directory(place) else place for place in places]
    if "devices" in keys:
        keys["devices"] = [_lower_case(name) for name in keys["devices"] if name]
    if "mounts" in keys:
        keys["mounts"] = [anchor_mount(mount, directory) for mount in keys["mounts"]]
    if "ports" in keys:
        keys["ports"] = list(dict.fromkeys(map(clean_port, keys["ports"])))
    if keys.get("registry"):
        keys["registry"] = clean_registry(keys["registry"])
    if "copy" in keys:
        keys["copy"] = [with_clean_url(copy) for copy in keys["copy"]]
    if "models" in keys:
        keys["models"] = [clean_model(model) for model in keys["models"]]
        check_models(keys["models"])
    if "checks" in keys:
        keys["checks"] = [_with_clean_names(check, directory) for check in keys["checks"]]
    for key, names in PATH_KEYS.items():
        records = keys.get(key)
        if isinstance(records, dict):
            keys[key] = {name: _with_absolute_paths(record, names, directory) for name, record in records.items()}
        elif records:
            keys[key] = [_with_absolute_paths(record, names, directory) for record in records]
    return keys


def existing(path: Text) -> Text:
    """`path`, which must be there."""
    if not os.path.exists(path):
        parent, name = os.path.split(path)
        hint = did_you_mean(name, os.listdir(parent)) if os.path.isdir(parent) else None
        fix = hint or "check the path; one in a profile is relative to that profile"
        raise InputError(f"there is no file {path}", where=path.where, fix=fix)
    return path


def _refuse_options(specs: list[Text]) -> None:
    """`pip` takes the requirements of a requirements file, and of its options only -e."""
    for spec in specs:
        line = spec.strip()
        if not line.startswith("-") or line.startswith(("-e", "--editable")):
            continue
        if include := _INCLUDE.fullmatch(line):
            fix = f"write `requirements: {include['file'] or 'FILE'}`, as a key beside `pip`"
        else:
            fix = "put it in a requirements file, and name that file under `requirements`"
        raise InputError(f"{line!r} is an option of pip, and not a requirement", where=spec.where, fix=fix)


def _absolute(path: Text, directory: Path) -> Text:
    """A backslash parts directories, as on Windows, unless there is a file with one in its name."""
    found = directory / os.path.expanduser(path)
    if not os.path.lexists(found):
        found = directory / os.path.expanduser(path.replace("\\", "/"))
    return path.saying(os.path.abspath(found))


def _with_absolute_paths(record: Tree, names: tuple[str, ...], directory: Path) -> Tree:
    record = dict(record)
    for name in filter(record.get, names):
        if isinstance(record[name], list):
            record[name] = [_absolute(path, directory) for path in record[name]]
        elif name != "from" or not is_url(record[name]):
            record[name] = _absolute(record[name], directory)
    return record


def _move_python_out_of_conda(keys: Tree) -> None:
    """`conda: [python=3.8]` means `python: 3.8`."""
    pythons = [spec for spec in keys.get("conda", []) if conda_name(spec) == "python"]
    if not pythons:
        return
    first = pythons[0]
    if "python" in keys:
        raise InputError("python is given twice", where=first.where, fix="keep the `python` key only")
    if channel_in(first) not in (None, DEFAULT_CHANNEL):
        raise InputError("python cannot name a channel", where=first.where, fix="put that channel first in `channels`")
    keys["conda"] = [spec for spec in keys["conda"] if spec not in pythons]
    keys["python"] = first.saying(first.rpartition("::")[2].removeprefix("python").strip() or "3")


def _lower_case(text: Text) -> Text:
    return text.saying(text.strip().lower())


def _with_clean_names(check: Tree, directory: Path) -> Tree:
    """A function of the user's keeps its case, and gets an absolute path."""
    cleaned = dict(check)
    for key, value in check.items():
        if key in FUNCTION_KEYS and (function := function_in(value)):
            cleaned[key] = value.saying(str(function._replace(path=_absolute(value.saying(function.path), directory))))
        elif key in ("op", "framework", "needs"):
            cleaned[key] = _lower_case(value)
    return cleaned


def _with_clean_packages(keys: Tree, directory: Path) -> Tree:
    """`keys` with each package checked, and in one spelling."""
    keys = dict(keys)
    for key, specs in keys.items():
        if key == "apt":
            keys[key] = [clean_apt(spec) for spec in rejoin(specs)]
        elif key == "conda":
            keys[key] = [clean_conda(spec) for spec in rejoin(specs)]
        elif key in ("pip", "constraints", "overrides", "pip_hashes", "check_packages"):
            keys[key] = [anchor_pip(spec, directory) for spec in rejoin(specs)]
    return keys
