"""What a merged profile must satisfy beyond its shape. Everything here is refused before any download."""

from __future__ import annotations

import codecs
import datetime
import os
import re

from envgen import progress
from envgen.data.devices import device_kinds
from envgen.data.platforms import platforms
from envgen.errors import InputError, did_you_mean
from envgen.profile.document import Text
from envgen.profile.merge import Tree
from envgen.profile.normalise import existing
from envgen.profile.privacy import texts_in
from envgen.profile.requirement import pip_name, requirement
from envgen.profile.specs import package_facts

MAX_VALUE = 60_000  # Docker's parser stops at lines of 65,535 bytes

_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
_IMAGE = r"[A-Za-z0-9][A-Za-z0-9._/:-]*(@sha256:[0-9a-f]{64})?"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_FOR_SH = (".py", ".ps1", ".bat", ".cmd")
_KINDS = ("import", "op", "command", "script")
_ONLY_WITH = {"framework": ("op",), "data": ("op",), "files": ("script",), "stdout": ("command", "script")}


def check_rules(tree: Tree, platform: str) -> Tree:
    """`tree` with its versions and dates in one spelling, or an InputError."""
    tree = {key: value for key, value in tree.items() if value != ""}
    for text in texts_in(tree):
        if bad := re.search("[\x00\ud800-\udfff]", text):
            raise InputError(f"U+{ord(bad[0]):04X} cannot reach a container", where=text.where, fix="remove it")
        if len(text) * 6 > MAX_VALUE and len(ascii(text)) + text.count('"') + text.count("$") > MAX_VALUE:
            fix = "put it in a file, and `copy` that"
            raise InputError(f"the text is past the limit of {MAX_VALUE:,} bytes", where=text.where, fix=fix)
    if "python" in tree:
        tree["python"] = _python(tree["python"])
    if "as_of" in tree:
        tree["as_of"] = iso_date(tree["as_of"])
    if "base" in tree:
        _match(tree["base"], _IMAGE, "an image", "write NAME, NAME:TAG or NAME@sha256:…")
    toolchain = tree.get("toolchain", {})
    _pip(tree, tree.get("pip", []) + toolchain.get("pip", []))
    for variables in (tree, toolchain, *tree.get("builds", {}).values()):
        _environment(variables.get("env", {}))
    for name in tree.get("devices", []):
        _device(name)
    for name, source in tree["sources"].items():
        _source(name, source)
    for check in tree.get("checks", []):
        _check(check, tree)
    if platforms()[platform].is_linux:
        _files(tree)
        for name, build in tree.get("builds", {}).items():
            _build(name, build, tree["sources"])
    return tree


def _match(text: Text, pattern: str, what: str, fix: str) -> None:
    if not re.fullmatch(pattern, text):
        raise InputError(f"{text!r} is not {what}", where=text.where, fix=fix)


def _absolute(path: Text) -> None:
    fix = "start it with /, and use no .. and no line break"
    _match(path, r"(?!.*/(\.\.(/|$)|\.wh\.))/[^\x00-\x1f]*", "an absolute path", fix)


def _python(text: Text) -> Text:
    version = re.sub(r"^(python\s*|py|v)?(=(?=\d[\d.*]*$))?", "", text.strip(), flags=re.IGNORECASE)
    version = re.sub(r"(?<=[<>=,|])\s+|\s+(?=[,|])", "", version)
    fix = "write a version such as 3.7.5 or 3.10, or a range in quotes such as '>=3.7,<3.8'"
    _match(
        text.saying(version),
        r"[<>=!~]*\d[\w.*]*([,|][<>=!~]+\d[\w.*]*|\|\d[\w.*]*)*([= ][\w.*]+)?",
        "a Python version",
        fix,
    )
    return text.saying(version)


def iso_date(text: Text) -> Text:
    try:
        found = re.fullmatch(r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)([T ]00:00(:00)?Z?)?", text.strip())
        if found and (len(text.strip()) >= 8):
            return text.saying(datetime.date(*map(int, found.groups()[:3])).isoformat())
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a date with the year first", where=text.where, fix="write YYYY-MM-DD")


def _pip(tree: Tree, specs: list[Text]) -> None:
    for spec in specs:
        if warning := package_facts().misleading.get(pip_name(spec)):
            progress.warn(f"{spec.where}: {warning}")
        if path := requirement(spec).path:
            existing(spec.saying(str(path)))
    indexes = [*tree.get("pip_index", {}).values(), *tree.get("extra_index_urls", []), tree.get("index_url")]
    for url in filter(None, indexes):
        _match(url, r"(https?|file)://\S+", "the URL of an index", "start it with https://")


def _environment(variables: Tree) -> None:
    for name, value in variables.items():
        _match(name, r"[A-Za-z_][A-Za-z0-9_]*", "a variable name", "use letters, digits and _")
        if re.search("[\n\r]", value):
            fix = "put it on one line (YAML's >- joins lines), or `copy` a file"
            raise InputError(
                f"{name} holds a line break, which a Dockerfile cannot express", where=value.where, fix=fix
            )
        if re.search(rf"\$\{{?{name}\b", value) and name.endswith("PATH"):
            progress.warn(f"{value.where}: ${name} stays literal text; to add to a search path, use `paths`")


def _device(name: Text) -> None:
    if name not in device_kinds():
        fix = did_you_mean(name, device_kinds()) or f"use {' or '.join(device_kinds())}"
        raise InputError(f"unknown device {name!r}", where=name.where, fix=fix)


def _files(tree: Tree) -> None:
    for name, directories in [*tree.get("paths", {}).items(), *tree.get("toolchain", {}).get("paths", {}).items()]:
        _environment({name: name})
        for directory in directories:
            _absolute(directory)
            _match(directory, "[^:]+", "one directory", "give a list, with no colons")
    for link in tree.get("links", []):
        _absolute(link["from"])
        _absolute(link["to"])
    for mount in tree.get("mounts", []):
        _match(mount, r"[/~][^:]*(:/[^:]*)?", "a mount", "write /HOST/PATH or /HOST/PATH:/CONTAINER/PATH")
    for copy in tree.get("copy", []):
        _absolute(copy["to"])
        _line_ends(copy, existing(copy["from"]), tree.get("run", []))
    for step in tree.get("run", []):
        _match(step, r"(?s).*\S.*", "a command", "remove the empty entry")


def _line_ends(copy: Tree, origin: Text, steps: list[Text]) -> None:
    """A shell reads the CR of a CRLF as part of each command, and fails in ways that do not say so."""
    paths = [os.path.join(root, name) for root, _, names in os.walk(origin) for name in names] if steps else []
    for path in [str(origin)] if os.path.isfile(origin) else paths:
        names = {os.path.basename(path), os.path.basename(copy["to"]) if path == origin else ""} - {""}
        if not os.path.isfile(path) or not any(name in step for name in names for step in steps):
            continue
        with open(path, "rb") as stream:
            head = stream.read(65536)
        shell = any(
            re.search(rf"(\b(ba|da)?sh|source|(^|\s)\.)\s+(-\w+\s+)*\S*{re.escape(name)}", step)
            for name in names
            for step in steps
        )
        mended = any(re.search(r"dos2unix|\\r", step) for step in steps)
        script = shell or (head.removeprefix(b"\xef\xbb\xbf").startswith(b"#!") and not path.endswith(".py"))
        if script and not mended:
            _refuse_windows_text(path, head, origin.where)


def _script_line_ends(script: Text) -> None:
    """A check's script with no #! line is read as text, and so may have CRLF."""
    with open(script, "rb") as stream:
        head = stream.readline(4096)
    if head.startswith((b"#!", *_BYTE_ORDER_MARKS)):
        _refuse_windows_text(script, head, script.where)


def _refuse_windows_text(path: str, head: bytes, where: object) -> None:
    if b"\r\n" in head or head.startswith(_BYTE_ORDER_MARKS):
        flaw = "has CRLF (Windows) line ends" if b"\r\n" in head else "starts with a byte order mark"
        fix = "save it as UTF-8 with LF line ends and no BOM (dos2unix does this)"
        raise InputError(f"{path} {flaw}, so the shell cannot run it", where=where, fix=fix)


def _source(name: Text, source: Tree) -> None:
    _match(name, _NAME, "a name for a source", "use letters, digits, - and _")
    given = [key for key in ("archive", "git", "path") if source.get(key)]
    if len(given) > 1 or not (given or source.get("supplied")):
        fix = "give it one of: archive, git, path, supplied"
        raise InputError(f"source {name} has {' and '.join(given) or 'no location'}", where=name.where, fix=fix)
    if source.get("path"):
        existing(source["path"])
    for url in source.get("archive", []):
        _match(url, r"(https?|file)://\S+", "a URL", "start it with https://, or use `path` for a local file")
    for url in source.get("git", []):
        _match(url, r"(https?|file|ssh|git)://\S+|[\w.][\w.-]*@[\w.-]+:\S+", "a git URL", "start it with https://")
    for key, digits in (("sha256", 64), ("commit", 40)):
        if source.get(key):
            source[key] = source[key].saying(source[key].lower())
            _match(source[key], f"[0-9a-f]{{{digits}}}", f"a full {key}", f"give all {digits} hexadecimal digits")
    for key in ("tag", "branch"):
        if source.get(key):
            _match(source[key], r"\w[\w./+@-]*", f"a git {key}", "check its spelling")
    if source.get("into"):
        _match(source["into"], rf"{_NAME}(/{_NAME})*", "a directory under /src", "give a relative path, with no ..")


def _build(name: Text, build: Tree, sources: Tree) -> None:
    _match(name, _NAME, "a name for a build", "use letters, digits, - and _")
    for source in build.get("sources", []):
        if source not in sources:
            fix = did_you_mean(source, sources) or "add it under `sources`"
            raise InputError(f"there is no source {source!r}", where=source.where, fix=fix)
    for path in build.get("patches", []) + build.get("files", []):
        existing(path)
    for path in build.get("keep", []):
        _absolute(path)
    if not build.get("keep") and not build.get("wheels"):
        raise InputError(f"build {name} keeps nothing", where=name.where, fix="give it `keep` or `wheels`")


def _check(check: Tree, tree: Tree) -> None:
    kinds = [kind for kind in _KINDS if check.get(kind)]
    where = next((key.where for key in [*check, *tree] if key in check or key == "checks"), None)
    if len(kinds) != 1:
        cause = f"a check has {' and '.join(kinds) or 'nothing to run'}"
        raise InputError(cause, where=where, fix=f"give each check one of: {', '.join(_KINDS)}")
    for key, allowed in _ONLY_WITH.items():
        if key in check and kinds[0] not in allowed:
            raise InputError(f"`{key}` does not apply to `{kinds[0]}`", where=where, fix=f"use it with {allowed[0]}")
    if "import" in check:
        _match(check["import"], r"[^\W\d]\w*(\.\w+)*", "a module", "give one module to a check")
    if "op" in check:
        _operator(check)
    if check.get("needs") in ("", "cpu"):
        del check["needs"]
    if "needs" in check:
        _device(check["needs"])
    for path in filter(None, [check.get("script"), check.get("data"), *check.get("files", [])]):
        existing(path)
    if (script := check.get("script")) and os.path.isfile(script) and not script.lower().endswith(_NOT_FOR_SH):
        _script_line_ends(script)
    try:
        re.compile(check.get("stdout", ""))
    except (re.error, RecursionError, OverflowError) as error:
        fix = "put \\ before a character that should stand for itself"
        raise InputError(f"stdout is not a regular expression: {error}", where=check["stdout"].where, fix=fix) from None


def _operator(check: Tree) -> None:
    from envgen.data.frameworks import frameworks

    op, name = check["op"], check.get("framework")
    if name not in frameworks():
        fix = did_you_mean(name or "", frameworks()) or f"set `framework` to one of: {', '.join(frameworks())}"
        cause = f"unknown framework {name!r}" if name else f"op {op} has no framework"
        raise InputError(cause, where=(name or op).where, fix=fix)
    if op not in (ops := frameworks()[name].ops):
        fix = did_you_mean(op, ops) or f"use one of: {', '.join(ops)}; or write a `script` check"
        raise InputError(f"there is no op {op!r} for {name}", where=op.where, fix=fix)
