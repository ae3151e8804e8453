"""sbom and diff of images, and sbom of several things at once."""

import io
import json
import re
import shutil

import pytest

import envgen as api
from envgen.registry.referrers import SBOM_TYPE
from tests.apt_repositories import host_mirrors
from tests.images import bare_profile, derive, tag_of
from tests.inventory.foreign import DEBIAN, conda_record, distribution, foreign_image, tar_of
from tests.registries import running_registry
from tests.registry.stand_in import standing_in
from tests.registry.test_publishing import attached
from tests.reports.test_sbom import components
from tests.servers import wheel
from tests.support import PREFIX, SMALL, envgen, report_of, small_profile

SITE = "venv/lib/python3.11/site-packages"


def differences(old, new, **options):
    return [str(change) for change in api.diff_packages(old, new, **options)]


def purls(document):
    return {one["purl"] for one in components(document).values() if "purl" in one}


def test_the_sbom_of_a_strangers_image_has_each_package_and_its_places(engine):
    files = DEBIAN | distribution(SITE, "six", "1.16.0") | distribution(f"other/{SITE}", "six", "1.16.0")
    tag = foreign_image(engine, "two-environments", files)
    document = api.make_sbom(tag)
    found = components(document)
    assert list(found) == [
        "debian",
        "pkg:deb/debian/libssl3@3.0.11-1?arch=amd64&distro=debian-12&upstream=openssl",
        "pkg:pypi/six@1.16.0",
    ]
    assert len(found["pkg:pypi/six@1.16.0"]["evidence"]["occurrences"]) == 2
    assert document["compositions"][0]["aggregate"] == "unknown"
    assert components(api.make_sbom(engine.images.get(tag).id.removeprefix("sha256:")[:12])) == found
    with pytest.raises(api.InputError, match="is for linux/"):
        api.make_sbom(tag, platform="windows/amd64")


def test_packages_that_cannot_be_read_never_pass_for_none(engine):
    old, new = (foreign_image(engine, f"rpm-{text}", {"var/lib/rpm/Packages": text}) for text in "ab")
    done = envgen("sbom", old)
    assert "packages of rpm, which envgen cannot read" in done.stderr and "rpm" in done.stdout
    assert components(json.loads(done.stdout)) == {}
    assert json.loads(done.stdout)["compositions"][0]["aggregate"] == "incomplete"
    assert [(change.kind, change.name) for change in api.diff_packages(old, new)] == [("rpm", "database")]


def test_diff_sees_another_build_and_a_second_copy_but_not_another_spelling(engine):
    old = conda_record("c", "zlib", "1.3") | distribution(SITE, "a", "1.0") | distribution(SITE, "b", "2.0.0-rc.1")
    new = conda_record("c", "zlib", "1.3", build="h2_1") | distribution(SITE, "b", "2.0.0rc1")
    new |= distribution(SITE, "a", "1.0") | distribution("app", "a", "1.0")
    images = [foreign_image(engine, name, DEBIAN | files) for name, files in (("old", old), ("new", new))]
    assert differences(*images) == ["~ conda zlib 1.3=h1_0 -> 1.3=h2_1", "~ pip a 1.0 -> 1.0, 1.0"]


def test_c5_a_lock_gives_the_sources_and_identities_that_its_image_states(engine, small):
    def facts(document):
        return {one["bom-ref"]: one | {"evidence": None} for one in components(document).values()}

    of_lock = facts(api.make_sbom(small))
    assert facts(api.make_sbom(tag_of(small))) == of_lock
    assert sum("upstream=" in purl for purl in of_lock) > 60
    assert any(purl.startswith("pkg:pypi/setuptools@") for purl in of_lock)


def with_wheel(engine, image, tag, then="true"):
    """`docker commit`, after pip has installed the package `later`."""
    name, content = wheel("later", "1.0")
    command = ["sh", "-c", f"pip install --no-index /tmp/{name} && {then}"]
    container = engine.containers.create(image, command, user="0", network_mode="none")
    try:
        container.put_archive("/tmp", tar_of({name: content}))
        container.start()
        assert container.wait()["StatusCode"] == 0
        container.commit(f"{PREFIX}{tag}", "1")
    finally:
        container.remove(force=True)
    return f"{PREFIX}{tag}:1"


def test_c6_diff_finds_a_later_pip_install(engine, small):
    changed = with_wheel(engine, tag_of(small), "later", then="pip uninstall --yes six")
    assert differences(tag_of(small), changed) == ["+ pip later 1.0", "- pip six 1.16.0"]


def test_a_name_that_is_nothing_is_a_short_error(engine, tmp_path, dead_port):
    assert "did you mean gpu-dump" in envgen("sbom", "gpu-dmup", code=2).stderr
    with pytest.raises(api.InputError, match="REGISTRY/NAME:TAG"):
        api.make_sbom(f"{PREFIX}absent:1")
    with pytest.raises(api.MachineError, match="--offline"):
        api.make_sbom(f"{dead_port}/a:1", offline=True)


def test_a_profile_wins_over_an_image_and_a_bare_directory_does_not(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f"{PREFIX}both"
    engine.api.tag(foreign_image(engine, "both", DEBIAN), name, "latest")
    (tmp_path / name).mkdir()
    assert api.make_sbom(name)["metadata"]["lifecycles"] == [{"phase": "post-build"}]
    shutil.copy(SMALL, f"{name}.yaml")
    shutil.copy(SMALL.with_suffix(".lock"), f"{name}.lock")
    assert api.make_sbom(name)["metadata"]["lifecycles"] == [{"phase": "pre-build"}]


def test_several_get_a_file_or_a_line_each_whichever_fail(tmp_path):
    for path in ("envs/a/train", "envs/b/train", "envs/b/serve"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SMALL, tmp_path / f"{path}.yaml")
        shutil.copy(SMALL.with_suffix(".lock"), tmp_path / f"{path}.lock")
    (tmp_path / "envs/a/broken.yaml").write_text("pip: [")
    options = {"cwd": tmp_path, "env": {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}}
    done = envgen("sbom", "envs/*/*.yaml", "-o", "out", code=2, **options)
    assert done.stdout.split() == ["out/a-train.cdx.json", "out/serve.cdx.json", "out/b-train.cdx.json"]
    assert "1 of 4 profiles failed" in done.stderr and len(list((tmp_path / "out").iterdir())) == 3
    lines = envgen("sbom", "envs/b/*.yaml", **options).stdout.splitlines()
    assert json.loads(lines[0]) == json.loads((tmp_path / "out/serve.cdx.json").read_text()) and len(lines) == 2
    assert envgen("sbom", "envs/*/s*.yaml", "-o", "one", **options).stdout == "one/serve.cdx.json\n"
    assert "not a directory" in envgen("sbom", "envs/b/*.yaml", "-o", "envs/b/serve.lock", code=2, **options).stderr


def test_an_image_in_a_registry_is_pulled_and_not_kept(engine, tmp_path):
    with running_registry(tmp_path) as host:
        repository = f"{host}/{PREFIX}remote"
        for version in "12":
            local = foreign_image(engine, "remote", DEBIAN | distribution(SITE, "a", version))
            engine.api.tag(local, repository, version)
            digest = re.search(r"digest: (sha256:\w+)", engine.api.push(repository, version))[1]
            engine.api.remove_image(local)
            engine.api.remove_image(f"{repository}:{version}")
        assert differences(f"{repository}:1", f"{repository}@{digest}") == ["~ pip a 1 -> 2"]
        assert engine.api.images(repository) == []
        with pytest.raises(api.MachineError, match="there is no image"):
            api.make_sbom(f"{repository}:3")


@pytest.mark.slow
def test_c6_a_run_step_and_a_dockerfile_are_seen_too(engine, small, tmp_path):
    name, content = wheel("later", "1.0")
    (tmp_path / name).write_bytes(content)
    path = small_profile(tmp_path, f"copy: [{{from: {name}, to: /w/{name}}}]\nrun: [pip install --no-index /w/{name}]")
    api.build_image(path)
    assert differences(tag_of(small), tag_of(path)) == differences(path, tag_of(path)) == ["+ pip later 1.0"]
    assert "--installed lists that too" in envgen("sbom", path).stderr
    installed = report_of("sbom", path, "--installed")
    assert purls(installed) == purls(api.make_sbom(tag_of(path)))
    with standing_in() as server:
        digest = api.push_image(path, server.host).digest
        assert attached(server, path.stem, digest)[SBOM_TYPE] == installed
        assert api.push_image(path, server.host).new == ()
    assert purls(api.make_sbom(tag_of(path))) - purls(api.make_sbom(path)) == {"pkg:pypi/later@1.0"}

    text = f"FROM {tag_of(path)}\nUSER 0\nRUN pip uninstall --yes later wheel\n"
    engine.images.build(fileobj=io.BytesIO(text.encode()), tag=f"{PREFIX}from:1", rm=True, network_mode="none")
    assert [line.rpartition(" ")[0] for line in differences(tag_of(path), f"{PREFIX}from:1")] == [
        "- conda wheel",
        "- pip later",
    ]
    assert not any("hashes" in one for one in components(api.make_sbom(f"{PREFIX}from:1")).values())


@pytest.mark.slow
def test_what_a_lock_builds_or_replaces_is_no_difference_from_its_image(engine, tmp_path):
    setup = "from setuptools import setup\nsetup(name='{}', version='{}', py_modules=['{}'])\n"
    for name in ("ours", "compiled"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "setup.py").write_text(setup.format(name, "1.0", name))
        (tmp_path / name / f"{name}.py").touch()
    text = """
        pip: [wheel==0.37.1, ./ours]
        sources: {compiled: {path: compiled}}
        builds: {compiled: {steps: [python setup.py bdist_wheel], wheels: [dist/*.whl]}}
    """
    path = small_profile(tmp_path, text)
    api.build_image(path)
    lock = path.with_suffix(".lock")
    assert differences(path, tag_of(path)) == differences(tag_of(path), lock) == []
    assert differences(lock, with_wheel(engine, tag_of(path), "built")) == ["+ pip later 1.0"]
    of_lock, of_image = purls(api.make_sbom(path)), purls(api.make_sbom(tag_of(path)))
    assert of_image ^ of_lock == {"pkg:pypi/compiled@1.0"} and not any("conda/wheel@" in purl for purl in of_lock)


@pytest.mark.slow
def test_the_image_of_the_standalone_dockerfile_is_as_its_lock_says(engine, tmp_path):
    api.build_image(path := small_profile(tmp_path), plain=True)
    assert differences(path, tag_of(path)) == []
    assert purls(api.make_sbom(tag_of(path))) == purls(api.make_sbom(path))


@pytest.mark.slow
def test_a_bases_own_packages_are_listed_and_are_no_difference(engine, tmp_path):
    api.build_image(bare := bare_profile(tmp_path / "bare"))
    sources = "".join(f"deb {url} bookworm main\\n" for url in host_mirrors("debian")[:1])
    derive(engine, tag_of(bare), f"{PREFIX}base:1", f"printf '{sources}' >> /etc/apt/sources.list")
    (path := tmp_path / f"{PREFIX}on-base.yaml").write_text(f"base: {PREFIX}base:1\napt: [libpopt0]")
    api.build_image(path)
    document = api.make_sbom(path)
    assert purls(document) == purls(api.make_sbom(tag_of(path))) and "debian" in components(document)
    assert any("libpopt0" in purl and "upstream=popt" in purl for purl in purls(document))
    assert "assumed" not in json.dumps(document)
    changed = derive(engine, tag_of(path), script="dpkg --purge --force-all sed")
    for store in ({}, {"ENVGEN_CACHE_DIR": tmp_path / "empty"}):  # whoever pulled the image has an empty one
        assert purls(report_of("sbom", path, env=store)) == purls(document)
        assert report_of("diff", path, tag_of(path), env=store)["ok"]
        assert [one["name"] for one in report_of("diff", path, changed, env=store, code=1)["changes"]] == ["sed"]
    engine.api.remove_image(changed)

    with standing_in() as server:
        server.immutable = True
        digest = api.push_image(path, server.host).digest
        assert attached(server, path.stem, digest)[SBOM_TYPE] == document
        manifests = dict(server.manifests)
        envgen("push", path, "--registry", server.host, env={"ENVGEN_CACHE_DIR": tmp_path / "another"})
        assert server.manifests == manifests

    env = {"ENVGEN_CACHE_DIR": tmp_path / "empty", "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    done = envgen("sbom", path, env=env)
    assert "is not in the store" in done.stderr and "source of libpopt0 is assumed" in done.stderr
