"""Describes the Python that runs it, so that check packages can be given to it. It is run alone, with -c."""

import json
import os
import platform
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def markers():
    # type: () -> dict[str, str]
    """What the conditions of requirements see."""
    is_named = hasattr(sys, "implementation")
    return {
        "implementation_name": sys.implementation.name if is_named else "",
        "implementation_version": ".".join(map(str, sys.implementation.version[:3])) if is_named else "0",
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_release": platform.release(),
        "platform_system": platform.system(),
        "platform_version": platform.version(),
        "python_full_version": ".".join(map(str, sys.version_info[:3])),
        "python_version": ".".join(map(str, sys.version_info[:2])),
        "sys_platform": sys.platform,
    }


def glibc():
    # type: () -> str
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    except (AttributeError, OSError, ValueError):
        return ""


def names_of_itself():
    # type: () -> list[str]
    """Those of python, python3 and python3.X by which PATH finds this interpreter."""
    names = []
    for name in ("python", "python%d" % sys.version_info[0], "python%d.%d" % sys.version_info[:2]):
        paths = [os.path.join(folder, name) for folder in os.environ.get("PATH", "").split(os.pathsep)]
        found = [path for path in paths if os.path.isfile(path)]
        if found and os.path.realpath(found[0]) == os.path.realpath(sys.executable):
            names.append(name)
    return names


def describe():
    # type: () -> dict[str, Any]
    return {
        "executable": sys.executable,
        "names": names_of_itself(),
        "path": os.environ.get("PATH", ""),
        "python_path": os.environ.get("PYTHONPATH", ""),
        "markers": markers(),
        "glibc": glibc(),
        "abi_flags": getattr(sys, "abiflags", "mu" if sys.maxunicode > 0xFFFF else "m"),
    }


if __name__ == "__main__":
    sys.stdout.write("\n" + sys.argv[1] + json.dumps(describe()) + "\n")
