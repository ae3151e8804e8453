"""Locked, reproducible container images that are proven to compute correctly.

Each name of the Python API is imported when it is first used, since every command and every pytest run loads this file.
`__init__.pyi` lists the same names for type checkers.
"""

import importlib

__version__ = "0.1.0"

# No name here may be a submodule's too (lock, render, verify), or importing that would replace it.
_NAMES_BY_MODULE = {
    "api.bisect": ["bisect_profile"],
    "api.build": ["build_image"],
    "api.bundle": ["create_bundle", "load_bundle"],
    "api.by_name": ["verify_by_name"],
    "api.cache": ["cache_info", "prune_cache"],
    "api.ci": ["github_workflow"],
    "api.ci_changes": ["touched_jobs"],
    "api.ci_upgrade": ["upgrade_locks"],
    "api.compare": ["compare_profiles"],
    "api.container": ["CommandError", "Completed", "Container", "open_container"],
    "api.diff": ["Side", "diff_packages"],
    "api.doctor": ["examine_machine"],
    "api.dump": ["check_dump_config", "compare_dumps", "configure_dump", "export_dump", "list_dump"],
    "api.edit": ["add_packages", "remove_packages"],
    "api.explain": ["explain_file", "explain_text"],
    "api.init": ["create_profile"],
    "api.lock": ["check_lock", "lock_profile", "preview_lock"],
    "api.profiles": ["describe_profile", "make_schema", "show_profile"],
    "api.pull": ["pull_by_name", "pull_image"],
    "api.push": ["push_image", "push_index"],
    "api.record": ["record_dump"],
    "api.render": ["render_profile"],
    "api.run": ["run_command"],
    "api.sbom": ["make_sbom"],
    "api.tree": ["package_tree"],
    "api.task": ["run_task"],
    "api.verify": ["verify_image", "verify_profile", "verify_python", "write_reports"],
    "api.verify_many": ["verify_profiles"],
    "errors": ["BuildError", "EnvgenError", "InputError", "MachineError"],
    "host.devices": ["DeviceChoice"],
    "lock.entry": ["Entry"],
    "profile": ["Profile", "load_profile"],
    "profile.finding": ["builtin_names"],
    "profile.patterns": ["expand_profiles"],
    "progress": ["Listener", "listening"],
    "registry.address": ["ImageName"],
    "render.formats": ["Rendering"],
    "render.workflow.options": ["WorkflowOptions"],
    "verify.report": ["CheckResult", "Report"],
}
_MODULES_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULES_BY_NAME)


def __getattr__(name: str) -> object:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'envgen' has no attribute {name!r}")
    return getattr(importlib.import_module(f"envgen.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
