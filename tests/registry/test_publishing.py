"""What `push` leaves in a registry, and pulling that by digest and by name."""

import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

import envgen as api
from envgen.fetch.registry_session import UnreachableError
from envgen.image.manifest import known_digest
from envgen.registry.connection import Connection
from envgen.registry.referrers import SBOM_TYPE, VERDICT_TYPE
from envgen.store import Store
from tests.images import PASSING, bare_profile, derive, images_of, tag_of
from tests.registries import docker_config
from tests.registry.tiny import tiny_profile
from tests.support import PREFIX, envgen, report_of, statuses, tasks_in


def remove_images(engine, path):
    for image in images_of(engine, path):
        engine.api.remove_image(image, force=True)


def attached(stand_in, name, digest):
    """The file of each referrer, by its type."""
    manifests = [json.loads(stand_in.manifests[name, one["digest"]][1]) for one in stand_in.referrers(name, digest)]
    return {one["artifactType"]: json.loads(stand_in.blobs[name, one["layers"][0]["digest"]]) for one in manifests}


def test_h9_pushing_what_is_there_writes_nothing(engine, stand_in, tmp_path):
    stand_in.immutable = True
    path = bare_profile(tmp_path)
    built = api.build_image(path)
    first = api.push_image(path, stand_in.host, tags="1.0")
    assert first.digest == built.digest and first.tags == (f"{stand_in.host}/{path.stem}:1.0",)
    layers = json.loads(stand_in.manifests[path.stem, built.digest][1])["layers"]
    assert all(stand_in.blobs[path.stem, layer["digest"]].startswith(b"\x1f\x8b") for layer in layers)
    files = attached(stand_in, path.stem, built.digest)
    assert files[SBOM_TYPE] == api.make_sbom(path)
    assert files[VERDICT_TYPE]["verified"] and files[VERDICT_TYPE]["digest"] == built.digest

    api.verify_image(path)  # a verdict with other timings
    stand_in.requests.clear()
    again = api.push_image(path, stand_in.host, tags="1.0")
    assert again.digest == first.digest and not stand_in.writes()
    assert first.new == ("image", "sbom", "verdict", "report", "tag 1.0") and again.new == ()


@pytest.mark.slow
def test_h9_a_later_image_and_a_tag_that_cannot_move(engine, stand_in, tmp_path):
    stand_in.immutable = True
    path = tiny_profile(engine, tmp_path, "copy: [{from: data, to: /data}]")
    (tmp_path / "data").write_text("data")
    api.build_image(path)
    api.push_image(path, stand_in.host, tags="1.0")

    # The same inputs but for the lock, so only the tags for an incomplete lock are taken.
    tiny_profile(engine, tmp_path, "copy: [{from: data, to: /data}]", name=path.stem, content="another base")
    api.lock_profile(path, upgrade=True)
    digest = api.build_image(path).digest
    done = envgen("push", path, "--registry", stand_in.host, "--tag", "1.1")
    assert "takes its complete lock" in done.stderr and f"digest: {digest}" in done.stdout
    assert "choose a new tag" in envgen("push", path, "--registry", stand_in.host, "--tag", "1.0", code=3).stderr
    remove_images(engine, path)
    assert api.pull_image(path, stand_in.host).report.digest == digest


@pytest.mark.slow
def test_h9_another_build_of_the_same_inputs(engine, stand_in, tmp_path):
    path = bare_profile(tmp_path, "run: [head -c 9 /dev/urandom > /random]")
    first = api.build_image(path)
    api.push_image(path, stand_in.host)
    second = api.build_image(path, no_cache=True)
    stand_in.immutable = True
    assert "another build of the same inputs" in envgen("push", path, "--registry", stand_in.host, code=3).stderr
    stand_in.immutable = False
    assert api.push_image(path, stand_in.host).digest == second.digest != first.digest
    remove_images(engine, path)
    assert api.pull_image(path, stand_in.host, digest=first.digest).report.digest == first.digest


@pytest.mark.slow
def test_a_registry_that_only_the_engine_reaches(engine, registry, tmp_path, monkeypatch):
    def unreachable(*args, **options):
        raise UnreachableError("no route")

    path = tiny_profile(engine, tmp_path)
    built = api.build_image(path)
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "repository", unreachable)
        pushed = api.push_image(path, registry, tags="latest")
        assert pushed.digest != built.digest
        remove_images(engine, path)
        assert api.pull_image(path, registry).report.digest == pushed.digest
        remove_images(engine, path)
        pulled = api.pull_by_name(pushed.tags[0])
        assert (pulled.report.digest, pulled.published) == (pushed.digest, None)

    platforms = [api.load_profile(path, overrides={"platform": name}) for name in ("linux/amd64", "linux/arm64")]
    for profile in platforms:
        api.build_image(profile)
    index = api.push_index(platforms, f"{registry}/indexed", tags="latest")
    remove_images(engine, path)
    monkeypatch.setattr(Connection, "repository", unreachable)
    for name in (index.tags[0], f"{registry}/indexed/{path.stem}@{index.digest}"):
        pulled = api.pull_by_name(name)
        assert pulled.report.digest is None and known_digest(pulled.report.image, Store()) != index.digest


@pytest.mark.slow
def test_the_same_image_as_another_tool_compressed_it_stays_where_tags_are_immutable(engine, stand_in, tmp_path):
    path = tiny_profile(engine, tmp_path)
    built = api.build_image(path)
    key = api.push_image(path, stand_in.host).reference.rpartition(":")[2]
    kind, content = stand_in.manifests[path.stem, key]
    stand_in.manifests[path.stem, key] = (kind, content + b"\n")
    stand_in.immutable = True
    done = envgen("push", path, "--registry", stand_in.host, "--json")
    assert "compressed in another way" in done.stderr and json.loads(done.stdout)["digest"] != built.digest


@pytest.mark.slow
def test_an_image_that_this_store_never_saw_has_the_same_digest(engine, stand_in, tmp_path):
    stand_in.tokens, stand_in.takes_artifacts = {}, False
    path = tiny_profile(engine, tmp_path)
    built = api.build_image(path)
    env = {"ENVGEN_CACHE_DIR": tmp_path / "store"} | docker_config(tmp_path / "docker", stand_in.host)
    done = envgen("push", path, "--registry", stand_in.host, env=env | {"ENVGEN_VERBOSE": 1})
    assert f"digest: {built.digest}" in done.stdout and "sbom.cdx.json, verdict.json) is missing" in done.stderr
    assert not any(token in done.stderr for token in stand_in.tokens) and not (tmp_path / "store/blobs").exists()
    stand_in.takes_artifacts = True
    envgen("push", path, "--registry", stand_in.host, env=env)
    assert not tasks_in(envgen("push", path, "--registry", stand_in.host, env=env).stderr)


@pytest.mark.slow
def test_a_login_from_the_variable(engine, private_registry, tmp_path):
    docker_config(tmp_path / "from-ci", private_registry)
    env = docker_config(tmp_path / "empty") | {"DOCKER_AUTH_CONFIG": (tmp_path / "from-ci/config.json").read_text()}
    built = api.build_image(path := tiny_profile(engine, tmp_path))
    for command in ("push", "pull"):
        assert report_of(command, path, "--registry", private_registry, env=env)["digest"] == built.digest


@pytest.mark.slow
def test_ctrl_c_during_an_upload_publishes_nothing(engine, stand_in, tmp_path):
    uploading, done = threading.Event(), threading.Event()

    class Stalling(stand_in.RequestHandlerClass):
        def do_PUT(self):
            uploading.set()
            done.wait(600)

    stand_in.RequestHandlerClass = Stalling
    api.build_image(path := tiny_profile(engine, tmp_path))
    command = [sys.executable, "-m", "envgen", "push", path, "--registry", stand_in.host]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert uploading.wait(120)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=120)[1]
        finally:
            done.set()
    assert process.returncode == 130 and "Traceback" not in said and not stand_in.manifests


@pytest.mark.slow
def test_pull_by_digest(engine, registry, tmp_path):
    path = bare_profile(tmp_path / "author", f"name: {PREFIX}exact\n{PASSING}", name="envgen")
    named = path.with_stem(f"{PREFIX}exact")  # which finds its images
    api.build_image(path)
    pushed = api.push_image(path, registry)
    remove_images(engine, named)

    other = shutil.copytree(path.parent, tmp_path / "other") / path.name
    other.write_text(f"env: {{EDITED: 1}}\n{path.read_text()}")
    by_digest = ("--registry", registry, "--digest", pushed.digest)
    assert "was built from other inputs" in envgen("pull", other, *by_digest, code=3).stderr
    unknown = ("--registry", registry, "--digest", "0" * 64)
    assert "there is no image" in envgen("pull", path, *unknown, code=3).stderr
    assert not images_of(engine, named)

    lock = path.with_suffix(".lock").read_text()
    path.with_suffix(".lock").unlink()
    env = {"ENVGEN_CACHE_DIR": tmp_path / "store"}
    pulled = report_of("pull", f"{registry}/{named.stem}@{pushed.digest}", cwd=path.parent, env=env)
    assert pulled["verified"] and pulled["published"]["verified"] and pulled["digest"] == pushed.digest
    assert images_of(engine, named) == {pulled["image"]: [tag_of(named)]}
    assert path.with_suffix(".lock").read_text() == lock
    assert report_of("build", "--offline", cwd=path.parent, env=env)["digest"] == pushed.digest


@pytest.mark.slow
def test_pull_by_name_runs_the_checks_that_came_with_the_image(engine, registry, tmp_path):
    author, nothing = tmp_path / "author", tmp_path / "empty"
    (author / "cases").mkdir(parents=True)
    nothing.mkdir()
    (author / "cases/answer").write_text("42\n")
    (author / "cases/link").symlink_to("answer")
    (author / "cases/.env").write_text("TOKEN=secret\n")
    (author / "check.sh").write_text('#!/bin/sh\ncd "$(dirname "$0")" && cat cases/link && ! test -e cases/.env\n')
    path = bare_profile(author, "checks: [{command: 'true'}, {script: check.sh, files: [cases], stdout: '42'}]")
    assert api.build_image(path).verified
    elsewhere = {"cwd": nothing, "env": {"ENVGEN_CACHE_DIR": tmp_path / "store"}}

    pushed = api.push_image(path, f"{registry}/team")
    pulled = report_of("pull", pushed.reference, "--tag", tag_of(path), **elsewhere)
    assert statuses(pulled) == {("true", "cpu"): "passed", ("check.sh", "cpu"): "skipped"}
    assert pulled["ok"] and not pulled["verified"]

    (name,) = api.push_image(path, f"{registry}/team", tags="1.0").tags
    remove_images(engine, path)
    pulled = report_of("pull", name, **elsewhere)
    assert statuses(pulled) == {("true", "cpu"): "passed", ("check.sh", "cpu"): "passed"}
    assert (pulled["tag"], pulled["digest"], pulled["published"]["verified"]) == (name, pushed.digest, True)
    assert name in images_of(engine, path)[pulled["image"]] and not list(nothing.iterdir())

    derive(engine, name, derived := f"{registry}/team/{path.stem}:derived")
    engine.api.push(derived)
    engine.api.remove_image(derived)
    assert "not an image as envgen built it" in envgen("pull", derived, code=3, **elsewhere).stderr
    assert list(images_of(engine, path)) == [pulled["image"]]


@pytest.mark.slow
def test_a_strangers_checks_get_no_mount_without_trust_and_a_failure_leaves_nothing(engine, registry, tmp_path):
    (shared := tmp_path / "shared").mkdir(mode=0o755)
    (shared / "flag").touch()
    path = bare_profile(tmp_path / "author", f"mounts: ['{shared}:/shared']\nchecks: [command: ls /shared/flag]")
    api.build_image(path)
    (name,) = api.push_image(path, registry, tags="latest").tags
    remove_images(engine, path)
    assert f"mount {shared}" in envgen("pull", name, code=2).stderr and not images_of(engine, path)
    (shared / "flag").unlink()
    assert not report_of("pull", name, "--trust", code=1)["tag"] and not images_of(engine, path)
    (shared / "flag").touch()
    assert report_of("pull", name, "--trust")["verified"]


@pytest.mark.slow
def test_several_platforms_make_one_index(engine, registry, tmp_path):
    path, both = tiny_profile(engine, tmp_path), ("linux/amd64", "linux/arm64")
    command = ("push", path, "--registry", registry, "--tag", "both")
    digests = {"linux/arm64": report_of("build", path, "--platform", "linux/arm64")["digest"]}
    assert "--platform linux/amd64" in envgen(*command, "--platform", ",".join(both), code=3).stderr
    digests["linux/amd64"] = report_of("build", path, "--platform", "linux/amd64")["digest"]
    index = report_of(*command, "--platform", both[0], "--platform", both[1])
    assert {platform: image["digest"] for platform, image in index["images"].items()} == digests

    # As on a third machine, which has neither image.
    remove_images(engine, path)
    assert f"digest: {index['digest']}" in envgen(*command, "--platform", ",".join(reversed(both))).stdout
    for platform, digest in digests.items():
        assert report_of("pull", index["tags"][0], "--platform", platform)["digest"] == digest
        assert engine.images.get(index["tags"][0]).attrs["Architecture"] == platform.partition("/")[2]
        remove_images(engine, path)
        exact = ("--registry", registry, "--digest", index["digest"])
        assert report_of("pull", path, "--platform", platform, *exact)["digest"] == digest
        remove_images(engine, path)
