"""The Python API, and the pytest plugin in a pytest run of its own."""

import ast
import os
import pkgutil
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from junitparser import JUnitXml

import envgen
from tests.images import bare_profile
from tests.registries import running_registry
from tests.support import ROOT, SMALL, report_of, small_profile


def run_pytest(directory, text, *flags):
    (directory / "test_ours.py").write_text(textwrap.dedent(text))
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--junitxml=out.xml", *flags]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=900)
    (suite,) = JUnitXml.fromfile(str(directory / "out.xml"))
    said = {case.name: [f"{type(one).__name__}: {one.message}" for one in case.result] for case in suite}
    return {name: "".join(results) or "passed" for name, results in said.items()}, done


def test_every_export_resolves_is_typed_and_is_documented():
    tree = ast.parse(Path(envgen.__file__).with_suffix(".pyi").read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module != "typing")
    assert sorted(alias.name for node in imports for alias in node.names) == sorted(envgen.__all__)
    assert not {module.name for module in pkgutil.iter_modules(envgen.__path__)} & set(envgen.__all__)
    manual = (ROOT / "docs/reference/python-api.md").read_text()
    for name in envgen.__all__:
        assert callable(getattr(envgen, name)) and name in dir(envgen) and re.search(rf"`{name}\b", manual), name
    assert not hasattr(envgen, "no_such_name")


def test_bad_input_is_an_exception_and_nothing_is_printed(tmp_path, capfd):
    with pytest.raises(envgen.InputError, match="did you mean gpu-dump"):
        envgen.build_image("gpu-dumb")
    (tmp_path / "p.yaml").write_text("checks: [import: json, import: not_here]")
    report = envgen.verify_python(tmp_path / "p.yaml", sys.executable)
    envgen.write_reports(report, junit=tmp_path / "junit.xml")
    assert not report.ok and JUnitXml.fromfile(str(tmp_path / "junit.xml")).failures == 1
    assert not envgen.render_profile(tmp_path / "p.yaml").locked
    assert capfd.readouterr() == ("", "")


def test_the_api_builds_what_the_command_does(small):
    class Tasks(envgen.Listener):
        def started(self, task, total):
            heard.append(task)

    heard = []
    assert [package.name for package in envgen.lock_profile(small).select("pip")] == ["six"]
    assert envgen.build_image(small, locked=True).image == report_of("build", small)["image"]
    with envgen.listening(Tasks()):
        assert envgen.verify_image(small).verified
    assert heard == ["run 1 check"]


@pytest.mark.slow
def test_the_api_shares_and_compares(engine, tmp_path):
    profile = bare_profile(tmp_path / "here")
    built = envgen.build_image(profile, pull=False)
    with running_registry(tmp_path) as host:
        reference = envgen.push_image(profile, host).reference
        pulled = envgen.pull_image(profile, host, locked=True)
    assert (pulled.reference, pulled.report.image, pulled.report.verified) == (reference, built.image, True)
    envgen.create_bundle(profile, str(tmp_path / "bundle"), locked=True)
    (tmp_path / "there").mkdir()
    assert envgen.diff_packages(profile, envgen.load_bundle(tmp_path / "bundle", tmp_path / "there").path) == []
    assert "six" in {change.name for change in envgen.diff_packages(profile, envgen.Side(str(SMALL)))}
    assert envgen.examine_machine(profile).profile == profile.stem
    with pytest.raises(envgen.InputError, match="no-such-check"):
        envgen.bisect_profile(profile, good="1", bad="2", package="six", checks=["no-such-check"])


def test_a_container_runs_commands_and_is_gone_afterwards(engine, small, tmp_path):
    (tmp_path / "file").write_text("copied")
    with envgen.open_container(small) as container:
        container.put(tmp_path, "data")
        container.put(b"\xff", "new/deep/bytes")
        result = container.run('cat data/file; echo "$A" >&2; touch data/x x; exit 3', env={"A": "$b"}, check=False)
        assert result == envgen.Completed(3, "copied", "$b\n")
        assert container.read("/workspace/new/deep/bytes") == b"\xff"
        assert container.run(["id", "-u"], user="root").stdout == "0\n"
        with pytest.raises(envgen.CommandError, match="ZeroDivisionError"):
            container.python("1 / 0")
        with pytest.raises(envgen.CommandError, match=r"timed out after 0\.5 s"):
            container.run("sleep 600 & sleep 600", timeout=0.5, check=False)
        for path in ("none", "data"):
            with pytest.raises(envgen.InputError, match="not a regular file"):
                container.read(path)
    assert not engine.containers.list(all=True, filters={"id": container.id})
    with pytest.raises(envgen.MachineError, match="envgen build"), envgen.open_container(small_profile(tmp_path)):
        pytest.fail("there is no such image")


def test_the_plugin_is_light_and_explains_its_misuse(tmp_path):
    text = """
        import sys, pytest

        def test_light():
            assert {name for name in sys.modules if name.startswith(("envgen", "docker"))} == {
                "envgen", "envgen.pytest_plugin"
            }

        def test_unnamed(envgen_container): pass

        @pytest.mark.envgen("gpu-dumb")
        def test_misspelt(envgen_container): pass

        @pytest.mark.envgen("gpu-dump", rout="binary")
        def test_marker(envgen_container): pass
    """
    results, done = run_pytest(tmp_path, text)
    assert results["test_light"] == "passed", done.stdout
    assert "no profile is named" in results["test_unnamed"] and "the marker is" in results["test_marker"]
    assert "did you mean gpu-dump" in results["test_misspelt"] and "Traceback" not in done.stdout


def test_the_fixture_gives_each_test_a_container(engine, small, tmp_path):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\nenvgen_profile = {os.path.relpath(small, tmp_path)}")
    (tmp_path / "npu.yaml").write_text(f"extends: {small}\ndevices: [npu]")
    (tmp_path / "bad.yaml").write_text(f"extends: {small}\nchecks: [import: not_here]")
    text = """
        import pytest

        def test_first(envgen_container, envgen_report):
            assert envgen_report.verified
            assert envgen_container.python("import six; print(six.__version__)") == "1.16.0\\n"
            envgen_container.run("touch left-over")
            open("container", "w").write(envgen_container.id)

        def test_fresh(envgen_container):
            assert envgen_container.run("ls").stdout == ""
    """
    results, done = run_pytest(tmp_path, text, "--envgen-locked")
    assert set(results.values()) == {"passed"}, done.stdout
    assert not engine.containers.list(all=True, filters={"id": (tmp_path / "container").read_text()})
    text = """
        import pytest
        pytestmark = pytest.mark.envgen("npu.yaml")

        @pytest.mark.envgen(needs="npu")
        def test_device(envgen_container):
            assert "npu" in envgen_container.devices

        @pytest.mark.parametrize("envgen_container", ["bad.yaml"], indirect=True)
        def test_bad(envgen_container): pass
    """
    results, done = run_pytest(tmp_path, text, f"--envgen-image=envgen/{small.stem}")
    assert results["test_device"].startswith("passed" if os.path.exists("/dev/davinci0") else "Skipped: no Ascend NPU")
    assert "import not_here on cpu" in results["test_bad[bad.yaml]"], done.stdout
