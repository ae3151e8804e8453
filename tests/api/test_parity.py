"""Whatever a command can do, its function in the API can."""

import inspect
import os

import pytest
import typer.main

import envgen
from envgen.api.build import BuildOptions
from envgen.cli.app import make_app
from envgen.verify.report import CheckResult, make_report

FUNCTIONS = {
    "list": envgen.builtin_names,
    "show": envgen.show_profile,
    "schema": envgen.make_schema,
    "init": envgen.create_profile,
    "lock": envgen.lock_profile,
    "add": envgen.add_packages,
    "remove": envgen.remove_packages,
    "tree": envgen.package_tree,
    "render": envgen.render_profile,
    "build": envgen.build_image,
    "verify": envgen.verify_profile,
    "run": envgen.run_command,
    "task": envgen.run_task,
    "push": envgen.push_image,
    "pull": envgen.pull_image,
    "bundle create": envgen.create_bundle,
    "bundle load": envgen.load_bundle,
    "sbom": envgen.make_sbom,
    "ci": envgen.WorkflowOptions,
    "doctor": envgen.examine_machine,
    "explain": envgen.explain_file,
    "diff": envgen.diff_packages,
    "bisect": envgen.bisect_profile,
    "dump config": envgen.configure_dump,
    "dump check": envgen.check_dump_config,
    "dump ls": envgen.list_dump,
    "dump export": envgen.export_dump,
    "dump compare": envgen.compare_dumps,
    "dump record": envgen.record_dump,
    "compare": envgen.compare_profiles,
    "cache info": envgen.cache_info,
    "cache prune": envgen.prune_cache,
}
LOADING_AND_PRINTING = {"profile", "profiles", "route", "sets", "base", "platform", "trust", "json", "as_json"}
RENAMED = {"device_id": "devices", "log": "path", "op": "ops", "model": "models", "graph": "graphs", "mark": "marks"}
RENAMED |= {"upgrade_package": "upgrade_packages"}
ELSEWHERE = {
    "lock": {"check", "dry_run"},  # check_lock and preview_lock
    "add": {"apt", "conda", "model"},  # kind
    "tree": {"depth"},  # how many rows are printed
    "render": {"output", "force"},  # Rendering.write
    "build": {"require"},  # Report.require
    "pull": {"require"},
    "ci": {"output", "check", "since", "upgrade", "table"},  # Workflow's methods, touched_jobs and upgrade_locks
    "diff": {"routes", "sets_b"},  # Side
    "dump compare": {"everything"},  # how many rows are printed
    "compare": {"everything"},
}


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands(typer.main.get_command(make_app())))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_a_parameter(name):
    flags = {parameter.name for parameter in COMMANDS[name].params} - LOADING_AND_PRINTING - ELSEWHERE.get(name, set())
    parameters = set(inspect.signature(FUNCTIONS[name]).parameters)
    spellings = {flag: {flag, flag.removeprefix("no_"), RENAMED.get(flag)} for flag in flags}
    assert [flag for flag in flags if not spellings[flag] & parameters] == []


def test_build_image_takes_every_option():
    assert list(inspect.signature(envgen.build_image).parameters) == ["profile", *BuildOptions.__struct_fields__]


def test_a_report_can_require_a_device():
    rows = [
        CheckResult(name="a", device="cuda", status="passed"),
        CheckResult(name="a", device="npu", status="skipped"),
    ]
    report = make_report("p", None, rows)
    report.require("CUDA")
    with pytest.raises(envgen.MachineError, match="--require npu"):
        report.require("cuda", "npu")
    with pytest.raises(envgen.InputError, match="use cuda or npu"):
        report.require("gpu")


def test_one_name_may_stand_where_several_can(tmp_path):
    one = envgen.configure_dump(tmp_path / "one.json", models="resnet", ops="conv1")
    assert one.dumps == envgen.configure_dump(tmp_path / "list.json", models=["resnet"], ops=["conv1"]).dumps
    options = envgen.WorkflowOptions(install="envgen.whl")
    assert [job.profile for job in envgen.github_workflow("gpu-dump", options).jobs] == ["gpu-dump"]


def test_a_command_may_be_a_shell_line_and_its_variables_a_mapping(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open(os.devnull) as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert envgen.run_command(small, "exit $CODE", env={"CODE": 7}) == 7


def test_the_state_of_a_lock_is_true_only_if_it_is_current(tmp_path):
    (tmp_path / "new.yaml").write_text("pip: [six]")
    assert envgen.check_lock("gpu-dump") and not envgen.check_lock(tmp_path / "new.yaml")


def test_a_python_version_that_is_a_number_is_refused(tmp_path):
    with pytest.raises(envgen.InputError, match="in quotes"):
        envgen.create_profile(tmp_path / "new", python=3.10)
