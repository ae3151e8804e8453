"""What `push` publishes, as crane, skopeo, podman and cosign see it."""

import json
import os
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

import envgen as api
from envgen.engine.registry_settings import RegistrySettings
from envgen.fetch.cosign import Signer
from envgen.fetch.registry import Manifest, Repository
from envgen.fetch.registry_session import RegistrySession
from envgen.image.manifest import MANIFEST_TYPE, image_manifest
from envgen.registry.documents import index_of
from envgen.registry.referrers import CHECKS_TYPE
from envgen.store import Store
from tests.images import bare_profile, images_of, tag_of
from tests.registries import PASSWORD, USER, docker_config
from tests.registry.test_publishing import remove_images
from tests.registry.tiny import tiny_profile
from tests.support import envgen, program, report_of

pytestmark = pytest.mark.slow


def run(name, *arguments, **options):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def pushed(engine, registry, tmp_path_factory):
    """The report of a build, and the reference that it was pushed as."""
    path = bare_profile(tmp_path_factory.mktemp("pushed"))
    return api.build_image(path), api.push_image(path, registry).reference


def test_crane(registry, pushed):
    built, reference = pushed
    assert run("crane", "digest", reference) == built.digest
    assert "PASS" in run("crane", "validate", "--remote", reference)
    repository = reference.rpartition(":")[0]
    index = json.loads(run("crane", "manifest", f"{repository}:{built.digest.replace(':', '-')}"))
    sbom = json.loads(run("crane", "manifest", f"{repository}@{index['manifests'][0]['digest']}"))
    assert sbom["subject"]["digest"] == built.digest
    assert json.loads(run("crane", "blob", f"{repository}@{sbom['layers'][0]['digest']}"))["bomFormat"] == "CycloneDX"


def test_skopeo_copies_it_with_its_digest(pushed, tmp_path):
    built, reference = pushed
    source = ("--insecure-policy", "copy", "--src-tls-verify=false", f"docker://{reference}")
    run("skopeo", *source, f"oci:{tmp_path / 'layout'}")
    assert json.loads((tmp_path / "layout/index.json").read_text())["manifests"][0]["digest"] == built.digest
    run("skopeo", *source, f"docker-archive:{tmp_path / 'image.tar'}")  # which unpacks each layer


def test_podman_pulls_it(pushed, tmp_path_factory):
    built, reference = pushed
    directory = tmp_path_factory.mktemp("podman")
    own = ("--root", directory / "root", "--runroot", directory / "run", "--storage-driver", "vfs")
    run("podman", *own, "pull", "--quiet", "--tls-verify=false", reference)
    assert run("podman", *own, "images", "--format", "{{.Digest}}") == built.digest
    run("podman", *own, "rmi", "--all")


@pytest.fixture
def keys(tmp_path, monkeypatch, stand_in):
    """Two pairs, `ours` and `theirs`. Whatever cosign asks of anything but loopback goes to a stand-in, and fails."""
    monkeypatch.setenv("PATH", f"{Path(program('cosign')).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("COSIGN_PASSWORD", "for the key")
    for name in ("ours", "theirs"):
        run("cosign", "generate-key-pair", "--output-key-prefix", tmp_path / name)
    asked = []
    stand_in.RequestHandlerClass = type("Proxy", (stand_in.RequestHandlerClass,), {"handle": lambda _: asked.append(1)})

    def cut_off():
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://{stand_in.host}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)

    yield cut_off
    assert not asked


def test_sign_and_verify(engine, private_registry, keys, tmp_path, monkeypatch):
    (tmp_path / "check.sh").write_text("#!/bin/sh\ntrue\n")
    path = bare_profile(tmp_path, "checks: [script: check.sh]")
    built = api.build_image(path)
    keys()
    monkeypatch.setenv("DOCKER_CONFIG", str(docker_config(tmp_path / "docker", private_registry)["DOCKER_CONFIG"]))
    there, repository = ("--registry", private_registry), f"{private_registry}/{path.stem}"
    sign, ours, theirs = ("--sign", tmp_path / "ours.key"), tmp_path / "ours.pub", tmp_path / "theirs.pub"

    assert "cannot use the key" in envgen("push", path, *there, *sign, env={"COSIGN_PASSWORD": "no"}, code=2).stderr
    assert "there is no file" in envgen("pull", path, *there, "--key", "absent.pub", code=2).stderr
    envgen("push", path, *there)
    assert "no signatures found" in envgen("pull", path, *there, "--key", ours, code=3).stderr
    for _ in range(2):
        envgen("push", path, *there, *sign, "--tag", "1.0")
    signatures = run("cosign", "verify", "--key", ours, "--insecure-ignore-tlog", f"{repository}@{built.digest}")
    assert len(json.loads(signatures)) == 1

    (tmp_path / "check.sh").write_text("#!/bin/sh\necho edited\n")
    ways = [(path, *there), (path, *there, "--digest", built.digest), (f"{repository}:1.0",)]
    for way in ways:
        remove_images(engine, path)
        assert "no valid signature" in envgen("pull", *way, "--key", theirs, code=3).stderr
        assert not images_of(engine, path)
        pulled = report_of("pull", *way, "--key", ours)
        assert pulled["verified"] and pulled["digest"] == built.digest

    # The image is signed, but its newest script is not.
    assert "were signed and now are not" in envgen("push", path, *there, "--tag", "1.0").stderr
    remove_images(engine, path)
    assert "no valid signature" in envgen("pull", f"{repository}:1.0", "--key", ours, code=3).stderr
    assert not images_of(engine, path)
    assert report_of("pull", path, *there, "--key", ours)["tag"] == tag_of(path)


def test_a_signed_image_whose_checks_were_taken_away_is_not_verified(engine, registry, keys, tmp_path):
    (tmp_path / "check.sh").write_text("#!/bin/sh\ntrue\n")
    path = bare_profile(tmp_path, "checks: [command: 'true', script: check.sh]")
    api.build_image(path)
    keys()
    key = ("--key", tmp_path / "ours.pub")

    held_back = api.push_image(path, registry, sign=tmp_path / "ours.key")
    assert "signature" in held_back.new and not report_of("pull", held_back.reference, *key)["verified"]
    (name,) = api.push_image(path, registry, sign=tmp_path / "ours.key", tags="1.0").tags
    assert report_of("pull", name, *key)["verified"]
    assert "is a private key" in envgen("pull", name, "--key", tmp_path / "ours.key", code=2).stderr
    (tmp_path / "cut.pub").write_text("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n")
    assert "cannot use the key" in envgen("pull", name, "--key", tmp_path / "cut.pub", code=2).stderr

    session = RegistrySession(RegistrySettings(host=registry, silence=60, is_insecure=True))
    repository, tag = Repository(session, path.stem, writing=True), held_back.digest.replace(":", "-")
    listed = json.loads(repository.manifest(tag).content)["manifests"]
    repository.put_manifest(tag, index_of([one for one in listed if one.get("artifactType") != CHECKS_TYPE]))
    session.close()
    done = envgen("pull", name, *key, "--json", code=3)
    assert "files of its checks are not attached" in done.stderr and not json.loads(done.stdout)["verified"]


def test_the_password_is_asked_for_once(engine, registry, keys, tmp_path):
    paths = [tiny_profile(engine, tmp_path) for _ in range(2)]
    for path in paths:
        api.build_image(path)
    keys()
    env = dict(os.environ)
    password = env.pop("COSIGN_PASSWORD")
    command = [sys.executable, "-m", "envgen", "push", *paths, "--registry", registry, "--sign", tmp_path / "ours.key"]
    keyboard, terminal = os.openpty()
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--json"], env=env, start_new_session=True, **pipes) as process:
        try:
            asked = b""
            while b"Password of" not in asked:
                asked += (piece := process.stderr.read1())
                assert piece, asked
            while termios.tcgetattr(terminal)[3] & termios.ECHO and process.poll() is None:
                time.sleep(0.01)  # what is typed before that is thrown away
            os.write(keyboard, f"{password}\n".encode())
            out, said = process.communicate(timeout=600)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert process.returncode == 0 and b"Password of" not in said
    assert ["signature" in json.loads(line)["new"] for line in out.splitlines()] == [True, True]


def test_an_index_is_signed_only_if_what_it_takes_from_the_registry_is(engine, registry, keys, tmp_path):
    path = tiny_profile(engine, tmp_path)
    arm, amd = (api.load_profile(path, overrides={"platform": name}) for name in ("linux/arm64", "linux/amd64"))
    keys()
    for sign in (None, tmp_path / "ours.key"):
        digest = api.build_image(arm).digest
        api.push_image(arm, registry, sign=sign)
        remove_images(engine, path)
        api.build_image(amd)
        if sign is None:
            with pytest.raises(api.MachineError, match="linux/arm64 is not signed"):
                api.push_index([amd, arm], registry, sign=tmp_path / "ours.key")
    index = api.push_index([amd, arm], registry, sign=sign)
    run("cosign", "verify", "--key", tmp_path / "ours.pub", "--insecure-ignore-tlog", index.reference)
    assert run("crane", "digest", index.reference) == index.digest
    assert run("crane", "digest", "--platform", "linux/arm64", index.reference) == digest
    assert "PASS" in run("crane", "validate", "--remote", index.reference)


def test_cosign_gets_the_login_and_the_certificates(guarded_registry, certificates, keys, tmp_path):
    keys()
    settings = RegistrySettings(
        host=guarded_registry,
        silence=60,
        username=USER,
        password=PASSWORD,
        authorities=(certificates / "ca.crt",),
        client_certificate=certificates / "client.cert",
    )
    repository = Repository(session := RegistrySession(settings), "signed", writing=True)
    manifest = Manifest(MANIFEST_TYPE, image_manifest(b"{}", [repository.put_blob(b"{}")]))
    repository.put_manifest("latest", manifest)
    session.close()
    signer, reference = (
        Signer(str(tmp_path / "ours.key"), "--sign", settings, Store(tmp_path)),
        f"{repository}@{manifest.digest}",
    )
    assert not signer.has_signed(reference)
    signer.sign(reference)
    assert signer.has_signed(reference)
