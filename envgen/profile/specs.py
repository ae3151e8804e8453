"""Package specifications: their names, and the forms that each ecosystem accepts."""

from __future__ import annotations

import re
from functools import cache

from envgen.data.tables import load_table
from envgen.errors import InputError
from envgen.profile.document import Text
from envgen.profile.keys import Record
from envgen.text.urls import file_name

_APT = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9.+:~*-]+)?")
_CONDA = re.compile(r"(?:conda-forge::)?([A-Za-z0-9_][A-Za-z0-9_.-]*)\s*($|[\s=<>!~\[][^\n]*)")
_PLAIN_PIP = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*((==|>=|<=|<|>|!=)[0-9]+(\.[0-9]+)*)?")
_HASH = re.compile(r"\s+--hash[=\s]\s*(\S+)")
_URL_HASH = re.compile(r"#(?:.*&)?(md5|sha1|sha224|sha256|sha384|sha512)=([^&]*)")
_WHEEL = re.compile(r"([^-]+)-([^-]+)-.+\.whl")
_SDIST = re.compile(r"(.+)-(\d[^-]*)\.(?:zip|tgz|tar\.(?:gz|bz2|xz))")
_SOURCE_FIX = "put the code under `sources`, and build its wheel under `builds`"


class PackageFacts(Record, frozen=True, kw_only=True):
    misleading: dict[str, str]
    local_versions: dict[str, dict[str, str]]
    conda_to_pypi: dict[str, str]


@cache
def package_facts() -> PackageFacts:
    return load_table("packages", PackageFacts)


def pip_name(spec: str) -> str:
    """The project that a requirement names, as pip compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^A-Za-z0-9._-]", spec, maxsplit=1)[0]).lower()


def conda_name(spec: str) -> str:
    return re.split(r"[\s=<>!~\[]", spec.rpartition("::")[2], maxsplit=1)[0].lower()


def pypi_name(conda_package: str) -> str:
    """What pip calls the distribution in a conda package."""
    return package_facts().conda_to_pypi.get(conda_package, pip_name(conda_package))


def apt_name(spec: str) -> str:
    return spec.partition("=")[0]


def split_hashes(spec: str) -> tuple[str, list[str]]:
    """A requirement without its `--hash` options, and their values."""
    return _HASH.sub("", spec), _HASH.findall(spec)


def pip_location(spec: str) -> str | None:
    """The URL or path in `name @ location`."""
    found = re.fullmatch(r"[^@;]+@ (.+?)( ; .*)?", split_hashes(spec)[0])
    return found[1] if found else None


def distribution_of(file: str) -> tuple[str, str] | None:
    """The project and the version in the name of a wheel or an sdist."""
    found = _WHEEL.fullmatch(file) or _SDIST.fullmatch(file)
    return (pip_name(found[1]), found[2]) if found else None


def pinned_version(spec: str) -> str | None:
    """The one version that a requirement allows, by == or by naming a file."""
    if location := pip_location(spec):
        found = distribution_of(file_name(location))
        return found[1] if found else None
    exact = re.search(r"===?([\w.!+-]+)(?=$|[,)])", split_hashes(spec)[0].partition(";")[0].strip())
    return exact[1] if exact else None


def marker_of(spec: str) -> str:
    """The condition after a requirement's semicolon, if any."""
    return split_hashes(spec)[0].partition(" ; " if pip_location(spec) else ";")[2].strip()


def hashes_in_url(spec: str) -> list[str]:
    """What `#sha256=…` in a requirement's URL states, spelt as the values of --hash are."""
    found = _URL_HASH.search(pip_location(spec) or "")
    return [f"{found[1]}:{found[2].lower()}"] if found else []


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
    name, equals, version = (part.strip() for part in spec.replace("==", "=").partition("="))
    cleaned = f"{name.lower()}{equals}{version}"
    if not _APT.fullmatch(cleaned):
        fix = "write NAME or NAME=VERSION, one package to an entry"
        raise InputError(f"{spec!r} is not a Debian package", where=spec.where, fix=fix)
    return spec.saying(cleaned)


def clean_conda(spec: Text) -> Text:
    found = _CONDA.fullmatch(spec)
    if "::" in spec and not found:
        fix = "drop the channel if conda-forge has the package, or take it from pip"
        raise InputError(f"{spec!r} names a channel other than conda-forge", where=spec.where, fix=fix)
    if not found:
        raise InputError(f"{spec!r} is not a conda package", where=spec.where, fix="write NAME or NAME=VERSION")
    return spec.saying(found[1].lower() + spec[found.end(1) :])


def clean_pip(spec: Text) -> Text:
    """The requirement in one spelling. A wheel's URL or path becomes `name @ location`."""
    if _PLAIN_PIP.fullmatch(spec) and not spec.endswith((".whl", ".zip", ".tar.gz")):
        return spec  # most are, and the full parser is slow to import
    from packaging.requirements import InvalidRequirement, Requirement

    text, hashes = split_hashes(spec)
    if re.search(r"(^|@\s*)(git|hg|svn|bzr)\+|^-e\b|^--editable\b|^\.\.?/?(\[.*)?$", text):
        raise InputError(f"{spec!r} is a source tree, which pip cannot lock by hash", where=spec.where, fix=_SOURCE_FIX)
    options = "".join(f" --hash={value.lower()}" for value in hashes)
    direct = re.fullmatch(
        r"(?:([\w.-]+(?:\[[^]]*\])?)\s*@\s*)?(.+?\.(?:whl|zip|tar\.gz)(?:[#?]\S*)?)(?:\s*;\s*(.*))?", text
    )
    if direct:
        name = direct[1] or re.split(r"-(?=\d)", file_name(direct[2]), maxsplit=1)[0]
        return spec.saying(f"{name} @ {direct[2]}{f' ; {direct[3]}' if direct[3] else ''}{options}")
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        fix = "write it as pip does, such as numpy==1.18.5 or 'numpy>=1.18,<2', one package to an entry"
        cause = f"{spec!r} is not a pip requirement: {str(error).splitlines()[0].lower()}"
        raise InputError(cause, where=spec.where, fix=fix) from None
    if requirement.url:
        raise InputError(f"{spec!r} names neither a wheel nor an sdist", where=spec.where, fix=_SOURCE_FIX)
    bounds = re.sub(r"\s+", "", text.partition(";")[0])
    return spec.saying(bounds + (f"; {requirement.marker}" if requirement.marker else "") + options)
