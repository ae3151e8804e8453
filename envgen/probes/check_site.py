"""The sitecustomize that gives a check its check packages, after everything that is installed.

What they only depend on is kept from the image's own code, which would otherwise pass with a module that the image
lacks. The file beside this one, check_site.json, says where the packages are and which modules those are.
"""

import json
import os
import site
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

HERE = os.path.dirname(os.path.abspath(__file__))
START = os.getcwd()


def is_under(file, folder):
    # type: (str | None, str) -> bool
    """A script's own path may be relative to where Python started."""
    return bool(file) and os.path.realpath(os.path.join(START, file or "")).startswith(
        os.path.realpath(folder) + os.sep
    )


def keep_from_the_image(hidden, packages, root):
    # type: (set[str], str, str) -> None
    """Make an import statement fail as it would in the image, unless its file is under `root` or it has none.

    A finder would not do: it is not asked for a module that a check package has imported already.
    """
    builtins = sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"]  # type: Any
    plain_import = builtins.__import__
    not_found = getattr(builtins, "ModuleNotFoundError", ImportError)

    def guarded_import(name, *arguments, **keywords):
        # type: (str, *Any, **Any) -> Any
        module = plain_import(name, *arguments, **keywords)
        top = name.partition(".")[0]
        if top not in hidden or not arguments or not arguments[0]:
            return module
        importer = arguments[0].get("__file__")
        is_absolute = getattr(module, "__name__", "").partition(".")[0] == top
        files = [getattr(sys.modules.get(found), "__file__", None) for found in (name, top)]
        if importer and is_absolute and not is_under(importer, root) and any(is_under(one, packages) for one in files):
            why = "only a check package brings it; add it to `pip`, or to `check_packages` if only tests import it"
            error = not_found("No module named '{}': {}".format(top, why))  # type: Any
            error.name = top
            raise error
        return module

    builtins.__import__ = guarded_import


def run_the_next_sitecustomize():
    # type: () -> None
    """The one that this file hides, if the installation has its own."""
    own = sys.modules.pop("sitecustomize")
    path = list(sys.path)
    sys.path[:] = [folder for folder in path if os.path.abspath(folder) != HERE]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
        sys.modules["envgen_check_site"] = own  # Python 2 empties a module that nothing holds


def main():
    # type: () -> None
    with open(os.path.join(HERE, "check_site.json")) as stream:
        settings = json.load(stream)
    packages = settings["packages"]
    try:
        run_the_next_sitecustomize()
    finally:
        site.addsitedir(packages if isinstance(packages, str) else packages.encode("utf-8"))
        if settings["hidden"]:
            keep_from_the_image(set(settings["hidden"]), packages, settings["root"])


if __name__ == "sitecustomize":
    main()
