"""What is really installed in a target. Nothing here comes from a lock or a label that an image carries."""

from __future__ import annotations

import os
from typing import Any

import msgspec
from msgspec import Struct

from envgen.data.paths import PROBES
from envgen.errors import EnvgenError
from envgen.files.archives import bytes_entry, directory
from envgen.verify.target import NOT_FOUND, PYTHON, Process, Target, new_mark

_TIMEOUT = 300  # seconds
_FOLDER = "contents"

# Both use only the shell's builtins. The first prints the records of each conda environment on PATH.
_LIST_CONDA = """
IFS=:
for folder in $PATH; do
    for record in "${folder%/bin}"/conda-meta/*.json; do
        if [ -f "$record" ]; then printf '%s\\n' "$record"; fi
    done
done
"""
_LIST_DEBIAN = """
for file in /var/lib/dpkg/status /var/lib/dpkg/status.d/*; do
    [ -f "$file" ] || continue
    while IFS= read -r line || [ -n "$line" ]; do
        case $line in
            Package:*) printf '\\n%s\\n' "$line" ;;
            Status:* | Version:* | Architecture:* | Priority:* | Essential:*) printf '%s\\n' "$line" ;;
            Provides:* | Depends:* | Pre-Depends:*) printf '%s\\n' "$line" ;;
        esac
    done < "$file" || exit
done
"""


class UnreadableError(EnvgenError):
    """The target could not say what it has. `output` is the end of what it printed."""

    output = ""


class Distribution(Struct, frozen=True):
    """One installed copy of a Python package."""

    version: str
    metadata: str
    """The path of its .dist-info or .egg-info."""
    requires: tuple[str, ...]
    shadow: str
    """A file with no metadata that Python imports in its place, if there is one."""
    is_bundled: bool = False
    """Whether it came inside Python itself, or inside another distribution."""
    conda_package: str | None = None
    """The conda package whose files include its metadata."""


class CondaRecord(Struct, frozen=True, kw_only=True):
    """What conda-meta says of one package, and how much of that is still there."""

    name: str
    version: str
    build: str
    prefix: str
    build_number: int = 0
    has_files: bool = True
    has_modules: bool = False
    importable: bool = False
    """Whether its modules are there, and on the interpreter's path."""
    metadata: tuple[str, ...] = ()
    """The names of the .dist-info and .egg-info that it installed."""

    def installed(self, distribution: Distribution) -> bool:
        """Whether `distribution` is this package's own, and not one that pip has put in its place."""
        path = distribution.metadata.replace("\\", "/")
        return path.rpartition("/")[2] in self.metadata and distribution.metadata.startswith(self.prefix)


class DebianPackage(Struct, frozen=True):
    name: str
    version: str
    provides: str
    depends: str
    pre_depends: str = ""
    is_required: bool = False
    """Whether Debian puts it on every system."""


class Inventory(Struct, frozen=True, kw_only=True):
    executable: str | None = None
    """The interpreter; None in an image that has none."""
    prefix: str | None = None
    """The directory of its environment."""
    markers: dict[str, str] = {}
    """What the marker of a pip requirement sees in that interpreter."""
    distributions: dict[str, tuple[Distribution, ...]] = {}
    """The copy that Python would import; several only where nothing tells them apart."""
    conda: dict[str, CondaRecord] = {}
    debian: dict[str, DebianPackage] = {}
    foreign_debian: dict[str, DebianPackage] = {}
    """Those for another architecture than the system's, as NAME:ARCHITECTURE."""
    unconfigured_debian: dict[str, DebianPackage] = {}
    """Those that are only unpacked. They meet nothing that a profile asks for, but their files are there."""

    @property
    def all_debian(self) -> dict[str, DebianPackage]:
        return self.debian | self.foreign_debian | self.unconfigured_debian

    @property
    def python(self) -> str | None:
        return self.markers.get("python_full_version")


def take_inventory(target: Target, *, is_image: bool) -> Inventory:
    """What the target has. On the host, only the interpreter's own environment counts, not all of PATH."""
    if not is_image:
        return _ask_python(target, []) or Inventory()
    debian = target.start(["/bin/sh", "-c", _LIST_DEBIAN], None, {})
    records = _output(target.start(["/bin/sh", "-c", _LIST_CONDA], None, {})).splitlines()
    prefixes = list(dict.fromkeys(path.rpartition("/conda-meta/")[0] for path in records))
    found = _ask_python(target, prefixes) or Inventory(conda=_records_by_file_name(records))
    return with_debian(found, _output(debian))


def _ask_python(target: Target, prefixes: list[str]) -> Inventory | None:
    """None if there is no Python to ask."""
    source = (PROBES / "installed.py").read_bytes()
    mark = new_mark()
    target.put([(directory(_FOLDER), None), bytes_entry(f"{_FOLDER}/installed.py", source)])
    process = target.start([PYTHON, "-B", "installed.py", mark, *prefixes], _FOLDER, {})
    answer: dict[str, Any] | None = process.next_result(mark, _TIMEOUT)
    if answer is not None:
        return msgspec.convert(answer, Inventory)
    if process.exit_code == NOT_FOUND and target.lacks_python():  # and not one that lacks a library
        return None
    raise _unreadable(process)


def _output(process: Process) -> str:
    process.finish(_TIMEOUT)
    if process.failure:
        raise _unreadable(process)
    return process.stdout


def _unreadable(process: Process) -> UnreadableError:
    last_line = process.tail.splitlines()[-1:]
    error = UnreadableError(": ".join([process.failure or "Python ended early", *last_line]))
    error.output = process.tail
    return error


def _records_by_file_name(paths: list[str]) -> dict[str, CondaRecord]:
    """With no Python to read them, the names of the records say enough: NAME-VERSION-BUILD.json."""
    records: dict[str, CondaRecord] = {}
    for path in paths:
        prefix, _, file = path.rpartition("/conda-meta/")
        if file.count("-") >= 2:
            name, version, build = os.path.splitext(file)[0].rsplit("-", 2)
            number = build.rpartition("_")[2]
            build_number = int(number) if number.isdecimal() else 0
            record = CondaRecord(name=name, version=version, build=build, build_number=build_number, prefix=prefix)
            records.setdefault(name, record)
    return records


def with_debian(inventory: Inventory, status: str) -> Inventory:
    """`inventory` with the packages in dpkg's status. The system's own architecture is dpkg's."""
    from envgen.debian.index import present_debs

    debs = present_debs(status.encode())
    own_architecture = next((deb.fields.get("Architecture") for deb in debs if deb.name == "dpkg"), None)
    native, foreign, unconfigured = {}, {}, {}
    for deb in debs:
        package = DebianPackage(
            name=deb.name,
            version=deb.version,
            provides=deb.fields.get("Provides", ""),
            depends=deb.fields.get("Depends", ""),
            pre_depends=deb.fields.get("Pre-Depends", ""),
            is_required=deb.fields.get("Priority") == "required" or deb.fields.get("Essential") == "yes",
        )
        architecture = deb.fields.get("Architecture", "all")
        if own_architecture is not None and architecture not in ("all", own_architecture):
            foreign[f"{deb.name}:{architecture}"] = package
        elif deb.is_configured:
            native[deb.name] = package
        else:
            unconfigured[deb.name] = package
    return msgspec.structs.replace(inventory, debian=native, foreign_debian=foreign, unconfigured_debian=unconfigured)
