"""`verify --python` and `--image` hold an install to its profile."""

import base64
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import textwrap
import venv
import zipfile
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

import envgen as api
from tests.support import PREFIX, envgen, report_of, small_profile

THIS_PYTHON = platform.python_version()
SITE = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
CHECK = "\nchecks: [{command: ['true']}]\n"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def metadata(name, version, *requires):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join(lines + [f"Requires-Dist: {text}" for text in requires]) + "\n\nVersion: 99\n"


def install(site, name, version, *requires):
    """As pip does. Gives the files, relative to `site`."""
    module, info, code = f"{name}/__init__.py", f"{name}-{version}.dist-info", f"__version__ = '{version}'\n"
    digest = base64.urlsafe_b64encode(hashlib.sha256(code.encode()).digest()).decode().rstrip("=")
    write(site / module, code)
    write(site / info / "METADATA", metadata(name, version, *requires))
    write(site / info / "RECORD", f"{module},sha256={digest},{len(code)}\n{info}/RECORD,,\n")
    return [module, f"{info}/METADATA"]


def record(prefix, name, version, files, build="h1_0"):
    fields = {"name": name, "version": version, "build": build, "build_number": 0, "files": files}
    write(prefix / f"conda-meta/{name}-{version}-{build}.json", json.dumps(fields))


def conda_install(prefix, name, version, distribution=None):
    files = install(prefix / SITE, distribution or name, version)
    record(prefix, name, version, [f"{SITE}/{file}" for file in files], "py_0")


def uninstall(site, name, version):
    shutil.rmtree(site / name)
    shutil.rmtree(site / f"{name}-{version}.dist-info")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A virtual environment with packages that were installed in every way."""
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    site, later, source = prefix / SITE, prefix / "later", prefix / "source"
    install(site, "numpy", "1.18.5")
    install(site, "torch", "1.5.0+cpu")
    install(site, "tzdata", "2024.1")
    install(site, "Odd_Name", "2.0rc1")
    extras = ["numpy>=1.18 ; extra == 'good'", "tool[good] ; extra == 'good'", "absent ; extra == 'bad'"]
    install(site, "tool", "1.0", "not-stated", *extras)
    write(site / "egg-1.0.egg-info/PKG-INFO", metadata("egg", "1.0"))
    write(site / "egg-1.0.egg-info/requires.txt", "[more]\nnumpy>=2\n\n[more:python_version<'3']\nancient\n")
    write(site / "flat-1.0.egg-info", metadata("flat", "1.0"))
    with zipfile.ZipFile(site / "zipped-1.0.egg", "w") as egg:
        egg.writestr("EGG-INFO/PKG-INFO", metadata("zipped", "1.0"))
    write(source / "editable.egg-info/PKG-INFO", metadata("editable", "0.1"))
    write(site / "linked-0.1.dist-info/METADATA", metadata("linked", "0.1"))
    write(site / "linked/data.txt")
    write(source / "linked/__init__.py")
    write(site / "paths.pth", f"{later}\n{source}\n{site / 'zipped-1.0.egg'}\n")

    install(site, "twice", "1.0")
    install(later, "twice", "2.0")
    install(site, "overwritten", "2.0")
    install(site, "overwritten", "1.0")
    install(later, "hidden", "1.0")
    write(site / "hidden.py")
    install(site, "deleted", "1.0")
    shutil.rmtree(site / "deleted")

    conda_install(prefix, "pytables", "3.6.1", "tables")
    conda_install(prefix, "scipy", "1.4.1")
    uninstall(site, "scipy", "1.4.1")
    install(site, "scipy", "1.7.3")
    conda_install(prefix, "pandas", "1.0")
    uninstall(site, "pandas", "1.0")
    write(prefix / "lib/libhdf5.so")
    record(prefix, "hdf5", "1.10.6", ["lib/libhdf5.so"], "nompi_0")
    record(prefix, "cudnn", "7.6.5", ["lib/libcudnn.so"])
    return prefix


def contents(report):
    (row,) = [row for row in report["checks"] if row["name"] == "contents"]
    return row


def differences(report):
    return {one["name"]: one["found"] for one in contents(report)["metrics"]["differences"]}


def verify(directory, text, python, *flags, code=0):
    path = write(directory / "p.yaml", textwrap.dedent(text))
    return report_of("verify", path, "--python", python, *flags, code=code)


def test_t17_the_wrong_python_fails_and_both_versions_are_named(tmp_path):
    path = write(tmp_path / "p.yaml", 'python: "3.6"\nchecks: [{import: json}]')
    done = envgen("verify", path, "--python", sys.executable, code=1)
    assert f"Python is {THIS_PYTHON}, but p.yaml:1 wants 3.6" in done.stderr
    assert "p: failed (1 passed, contents do not match)" in done.stdout


def test_t17_packages_match_however_they_were_installed(environment, tmp_path):
    write(tmp_path / "requirements.txt", "flat==1.0\nzipped==1.0\neditable==0.1\nlinked==0.1\n")
    write(tmp_path / "numpy-1.18.5-py3-none-any.whl")
    text = """
        python: '>=3.10,<4'
        requirements: requirements.txt
        pip:
          - ./numpy-1.18.5-py3-none-any.whl
          - torch==1.5.0
          - odd.name>=1
          - tool[good]
          - egg==1.0
          - tables==3.6.1
          - twice==1.0
          - overwritten==1.0
          - absent; python_version < "3"
        constraints: [scipy<2, unused==1]
        conda: [numpy=1.18, pytorch==1.5.0, pytables=3.6, scipy=1.7, hdf5=1.10.6=nompi_*]
        apt: [not-for-an-interpreter]
        checks: [{import: numpy}]
    """
    report = verify(tmp_path, text, environment)
    assert report["verified"] and not report["checks_only"]
    assert (contents(report)["status"], contents(report)["kind"]) == ("passed", "contents")


def test_t17_every_difference_is_named_at_once(environment, tmp_path):
    write(tmp_path / "requirements.txt", "flat>1\n")
    write(tmp_path / "zipped-1.1-py3-none-any.whl")
    text = """
        requirements: requirements.txt
        pip:
          - ./zipped-1.1-py3-none-any.whl
          - tool[bad]
          - egg[more]
          - twice==2.0
          - overwritten==2.0
          - hidden==1.0
          - deleted
          - missing; python_version >= "3"
        constraints: [editable>=1]
        conda: [scipy=1.4, pandas, hdf5=1.10.6=mpi_*, cudnn, tzdata, pytorch=1.5=*cuda*, never-seen]
        builds: {own: {wheels: ['*.whl'], provides: [built]}}
        checks: [{import: numpy}]
    """
    report = verify(tmp_path, text, environment, code=1)
    found = differences(report)
    assert "hidden.py, which Python imports instead" in found.pop("hidden")
    assert found == {
        **dict.fromkeys(["absent", "deleted", "missing", "built", "pandas", "cudnn", "tzdata", "never-seen"]),
        **dict.fromkeys(["flat", "zipped", "twice", "overwritten"], "1.0"),
        "numpy": "1.18.5",
        "editable": "0.1",
        "scipy": "1.7.3",
        "hdf5": "1.10.6 (build nompi_0)",
        "pytorch": "1.5.0+cpu (not a conda build)",
    }
    assert "flat is 1.0, but requirements.txt:1 wants flat>1" in contents(report)["reason"]
    assert not report["ok"] and not report["verified"]


def test_t17_matching_contents_are_not_a_passed_check(environment, tmp_path):
    report = verify(tmp_path, "pip: [numpy]", environment, code=None)
    assert (contents(report)["status"], report["ok"], report["verified"]) == ("passed", True, False)


def test_t17_a_check_named_contents_is_still_a_check(environment, tmp_path):
    report = verify(tmp_path, "pip: [numpy]\nchecks: [{name: contents, command: ['true']}]", environment)
    rows = [(row["name"], row["kind"]) for row in report["checks"]]
    assert report["verified"] and rows == [("contents", "contents"), ("contents (check)", "check")]


def test_t17_checks_only_is_said_in_every_report(tmp_path):
    write(tmp_path / "p.yaml", f"python: '3.6'{CHECK}")
    flags = ("--python", sys.executable, "--checks-only", "--junit", "r.xml", "--html", "r.html")
    done = envgen("verify", "p.yaml", *flags, cwd=tmp_path, env={"GITHUB_STEP_SUMMARY": tmp_path / "r.md"})
    for text in (done.stdout, (tmp_path / "r.html").read_text(), (tmp_path / "r.md").read_text()):
        assert "checks only: the contents were not compared" in text
    assert ElementTree.parse(tmp_path / "r.xml").find(".//property[@name='checks_only']").get("value") == "true"


def test_t17_the_api_takes_the_same_choices(tmp_path):
    path = write(tmp_path / "p.yaml", f"python: '3.6'{CHECK}")
    assert not api.verify_python(path, sys.executable).ok
    report = api.verify_python(path, sys.executable, checks_only=True)
    assert report.verified and report.checks_only and len(report.checks) == 1
    with pytest.raises(api.InputError, match="the lock does not exist"):
        api.verify_python(path, sys.executable, locked=True)
    with pytest.raises(api.InputError, match="give one of them"):
        api.verify_python(path, sys.executable, locked=True, checks_only=True)


def test_t17_locked_holds_an_interpreter_to_the_lock(environment, tmp_path):
    for name in ("small.yaml", "small.lock"):
        shutil.copy(Path(__file__).parents[1] / "small" / name, tmp_path)
    command = ("verify", tmp_path / "small.yaml", "--python", environment, "--locked")
    report = report_of(*command, code=1)
    wanted = {one["name"] for one in contents(report)["metrics"]["differences"] if one["how"] != "extra"}
    assert wanted == {"Python", "python", "six"}
    assert {"openssl", "pip"} <= set(contents(report)["metrics"]["not_compared"])
    assert {"numpy", "zipped", "editable", "pytables", "hdf5"} <= differences(report).keys()
    assert differences(report).keys().isdisjoint({"tables", "deleted", "pandas", "cudnn"})
    write(tmp_path / "small.yaml", "platform: linux/amd64\npython: 3.7.5\npip: [six==1.15.0]")
    assert "does not match the profile" in envgen(*command, code=2).stderr


def test_t17_what_is_not_an_interpreter_is_refused(tmp_path):
    write(tmp_path / "fails.py", "raise SystemExit(1)")
    path = write(tmp_path / "p.yaml", "checks: [{script: fails.py}]")
    assert "does not run Python code" in envgen("verify", path, "--python", shutil.which("true"), code=2).stderr
    assert "is empty" in envgen("verify", path, "--image", "", code=2).stderr


def test_t17_python_in_a_command_is_the_interpreter_under_test(tmp_path):
    write(tmp_path / "bin/python", "#!/bin/sh\n").chmod(0o755)
    (tmp_path / "bin/python-new").symlink_to(sys.executable)
    verify(tmp_path, "checks: [{command: python -c 'import nothing_here'}]", tmp_path / "bin/python-new", code=1)


@pytest.mark.parametrize("version", ["2.7", pytest.param("3.6", marks=pytest.mark.slow)])
def test_t17_an_old_python_is_compared_too(tmp_path, version):
    python = next(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), shutil.which(f"python{version}"))
    if not python or subprocess.run([python, "-c", ""], capture_output=True).returncode:
        pytest.skip(f"there is no Python {version}")
    install(tmp_path / "site", "numpy", "1.16.6")
    text = f"python: '{version}'\npip: [numpy<1.17, 'new; python_version > \"3.7\"']\nchecks: [{{import: numpy}}]"
    path = write(tmp_path / "p.yaml", text)
    report = report_of("verify", path, "--python", python, env={"PYTHONPATH": with_envgen(tmp_path / "site")})
    assert report["verified"] and contents(report)["metrics"]["compared"] == 2


def with_envgen(site):
    return f"{site}:{Path(api.__file__).parents[1]}"


@contextmanager
def altered(engine, profile, script):
    """The profile's image after a shell script. It keeps envgen's labels and its copy of the lock."""
    image = api.load_profile(profile).tag
    container = engine.containers.run(image, ["sh", "-ec", script], user="root", detach=True)
    try:
        assert container.wait()["StatusCode"] == 0, container.logs()
        tag = container.commit(f"{PREFIX}contents").tags[0]
    finally:
        container.remove(force=True)
    try:
        yield tag
    finally:
        engine.images.remove(tag)


def test_t17_envgens_own_image_matches_its_lock(small):
    report = report_of("verify", small, "--image", api.load_profile(small).tag, "--locked")
    assert report["verified"] and contents(report)["metrics"]["compared"] > 100


@pytest.mark.slow
def test_t17_an_image_is_judged_by_what_it_holds(engine, small):
    script = """
        sed -i 's/^Version: .*/Version: 1.15.0/' /opt/conda/site-packages/six-*/METADATA
        python -m pip uninstall --yes wheel
        sed -i '/^Package: sed$/,/^$/s/^Version: .*/Version: 1.0-1/' /var/lib/dpkg/status
    """
    with altered(engine, small, script) as image:
        assert differences(report_of("verify", small, "--image", image, code=1)) == {"six": "1.15.0"}
        locked = report_of("verify", small, "--image", image, "--locked", code=1)
        assert differences(locked) == {"six": "1.15.0", "wheel": None, "sed": "1.0-1"}
        assert api.verify_image(small, image, checks_only=True).verified


@pytest.mark.slow
def test_t17_an_image_with_no_python(engine, small, tmp_path):
    text = "python: '3.7'\npip: [six]\nconda: [openssl, grep=3]\napt: [awk, sed=4.*, bash=1.0, ed]"
    path = write(tmp_path / "p.yaml", text + CHECK)
    with altered(engine, small, "rm /opt/conda/bin/python*") as image:
        found = differences(report_of("verify", path, "--image", image, code=1))
    assert found.pop("bash").startswith("5.") and found == dict.fromkeys(["Python", "six", "ed"])


@pytest.mark.slow
def test_t17_the_profiles_own_image_has_no_such_row(small):
    report = report_of("verify", small, "--locked", "--checks-only")
    assert [row["name"] for row in report["checks"]] == ["import six"] and not report["checks_only"]


@pytest.mark.slow
def test_t25_offline_checks_have_no_network_and_nothing_is_pulled(small, tmp_path):
    path = small_profile(tmp_path, "checks: [{command: '! grep eth /proc/net/dev'}]")
    assert report_of("verify", path, "--image", api.load_profile(small).tag, "--offline")["verified"]
    assert "--offline is set" in envgen("verify", path, "--image", f"{PREFIX}none", "--offline", code=3).stderr
