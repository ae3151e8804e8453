"""Package specifications: their names, and the forms that each ecosystem accepts."""

from __future__ import annotations

import re
from functools import cache

from envgen.data.tables import load_table
from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.profile.keys import Record
from envgen.profile.requirement import Requirement, pip_name, requirement
from envgen.profile.trees import clean_tree, egg_of
from envgen.text.urls import file_name

_APT = re.compile(
    r"[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?"  # the name, and any architecture
    r"(=[A-Za-z0-9.+:~*-]+"  # one version, or a pattern
    r"|>=([0-9]+:)?[0-9][A-Za-z0-9.+~-]*(?<!-))?"  # or a floor
)
_APT_PARTS = re.compile(
    r"(?P<name>[^\s(<>=!~]+)\s*(?P<open>\()?\s*(?P<operator>[<>=!~]+)\s*(?P<version>.*?)\s*(?(open)\))"
)
_CONDA = re.compile(
    r"(?:(?P<channel>\w[\w.-]*(?:/\w[\w.-]*)*?)(?:/(?:linux-\w+|noarch))?::)?"
    r"(?P<name>[A-Za-z0-9_][A-Za-z0-9_.-]*)"
    r"\s*($|[\s=<>!~\[][^\n]*)"  # any version and build
)
_PLAIN_PIP = re.compile(
    r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*"  # the name
    r"((==|>=|<=|<|>|!=)[0-9]+(\.[0-9]+)*)?"  # at most one bound
)
_PIP_FILE = re.compile(
    r"(?:(?P<name>[\w.-]+(?:\[[^]]*\])?)\s*@\s*)?"
    r"(?P<location>.+?\.(?:whl|zip|tar\.gz)(?:[#?]\S*)?)"
    r"(?:\s*;\s*(?P<marker>.*))?"
)
_SOURCE_FIX = "give the URL of a .whl, .zip or .tar.gz; or for a repository, write git+URL"


class PackageFacts(Record, frozen=True, kw_only=True):
    """data/packages.yaml, which explains the fields."""

    misleading: dict[str, str]
    local_versions: dict[str, dict[str, str]]
    conda_to_pypi: dict[str, str]


@cache
def package_facts() -> PackageFacts:
    return load_table("packages", PackageFacts)


def publisher_index(wanted: Requirement) -> str | None:
    """The index of whoever publishes a build such as +cu118, if the table knows it."""
    if not wanted.local_build:
        return None
    for pattern, url in package_facts().local_versions.get(wanted.name, {}).items():
        if re.fullmatch(pattern, wanted.local_build):
            return url.format(local=wanted.local_build)
    return None


def conda_name(spec: str) -> str:
    """The package that a conda specification names."""
    return re.split(r"[\s=<>!~\[]", spec.rpartition("::")[2], maxsplit=1)[0].lower()


def pypi_name(conda_package: str) -> str:
    """What pip calls the distribution in a conda package."""
    return package_facts().conda_to_pypi.get(conda_package, pip_name(conda_package))


def apt_name(spec: str) -> str:
    """The package that a Debian specification names, with its architecture if it has one."""
    return re.split(r"[\s(<>=]", spec.strip(), maxsplit=1)[0]


def apt_floor(spec: str) -> str:
    """The least version that a clean Debian specification allows. Empty unless it is NAME>=VERSION."""
    return spec.partition(">=")[2]


def python_spec(version: str) -> str:
    """The conda specification for a profile's `python`. A bare 3.7 means 3.7.*."""
    return f"python={version}" if re.fullmatch(r"[\w.*]+", version) else f"python {version}"


def rejoin(specs: list[Text]) -> list[Text]:
    """Mend `[numpy>=1.18,<2]`, which YAML cuts at the comma."""
    joined: list[Text] = []
    for spec in specs:
        if joined and re.match(r"[<>=!~]", spec) and spec.where == joined[-1].where:
            joined[-1] = spec.saying(f"{joined[-1]},{spec}")
        elif spec.strip():
            joined.append(spec.saying(spec.strip()))
    return joined


def clean_apt(spec: Text) -> Text:
    """A Debian package, checked, as NAME, NAME=VERSION or NAME>=VERSION. Debian's `NAME (>= VERSION)` is read too."""
    cleaned = spec.strip().lower()
    if parts := _APT_PARTS.fullmatch(spec.strip()):
        name, operator, version = parts["name"].lower(), parts["operator"].replace("==", "="), parts["version"]
        if operator not in ("=", ">=") or "," in version:
            fix = f"write {name}>=VERSION for that version or a later one, or {name}=VERSION, which may end in *"
            raise InputError(f"{spec!r} is neither a floor nor one version", where=spec.where, fix=fix)
        cleaned = f"{name}{operator}{version}"
    if not _APT.fullmatch(cleaned):
        fix = "write NAME, NAME=VERSION or NAME>=VERSION, one package to an entry"
        raise InputError(f"{spec!r} is not a Debian package", where=spec.where, fix=fix)
    return spec.saying(cleaned)


def clean_conda(spec: Text) -> Text:
    """A conda package, checked, and with its name in lower case."""
    found = _CONDA.fullmatch(spec)
    if "::" in spec and not found:
        fix = "list a URL or a directory under `channels`, and write its last part before the ::"
        raise InputError(f"{spec!r} is not CHANNEL::NAME", where=spec.where, fix=fix)
    if not found:
        raise InputError(f"{spec!r} is not a conda package", where=spec.where, fix="write NAME or NAME=VERSION")
    channel = f"{found['channel']}::" if found["channel"] else ""
    return spec.saying(channel + found["name"].lower() + spec[found.end("name") :])


def clean_pip(spec: Text) -> Text:
    """The requirement in one spelling. A wheel's URL or path becomes `name @ location`."""
    if _PLAIN_PIP.fullmatch(spec) and not spec.endswith((".whl", ".zip", ".tar.gz")):
        return spec  # most are, and the full parser is slow to import
    written = requirement(spec)
    if written.is_source_tree:
        return clean_tree(spec)
    if spec.startswith(("-e", "--editable")):
        raise InputError(f"{spec!r} is neither a directory nor a git URL", where=spec.where, fix="drop the -e")
    options = "".join(f" --hash={value.lower()}" for value in written.hashes)
    if file := _PIP_FILE.fullmatch(written.bare):
        in_file_name = re.split(r"-(?=\d)", file_name(file["location"]), maxsplit=1)[0]
        name = file["name"] or egg_of(file["location"]) or in_file_name
        marker = f" ; {file['marker']}" if file["marker"] else ""
        return spec.saying(f"{name} @ {file['location']}{marker}{options}")
    return spec.saying(_from_an_index(spec, written.bare) + options)


def _from_an_index(spec: Text, text: str) -> str:
    """`text`, which is `spec` without its hashes, checked and in one spelling."""
    from packaging.requirements import InvalidRequirement, Requirement

    from envgen.profile.pip_loose import repaired_in_full

    try:
        parsed = Requirement(text)
    except InvalidRequirement as error:
        if respelt := repaired_in_full(text):
            return _from_an_index(spec, respelt)
        fix = "write it as pip does, such as numpy==1.18.5 or 'numpy>=1.18,<2', one package to an entry"
        cause = f"{spec!r} is not a pip requirement: {str(error).splitlines()[0].lower()}"
        raise InputError(cause, where=spec.where, fix=fix) from None
    if parsed.url:
        raise InputError(f"{spec!r} names neither a wheel nor an sdist", where=spec.where, fix=_SOURCE_FIX)
    name_and_bounds = re.sub(r"\s+", "", text.partition(";")[0])
    return f"{name_and_bounds}; {parsed.marker}" if parsed.marker else name_and_bounds
