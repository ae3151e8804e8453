"""Reading conda's environment.yml, and the lists that `conda list --export` writes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Items, Keys, Node, Text, given_twice, read_document
from envgen.profile.requirement import pip_name
from envgen.profile.requirements_file import logical_lines
from envgen.profile.specs import clean_conda, conda_name, pypi_name, rejoin
from envgen.project.draft import Draft, among, conversion, reason_to_drop
from envgen.project.pip_file import add_requirements
from envgen.text.credentials import public

EXPORTED = re.compile(r"([\w.-]+)(?:==?|\s+)([\w.*+!]+)(?:=|\s+)([\w.*+]+)")
"""NAME=VERSION=BUILD."""

_KEYS = ("name", "prefix", "channels", "dependencies", "variables")
_SECRET = re.compile(r"(?i)token|secret|passw|credential|(^|_)(auth|pass|pwd|pat|dsn|webhook)($|_)|key($|_)")


def is_environment(path: Path, text: str) -> bool:
    has_dependencies = re.search(r"""(?im)^[\s{"']*dependencies["']?\s*:""", text)
    return path.suffix.lower() in (".yaml", ".yml") or has_dependencies is not None


def is_package_list(path: Path, text: str) -> bool:
    """Whether it is from `conda list`, with --export or --explicit."""
    lines = list(logical_lines(path))
    if not lines:
        return False
    are_exported = all(EXPORTED.fullmatch(line) and line.count("=") == 2 and "==" not in line for line in lines)
    return are_exported or lines[0].upper() == "@EXPLICIT"


def add_package_list(draft: Draft, path: Path) -> None:
    lines = list(logical_lines(path))
    if lines[0].upper() == "@EXPLICIT":
        fix = "use `conda env export`, whose names and versions carry over to conda-forge"
        raise InputError("this is a list of one platform's conda files", where=lines[0].where, fix=fix)
    from_pip = [line for line in lines if line.endswith("=pypi_0")]
    add_requirements(draft, path, [line.saying("==".join(line.split("=")[:2])) for line in from_pip])
    add_conda(draft, [line for line in lines if line not in from_pip], from_forge=False, export=True)


def add_environment(draft: Draft, path: Path) -> None:
    keys = _top_keys(draft, read_document(path))
    if isinstance(prefix := keys.get("prefix"), Text) and prefix:
        draft.note(prefix, "left out: the image has its own", "prefix")
    channels = [_text(channel, "a channel") for channel in _list(keys.get("channels"), "channels")]
    others = [channel for channel in channels if not _is_conda_forge(channel) and channel != "nodefaults"]
    for channel in others:
        draft.note(channel, "left out: packages come from conda-forge alone", f"channel {channel}")
    conda: list[Text] = []
    pip: list[Text] = []
    for entry in _list(keys["dependencies"], "dependencies"):
        _add_entry(draft, entry, conda, pip)
    add_requirements(draft, path, rejoin(pip))
    # A file that names no channel gets `defaults`.
    add_conda(draft, rejoin(conda), from_forge=bool(channels) and not others, export="prefix" in keys)
    _add_variables(draft, keys.get("variables"))


def add_conda(draft: Draft, specs: Iterable[Text], *, from_forge: bool, export: bool) -> None:
    """Call this after pip's packages are in, since pip's copy of a package replaces conda's."""
    specs = [_without_channel(draft, spec) for spec in specs]
    builds = [spec for spec in specs if EXPORTED.fullmatch(spec)]
    if builds:
        lost = "left out: they name one channel's builds for one platform; the lock records this profile's own"
        draft.note(builds[0], lost, f"build strings ({len(builds)})")
    # An export pins everything. One made with --from-history lists only what its author asked for.
    complete = len(builds) * 2 > len(specs) or (export and all("=" in spec for spec in specs))
    from_pip = set(map(pip_name, draft.pip.get("pip", [])))
    for spec in specs:
        name, table = conda_name(spec), conversion()
        build = EXPORTED.fullmatch(spec)
        plain = clean_conda(spec.saying(f"{build[1]}={build[2]}") if build else spec)
        if name == "python":
            if draft.python:
                raise given_twice(draft.python.saying(name), spec.saying(name))
            draft.python = spec.saying(re.sub(r"^==?\s*", "", plain[len(name) :].strip()) or "3")
        elif name in table.from_pypi and not from_forge and table.from_pypi[name] not in from_pip:
            move_to_pip(draft, plain, table.from_pypi[name])
        elif why := reason_to_drop(name, table.conda):
            if name != "pip":
                draft.note(plain, why)
        elif complete and among(name, table.runtime):
            draft.note(plain, "left out: conda-forge's packages bring their own")
        elif pypi_name(name) in from_pip:
            draft.note(plain, "left out: the pip list has it too, and pip's copy is the one in use")
        elif plain not in draft.conda:
            draft.conda.append(plain)


def move_to_pip(draft: Draft, spec: Text, name: str) -> None:
    """conda's `=1.5` means any 1.5.x."""
    bounds = re.sub(r"\s+", "", spec[len(conda_name(spec)) :])
    if loose := re.fullmatch(r"=?(\d+(?:\.\d+)*)(\.?\*)?", bounds):
        bounds = f"=={loose[1]}" + (".*" if loose[2] or loose[1].count(".") < 2 else "")
    elif not re.fullmatch(r"((==|!=|[<>]=?|~=)\d[\w.]*,?)*", bounds):
        bounds = ""
    draft.pip.setdefault("pip", []).append(spec.saying(name + bounds))
    draft.note(spec, f"taken from PyPI instead, as {name}{bounds}")


def _top_keys(draft: Draft, document: Node) -> dict[str, Node]:
    if not isinstance(document, Keys):
        cause = "the file is empty" if document == "" else "this is not an environment.yml, which is a mapping"
        raise InputError(cause, where=document.where, fix="list the packages under `dependencies:`")
    keys: dict[str, Node] = {}
    spelt: dict[str, Text] = {}
    for key, value in document.items():
        name = key.strip().lower()
        if name in spelt:
            raise given_twice(spelt[name], key)
        spelt[name] = key
        if name in _KEYS:
            keys[name] = value
        elif name == "pip":
            raise InputError("`pip` is outside `dependencies`", where=key.where, fix="write `- pip:` in that list")
        elif did_you_mean(name, ["dependencies"]):
            raise InputError(f"unknown key {key!r}", where=key.where, fix="did you mean dependencies?")
        else:
            draft.note(key, "left out: conda does not read this key either")
    if "dependencies" not in keys:
        fix = "give an environment.yml or a requirements.txt"
        raise InputError("the file has no `dependencies`", where=document.where, fix=fix)
    return keys


def _list(node: Node | None, label: str) -> list[Node]:
    if node is None or (isinstance(node, Text) and node.plain and node.lower() in ("", "~", "null")):
        return []
    if not isinstance(node, Items):
        raise InputError(f"{label} must be a list", where=node.where, fix="start each entry with a dash and a space")
    return [item for item in node if item != ""]


def _text(node: Node, label: str) -> Text:
    if not isinstance(node, Text):
        raise InputError(f"{label} must be text", where=node.where, fix="check the indentation and the colons")
    if re.search(r"\s-\s+\w", node):  # YAML folds an over-indented entry into the one above
        raise InputError("the next entry is indented too far", where=node.where, fix="line up the dashes")
    return node.saying(node.replace("\u00a0", " ").strip())


def _add_entry(draft: Draft, entry: Node, conda: list[Text], pip: list[Text]) -> None:
    if not isinstance(entry, Keys):
        conda.append(_text(entry, "a dependency"))
        return
    for key, value in entry.items():
        if key.strip().lower() == "pip":
            pip += [_text(line, "a pip requirement") for line in _list(value, "pip")]
        elif key in ("sel(linux)", "sel(unix)"):
            _add_entry(draft, value, conda, pip)
        elif key in ("sel(win)", "sel(osx)"):
            draft.note(key, "left out: it is not for Linux", value if isinstance(value, Text) else key)
        else:
            fix = "write NAME=VERSION; only `pip:` takes a list"
            raise InputError(f"{key!r} is followed by a colon", where=key.where, fix=fix)


def _is_conda_forge(channel: str) -> bool:
    return re.search(r"(^|/)conda-forge(/(linux-\w+|noarch))?/?$", channel.lower()) is not None


def _without_channel(draft: Draft, spec: Text) -> Text:
    channel, _, rest = spec.rpartition("::")
    if channel and not _is_conda_forge(channel):
        draft.note(spec, "kept without its channel: packages come from conda-forge alone")
    return spec.saying(rest)


def _add_variables(draft: Draft, variables: Node | None) -> None:
    if variables is None or (isinstance(variables, Text) and not _list(variables, "variables")):
        return
    if not isinstance(variables, Keys):
        raise InputError("variables must be a mapping", where=variables.where, fix="write NAME: VALUE")
    for name, value in variables.items():
        if not isinstance(value, Text):
            raise InputError(f"{name} must be text", where=value.where, fix="put the value in quotes")
        in_url = public(value) != value or re.search(r"://\S*(\?|/t/)|(?i:password=)", value)
        if in_url or (_SECRET.search(name) and value.lower() not in ("0", "1", "true", "false")):
            draft.note(name, "left out: it may be a secret; pass it with `envgen run --env NAME`")
        else:
            draft.env[name] = value
