"""Locked, reproducible container images that are proven to compute correctly.

Each name of the Python API is imported when it is first used, since every command and every pytest run loads this file.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "BuildError",
    "CheckResult",
    "CommandError",
    "Completed",
    "Container",
    "DeviceChoice",
    "Entry",
    "EnvgenError",
    "InputError",
    "Listener",
    "MachineError",
    "Profile",
    "Rendering",
    "Report",
    "Side",
    "WorkflowOptions",
    "bisect_profile",
    "build_image",
    "builtin_names",
    "cache_info",
    "create_bundle",
    "diff_packages",
    "examine_machine",
    "explain_file",
    "explain_text",
    "github_workflow",
    "listening",
    "load_bundle",
    "load_profile",
    "lock_profile",
    "make_sbom",
    "open_container",
    "prune_cache",
    "pull_image",
    "push_image",
    "render_profile",
    "verify_image",
    "verify_python",
    "write_reports",
]

# No name here may be a submodule's too (build, lock, verify), or importing that would replace it.
_HOMES = {
    "api.everything": (
        "bisect_profile",
        "build_image",
        "create_bundle",
        "diff_packages",
        "examine_machine",
        "load_bundle",
        "lock_profile",
        "make_sbom",
        "open_container",
        "pull_image",
        "push_image",
        "render_profile",
        "verify_image",
        "verify_python",
        "write_reports",
    ),
    "inventory.prune": ("cache_info", "prune_cache"),
    "explain": ("explain_file", "explain_text"),
    "errors": ("BuildError", "EnvgenError", "InputError", "MachineError"),
    "api.diff": ("Side",),
    "lock.entry": ("Entry",),
    "profile": ("Profile", "builtin_names", "load_profile"),
    "progress": ("Listener", "listening"),
    "render.formats": ("Rendering",),
    "api.container": ("CommandError", "Completed", "Container"),
    "verify.report": ("CheckResult", "Report"),
    "verify.verdict": ("DeviceChoice",),
    "render.workflow": ("WorkflowOptions", "github_workflow"),
}

if TYPE_CHECKING:
    from envgen.api.container import CommandError, Completed, Container
    from envgen.api.diff import Side
    from envgen.api.everything import (
        bisect_profile,
        build_image,
        create_bundle,
        diff_packages,
        examine_machine,
        load_bundle,
        lock_profile,
        make_sbom,
        open_container,
        pull_image,
        push_image,
        render_profile,
        verify_image,
        verify_python,
        write_reports,
    )
    from envgen.errors import BuildError, EnvgenError, InputError, MachineError
    from envgen.explain import explain_file, explain_text
    from envgen.inventory.prune import cache_info, prune_cache
    from envgen.lock.entry import Entry
    from envgen.profile import Profile, builtin_names, load_profile
    from envgen.progress import Listener, listening
    from envgen.render.formats import Rendering
    from envgen.render.workflow import WorkflowOptions, github_workflow
    from envgen.verify.report import CheckResult, Report
    from envgen.verify.verdict import DeviceChoice
else:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"envgen.{module}"), name)
        raise AttributeError(f"module 'envgen' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
