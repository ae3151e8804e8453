"""Wheels end up as pip installs them, on each kind of Python, and each path has one owner."""

import io
import json
import random
import tarfile
import zipfile

import pytest

from envgen.errors import InputError
from envgen.files.archives import TarWriter
from envgen.image import interpreter
from envgen.image.wheel_files import Wheel, opened_wheel
from envgen.lock.entry import Package
from tests.images import PASSING, bare_profile
from tests.servers import wheel
from tests.support import output_of, report_of, small_profile

SITE = "lib/python3.7/site-packages"

# Every awkward thing that pip takes, in one wheel.
AWKWARD = {
    "odd_one.py": "def first():\n    print('first')\n\n\ndef last():\n    print('last')\n",
    "Odd.One-1.0.0.data/scripts/plain": "#!python -u\r\nprint('plain')\n",
    "Odd.One-1.0.0.data/scripts/helper.py": "#!/bin/true\n",
    "Odd.One-1.0.0.data/scripts/greet-script.py": "setuptools' own launcher",
    "Odd.One-1.0.0.data/headers/inner/odd.h": "",
    "Odd.One-1.0.0.data/data/share/odd/table": "",
    "Odd.One-1.0.0.data/purelib/moved.py": "FROM = 'data'\n",
    "moved.py": "FROM = 'root'\n",
    "template.py": "{{ not python",
    "dotted.name.py": "",
    "__pycache__/odd_one.cpython-37.pyc": "stale",
    "__pycache__/odd_one.cpython-99.pyc": "of another Python",
    "odd_one-1.0.dist-info/entry_points.txt": (
        "[console_scripts]\ngreet = odd_one:last\nlate = odd_one:last\n# a comment\n"
        "[gui_scripts]\nwindow=odd_one : first [extra]\n"
        "[plugins]\nmodule = odd_one\n"
    ),
}

LIST_FILES = """
import csv, json, os, subprocess, sys
site = "/opt/conda/lib/python3.7/site-packages/"
def installed():
    paths = [os.path.normpath(site + row[0]) for row in csv.reader(open(site + "odd_one-1.0.dist-info/RECORD"))]
    paths = filter(os.path.exists, paths)
    return {path: [os.stat(path).st_mode, open(path, "rb").read().decode("latin1")] for path in paths}
def pip(*words):
    subprocess.check_call([sys.executable, "-m", "pip", "--quiet", *words])
ours, said = installed(), subprocess.check_output("greet; window; late; python /opt/conda/bin/plain", shell=True)
pip("uninstall", "--yes", "odd-one")
left = [path for path in ours if os.path.exists(path)]
pip("install", "--no-index", "--find-links", "/opt/wheels", "odd-one")
print(json.dumps({"ours": ours, "pip": installed(), "left": left, "said": said.decode().split()}))
"""


def python(version, build):
    file = f"linux-64/python-{version}-{build}.conda"
    return Package(kind="conda", name="python", version=version, stage="python", file=file, size=0, sha256="")


def saved(directory, name_and_content):
    path = directory / name_and_content[0]
    path.write_bytes(name_and_content[1])
    return path


def installed(path):
    """The files of a wheel's layer, below the prefix."""
    layer = io.BytesIO()
    with opened_wheel(Wheel(path.name, path), python("3.7.5", "0_cpython")) as opened:
        opened.write(TarWriter(layer))
    with tarfile.open(fileobj=io.BytesIO(layer.getvalue())) as tar:
        return {info.name.removeprefix("opt/conda/"): tar.extractfile(info).read() for info in tar if info.isreg()}


def test_an_awkward_wheel_is_installed_as_pip_installs_it(engine, tmp_path):
    path = saved(tmp_path, wheel("odd_one", "1.0", files=AWKWARD))
    profile = small_profile(tmp_path, f"pip: [./{path.name}]\ncopy: [{{from: {path.name}, to: /opt/wheels/}}]")
    image = report_of("build", profile, "--no-verify")["image"]
    found = json.loads(output_of(engine, image, "python", "-c", LIST_FILES, user="0", network_mode="none"))
    ours, pips = found["ours"], found["pip"]
    del pips[f"/opt/conda/{SITE}/odd_one-1.0.dist-info/REQUESTED"]
    for script in ("plain", "helper.py"):  # which have no modes in the wheel, and which pip leaves unable to run
        pips[f"/opt/conda/bin/{script}"][0] |= 0o111
    assert {path: mode for path, (mode, _) in ours.items()} == {path: mode for path, (mode, _) in pips.items()}
    different = {path.rpartition("/")[2] for path in ours if ours[path] != pips[path] and not path.endswith(".pyc")}
    assert different == {"INSTALLER", "RECORD", "greet", "window", "late"}
    assert "/opt/conda/include/python3.7m/odd-one/inner/odd.h" in ours
    assert ours[f"/opt/conda/{SITE}/__pycache__/odd_one.cpython-37.pyc"][1] != "stale"
    assert (found["said"], found["left"]) == (["last", "first", "last", "plain"], [])


def test_of_a_repeated_entry_point_the_last_wins(tmp_path):
    points = "[console_scripts]\na = a:first\na = a:last\n[other]\n[console_scripts]\nb = a:again\n"
    files = installed(saved(tmp_path, wheel("a", "1", files={"a-1.dist-info/entry_points.txt": points})))
    assert b"from a import last" in files["bin/a"] and b"from a import again" in files["bin/b"]


def test_the_commands_of_pip_are_named_for_the_images_python(tmp_path):
    points = "[console_scripts]\npip = pip:main\npip3 = pip:main\npip3.12 = pip:main\npipx = pip:main\n"
    files = installed(saved(tmp_path, wheel("pip", "1", files={"pip-1.dist-info/entry_points.txt": points})))
    assert {name for name in files if name.startswith("bin/")} == {"bin/pip", "bin/pip3", "bin/pip3.7", "bin/pipx"}


def test_a_dist_info_directory_may_spell_the_name_otherwise(tmp_path):
    (tmp_path / "a_b-1-py3-none-any.whl").write_bytes(wheel("A.b", "1-rc-1")[1])
    assert f"{SITE}/A.b-1-rc-1.dist-info/METADATA" in installed(tmp_path / "a_b-1-py3-none-any.whl")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a-1.data/nowhere/x": ""}, "none of the directories"),
        ({"a-1.data/scripts": ""}, "none of the directories"),
        ({"b-1.dist-info/METADATA": ""}, "one .dist-info directory"),
        ({"a-1.dist-info/entry_points.txt": "[console_scripts]\na = only_a_module\n"}, "MODULE:FUNCTION"),
        ({"a-1.dist-info/entry_points.txt": "[console_scripts]\nno sign\n"}, "MODULE:FUNCTION"),
    ],
)
def test_a_wheel_that_pip_refuses_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        installed(saved(tmp_path, wheel("a", "1", files=files)))


def test_a_wheel_of_a_later_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a-1-py3-none-any.whl", "w") as archive:
        archive.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 2.0\n")
    with pytest.raises(InputError, match="Wheel-Version"):
        installed(tmp_path / "a-1-py3-none-any.whl")


def test_a_path_has_one_owner_whatever_the_sizes(engine, tmp_path):
    """A large wheel lies below the small ones and below conda's small packages, one of which has bin/wheel."""
    noise = random.Random(0).randbytes(10_000_000)

    def sharing(name, *paths):
        return dict.fromkeys(paths, f"print({name!r})\n")

    large = sharing("large", "over_small.py", "under_small.py", "zlarge-1.data/scripts/wheel") | {"noise": noise}
    saved(tmp_path, wheel("zlarge", "1", "a_needed", files=large))
    saved(tmp_path, wheel("a_needed", "1", files=sharing("needed", "over_small.py", "among_small.py")))
    saved(tmp_path, wheel("named", "1", files=sharing("named", "under_small.py", "among_small.py")))
    profile = small_profile(tmp_path, "find_links: [.]\npip: [zlarge, named]")
    image = report_of("build", profile, "--no-verify")["image"]
    script = "python -c 'import over_small, under_small, among_small'; python /opt/conda/bin/wheel"
    assert output_of(engine, image, "sh", "-c", script).split() == ["large", "named", "named", "large"]


@pytest.mark.parametrize(
    ("version", "build", "site", "include"),
    [
        ("2.7.15", "h5a48372_1011_cpython", "python2.7", "include/python2.7"),
        ("3.5.5", "1", "python3.5", "include/python3.5m"),
        ("3.10.9", "he550d4f_0_cpython", "python3.10", "include/python3.10"),
        ("3.13.9", "hc97d973_101_cp313", "python3.13", "include/python3.13"),
        ("3.13.9", "hdc21b3b_1_cp313t", "python3.13t", "include/python3.13t"),
        ("3.7.12", "0_73_pypy", "python3.7", "include"),
        ("3.9.18", "1_73_pypy", "python3.9", "include/pypy3.9"),
    ],
)
def test_each_kind_of_python_has_its_own_directories(version, build, site, include):
    assert interpreter.site_packages(python(version, build)) == f"lib/{site}/site-packages"
    assert interpreter.headers(python(version, build)) == include


ASK_PYTHON = """
import json, os, sysconfig, pip, small
paths = sysconfig.get_paths()
print(os.path.realpath(os.path.dirname(small.__file__)) == os.path.realpath(paths["purelib"]))
print(os.path.realpath("/opt/conda/site-packages") == os.path.realpath(paths["purelib"]))
print(os.path.exists(paths["include"] + "/small/small.h"))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        "python: '2.7'",
        "python: '3.5'",
        "python: '3.7'\nconda: [pypy3.7]",
        "python: '3.9'\nconda: [pypy3.9]",
        "python: '3.13'\nconda: [python-freethreading]",
    ],
    ids=["2.7", "3.5", "pypy3.7", "pypy3.9", "free-threaded"],
)
def test_each_kind_of_python_finds_its_packages_and_compiles_nothing(engine, tmp_path, keys):
    path = saved(tmp_path, wheel("small", "1", files={"small-1.data/headers/small.h": ""}, tag="py2.py3-none-any"))
    image = report_of("build", bare_profile(tmp_path, f"{keys}\npip: [./{path.name}]\n{PASSING}"))["image"]
    script = f"python -c '{ASK_PYTHON}'; find /opt/conda -name '*.pyc' -newer /etc/envgen/profile.yaml"
    assert output_of(engine, image, "sh", "-ec", script, user="0").split() == ["True"] * 3
