"""`verify --locked` names every package that is missing, extra or at another version, and no other."""

import json
import os
import platform
import shutil
import subprocess
import sys
import venv

import pytest
from junitparser import JUnitXml
from msgspec.structs import replace

import envgen as api
from envgen.host.devices import Access
from envgen.lock.entry import BasePin, Entry, Package, TreePin
from envgen.verify.contents import contents_row
from envgen.verify.contents.extras import Reference, find_extras
from envgen.verify.contents.inventory import (
    CondaRecord,
    DebianPackage,
    Distribution,
    Inventory,
    take_inventory,
    with_debian,
)
from envgen.verify.contents.locked import compare_lock
from envgen.verify.host import host_target
from tests.images import derive
from tests.support import PREFIX, ROOT, SMALL, envgen, program, report_of, small_profile
from tests.trust.test_contents import SITE, conda_install, contents, install, metadata, record, write


def locked(kind, name, version="1.0", stage="image", build="h0_0"):
    file = f"linux-64/{name}-{version}-{build}.conda" if kind == "conda" else f"{name}-{version}.whl"
    return Package(kind=kind, name=name, version=version, stage=stage, file=file, size=1, sha256="0" * 64)


PYTHON = locked("conda", "python", platform.python_version(), "python")
TOOLS = [locked("conda", name, build="pyh0_0") for name in ("pip", "setuptools", "wheel")]


def lock_of(*packages, **fields):
    return Entry(route="binary", platform="linux/amd64", inputs="", packages=packages, **fields)


def profile_with(directory, text="pip: [six]"):
    return api.load_profile(write(directory / "p.yaml", text))


def differing(profile, lock, inventory, reference=None, is_image=False):
    compared = compare_lock(profile, lock, inventory, is_image=is_image).compared
    extras = find_extras(profile, lock, inventory, lambda _: reference, is_image=is_image)
    return {f"{one.kind} {one.name}": one.how for one in [*compared, *extras.found] if not one.matches}


def found_in(report):
    return {f"{one['kind']} {one['name']}": one["how"] for one in contents(report)["metrics"]["differences"]}


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """An empty virtual environment."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv"


def inventory_of(prefix):
    with host_target(str(prefix), Access()) as target:
        found = take_inventory(target, is_image=False)
    # The tests' own Python may be conda's.
    return replace(found, conda={name: one for name, one in found.conda.items() if one.prefix == found.prefix})


def test_every_difference_is_in_every_report(prefix, tmp_path):
    extras = [f"extra_{number}" for number in range(300)]
    for name in extras:
        install(prefix / SITE, name, "2.0")
    install(prefix / SITE, "six", "1.15.0")
    flags = ("--python", prefix, "--locked", "--json", "--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html")
    env = {"GITHUB_STEP_SUMMARY": tmp_path / "r.md"}
    done = envgen("verify", SMALL, *flags, cwd=ROOT, env=env, code=1)
    names = [name.replace("_", "-") for name in extras]
    found = found_in(json.loads(done.stdout))
    assert {name: how for name, how in found.items() if name.startswith("pip ")} == {
        "pip six": "version",
        **{f"pip {name}": "extra" for name in names},
    }
    (suite,) = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    failed = {case.name: case.result[0] for case in suite if case.result}
    assert failed.keys() == {"contents", *(f"contents: {name.lower()}" for name in found)}
    assert (suite.failures, suite.tests) == (len(failed), len(failed) + 1)
    assert "six is 1.15.0, but small.lock wants 1.16.0" in failed["contents: pip six"].text
    page, summary = (tmp_path / "r.html").read_text(), (tmp_path / "r.md").read_text()
    for name in names:
        assert f"{name} 2.0 is extra: small.lock has no such pip package" in done.stderr
        assert f"<td>{name}</td><td>pip</td><td>extra</td><td>2.0</td>" in page
        assert f"| {name} | pip | extra | 2.0 |" in summary


def test_another_patch_release_of_python_is_told_both_ways_out(prefix, tmp_path):
    series = platform.python_version().rpartition(".")[0]
    lock = lock_of(locked("conda", "python", f"{series}.99", "python"))
    with host_target(str(prefix), Access()) as target:
        reason = contents_row(profile_with(tmp_path, f"python: '{series}'"), target, lock, is_image=False).reason
    assert f'install {series}.99, or put `python: "{platform.python_version()}"` in the profile' in reason


def test_extras_count_only_with_the_lock(prefix, tmp_path):
    install(prefix / SITE, "six", "1.16.0")
    install(prefix / SITE, "other", "1.0")
    assert api.verify_python(profile_with(tmp_path, "pip: [six]\nchecks: [import: six]"), prefix).verified


def test_what_comes_with_an_environment_or_inside_a_locked_package_is_not_extra(prefix, tmp_path):
    site = prefix / SITE
    for name in ("six", "pytest", "mine", "built", "carrier"):
        install(site, name, "1.0")
    install(site, "pip", "23.0")
    install(site, "torch", "1.0")  # conda's pytorch, as pip has it
    install(site / "setuptools/_vendor", "zipp", "3.0")
    write(site / "vendor.pth", str(site / "setuptools/_vendor"))
    write(site / "carried-2.0.egg-info/PKG-INFO", metadata("carried", "2.0"))
    write(site / "carrier-1.0.dist-info/RECORD", "carrier/__init__.py,,\ncarried-2.0.egg-info/PKG-INFO,,\n")
    files = install(site, "odd", "1.0") + install(site, "vendored", "5.0")
    record(prefix, "odd-one", "1.0", [f"{SITE}/{file}" for file in files])
    lock = lock_of(
        PYTHON,
        *TOOLS,
        locked("conda", "pytorch", build="py_0"),
        locked("conda", "odd-one"),
        *(locked("pip", name) for name in ("six", "carrier")),
        locked("pip", "pytest", "9.0", stage="checks"),
        locked("pip", "pluggy", stage="checks"),
        locked("pip", "cython", stage="toolchain"),
        trees=(TreePin(name="mine", version="0.1", directory=0),),
    )
    profile = profile_with(tmp_path, "builds: {own: {wheels: ['*.whl'], provides: [Built]}}")
    assert differing(profile, lock, inventory_of(prefix)) == {}
    install(site, "cython", "1.0")
    conda_install(prefix, "pytables", "3.0", "tables")
    shutil.rmtree(site / "mine")
    expected = {"pip cython": "extra", "conda pytables": "extra", "pip mine": "missing"}
    assert differing(profile, lock, inventory_of(prefix)) == expected


def having(*names, requires=(), folder="/opt/conda/site-packages", **fields):
    """The inventory of a Python with these distributions."""
    copies = {name: (Distribution("1.0", f"{folder}/{name}-1.0.dist-info", requires, ""),) for name in names}
    markers = {"python_full_version": PYTHON.version}
    return Inventory(executable="python", prefix="/opt/conda", markers=markers, distributions=copies, **fields)


def test_pips_own_packages_are_compared_where_they_are_wanted(tmp_path):
    lock = lock_of(PYTHON, *TOOLS, locked("pip", "six"))
    needed = having("six", requires=("setuptools", "wheel; extra == 'more'"))
    assert differing(profile_with(tmp_path), lock, needed) == {"conda setuptools": "missing"}
    assert differing(profile_with(tmp_path, "pip: [six, wheel]"), lock, having("six")) == {"conda wheel": "missing"}
    python = CondaRecord(name="python", version=PYTHON.version, build="h0_0", prefix="/opt/conda")
    assert len(differing(profile_with(tmp_path), lock, having("six", conda={"python": python}))) == len(TOOLS)


def test_the_conda_environment_below_a_virtual_one_is_not_extra(tmp_path):
    records = {
        name: CondaRecord(name=name, version=PYTHON.version, build="h0_0", prefix="/miniforge")
        for name in ("python", "mamba")
    }
    assert differing(profile_with(tmp_path), lock_of(PYTHON, *TOOLS), having(conda=records)) == {}


def test_a_repository_is_held_to_its_release(tmp_path):
    def lock(version, **fields):
        tree = TreePin(name="tool", version=version, git="git+file:///tool", commit="0" * 40, **fields)
        return lock_of(trees=(tree,))

    profile = profile_with(tmp_path)
    assert differing(profile, lock("1.0.dev20200101+cpu"), having("tool")) == {}
    assert differing(profile, lock("2.0"), having("tool")) == {"pip tool": "version"}
    assert differing(profile, lock("2.0", versioned_by_git=True), having("tool")) == {}


def debian(*names, **needs):
    return {name: DebianPackage(name, "1.0", "", needs.get(name, "")) for name in names}


def test_what_debian_requires_and_its_python_modules_are_not_extra(tmp_path):
    packages = debian("python3-six", "libold", "libother", "curl", libold="libc6 | libother") | debian("libc6")
    packages["old-tool"] = DebianPackage("old-tool", "1.0", "", "", "libold (>= 1)", is_required=True)
    foreign = {"libc6:i386": packages["libc6"]}
    inventory = having("six", folder="/usr/lib/python3/dist-packages", debian=packages, foreign_debian=foreign)
    lock = lock_of(locked("apt", "python3-six"), locked("apt", "libc6"))
    found = differing(profile_with(tmp_path), lock, inventory, is_image=True)
    assert found == dict.fromkeys(["apt curl", "apt libother", "apt libc6:i386"], "extra")


def test_a_debian_package_that_is_only_unpacked_is_extra_and_does_not_meet_the_lock(tmp_path):
    states = {"wanted": "unpacked", "stray": "half-configured", "gone": "config-files", "late": "triggers-pending"}
    status = "".join(f"\nPackage: {name}\nStatus: install ok {state}\nVersion: 1.0\n" for name, state in states.items())
    lock = lock_of(locked("apt", "wanted"), locked("apt", "late"))
    found = differing(profile_with(tmp_path), lock, with_debian(having(), status), is_image=True)
    assert found == {"apt wanted": "missing", "apt stray": "extra"}


def test_what_the_base_has_is_not_extra(tmp_path):
    profile, base = profile_with(tmp_path), BasePin(image="base", layers="0" * 64)
    inventory = having("numpy", "added", debian=debian("cuda", "curl"))
    of_base = Reference(having("numpy", debian=debian("cuda")), is_whole=False)
    found = differing(profile, lock_of(base=base), inventory, of_base, is_image=True)
    assert found == {"apt curl": "extra", "pip added": "extra"}
    unknown = find_extras(profile, lock_of(base=base), inventory, None, is_image=True)
    assert (unknown.found, unknown.unlocked) == ([], ["cuda", "curl", "added", "numpy"])
    assert differing(profile, lock_of(PYTHON, base=base), inventory, is_image=True).keys() == {"pip added", "pip numpy"}


def test_what_a_step_installs_by_name_is_not_extra(tmp_path):
    text = "run: [pip install /opt/My_Tool-1.0-py3-none-any.whl plain==1.0, echo said]\n"
    profile = profile_with(tmp_path, text + "builds: {own: {wheels: ['dist/built-*.whl']}}")
    inventory = having("my-tool", "plain", "built", "tool", "my", "said")
    assert differing(profile, lock_of(), inventory).keys() == {"pip tool", "pip my", "pip said"}


def put(name):
    """A shell line that installs a distribution, as far as can be seen."""
    info = f"/opt/conda/site-packages/{name}-1.0.dist-info"
    return f"mkdir {info}; printf 'Name: {name}\\nVersion: 1.0\\n' > {info}/METADATA"


def add_deb(name):
    fields = f"Package: {name}\\nStatus: install ok installed\\nArchitecture: all\\nVersion: 1.0\\n"
    return f"printf '{fields}Maintainer: x\\nDescription: x\\n\\n' >> /var/lib/dpkg/status"


def verified(path, image, code=0):
    return report_of("verify", path, "--image", image, "--locked", code=code)


@pytest.mark.slow
def test_an_image_with_steps_matches_its_lock_and_one_derived_from_it_does_not(engine, tmp_path):
    write(tmp_path / "setup.sh", f"{put('stepped')}\n{add_deb('stepped-deb')}\n")
    write(tmp_path / "app/setup.py", "from setuptools import setup\nsetup(name='My.App', version='1.0')\n")
    text = "pip: [-e ./app, docopt==0.6.2]\napt: [ed]\nconda: [attrs]\nrun: [sh /opt/setup.sh]\n"
    path = small_profile(tmp_path, text + "copy: [{from: setup.sh, to: /opt/setup.sh}]")
    image = report_of("build", path)["image"]
    assert contents(verified(path, image))["metrics"]["not_compared"] == ["stepped-deb", "stepped"]
    derived = derive(engine, image, f"{PREFIX}derived:1", f"{put('later')}; {add_deb('later-deb')}; dpkg -r ed")
    expected = {"pip later": "extra", "apt later-deb": "extra", "apt ed": "missing"}
    assert found_in(verified(path, derived, code=1)) == expected
    more = {"pip my-app", "pip docopt", "conda attrs", "apt ed", "pip stepped", "apt stepped-deb"}
    assert found_in(verified(SMALL, image, code=1)) == dict.fromkeys(more, "extra")


@pytest.mark.slow
def test_an_image_on_a_base_is_told_from_its_base(engine, small, tmp_path):
    derive(engine, api.load_profile(small).tag, f"{PREFIX}base:1", f"{put('based')}; {add_deb('based-deb')}")
    text = f"base: {PREFIX}base:1\nplatform: linux/amd64\nchecks: [import: six]"
    path = write(tmp_path / f"{PREFIX}on-base.yaml", text)
    envgen("lock", path)
    assert verified(path, f"{PREFIX}base:1")["verified"]
    derived = derive(engine, f"{PREFIX}base:1", f"{PREFIX}derived:2", f"{put('later')}; {add_deb('later-deb')}")
    assert found_in(verified(path, derived, code=1)) == {"pip later": "extra", "apt later-deb": "extra"}
    assert verified(path, report_of("build", path)["image"])["verified"]


@pytest.mark.slow
def test_the_image_of_the_standalone_dockerfile_matches_the_lock(engine, tmp_path):
    path = small_profile(tmp_path, "apt: [ed]\npip: [docopt==0.6.2]")
    assert contents(verified(path, report_of("build", path, "--plain")["image"]))["metrics"]["not_compared"] == []


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_real_virtual_environment_with_the_locks_packages_passes(tmp_path, monkeypatch, installer):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    text = f"python: '{platform.python_version()}'\npip: [python-dateutil]\nchecks: [import: dateutil]"
    path = write(tmp_path / "p.yaml", text)
    shutil.copy(SMALL.with_suffix(".lock"), path.with_suffix(".lock"))
    api.lock_profile(path)
    pins = [f"{one.name}=={one.version}" for one in api.check_lock(path).entry.select("pip")]
    python = tmp_path / "venv/bin/python"
    if installer == "uv":
        subprocess.run([program("uv"), "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
        add = [program("uv"), "pip", "install", "--python", python]
    else:
        venv.create(tmp_path / "venv", symlinks=os.name == "posix", with_pip=True)
        add = [python, "-m", "pip", "install"]
    subprocess.run([*add, *pins], check=True)
    assert api.verify_python(path, python, locked=True).verified
    subprocess.run([*add, "idna"], check=True)
    (difference,) = api.verify_python(path, python, locked=True).checks[0].metrics["differences"]
    assert (difference["name"], difference["how"], difference["wanted"]) == ("idna", "extra", None)
