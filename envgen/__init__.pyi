from envgen.api.bisect import bisect_profile
from envgen.api.build import build_image
from envgen.api.bundle import create_bundle, load_bundle
from envgen.api.by_name import verify_by_name
from envgen.api.cache import cache_info, prune_cache
from envgen.api.ci import github_workflow
from envgen.api.ci_changes import touched_jobs
from envgen.api.ci_upgrade import upgrade_locks
from envgen.api.compare import compare_profiles
from envgen.api.container import CommandError, Completed, Container, open_container
from envgen.api.diff import Side, diff_packages
from envgen.api.doctor import examine_machine
from envgen.api.dump import check_dump_config, compare_dumps, configure_dump, export_dump, list_dump
from envgen.api.edit import add_packages, remove_packages
from envgen.api.explain import explain_file, explain_text
from envgen.api.init import create_profile
from envgen.api.lock import check_lock, lock_profile, preview_lock
from envgen.api.profiles import describe_profile, make_schema, show_profile
from envgen.api.pull import pull_by_name, pull_image
from envgen.api.push import push_image, push_index
from envgen.api.record import record_dump
from envgen.api.render import render_profile
from envgen.api.run import run_command
from envgen.api.sbom import make_sbom
from envgen.api.task import run_task
from envgen.api.tree import package_tree
from envgen.api.verify import verify_image, verify_profile, verify_python, write_reports
from envgen.api.verify_many import verify_profiles
from envgen.errors import BuildError, EnvgenError, InputError, MachineError
from envgen.host.devices import DeviceChoice
from envgen.lock.entry import Entry
from envgen.profile import Profile, load_profile
from envgen.profile.finding import builtin_names
from envgen.profile.patterns import expand_profiles
from envgen.progress import Listener, listening
from envgen.registry.address import ImageName
from envgen.render.formats import Rendering
from envgen.render.workflow.options import WorkflowOptions
from envgen.verify.report import CheckResult, Report

__version__: str

__all__ = [
    "BuildError",
    "CheckResult",
    "CommandError",
    "Completed",
    "Container",
    "DeviceChoice",
    "Entry",
    "EnvgenError",
    "ImageName",
    "InputError",
    "Listener",
    "MachineError",
    "Profile",
    "Rendering",
    "Report",
    "Side",
    "WorkflowOptions",
    "add_packages",
    "bisect_profile",
    "build_image",
    "builtin_names",
    "cache_info",
    "check_dump_config",
    "check_lock",
    "compare_dumps",
    "compare_profiles",
    "configure_dump",
    "create_bundle",
    "create_profile",
    "describe_profile",
    "diff_packages",
    "examine_machine",
    "expand_profiles",
    "explain_file",
    "explain_text",
    "export_dump",
    "github_workflow",
    "list_dump",
    "listening",
    "load_bundle",
    "load_profile",
    "lock_profile",
    "make_sbom",
    "make_schema",
    "open_container",
    "package_tree",
    "preview_lock",
    "prune_cache",
    "pull_by_name",
    "pull_image",
    "push_image",
    "push_index",
    "record_dump",
    "remove_packages",
    "render_profile",
    "run_command",
    "run_task",
    "show_profile",
    "touched_jobs",
    "upgrade_locks",
    "verify_by_name",
    "verify_image",
    "verify_profile",
    "verify_profiles",
    "verify_python",
    "write_reports",
]
