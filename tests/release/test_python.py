"""The Python names and the pytest plugin, as the release documents them. More may be added."""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import envgen
from tests.release.conftest import words

# The parameters of each. Those before the * may also be given by position, in this order.
CALLS = {
    "builtin_names": "*",
    "load_profile": "reference * route overrides",
    "lock_profile": "profile * as_of upgrade offline",
    "render_profile": "profiles * format",
    "build_image": "profile * tag target plain locked offline no_cache verify jobs registry pull devices",
    "verify_image": "profile image * devices",
    "verify_python": "profile python * devices",
    "write_reports": "report * junit html",
    "open_container": "profile image * devices life",
    "push_image": "profile registry * devices",
    "pull_image": "profile registry * tag locked verify devices",
    "create_bundle": "profile output * locked offline",
    "load_bundle": "bundle directory * force",
    "diff_packages": "old new * offline",
    "bisect_profile": "profile * package good bad checks devices",
    "make_sbom": "profile * toolchain",
    "github_workflow": "references options *",
    "examine_machine": "profile *",
    "explain_file": "path *",
    "explain_text": "text *",
    "cache_info": "*",
    "prune_cache": "* everything dry_run",
    "listening": "listener *",
    "DeviceChoice": "id disabled *",
    "Side": "name route overrides *",
    "WorkflowOptions": "* route all_routes overrides exclude on install registry push runner require",
    "Container.run": "self command * env user timeout check",
    "Container.python": "self code *",
    "Container.put": "self content path *",
    "Container.read": "self path *",
    "Listener.started": "self task total *",
    "Listener.advanced": "self task done *",
    "Listener.finished": "self task seconds ok *",
    "Listener.output": "self line *",
    "Listener.note": "self text *",
    "Listener.warning": "self text *",
}

CLASSES = """BuildError CheckResult CommandError Completed Container Entry EnvgenError InputError Listener MachineError
    Profile Rendering Report"""


def lacking(value, names):
    return {name for name in words(names) if not hasattr(value, name)}


def test_names_are_exported():
    names = words(CLASSES) | {name.partition(".")[0] for name in CALLS}
    assert names - set(envgen.__all__) == set()
    assert all(inspect.isclass(getattr(envgen, name)) for name in words(CLASSES))


@pytest.mark.parametrize("name", CALLS)
def test_parameters(name):
    function = envgen
    for part in name.split("."):
        function = getattr(function, part)
    parameters = inspect.signature(function).parameters
    positional, keywords = (half.split() for half in CALLS[name].split("*"))
    by_position = [one.name for one in parameters.values() if one.kind != one.KEYWORD_ONLY]
    required = {one.name for one in parameters.values() if one.default is one.empty}
    assert by_position[: len(positional)] == positional
    assert set(keywords) <= set(parameters)
    assert required <= {*positional, "good", "bad"}


def test_errors():
    kinds = {envgen.InputError: 2, envgen.MachineError: 3, envgen.BuildError: 4}
    assert {kind: kind.exit_code for kind in kinds} == kinds
    assert all(issubclass(kind, envgen.EnvgenError) for kind in [*kinds, envgen.CommandError])
    Path("ours.yaml").write_text("description: misspelt\npyhton: 3.10\n")
    with pytest.raises(envgen.InputError) as caught:
        envgen.load_profile("ours.yaml")
    assert "pyhton" in caught.value.cause and "python" in caught.value.fix
    assert caught.value.where.endswith("ours.yaml:2")


def test_built_in_names():
    names = """gpu-dump gpu-dump-modern hdf5 npu npu-dump tf-1.6 tf-1.6-gpu tf-1.6-windows
        tvm tvm-v0.{1 2 3 4 5 6 7 8 9}"""
    assert words(names) - set(envgen.builtin_names()) == set()


def test_results_of_reading_a_lock(empty_store, capfd):
    profile = envgen.load_profile("hdf5", route="source", overrides={"platform": "linux/amd64"})
    assert isinstance(profile, envgen.Profile)
    entry = envgen.lock_profile(profile, offline=True)
    assert isinstance(entry, envgen.Entry) and not entry.unresolved
    assert [source.name for source in entry.sources] == ["hdf5"]
    assert lacking(entry.packages[0], "kind name version file size sha256 stage") == set()

    rendering = envgen.render_profile(profile, format="dockerfile")
    rendering.write(Path("context"))
    assert isinstance(rendering, envgen.Rendering) and rendering.locked
    assert Path("context/Dockerfile").read_text() == rendering.text

    assert envgen.make_sbom(profile)["bomFormat"] == "CycloneDX"
    changes = envgen.diff_packages(envgen.Side("gpu-dump", "binary", {}), envgen.Side("gpu-dump", "source", {}))
    assert lacking(changes[0], "kind name stage old new") == set()
    workflow = envgen.github_workflow(["tvm", "hdf5"], envgen.WorkflowOptions(runner="ours"))
    assert len(workflow.jobs) == 2 and "ours" in workflow.text
    assert capfd.readouterr() == ("", "")


def test_findings(empty_store, no_engine):
    Path("build.log").write_text(log := "a.c:1:10: fatal error: zlib.h: No such file or directory\n")
    (finding,) = envgen.explain_text(log)
    assert lacking(finding, "line text cause fix known survived harmless kind") == set()
    assert list(envgen.explain_file(Path("build.log"))) == [finding]
    assert lacking(envgen.examine_machine("tvm").findings[0], "topic status text fix") == set()


def test_cache_results(empty_store, no_engine):
    assert lacking(envgen.cache_info(), "store size parts images reclaimable") == set()
    assert lacking(envgen.prune_cache(dry_run=True), "dry_run freed parts images") == set()


def test_report_and_listener(profiles):
    heard = []

    class Tasks(envgen.Listener):
        def started(self, task, total):
            heard.append(task)

    with envgen.listening(Tasks()):
        report = envgen.verify_python(
            profiles / "checked.yaml", sys.executable, devices=envgen.DeviceChoice(id=None, disabled=True)
        )
    assert heard
    assert isinstance(report, envgen.Report) and (report.ok, report.verified) == (False, False)
    assert lacking(report, "profile image tag reused devices") == set()
    assert isinstance(report.checks[0], envgen.CheckResult)
    assert lacking(report.checks[0], "name status device reason seconds metrics output") == set()
    envgen.write_reports(report, junit="junit.xml", html="report.html")
    assert "<failure" in Path("junit.xml").read_text() and "import json" in Path("report.html").read_text()


def test_container(small):
    with envgen.open_container(small) as container:
        assert isinstance(container, envgen.Container)
        assert lacking(container, "devices missing_devices id testcontainer") == set()
        container.put(b"content", "file")
        assert container.read("/workspace/file") == b"content"
        assert container.python("print(1 + 1)") == "2\n"
        done = container.run("echo $WORD; id -u >&2; exit 3", env={"WORD": "out"}, user="0", timeout=60, check=False)
        assert isinstance(done, envgen.Completed)
        assert (done.exit_code, done.stdout, done.stderr) == (3, "out\n", "0\n")
        with pytest.raises(envgen.CommandError):
            container.run(["false"])


def run_pytest(text, *options):
    Path("test_ours.py").write_text(textwrap.dedent(text))
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--strict-config", *options]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_pytest_knows_the_fixtures_marker_options_and_ini_key():
    Path("pytest.ini").write_text("[pytest]\nenvgen_profile = tvm\n")
    text = """
        import pytest

        @pytest.mark.envgen("tvm")
        def test_ours(envgen_container, envgen_report): ...
    """
    printed = run_pytest(text, "--setup-plan", "--envgen-profile=tvm", "--envgen-image=image", "--envgen-locked")
    assert re.search(r"fixtures used: .*envgen_container, envgen_report", printed), printed


@pytest.mark.slow
def test_pytest_fixtures_marker_and_ini_key(small):
    Path("pytest.ini").write_text(f"[pytest]\nenvgen_profile = {small}\n")
    text = f"""
        import pytest

        def test_profile_of_the_ini_file(envgen_report):
            assert envgen_report.verified

        @pytest.mark.envgen({str(small)!r}, route=None, set={{}}, needs=None)
        @pytest.mark.parametrize("envgen_container", [{str(small)!r}], indirect=True)
        def test_container(envgen_container):
            assert envgen_container.python("import six; print(six.__version__)").strip() == "1.16.0"
    """
    assert "2 passed" in (printed := run_pytest(text, "--envgen-locked")), printed


@pytest.mark.slow
def test_pytest_options(small):
    Path("other.yaml").write_text("checks: [{name: ours, import: six}]")
    text = """
        def test_report(envgen_report):
            assert envgen_report.verified and "ours" in [check.name for check in envgen_report.checks]
    """
    printed = run_pytest(text, "--envgen-profile=other.yaml", f"--envgen-image=envgen/{small.stem}:latest")
    assert "1 passed" in printed, printed
    assert not Path("other.lock").exists()
    assert "fixture 'envgen_report' not found" in run_pytest(text, "-p", "no:envgen")
