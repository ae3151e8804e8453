"""Whole runs of a workflow, by tests/ci/github.py: with real locks, builds, Grype and a registry with a password."""

import json
import os
import shutil
from pathlib import Path

import pytest
from junitparser import JUnitXml

from envgen import check_lock, load_profile, lock_profile
from envgen.lock.file import own_entries
from tests.advisories import Advisory, Grype
from tests.ci.github import WORKFLOW, chosen, commit, git
from tests.registries import PASSWORD, USER, docker_config, running_registry
from tests.servers import sdist, sha256, wheel
from tests.support import PREFIX, SMALL, envgen, report_of, tasks_in

pytestmark = pytest.mark.slow

HEAD = "platform: linux/amd64\npython: 3.7.5\n"


@pytest.fixture
def index(mirror, monkeypatch):
    """The only pip index, with version 1 of lib."""
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror.url}/simple")
    mirror.publish(*wheel("lib", "1"))
    return mirror


def locked(name, text, **options):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    shutil.copy(SMALL.with_suffix(".lock"), path.with_suffix(".lock"))
    lock_profile(path, **options)
    return path


def passing(ran):
    assert all(run.passed for run in ran.values()), "\n".join(run.log for run in ran.values() if not run.passed)
    return ran


def test_c7_an_image_is_published_reused_scanned_and_patched_with_a_cache_that_does_not_grow(
    engine, github, index, tmp_path
):
    name = f"{PREFIX}ci"
    job, artifact = f"{name}-binary", github.directory / f"artifacts/envgen-{name}-binary"
    advisories = [
        Advisory("GHSA-fixed", "python", "lib", "2"),
        Advisory("GHSA-open", "python", "lib", None, "critical"),
    ]
    (tmp_path / "grype").mkdir()
    github.env = Grype(tmp_path / "grype", advisories).env | docker_config(tmp_path / "docker-config")
    for prefix in ("REGISTRY", "REGISTRY_READ"):
        github.secrets |= {f"{prefix}_USERNAME": USER, f"{prefix}_PASSWORD": PASSWORD}

    def cached():
        return {path.name for path in (github.directory / "caches/envgen" / job).rglob("*") if path.is_file()}

    def forget_images():
        for image in engine.api.images(filters={"label": f"envgen.profile={name}"}):
            engine.api.remove_image(image["Id"], force=True)

    with running_registry(tmp_path, password=True) as host:
        keys = f"registry: {host}/team\npip: [lib]\ncopy: [{{from: ., to: /app}}]\nchecks: [{{import: lib}}]"
        path = locked(f"{name}.yaml", HEAD + keys)
        Path(".dockerignore").write_text(".git\n.github")
        envgen("ci", path, "--install", "./vendor", "--tag", "latest", "-o", WORKFLOW)
        first = commit(Path())
        published = passing(github.run("push"))[f"publish {job}"]
        assert "verified" in published.summary and "GHSA-fixed" in published.summary
        assert "GHSA-open" not in published.summary and "GHSA-open" in (artifact / "advisories.json").read_text()
        assert JUnitXml.fromfile(str(artifact / "junit.xml")).tests >= 1 and (artifact / "sbom.cdx.json").exists()
        (first_log,) = (artifact / "logs").iterdir()
        assert sha256(wheel("lib", "1")[1]) in cached() and first_log.name not in cached()
        assert not json.loads((tmp_path / "docker-config/config.json").read_text())["auths"]

        forget_images()
        git(Path(), "checkout", "--quiet", "-b", "strict")
        envgen("ci", path, "--install", "./vendor", "--tag", "latest", "--fail-on", "high", "-o", WORKFLOW)
        commit(Path())
        ran = github.run("pull_request", "strict")
        assert "instead of building" in ran[job].log and "GHSA-fixed" in ran[job].summary
        assert not ran[job].passed and not ran["all images"].passed

        forget_images()
        git(Path(), "checkout", "--quiet", "main")
        git(Path(), "merge", "--quiet", "strict")
        index.publish(*wheel("lib", "2"))
        lock_profile(path, upgrade_packages="lib")
        commit(Path())
        github.lists("run", first)
        passing(github.run("push"))
        (log,) = (artifact / "logs").iterdir()
        assert log.name != first_log.name
        assert sha256(wheel("lib", "2")[1]) in cached() and sha256(wheel("lib", "1")[1]) not in cached()

        forget_images()
        login = docker_config(tmp_path / "colleague", host)
        assert report_of("pull", f"{host}/team/{name}:latest", cwd=tmp_path / "colleague", env=login)["verified"]


def test_a_schedule_proposes_every_entry_of_a_family_and_goes_past_one_that_fails(github, index):
    index.publish(*wheel("doomed", "1"))
    locked("base.yaml", f"{HEAD}pip: [lib]")
    child = locked(
        "envs/child.yaml", "extends: ../base.yaml\nvars: {v: {}}\nroutes: {binary: {}, other: {pip: [lib>=1]}}"
    )
    lock_profile(load_profile(child, route="other", overrides={"v": "x"}))
    locked("envs/dated.yaml", f"{HEAD}pip: [lib]", as_of="2021-01-01", upgrade=True)
    locked("envs/failing.yaml", f"{HEAD}pip: [doomed]")
    envgen("ci", "envs/*.yaml", "--all-routes", "--set", "child:other/v=x", "--install", "./vendor", "-o", WORKFLOW)
    commit(Path())
    index.publish(*wheel("lib", "2"), uploaded="2022-01-01")
    del index.files["/simple/doomed/"]
    github.lists("pr", "")

    ran = github.run("schedule", only=["upgrade", "propose"])
    assert not ran["upgrade the locks"].passed and ran["propose the new locks"].passed
    body = (github.directory / "artifacts/lock-updates/body.md").read_text()
    assert body.count("pip `lib` | `1` | `2`") == 1 and "- `envs/failing.yaml (binary, linux/amd64)`: " in body

    git(Path(), "checkout", "--quiet", "envgen-lock-updates")
    versions = {
        name: [entry.select("pip")[0].version for entry in own_entries(load_profile(f"{name}.yaml"))]
        for name in ("base", "envs/child", "envs/dated")
    }
    assert versions == {"base": ["2"], "envs/child": ["2", "2"], "envs/dated": ["1"]} and check_lock(child)
    ran = passing(github.run("workflow_dispatch", "envgen-lock-updates", only=["plan", "current"]))
    assert chosen(ran["choose the images"]) == ["child-binary", "child-other"]


def test_pruning_keeps_a_wheel_that_was_built_from_an_sdist(engine, tmp_path):
    name, content = sdist(
        "slow", "1", "from setuptools import setup\nsetup(name='slow', version='1', py_modules=['slow'])"
    )
    (tmp_path / name).write_bytes(content)
    (tmp_path / "note").write_text("one")
    path = locked(tmp_path / f"{PREFIX}sdist.yaml", f"{HEAD}pip: [./{name}]\ncopy: [{{from: note, to: /note}}]")
    env = {"ENVGEN_CACHE_DIR": tmp_path / "store"}
    built = [line for line in tasks_in(envgen("build", path, env=env).stderr) if "slow" in line and "build" in line]
    (tmp_path / "note").write_text("two")
    envgen("build", path, env=env)
    envgen("cache", "prune", env=env)
    path.write_text(path.read_text().replace("pip: [", "pip: [six==1.16.0, "))
    assert built and not set(built) & set(tasks_in(envgen("build", path, env=env).stderr))
