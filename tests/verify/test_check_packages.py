"""`check_packages`: the checks have them, the image does not, and they hide none of its faults."""

import json
import re
import sys
import venv

import pytest

from envgen import build_image, check_lock, load_profile, lock_profile, verify_python
from envgen.engine.client import Engine
from envgen.errors import InputError
from envgen.host.devices import DeviceChoice
from envgen.image.plan import make_plan
from envgen.profile.check_packages import keys_for_fetching
from envgen.profile.trust import require_trust
from envgen.registry.address import require_image
from envgen.registry.carried import CarriedProfile
from envgen.render.apptainer import definition
from envgen.reports.wording import check_diagnosis
from envgen.store import Store
from envgen.tasks.supervisor import supervise
from tests.images import bare_profile, snapshot, tag_of
from tests.registries import running_registry
from tests.servers import serving, wheel
from tests.support import SMALL, envgen, output_of, report_of, small_profile, statuses, tasks_in

LONG = "a_module_with_a_name_so_long_that_a_tar_has_to_keep_its_whole_path_in_a_header_of_its_own"
TESTER = {
    f"{LONG}.py": "",
    "tester.py": "import helper, sys\ndef main():\n    __import__(sys.argv[1])\n    print('tested ' + sys.argv[1])\n",
    "tester.pth": "import os; os.environ['FROM_PTH'] = 'yes'\n",
    "tester-1.dist-info/entry_points.txt": "[console_scripts]\ntester = tester:main\nuniq = tester:main\n",
}
HELPER = {"helper-1.dist-info/entry_points.txt": "[console_scripts]\nconvertit = sys:exit\nsort = sys:exit\n"}
CHECKS = """
checks:
  - {name: named, import: tester}
  - {name: program, command: tester json, stdout: tested json}
  - {name: own path, command: "PYTHONPATH=/nowhere python -c 'import tester, helper'"}
  - {name: pth, command: [python, -c, "import os; os.environ['FROM_PTH']"]}
  - {name: standard, import: json}
  - {name: dependency, import: helper}
  - {name: sloppy import, import: sloppy}
  - {name: sloppy command, command: tester sloppy}
"""
FAULTS = {"dependency", "sloppy import", "sloppy command"}
WHEELHOUSE = "python: 3.7.5\nno_index: true\nfind_links: [wheels]\ncheck_packages: [tester]\n"


def write_wheels(directory, *wheels):
    directory.mkdir(exist_ok=True)
    for name, content in wheels:
        (directory / name).write_bytes(content)


def with_status(report, status):
    return {check.name for check in report.checks if check.status == status}


@pytest.fixture(scope="module")
def profile(engine, tmp_path_factory):
    """It is locked. The module `sloppy`, which is in the image, imports `helper`, which only `tester` brings."""
    directory = tmp_path_factory.mktemp("check-packages")
    sloppy = wheel("sloppy", "1", files={"sloppy.py": "import helper\n"})
    tester, helper = wheel("tester", "1", "helper", files=TESTER), wheel("helper", "1", files=HELPER)
    write_wheels(directory / "wheels", tester, helper, sloppy)
    path = bare_profile(directory, f"{WHEELHOUSE}pip: [sloppy]{CHECKS}")
    lock_profile(path)
    return path


@pytest.fixture
def environment(tmp_path):
    """An empty one of this machine's Python, and its site-packages."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv", next((tmp_path / "venv").glob("lib/python*/site-packages"))


def install(site, name, version):
    (site / f"{name}.py").write_text("")
    (site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


@pytest.mark.slow
def test_the_checks_have_them_and_the_image_and_its_code_do_not(engine, profile):
    report = report_of("build", profile, code=1)
    failed = {check["name"]: check for check in report["checks"] if check["status"] != "passed"}
    assert failed.keys() == FAULTS and {check["missing_module"] for check in failed.values()} == {"helper"}
    assert "only a check package brings it" in failed["sloppy command"]["reason"]
    found = output_of(engine, report["image"], "ls", "/opt/conda/site-packages/", "/opt/conda/bin").split()
    assert "sloppy.py" in found and not {"tester", "tester.py", "helper.py"} & set(found)


@pytest.fixture(scope="module")
def built(profile):
    """The report of an image whose checks use the programs of `tester`, and none of those that it must not give."""
    checks = """
checks:
  - import: json
  - {command: tester json, stdout: tested json}
  - {command: echo a | sort | uniq, stdout: "^a$"}
  - command: "test -z $(command -v convertit)"
  - {command: [python, -c, "import LONG as it; print(it.__file__)"], stdout: check-packages}
"""
    return build_image(bare_profile(profile.parent, WHEELHOUSE + checks.replace("LONG", LONG)))


def test_only_the_named_give_programs_and_those_hide_none_of_the_images(built):
    assert [check.status for check in built.checks] == ["passed"] * 5


def test_a_strangers_image_gets_a_wheel_from_the_store_only_with_trust(built, mirror, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror.url}/simple")
    store, engine = Store(), Engine()

    def reports():
        carried = CarriedProfile(engine.existing_image(built.image), require_image("host.test/a:1"), store, engine)
        yield carried.verdict(None, DeviceChoice()).report
        carried.grant_trust()
        yield carried.verdict(None, DeviceChoice()).report

    refused, trusted = supervise(lambda: list(reports()), store, engine)
    assert with_status(refused, "passed") == {"import json"} and refused.state == "unverified"
    assert "--trust would allow" in refused.unchecked().cause
    assert trusted.verified


def test_on_the_host_their_program_comes_before_another_environments(profile, environment, tmp_path, monkeypatch):
    (tmp_path / "tester").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "tester").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    path = profile.with_name("on-host.yaml")
    path.write_text(profile.read_text().replace(CHECKS, "\nchecks: [{command: tester json}, {command: convertit}]"))
    path.with_suffix(".lock").write_text(profile.with_suffix(".lock").read_text())
    report = verify_python(path, environment[0], checks_only=True)
    assert [check.status for check in report.checks] == ["passed", "failed"]


def test_a_found_profile_needs_trust_to_run_them_on_the_host_and_again_for_other_wheels(tmp_path, environment):
    (tmp_path / "envgen.yaml").write_text("check_packages: [tester]\nchecks: [{import: json}]")
    (tmp_path / "envgen.lock").write_text(SMALL.with_suffix(".lock").read_text())
    with pytest.raises(InputError, match="run the code of its check packages outside a container"):
        verify_python(tmp_path, environment[0])
    require_trust(load_profile(tmp_path), Store())
    load_profile(tmp_path, trust=True)
    require_trust(load_profile(tmp_path), Store(), on_host=True)
    lock = (tmp_path / "envgen.lock").read_text()
    (tmp_path / "envgen.lock").write_text(re.sub("[0-9a-f]{64}", "0" * 64, lock))
    with pytest.raises(InputError, match="--trust"):
        verify_python(tmp_path, environment[0])


def test_another_python_gets_them_and_is_left_as_it_was(profile, environment, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    root, site = environment
    (site / "sloppy.py").write_text("import helper\n")
    before = snapshot(site)
    report = verify_python(profile, root, checks_only=True)
    assert with_status(report, "failed") == FAULTS and not with_status(report, "skipped")
    assert snapshot(site) == before


@pytest.mark.parametrize(
    ("needed", "why"),
    [
        (wheel("helper", "2", tag="cp37-cp37m-linux_x86_64"), "helper-2-cp37-cp37m-linux_x86_64.whl is for another"),
        (wheel("helper", "2", python="<3.8"), "helper 2 needs Python <3.8"),
        (wheel("helper", "2", "later; python_version > '3.7'"), "lacks later, and the lock has no wheel of it"),
    ],
    ids=["compiled", "older", "marker"],
)
@pytest.mark.engine  # whose fixture brings the lock up to date
def test_where_the_locked_wheels_do_not_fit_those_checks_are_skipped(tmp_path, environment, needed, why):
    write_wheels(tmp_path / "wheels", wheel("tester", "1", "helper>=2"), needed)
    path = bare_profile(tmp_path, f"{WHEELHOUSE}checks: [{{import: tester}}, {{import: json}}, {{command: 'false'}}]")
    lock_profile(path)
    report = verify_python(path, environment[0], checks_only=True)
    assert [check.status for check in report.checks] == ["skipped", "passed", "skipped"]
    assert why in report.checks[0].reason and report.state == "unverified"


@pytest.mark.engine  # whose fixture brings the lock up to date
def test_an_operator_does_not_run_on_a_framework_that_only_they_bring(tmp_path, environment):
    write_wheels(tmp_path / "wheels", wheel("tester", "1", "numpy"), wheel("numpy", "1"))
    path = bare_profile(tmp_path, f"{WHEELHOUSE}checks: [{{op: add, framework: numpy}}]")
    lock_profile(path)
    report = verify_python(path, environment[0], checks_only=True)
    assert {(check.status, check.missing_module) for check in report.checks} == {("failed", "numpy")}


@pytest.mark.engine  # whose fixture brings the lock up to date
def test_what_the_image_has_from_conda_is_added_to_an_environment_that_lacks_it(tmp_path, environment):
    write_wheels(tmp_path / "wheels", wheel("tester", "1", "wheel"), wheel("wheel", "0.1"))
    checks = "[{command: [python, -c, 'import tester, wheel']}, {import: wheel}]"
    path = bare_profile(tmp_path, f"{WHEELHOUSE}checks: {checks}")
    lock_profile(path)
    report = verify_python(path, environment[0], checks_only=True)
    assert [check.status for check in report.checks] == ["passed", "failed"]
    plan = make_plan(load_profile(path), check_lock(path).entry)
    assert not [package for package in plan.packages if package.kind == "pip"]


OURS = """
def plain(x):
    return x + x
def twice(x):
    return 2 * x
def with_tester(x):
    import tester
    return 2 * x
def also_with_tester(x):
    import tester
    return x + x
"""


def own_checks(directory, *pairs):
    (directory / "ours.py").write_text(OURS)
    keys = "framework: numpy, inputs: {shape: [3], types: float32}"
    return "\nchecks:" + "".join(f"\n  - {{op: ours.py:{op}, reference: ours.py:{ref}, {keys}}}" for op, ref in pairs)


def test_a_reference_has_them_and_its_operator_does_not(profile):
    path = profile.with_name("own.yaml")
    checks = own_checks(profile.parent, ("also_with_tester", "with_tester"))
    path.write_text(profile.read_text().replace(CHECKS, checks))
    path.with_suffix(".lock").write_text(profile.with_suffix(".lock").read_text())
    (cell,) = verify_python(path, sys.executable, checks_only=True).checks
    assert (cell.status, cell.is_in_table, cell.missing_module) == ("failed", True, "tester")
    assert "import it inside that function" in check_diagnosis(cell).fix


@pytest.mark.slow
def test_an_own_operator_runs_without_them_unless_its_reference_does_not(tmp_path):
    checks = own_checks(tmp_path, ("plain", "twice"), ("plain", "with_tester"))
    (tmp_path / "p.yaml").write_text(f"check_packages: [tester]{checks}")
    report = verify_python(tmp_path / "p.yaml", sys.executable)
    assert [(row.status, row.lacks_check_packages) for row in report.checks] == [("passed", False), ("skipped", True)]


def test_an_environment_that_has_them_needs_no_lock(tmp_path, environment):
    root, site = environment
    (path := tmp_path / "p.yaml").write_text("check_packages: [tester>=2]\nchecks: [{import: tester}]")
    assert "no current lock" in verify_python(path, root).checks[0].reason
    install(site, "tester", "2")
    assert verify_python(path, root).verified
    path.write_text(path.read_text().replace("2", "3"))
    assert "they need tester>=3, and this Python has 2" in verify_python(path, root).checks[0].reason


def test_checks_that_lack_them_are_exit_3_but_one_that_lacks_its_device_is_not(tmp_path, environment):
    (path := tmp_path / "p.yaml").write_text("check_packages: [tester]\nchecks: [{import: json}, {command: 'false'}]")
    done = envgen("verify", path, "--python", environment[0], "--json", code=3)
    assert not json.loads(done.stdout)["verified"] and "1 check of p did not run" in done.stderr
    assert "run `envgen lock" in done.stderr
    path.write_text(path.read_text().replace("'false'", "'false', needs: npu"))
    assert verify_python(path, environment[0], devices=DeviceChoice(None, True)).verified


def test_the_lock_is_of_a_newer_format_and_goes_stale(profile):
    text, lock = profile.read_text(), profile.with_suffix(".lock")
    assert json.loads(lock.read_text())["format"] == 4 and check_lock(profile)
    other = profile.with_name("other.yaml")
    other.write_text(text.replace("[tester]", "[tester, helper]"))
    other.with_suffix(".lock").write_text(lock.read_text())
    assert "does not match" in check_lock(other).reason
    other.write_text(text)
    other.with_suffix(".lock").write_text(lock.read_text().replace('"name": "tester"', '"name": "lost"'))
    assert "it has no pip package tester" in check_lock(other).reason


def test_they_are_inherited_like_other_packages_and_left_out_of_apptainers_tests(tmp_path):
    (tmp_path / "parent.yaml").write_text("check_packages: [pytest>=6, mock, PyYAML]")
    text = "extends: parent.yaml\nwithout: [mock]\nvars: {new: on}\nwhen: {new=on: {check_packages: [PyTest>=7,<8]}}\n"
    (tmp_path / "p.yaml").write_text(f"{text}checks: [{{import: yaml}}, {{import: json}}, {{command: pytest}}]")
    loaded = load_profile(tmp_path / "p.yaml")
    assert loaded.check_packages == ("PyYAML", "PyTest>=7,<8")
    assert "%test\nset -e\npython -c 'import json'\n\n" in definition(make_plan(loaded, None), ()).text


@pytest.mark.parametrize("spec", ["-e .", "git+https://example.org/tool.git", "https://example.org/tool-1.tar.gz"])
def test_what_would_have_to_be_built_is_refused(tmp_path, spec):
    (tmp_path / "setup.py").touch()
    (tmp_path / "p.yaml").write_text(f"check_packages: ['{spec}']")
    with pytest.raises(InputError, match=r"p\.yaml:1: `check_packages` takes only wheels"):
        load_profile(tmp_path / "p.yaml")


def test_a_profile_with_no_python_is_not_given_one(tmp_path):
    with pytest.raises(InputError, match="the profile's Python, and it has none"):
        lock_profile(bare_profile(tmp_path, "check_packages: [pytest]"))


def test_a_strangers_image_gets_no_path_or_variable_of_this_machine():
    settings = {
        "check_packages": ["pytest", "a @ /etc/a-1-py3-none-any.whl", "b @ https://${TOKEN}.example.org/b.whl"],
        "index_url": "https://example.org/${TOKEN}",
        "find_links": ["/etc", "file:///etc", "https://example.org/wheels"],
        "pip_index": {"a": "file:///etc"},
    }
    kept = {"check_packages": ["pytest", "a", "b"], "find_links": ["https://example.org/wheels"], "pip_index": {}}
    assert keys_for_fetching(settings) == kept


@pytest.mark.slow
@pytest.mark.parametrize("python", ["2.7", "3.7.5", "3.12"])
def test_the_real_pytest_with_a_plugin(engine, tmp_path, python):
    (tmp_path / "test_it.py").write_text("import pytest, six\ndef test_it(mocker): assert six.PY2 or six.PY3\n")
    (tmp_path / "sitecustomize.py").write_text("import os\nos.environ['OWN_SITE'] = 'ran'\n")
    text = f"""
        python: "{python}"
        pip: ['scandir; python_version < "3"']
        check_packages: [pytest, pytest-mock]
        workdir: /app
        copy: [{{from: test_it.py, to: /app/}}, {{from: sitecustomize.py, to: /opt/conda/site-packages/}}]
        checks:
          - import: pytest
          - {{command: pytest -q -p no:cacheprovider, stdout: 1 passed}}
          - {{command: PYTHONPATH=. python -m pytest -q -p no:cacheprovider, stdout: 1 passed}}
          - command: [python, -c, "import os, pytest; os.environ['OWN_SITE']"]
    """
    path = small_profile(tmp_path, text)
    report = report_of("build", path)
    assert set(statuses(report).values()) == {"passed"}
    assert "pytest" not in output_of(engine, report["image"], "python", "-m", "pip", "list")
    assert set(statuses(report_of("verify", path, "--image", report["image"], "--locked")).values()) == {"passed"}


@pytest.mark.slow
@pytest.mark.engine
def test_the_real_pytest_in_a_plain_virtual_environment(tmp_path, environment):
    python = "{}.{}".format(*sys.version_info)
    path = bare_profile(tmp_path, f"python: '{python}'\ncheck_packages: [pytest]\nchecks: [command: pytest --version]")
    lock_profile(path)
    assert verify_python(path, environment[0]).verified


@pytest.mark.slow
def test_they_follow_the_image_through_every_command(engine, tmp_path, mirror):
    mirror.publish(*wheel("tester", "1", "helper", files=TESTER))
    mirror.publish(*wheel("helper", "1"))
    path = bare_profile(tmp_path / "ours", f"python: 3.7.5\nindex_url: {mirror.url}/simple\nrun: [touch /step]\n")
    bare = engine.images.get(report_of("build", path)["image"]).attrs["RootFS"]["Layers"]
    path.write_text(path.read_text() + "check_packages: [tester]\nchecks: [{import: json}, {command: tester json}]")
    assert report_of("build", path)["verified"] and report_of("build", path)["reused"]
    assert engine.images.get(tag_of(path)).attrs["RootFS"]["Layers"][:-1] == bare[:-1]
    assert "tester" not in envgen("render", path).stdout
    assert "tester" not in {one["name"] for one in json.loads(envgen("sbom", path).stdout)["components"]}
    envgen("run", path, "--", "python", "-c", "import tester", cwd=tmp_path, code=1)
    assert "locked only for checks" in envgen("tree", path, "--why", "tester", code=2).stderr

    mirror.publish(*wheel("helper", "2"))
    assert "~ pip helper (checks) 1 -> 2" in envgen("lock", path, "-P", "helper").stderr
    assert "run 2 checks" in tasks_in(envgen("build", path).stderr)

    with running_registry(tmp_path) as host:
        envgen("push", path, "--registry", host, "--tag", "1")
        name = f"{host}/{path.stem}:1"
        colleague = {"ENVGEN_CACHE_DIR": tmp_path / "colleague", **mirror.pip_env()}
        assert report_of("pull", name, env=colleague)["verified"]
        assert report_of("verify", name, "--offline", env=colleague)["verified"]
        with serving() as other:
            outsider = {"ENVGEN_CACHE_DIR": tmp_path / "outsider", **other.pip_env()}
            mirror.requests.clear()
            without = report_of("pull", name, env=outsider, code=3)
            assert [check["status"] for check in without["checks"]] == ["passed", "skipped"]
            assert not without["verified"] and not mirror.requests
            assert report_of("pull", name, "--trust", env=outsider)["verified"]
    envgen("verify", path, "--offline", env={"ENVGEN_CACHE_DIR": tmp_path / "empty"}, code=3)

    envgen("bundle", "create", path, "-o", tmp_path / "all.bundle")
    mirror.files = {}
    there = {"cwd": tmp_path / "there", "env": {"ENVGEN_CACHE_DIR": tmp_path / "their-store"}}
    there["cwd"].mkdir()
    envgen("bundle", "load", tmp_path / "all.bundle", **there)
    assert report_of("build", path.name, "--offline", **there)["verified"]
