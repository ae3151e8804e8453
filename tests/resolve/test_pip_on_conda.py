"""pip's packages on top of conda's, which are read and not guessed at."""

import os

import pytest

from tests.resolve.pip_bench import Bench
from tests.servers import wheel
from tests.support import envgen, report_of, small_profile

SITE = "lib/python3.9/site-packages"


def distribution(name, version, metadata=""):
    return {f"{SITE}/{name}/__init__.py": "", f"{SITE}/{name}-{version}.dist-info/METADATA": metadata}


def labels(bench: Bench):
    return {package.name: package.provides for package in bench.resolver.from_conda.labelled()}


@pytest.mark.parametrize("ending", [".conda", ".tar.bz2"])
def test_a_conda_package_gives_what_its_files_say_whatever_its_name(bench, ending):
    bench.install("ruamel_yaml", "0.15", distribution("ruamel_yaml_conda", "0.15"), ending=ending)
    bench.install("python-schema", "2.1", {"site-packages/schema-2.1-py3.9.egg-info/PKG-INFO": ""}, ending=ending)
    bench.install("six", "1.16", distribution("six", "1.16"), ending=ending)
    bench.install("graphviz", "9", {"bin/dot": ""}, build="h1_0", ending=ending)
    bench.publish(
        wheel("ruamel.yaml", "0.18"), wheel("nb", "1", "schema>=2", "six", "graphviz"), wheel("graphviz", "1")
    )
    assert bench.resolve("pip: [ruamel.yaml, nb]") == {"graphviz": "1", "nb": "1", "ruamel-yaml": "0.18"}
    assert not bench.requests("/simple/schema/")
    expected = {"ruamel_yaml": ("ruamel-yaml-conda",), "python-schema": ("schema",), "six": None, "graphviz": None}
    assert labels(bench) == expected


def test_a_conda_package_outside_a_constraint_is_named(bench):
    bench.install("wire", "1", distribution("wire", "1"))
    bench.publish(wheel("client", "0.1"), wheel("client", "1", "wire"), wheel("wire", "2"))
    bench.resolve("conda: [wire=1]\npip: [client]\nconstraints: [wire>=2]")
    assert "conda has wire 1" in bench.said and "not within wire>=2" in bench.said


@pytest.mark.parametrize("ending", [".conda", ".tar.bz2"])
def test_a_large_conda_package_is_not_downloaded_for_that(bench, ending):
    bench.install("big", "1", distribution("big", "1") | {"lib/big.so": os.urandom(1_200_000).hex()}, ending=ending)
    assert bench.resolve("pip: [big]") == {}
    assert all("Range" in headers for headers in bench.requests(ending))
    assert not (bench.directory / "store/blobs").exists()


def test_an_extra_of_condas_package_comes_from_pip(bench):
    metadata = "Name: dask\nRequires-Dist: cloud\nRequires-Dist: num; extra == 'array'\n"
    bench.install("dask-core", "2", distribution("dask", "2", metadata))
    bench.publish(wheel("num", "1"))
    assert bench.resolve("pip: ['dask[array]']") == {"num": "1"}


def test_a_wheel_that_has_the_modules_of_another_conda_package_is_named(bench):
    bench.install("py-vision", "4", distribution("vision", "4") | {f"{SITE}/cv/core.py": ""})
    bench.publish(wheel("headless", "4", files={"cv/core.py": ""}), wheel("vision", "5", files={"cv/core.py": ""}))
    bench.resolve("pip: [headless]")
    assert "headless overwrites conda's py-vision in 1 file (cv/core.py)" in bench.said
    assert bench.resolve("pip: [vision==5]") == {"vision": "5"} and not bench.warnings


def test_a_conda_package_with_two_distributions_is_replaced_whole(bench):
    bench.install("pyqt", "5", distribution("qt", "5") | distribution("qt_sip", "12"))
    bench.publish(wheel("qt", "5"), wheel("qt_sip", "13"))
    assert bench.resolve("pip: [qt, qt-sip]") == {}
    assert bench.resolve("pip: [qt, qt-sip>12]") == {"qt": "5", "qt-sip": "13"}


def test_a_conda_package_with_no_metadata_goes_by_its_name(bench):
    bench.install("plain", "1.2", {f"{SITE}/plain.py": ""})
    bench.install("py-opencv", "4.2.0", {})
    assert bench.resolve("pip: [plain==1.2, opencv-python]") == {}


def test_a_pin_against_a_conda_pin_names_conda(bench):
    bench.install("numpy", "1.26.4", distribution("numpy", "1.26.4"))
    bench.publish(wheel("numpy", "1.25.2"))
    error = bench.refusal("conda: [numpy=1.26]\npip: [numpy==1.25.2]")
    assert "p.yaml:2: conda installs numpy=1.26" in error.cause and "p.yaml:3: asks for numpy==1.25.2" in error.cause
    assert bench.resolve("conda: [numpy=1.26]\npip: [numpy]\noverrides: [numpy==1.25.2]") == {"numpy": "1.25.2"}


def test_pip_replaces_a_conda_dependency_only_within_what_its_users_need(bench):
    bench.install("spacy", "3.4.2", distribution("spacy", "3.4.2"), depends=["thinc >=8.1.0,<8.2.0a0", "python 3.9.*"])
    bench.install("thinc", "8.1.5", distribution("thinc", "8.1.5"))
    bench.publish(*(wheel("thinc", version) for version in ("8.0.17", "8.1.9", "8.1.10rc1", "8.2.0")))
    assert bench.resolve("conda: [spacy=3.4.2]\npip: [thinc>8.1.5]") == {"thinc": "8.1.9"}
    error = bench.refusal("conda: [spacy=3.4.2]\npip: [thinc==8.0.17]")
    assert "conda's spacy 3.4.2 needs thinc<8.2.0a0,>=8.1.0" in error.cause
    assert [demand.conda for demand in error.problems[0].demands] == [None, "spacy=3.4.2"]
    assert "overrides: [thinc==8.0.17]" in error.fix


@pytest.mark.slow
def test_real_packages_with_misleading_names_have_one_copy_each(engine, tmp_path):
    listing = "import ruamel.yaml, ruamel_yaml, nbformat, os; print(*os.listdir('/opt/conda/site-packages'))"
    for pin in ("", "==2.16.3"):
        text = f"conda: [ruamel_yaml, python-fastjsonschema]\npip: [ruamel.yaml, nbformat, fastjsonschema{pin}]"
        overrides = f"\noverrides: [fastjsonschema{pin}]" if pin else ""
        path = small_profile(tmp_path, text + overrides)
        assert report_of("build", path)["verified"]
        assert report_of("lock", path, "--check")["ok"]
        from_pip = {one["name"] for one in report_of("lock", path)["packages"] if one["kind"] == "pip"}
        assert ("fastjsonschema" in from_pip) == bool(pin)
        names = envgen("run", path, "--", "python", "-c", listing).stdout.split()
        assert len([name for name in names if name.startswith("fastjsonschema-")]) == 1
