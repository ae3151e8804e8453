"""What a merged profile must satisfy beyond its shape. Everything here is refused before any download."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress

from envgen import progress
from envgen.data.devices import device_kinds
from envgen.data.platforms import platforms
from envgen.errors import InputError, did_you_mean
from envgen.profile.check_packages import refuse_all_but_wheels
from envgen.profile.data import check_copy
from envgen.profile.document import Text
from envgen.profile.keys import CHECK_KINDS
from envgen.profile.labels import check_labels
from envgen.profile.line_ends import check_copied_scripts, check_script
from envgen.profile.merge import LOCATION_KEYS, Tree
from envgen.profile.normalise import existing
from envgen.profile.privacy import texts_in
from envgen.profile.requirement import pip_name, requirement
from envgen.profile.running import check_entrypoint, check_mount, check_tasks, clean_user
from envgen.profile.specs import package_facts
from envgen.profile.trees import check_trees
from envgen.text.credentials import public
from envgen.text.urls import is_url

MAX_VALUE = 60_000  # Docker's parser stops at lines of 65,535 bytes

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
_IMAGE = r"[A-Za-z0-9][A-Za-z0-9._/:-]*(@sha256:[0-9a-f]{64})?"
_URL = r"(https?|file)://\S+"
_REFERER = r"https?://[A-Za-z0-9._~:/%-]+"  # which leaves no room for a login or a query's token
_GIT_URL = r"""(?x)
      (https?|file|ssh|git)://\S+
    | [\w.][\w.-]* @ [\w.-]+ : \S+  # user@host:path
"""
_ABSOLUTE_PATH = r"""(?x)
    (?! .*/ (\.\.(/|$) | \.wh\.) )  # no .., and no name that marks a deleted file in a layer
    /[^\x00-\x1f]*
"""
_PYTHON_VERSION = r"""(?x)
    [<>=!~]* \d[\w.*]*
    ( [,|] [<>=!~]+ \d[\w.*]* | \| \d[\w.*]* )*  # more bounds, or other versions
    ( [= ] [\w.*]+ )?                            # a build string
"""
_BEFORE_PYTHON_VERSION = re.compile(r"^(python\s*|py|v)?(=(?=\d[\d.*]*$))?", re.IGNORECASE)  # python 3.7, v3.7, =3.7
_SPACE_IN_BOUNDS = re.compile(r"(?<=[<>=,|])\s+|\s+(?=[,|])")
_DATE = re.compile(r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)(?:[T ]00:00(?::00)?Z?)?")  # perhaps with midnight
_LONGEST_ESCAPE = len(r"\u0000")
_ONLY_WITH = {
    **dict.fromkeys(("framework", "data", "reference", "inputs"), ("op",)),
    "files": ("script", "op"),
    "stdout": ("command", "script"),
}


def check_rules(tree: Tree, platform: str) -> Tree:
    """`tree` with its versions and dates in one spelling, or an InputError."""
    tree = {key: value for key, value in tree.items() if value != ""}
    for text in texts_in(tree):
        _check_text(text)
    if "python" in tree:
        tree["python"] = _python_version(tree["python"])
    if "as_of" in tree:
        tree["as_of"] = iso_date(tree["as_of"])
    if "cuda" in tree:
        _require(tree["cuda"], r"\d+(\.\d+){0,2}", "a CUDA version", "write one such as 11.8")
    if "cpu_level" in tree:
        _require(tree["cpu_level"], "[1-4]", "an x86-64 level", "write 1, 2, 3 or 4")
    if "base" in tree:
        _require(tree["base"], _IMAGE, "an image", "write NAME, NAME:TAG or NAME@sha256:…")
    toolchain = tree.get("toolchain", {})
    for specs in () if tree.get("channels") else (tree.get("conda", []), toolchain.get("conda", [])):
        specs[:] = [spec.saying(spec.removeprefix("conda-forge::")) for spec in specs]  # it comes first anyway
    _check_pip(tree, tree.get("pip", []) + toolchain.get("pip", []))
    check_trees(tree)
    refuse_all_but_wheels(tree.get("check_packages", []))
    for variables in (tree, toolchain, *tree.get("builds", {}).values()):
        _check_environment(variables.get("env", {}))
    for name in tree.get("devices", []):
        _check_device(name)
    for name, source in tree["sources"].items():
        _check_source(name, source)
    for check in tree.get("checks", []):
        _check_entry_of_checks(check, tree)
    for copy in tree.get("copy", []):
        check_copy(copy)
    check_tasks(tree.get("tasks", {}))
    check_entrypoint(tree.get("entrypoint", []))
    check_labels(tree.get("labels", {}))
    if "user" in tree:
        tree["user"] = clean_user(tree["user"], is_linux=platforms()[platform].is_linux)
    if platforms()[platform].is_linux:
        _check_paths_and_steps(tree)
        for name, build in tree.get("builds", {}).items():
            _check_build(name, build, tree["sources"])
    return tree


def _check_text(text: Text) -> None:
    """Refuse what no Dockerfile can hold."""
    if bad := re.search("[\x00\ud800-\udfff]", text):
        raise InputError(f"U+{ord(bad[0]):04X} cannot reach a container", where=text.where, fix="remove it")
    if len(text) * _LONGEST_ESCAPE <= MAX_VALUE:
        return
    quoted_length = len(ascii(text)) + text.count('"') + text.count("$")
    if quoted_length > MAX_VALUE:
        fix = "put it in a file, and `copy` that"
        raise InputError(f"the text is past the limit of {MAX_VALUE:,} bytes", where=text.where, fix=fix)


def _require(text: Text, pattern: str, what: str, fix: str) -> None:
    """Refuse `text`, as not being `what`, unless all of it matches."""
    if not re.fullmatch(pattern, text):
        raise InputError(f"{text!r} is not {what}", where=text.where, fix=fix)


def _check_absolute(path: Text) -> None:
    _require(path, _ABSOLUTE_PATH, "an absolute path", "start it with /, and use no .. and no line break")


def _python_version(text: Text) -> Text:
    """The value of `python` as conda writes a version or a range."""
    bare = _BEFORE_PYTHON_VERSION.sub("", text.strip())
    version = text.saying(_SPACE_IN_BOUNDS.sub("", bare))
    fix = "write a version such as 3.7.5 or 3.10, or a range in quotes such as '>=3.7,<3.8'"
    _require(version, _PYTHON_VERSION, "a Python version", fix)
    return version


def iso_date(text: Text) -> Text:
    """A date that was written with the year first, as YYYY-MM-DD."""
    written = text.strip()
    found = _DATE.fullmatch(written)
    if found and len(written) >= len("YYYYMMDD"):  # 2020111 could be in January or in November
        year, month, day = map(int, found.groups())
        with suppress(ValueError):
            return text.saying(datetime.date(year, month, day).isoformat())
    raise InputError(f"{text!r} is not a date with the year first", where=text.where, fix="write YYYY-MM-DD")


def _check_pip(tree: Tree, specs: list[Text]) -> None:
    for spec in specs:
        if warning := package_facts().misleading.get(pip_name(spec)):
            progress.warn(f"{spec.where}: {warning}")
        if path := requirement(spec).path:
            existing(spec.saying(str(path)))
    indexes = [*tree.get("pip_index", {}).values(), *tree.get("extra_index_urls", []), tree.get("index_url")]
    for url in filter(None, indexes):
        _require(url, _URL, "the URL of an index", "start it with https://")


def _check_environment(variables: Tree) -> None:
    for name, value in variables.items():
        _require(name, r"[A-Za-z_][A-Za-z0-9_]*", "a variable name", "use letters, digits and _")
        if re.search("[\n\r]", value):
            fix = "put it on one line (YAML's >- joins lines), or `copy` a file"
            raise InputError(
                f"{name} holds a line break, which a Dockerfile cannot express", where=value.where, fix=fix
            )
        if re.search(rf"\$\{{?{name}\b", value) and name.endswith("PATH"):
            progress.warn(f"{value.where}: ${name} stays literal text; to add to a search path, use `paths`")


def _check_device(name: Text) -> None:
    if name not in device_kinds():
        fix = did_you_mean(name, device_kinds()) or f"use {' or '.join(device_kinds())}"
        raise InputError(f"unknown device {name!r}", where=name.where, fix=fix)


def _check_paths_and_steps(tree: Tree) -> None:
    for name, directories in [*tree.get("paths", {}).items(), *tree.get("toolchain", {}).get("paths", {}).items()]:
        _check_environment({name: name})
        for directory in directories:
            _check_absolute(directory)
            _require(directory, "[^:]+", "one directory", "give a list, with no colons")
    for link in tree.get("links", []):
        _check_absolute(link["from"])
        _check_absolute(link["to"])
    for mount in tree.get("mounts", []):
        check_mount(mount)
    if "workdir" in tree:
        _check_absolute(tree["workdir"])
    for copy in tree.get("copy", []):
        _check_absolute(copy["to"])
        if not is_url(copy["from"]):
            check_copied_scripts(existing(copy["from"]), copy["to"], tree.get("run", []))
    for step in tree.get("run", []):
        _require(step, r"(?s).*\S.*", "a command", "remove the empty entry")


def _check_source(name: Text, source: Tree) -> None:
    _require(name, _NAME, "a name for a source", "use letters, digits, - and _")
    given = [key for key in LOCATION_KEYS if source.get(key)]
    if len(given) > 1 or not (given or source.get("supplied")):
        fix = "give it one of: archive, git, path, supplied"
        raise InputError(f"source {name} has {' and '.join(given) or 'no location'}", where=name.where, fix=fix)
    if source.get("path"):
        existing(source["path"])
    for url in source.get("archive", []):
        _require(url, _URL, "a URL", "start it with https://, or use `path` for a local file")
    for url in source.get("git", []):
        _require(url, _GIT_URL, "a git URL", "start it with https://")
    if referer := source.get("referer"):
        _check_referer(referer)
    for key, digits in (("sha256", 64), ("commit", 40)):
        if source.get(key):
            source[key] = source[key].saying(source[key].lower())
            _require(source[key], f"[0-9a-f]{{{digits}}}", f"a full {key}", f"give all {digits} hexadecimal digits")
    for key in ("tag", "branch"):
        if source.get(key):
            _require(source[key], r"\w[\w./+@-]*", f"a git {key}", "check its spelling")
    if source.get("into"):
        _require(source["into"], rf"{_NAME}(/{_NAME})*", "a directory under /src", "give a relative path, with no ..")


def _check_referer(referer: Text) -> None:
    if not re.fullmatch(_REFERER, referer) or public(referer) != referer:
        fix = "write the address of a page, such as https://example.com/, with no login, token or query"
        raise InputError("`referer` is not a plain URL", where=referer.where, fix=fix)


def _check_build(name: Text, build: Tree, sources: Tree) -> None:
    _require(name, _NAME, "a name for a build", "use letters, digits, - and _")
    for source in build.get("sources", []):
        if source not in sources:
            fix = did_you_mean(source, sources) or "add it under `sources`"
            raise InputError(f"there is no source {source!r}", where=source.where, fix=fix)
    for path in build.get("patches", []) + build.get("files", []):
        existing(path)
    for path in build.get("keep", []):
        _check_absolute(path)
    if not build.get("keep") and not build.get("wheels"):
        raise InputError(f"build {name} keeps nothing", where=name.where, fix="give it `keep` or `wheels`")


def _check_entry_of_checks(check: Tree, tree: Tree) -> None:
    kinds = [kind for kind in CHECK_KINDS if check.get(kind)]
    keys = list(check) or [key for key in tree if key == "checks"]  # an empty check has no line of its own
    where = keys[0].where
    if len(kinds) != 1:
        cause = f"a check has {' and '.join(kinds) or 'nothing to run'}"
        raise InputError(cause, where=where, fix=f"give each check one of: {', '.join(CHECK_KINDS)}")
    for key, allowed in _ONLY_WITH.items():
        if key in check and kinds[0] not in allowed:
            raise InputError(f"`{key}` does not apply to `{kinds[0]}`", where=where, fix=f"use it with {allowed[0]}")
    if "import" in check:
        _require(check["import"], r"[^\W\d]\w*(\.\w+)*", "a module", "give one module to a check")
    if "op" in check:
        from envgen.profile.operators import check_operator

        check_operator(check)
    # Where `needs: cpu` changes nothing, it leaves no trace in the image's hash.
    keeps_to_cpu = check.get("needs") == "cpu" and check.get("reference") and tree.get("devices")
    if check.get("needs") in ("", "cpu") and not keeps_to_cpu:
        del check["needs"]
    if check.get("needs", "cpu") != "cpu":
        _check_device(check["needs"])
    for path in filter(None, [check.get("script"), check.get("data"), *check.get("files", [])]):
        existing(path)
    if check.get("script"):
        check_script(check["script"])
    try:
        re.compile(check.get("stdout", ""))
    except (re.error, RecursionError, OverflowError) as error:
        fix = "put \\ before a character that should stand for itself"
        raise InputError(f"stdout is not a regular expression: {error}", where=check["stdout"].where, fix=fix) from None
