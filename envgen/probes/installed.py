"""Prints what this interpreter has: its version, its distributions and the records of its conda environment.

It imports none of them, and judges nothing. It is run as a script, on Python 2.7 too, so types are in comments.
"""

import base64
import csv
import hashlib
import json
import os
import platform
import re
import sys
import zipfile

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MODULE_ENDINGS = (".py", ".pyc", ".so", ".pyd")
METADATA_ENDINGS = (".dist-info", ".egg-info")
HOLDS_METADATA = re.compile(r".*?\.(dist-info|egg-info|egg)(?=[/\\]|$)")
STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))


def read_text(path):
    # type: (str) -> str
    """A file's text, from a directory or a zipped egg; empty if it cannot be read."""
    try:
        archive, separator, member = path.partition(".egg" + os.sep)
        if separator and os.path.isfile(archive + ".egg"):
            with zipfile.ZipFile(archive + ".egg") as egg:
                data = egg.read(member.replace(os.sep, "/"))
        else:
            with open(path, "rb") as stream:
                data = stream.read()
    except Exception:
        return ""
    return data.decode("utf-8", "replace") if sys.version_info[0] > 2 else str(data)


def list_directory(path):
    # type: (str) -> list[str]
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def holds_module(folder, name):
    # type: (str, str) -> bool
    return any(file.startswith(name + ".") and file.endswith(MODULE_ENDINGS) for file in list_directory(folder))


def search_path():
    # type: () -> list[str]
    folders = []  # type: list[str]
    for folder in map(os.path.realpath, sys.path):
        if folder not in folders:
            folders.append(folder)
    return folders


class Copy:
    """One installed copy of a distribution, whose modules are in `folder`."""

    def __init__(self, folder, metadata):
        # type: (str, str) -> None
        self.folder = folder
        self.metadata = metadata
        self.place = os.path.realpath(folder if folder.endswith(".egg") else metadata)
        text = self.read("METADATA") or self.read("PKG-INFO") or read_text(metadata)
        self.headers = re.split(r"\r?\n\r?\n", text)[0]
        self.name = re.sub(r"[-_.]+", "-", self.header("Name")).lower()
        self.version = self.header("Version")
        lines = self.read("RECORD").replace("\0", "").splitlines()
        try:
            self.files = [row for row in csv.reader(lines) if row]
        except csv.Error:
            self.files = []

    def read(self, name):
        # type: (str) -> str
        return read_text(os.path.join(self.metadata, name))

    def values(self, name):
        # type: (str) -> list[str]
        unfolded = re.sub(r"\r?\n[ \t]+", " ", self.headers)
        return [value.strip() for value in re.findall("(?im)^" + name + ":(.*)$", unfolded)]

    def header(self, name):
        # type: (str) -> str
        return next(iter(self.values(name)), "")

    def requirements(self):
        # type: () -> list[str]
        """As Requires-Dist has them. An egg's requires.txt has sections such as [extra:marker] instead."""
        found = self.values("Requires-Dist")
        if found:
            return found
        conditions = []  # type: list[str]
        for line in map(str.strip, self.read("requires.txt").splitlines()):
            if line.startswith("["):
                extra, _, marker = line.strip("[]").partition(":")
                conditions = []
                if extra:
                    conditions.append('extra == "{}"'.format(extra))
                if marker:
                    conditions.append("({})".format(marker))
            elif line and conditions:
                found.append(line + " ; " + " and ".join(conditions))
            elif line:
                found.append(line)
        return found

    def module_files(self):
        # type: () -> dict[str, list[str]]
        """The files of code in RECORD, by top-level module."""
        found = {}  # type: dict[str, list[str]]
        for row in self.files:
            module = re.split(r"[./\\]", row[0])[0]
            if module and module != "__pycache__" and row[0].endswith(MODULE_ENDINGS):
                found.setdefault(module, []).append(row[0])
        return found

    def modules(self):
        # type: () -> list[str]
        """Its top-level modules; only the one of its own name if it has that, since others may be shared."""
        own = self.name.replace("-", "_")
        recorded = [name for name in sorted(self.module_files()) if not name.startswith("__editable__")]
        names = recorded or self.read("top_level.txt").split() or [own]
        names = [name for name in names if re.match(r"\w+$", name) and name not in ("test", "tests", "docs")]
        return [name for name in names if name.lower() == own] or names

    def has_module(self, name):
        # type: (str) -> bool
        """Whether its directory has that module's code. An editable install has at most data there."""
        return holds_module(os.path.join(self.folder, name), "__init__") or holds_module(self.folder, name)

    def is_gone(self):
        # type: () -> bool
        """Whether its code was deleted and its metadata left behind."""
        by_module = self.module_files()
        paths = [os.path.join(self.folder, file) for name in self.modules() for file in by_module.get(name, ())]
        return bool(paths) and not any(os.path.exists(path) or os.path.exists(path + "c") for path in paths)

    def is_overwritten(self):
        # type: () -> bool
        """Whether any of its Python files is no longer the one in RECORD."""
        for row in self.files:
            if row[0].endswith(".py") and len(row) > 1 and row[1].startswith("sha256="):
                try:
                    with open(os.path.join(self.folder, row[0]), "rb") as stream:
                        digest = base64.urlsafe_b64encode(hashlib.sha256(stream.read()).digest())
                except EnvironmentError:
                    return True
                if digest.decode().rstrip("=") != row[1][len("sha256=") :]:
                    return True
        return False

    def is_imported(self):
        # type: () -> bool
        """Whether Python finds any of its modules beside its metadata."""
        origins = [origin for origin in map(origin_of, self.modules()) if origin]
        return self.folder in map(origin_folder, origins)

    def shadow(self):
        # type: () -> str
        """The file that Python imports in place of this copy's modules, if there is one."""
        if self.is_imported():
            return ""
        for name in self.modules():
            origin = origin_of(name)
            # A backport, such as typing, is meant to give way to the standard library.
            if origin and self.has_module(name) and origin_folder(origin) != STANDARD_LIBRARY:
                return origin
        return ""


def origin_of(module):
    # type: (str) -> str
    """The file that a top-level module would be imported from; empty for a namespace, a built-in or none."""
    try:
        if sys.version_info[0] > 2:
            from importlib.util import find_spec

            spec = find_spec(module)
            return (spec.origin or "") if spec and spec.has_location else ""
        import pkgutil

        return str(pkgutil.find_loader(module).get_filename(module) or "")
    except Exception:
        return ""


def origin_folder(origin):
    # type: (str) -> str
    """The entry of sys.path that a top-level module's file is under."""
    folder, name = os.path.split(origin)
    return os.path.realpath(os.path.dirname(folder) if name.startswith("__init__.") else folder)


def metadata_names(folder):
    # type: (str) -> list[str]
    """The .dist-info and .egg-info in one entry of sys.path."""
    if folder.endswith(".egg"):
        return ["EGG-INFO"]
    names = [name for name in list_directory(folder) if name.lower().endswith(METADATA_ENDINGS)]
    # pip renames a copy to ~ame while it removes it, and may be stopped half way.
    return [name for name in names if not name.startswith("~")]


def all_copies():
    # type: () -> dict[str, list[Copy]]
    """Every installed copy of each distribution, by name, in the order of sys.path."""
    found = {}  # type: dict[str, list[Copy]]
    for folder in search_path():
        for name in metadata_names(folder):
            copy = Copy(folder, os.path.join(folder, name))
            if copy.name and copy.version and not copy.is_gone():
                found.setdefault(copy.name, []).append(copy)
    return found


def copies_in_use(copies):
    # type: (list[Copy]) -> list[Copy]
    """The copy that Python would import; several, if they share a directory and nothing tells them apart."""
    if len(copies) == 1:
        return copies
    # That need not be the first: an editable install's import hook is asked only after all of sys.path.
    folder = next((copy for copy in copies if copy.is_imported()), copies[0]).folder
    together = [copy for copy in copies if copy.folder == folder]
    if len(together) == 1:
        return together
    return [copy for copy in together if not copy.is_overwritten()] or together


def metadata_in(folder, files):
    # type: (str, list[str]) -> set[str]
    """The real paths of the .dist-info, .egg-info and eggs that hold any of `files`, which are relative to `folder`."""
    matches = [HOLDS_METADATA.match(file) for file in files if "-info" in file or ".egg" in file]
    places = {match.group(0) for match in matches if match}
    return {os.path.realpath(os.path.join(folder, place)) for place in places}


def carried_metadata(copies):
    # type: (list[Copy]) -> set[str]
    """The metadata that one distribution has installed for another, which it holds a copy of."""
    found = set()  # type: set[str]
    for copy in copies:
        found |= metadata_in(copy.folder, [row[0] for row in copy.files]) - {copy.place}
    return found


def is_bundled(copy, carried):
    # type: (Copy, set[str]) -> bool
    """Whether it came inside Python itself, as wsgiref does in 2.7, or inside another distribution."""
    in_python = copy.folder in (STANDARD_LIBRARY, os.path.join(STANDARD_LIBRARY, "lib-dynload"))
    # setuptools puts its _vendor on the path once it is imported, which a .pth file may do.
    return in_python or os.path.basename(copy.folder) == "_vendor" or copy.place in carried


def describe(copy, carried, conda):
    # type: (Copy, set[str], dict[str, str]) -> dict[str, Any]
    """`conda` has the package that installed each piece of metadata."""
    return {
        "is_bundled": is_bundled(copy, carried),
        "conda_package": conda.get(copy.place),
        "version": copy.version,
        "metadata": copy.metadata,
        "requires": copy.requirements(),
        "shadow": copy.shadow(),
    }


def conda_records(prefixes):
    # type: (list[str]) -> dict[str, dict[str, Any]]
    """The conda packages whose files are still there, by name. The first prefix that has one counts."""
    found = {}  # type: dict[str, dict[str, Any]]
    folders = search_path()
    for prefix in prefixes:
        directory = os.path.join(prefix, "conda-meta")
        for file in list_directory(directory):
            try:
                stored = json.loads(read_text(os.path.join(directory, file)))
                record = conda_record(prefix, stored, folders)
            except (AttributeError, KeyError, TypeError, ValueError):
                continue  # conda's history, or a record that is damaged
            if record:
                found.setdefault(record["name"], record)
    return found


def conda_record(prefix, record, folders):
    # type: (str, dict[str, Any], list[str]) -> dict[str, Any] | None
    """What envgen needs of one file of conda-meta; None if the package's files are gone. `folders` is sys.path."""
    files = [file.replace("\\", "/") for file in record.get("files") or ()]
    if files and not any(os.path.lexists(os.path.join(prefix, file)) for file in files):
        return None
    tops = {file.partition("site-packages/")[2].partition("/")[0] for file in files}
    modules = [file for file in files if "site-packages/" in file and file.endswith(MODULE_ENDINGS)]
    sites = {os.path.join(prefix, file.partition("site-packages/")[0], "site-packages") for file in modules}
    on_path = any(os.path.realpath(site) in folders for site in sites)
    return {
        "name": record["name"].lower(),
        "version": str(record["version"]),
        "build": str(record.get("build") or ""),
        "build_number": int(record.get("build_number") or 0),
        "prefix": prefix,
        "has_files": bool(files),
        "has_modules": bool(modules),
        "importable": on_path and any(os.path.exists(os.path.join(prefix, file)) for file in modules),
        "metadata": sorted(top for top in tops if top.endswith(METADATA_ENDINGS)),
        "metadata_places": sorted(metadata_in(prefix, files)),
    }


def version_text(version):
    # type: (Any) -> str
    """Such as 3.13.0rc1, from a value like sys.version_info."""
    major, minor, micro, level, serial = version
    text = "{}.{}.{}".format(major, minor, micro)
    suffix = {"alpha": "a", "beta": "b", "candidate": "rc"}.get(level)
    return text + suffix + str(serial) if suffix else text


def marker_values():
    # type: () -> dict[str, str]
    """What a requirement's marker can ask about (PEP 508)."""
    implementation = getattr(sys, "implementation", None)
    return {
        "implementation_name": implementation.name if implementation else "",
        "implementation_version": version_text(implementation.version) if implementation else "0",
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_release": platform.release(),
        "platform_system": platform.system(),
        "platform_version": platform.version(),
        "python_full_version": version_text(sys.version_info),
        "python_version": "{}.{}".format(*sys.version_info[:2]),
        "sys_platform": sys.platform,
    }


def main(mark, other_prefixes):
    # type: (str, list[str]) -> None
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    # A virtual environment may be made from a conda one. The old virtualenv calls that real_prefix.
    base = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
    own_prefixes = [sys.prefix, base]
    prefixes = [os.path.realpath(prefix) for prefix in own_prefixes + other_prefixes]
    records = conda_records(sorted(set(prefixes), key=prefixes.index))
    owners = {place: name for name, record in records.items() for place in record.pop("metadata_places")}
    installed = all_copies()
    carried = carried_metadata([copy for copies in installed.values() for copy in copies])
    found = {
        "executable": sys.executable,
        "prefix": prefixes[0],
        "markers": marker_values(),
        "distributions": {
            name: [describe(copy, carried, owners) for copy in copies_in_use(copies)]
            for name, copies in installed.items()
        },
        "conda": records,
    }
    # Python 2's paths are bytes, which need not be UTF-8.
    options = {} if sys.version_info[0] > 2 else {"encoding": "latin-1"}  # type: dict[str, Any]
    sys.stdout.write("\n" + mark + json.dumps(found, **options) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
