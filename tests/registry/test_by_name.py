"""What a colleague with an empty directory and an empty store can do with an image's name."""

import json

import pytest

import envgen as api
from envgen.engine.registry_settings import RegistrySettings
from envgen.fetch.cosign import Verifier
from envgen.files.archives import bytes_entry, tar_bytes
from envgen.image.value import INPUTS_LABEL, Image
from envgen.lock.file import own_entry
from envgen.lock.format import lock_text
from envgen.profile.export import as_in_image, profile_yaml
from envgen.registry import carried, matching
from envgen.registry.address import Reference, Registry, image_in
from envgen.registry.referrers import CHECKS_TYPE
from envgen.store import Store
from envgen.text.urls import file_name
from envgen.verify.devices import access_for_checks
from envgen.verify.report import make_report
from tests.images import bare_profile, derive, images_of
from tests.registry.test_publishing import remove_images
from tests.registry.tiny import tiny_profile
from tests.support import envgen, report_of, small_profile, statuses
from tests.trust.test_nothing_checked import with_card

MALFORMED = ["sources: [", "sources: text", "sources: {kit: [1]}", "as_of: 2020-13-45", "[" * 1000]


@pytest.fixture
def colleague(tmp_path):
    """The options for a command of theirs."""
    (tmp_path / "empty").mkdir()
    return {"cwd": tmp_path / "empty", "env": {"ENVGEN_CACHE_DIR": tmp_path / "their-store"}}


def image_carrying(profile, store, lock=b""):
    """An image that is in no engine, of which the store has the last layer."""
    files = [bytes_entry("etc/envgen/profile.yaml", profile), bytes_entry("etc/envgen/profile.lock", lock or b"#")]
    with store.writer() as layer:
        layer.write(tar_bytes(files))
    return Image(platform="linux/amd64", layers=(layer.sha256,), settings={"Labels": {INPUTS_LABEL: "a" * 64}})


def carried_profile(text, directory):
    store = Store(directory)
    return carried.CarriedProfile(image_carrying(text.encode(), store), image_in("host.test/theirs:1"), store, None)


def test_a_name_with_no_tag_is_latest_unless_it_could_be_a_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.project").mkdir()
    assert image_in("Host.test/team/one") == Reference("host.test", "team/one", "latest")
    assert str(image_in("https://localhost:5000/one:1.2")) == "localhost:5000/one:1.2"
    for profile in ("tf-1.6", "envs/a", "my.project/misspelt", "envs.d/a.yaml", "./a.b/c", "https://host.test/a"):
        assert image_in(profile) is None
    with pytest.raises(api.InputError, match="cannot hold a login") as caught:
        image_in("me:hunter2@host.test/one:1")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("arguments", [("one:1.2", "--registry", "{}/team/one"), ("--registry", "{}/team/one:1.2")])
def test_a_name_that_is_given_as_the_registry(arguments, stand_in, tmp_path):
    said = envgen("pull", *(word.format(stand_in.host) for word in arguments), cwd=tmp_path, code=2).stderr
    assert f"envgen pull {stand_in.host}/team/one:1.2" in said or "envgen pull HOST/PATH/NAME:TAG" in said


@pytest.mark.parametrize(
    "text, words", [("-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\nabc", "is a private key"), ("", "no public key")]
)
def test_a_key_that_cannot_verify_is_the_users_mistake(tmp_path, monkeypatch, text, words):
    (tmp_path / "cosign.key").write_text(text)
    monkeypatch.setenv("THE_KEY", text)
    for key in (str(tmp_path / "cosign.key"), "env://THE_KEY"):
        with pytest.raises(api.InputError, match=f"--key: .*{words}"):
            Verifier(key, "--key", RegistrySettings(host="host.test", silence=1), Store(tmp_path))


@pytest.mark.parametrize("text", MALFORMED, ids=lambda text: text[:20])
def test_a_pull_by_profile_refuses_an_image_whose_profile_is_malformed(tmp_path, text):
    (tmp_path / "one.yaml").write_text("sources: {kit: {supplied: the vendor's installer}}")
    profile, store = api.load_profile(tmp_path / "one.yaml"), Store(tmp_path)
    matcher = matching.Matcher(profile, None, None, Registry("host.test"), store, None)
    with pytest.raises(api.MachineError, match="the profile in it cannot be read"):
        matcher._check_label(image_carrying(text.encode(), store), own_entry(profile), "that one")


@pytest.mark.parametrize("text", ["checks: [", "as_of: 2020-13-45", "checks: text", "devices: [abacus]"])
def test_a_malformed_profile_is_neither_checked_nor_run(tmp_path, text):
    profile = carried_profile(text, tmp_path)
    for use in (profile.needs_files, profile.for_running):
        with pytest.raises(api.InputError, match="theirs:1: has a profile that cannot be used"):
            use()


def test_a_job_gets_the_devices_and_nothing_else_of_this_machines_without_trust(tmp_path):
    ignored = "extends: /absent.yaml\ncopy: [{from: /etc/passwd, to: /a}]\npip: [-e /]\nregistry: theirs.test\n"
    profile = carried_profile(f"{ignored}checks: [{{script: absent.sh, needs: npu}}]\nports: [80]", tmp_path)
    running = profile.for_running()
    assert (running.devices, running.ports) == (("npu",), ("80",))
    assert not (running.copy or running.pip or running.registry or running.parents)

    mounting = carried_profile("mounts: ['~/.ssh:/keys:rw']", tmp_path)
    profile.grant_trust()
    with pytest.raises(api.InputError, match=r"(?s)mount ~/.ssh, and write to it.*--trust"):
        mounting.for_running()
    mounting.grant_trust()
    assert mounting.for_running().mounts == ("~/.ssh:/keys:rw",)


@pytest.mark.slow
def test_pull_verify_and_run_a_child_with_every_kind_of_check(engine, registry, tmp_path, colleague):
    for directory in ("base/scripts", "envs/data"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "base/scripts/check.py").write_text("import os; print(os.environ['WORD'], open('answer').read())")
    (tmp_path / "base/scripts/answer").write_text("42")
    (tmp_path / "envs/check.py").write_text("print(open('data/value').read())")
    (tmp_path / "envs/data/value").write_text("seven")
    parent = """
        pip: [numpy]
        vars: {word: hello}
        env: {WORD: "${{ word }}"}
        checks:
          - {name: parent, script: scripts/check.py, files: [scripts/answer], stdout: "${{ word }} 42"}
          - {op: add, framework: numpy}
        routes:
          binary: {}
          other: {env: {ROUTE: other}, checks: [{name: route, command: 'test $ROUTE = other'}]}
    """
    small_profile(tmp_path / "base", parent, name="parent")
    path = small_profile(tmp_path / "envs")
    child = "cmd: [echo, own program]\nchecks: [{script: check.py, files: [data], stdout: seven}]"
    path.write_text(f"extends: ../base/parent.yaml\n{child}")
    profile = api.load_profile(path, route="other", overrides={"word": "bye"})
    built = report_of("build", path, "--route", "other", "--set", "word=bye")
    api.push_image(profile, registry, tags="latest")
    name, here = f"{registry}/{path.stem}", colleague["cwd"]
    remove_images(engine, path)

    pulled = report_of("pull", name, **colleague)
    assert pulled["verified"] and statuses(pulled) == statuses(built) and not list(here.iterdir())
    envgen("cache", "prune", **colleague)
    again = report_of("verify", name, "--offline", "--junit", "junit.xml", **colleague)
    assert again["verified"] and statuses(again) == statuses(built) and again["digest"] == built["digest"]
    assert 'name="parent"' in (here / "junit.xml").read_text()
    empty_store = {"ENVGEN_CACHE_DIR": here.with_name("empty-store")}
    unfetched = report_of("verify", name, "--offline", cwd=here, env=colleague["env"] | empty_store)
    skipped = [check["reason"] for check in unfetched["checks"] if check["status"] == "skipped"]
    assert skipped and all("--offline is set" in reason for reason in skipped)
    (here / "before.json").write_text(json.dumps(built))
    assert statuses(report_of("verify", name, "--baseline", "before.json", **colleague))["baseline", "cpu"] == "passed"
    assert all("matmul" in check for check, _ in statuses(report_of("verify", name, "--op", "matmul", **colleague)))
    assert "names an image" in envgen("verify", name, "--python", "python", code=2, **colleague).stderr

    assert envgen("run", name, **colleague).stdout == "own program\n"
    colleague["env"]["PIP_INDEX_URL"] = "https://me:hunter2@packages.test/simple"
    job = ("--", "sh", "-c", "ls . ~; touch ~/kept; echo $WORD $PIP_INDEX_URL")
    said = envgen("run", name, *job, **colleague).stdout
    assert "junit.xml" in said and "bye" in said and "hunter2" not in said and "kept" not in said
    said = envgen("run", "--trust", name, *job, **colleague).stdout
    assert "hunter2" in said and "kept" in said


@pytest.mark.slow
def test_verify_and_run_fetch_what_is_not_here(engine, registry, tmp_path, colleague):
    (script := tmp_path / "check.sh").write_text("test -e /shared/flag")
    (shared := tmp_path / "shared").mkdir(mode=0o755)
    (shared / "flag").touch()
    path = bare_profile(tmp_path, f"mounts: ['{shared}:/shared']\nchecks: [script: check.sh]")
    api.build_image(path)
    (name,) = api.push_image(path, registry, tags="1.0").tags
    remove_images(engine, path)
    assert "--offline is set" in envgen("verify", name, "--offline", code=3, **colleague).stderr
    assert "envgen pull" in envgen("run", "--no-build", name, "true", code=3, **colleague).stderr
    assert f"mount {shared}" in envgen("run", name, "true", code=2, **colleague).stderr

    (shared / "flag").unlink()
    assert "was not run" in envgen("run", "--trust", name, "true", code=1, **colleague).stderr
    assert not images_of(engine, path)
    (shared / "flag").touch()
    assert envgen("run", name, "ls", "/shared", **colleague).stdout == "flag\n"
    remove_images(engine, path)
    assert report_of("verify", name, **colleague)["verified"]

    # What was pulled is what is checked again, whatever has been pushed since.
    script.write_text("true")
    api.push_image(path, registry, tags="1.0")
    (shared / "flag").unlink()
    assert not report_of("verify", name, code=1, **colleague)["ok"]

    # As after `docker pull`, with a store that knows nothing of it.
    colleague["env"] = {"ENVGEN_CACHE_DIR": tmp_path / "third-store"}
    assert f"mount {shared}" in envgen("verify", name, code=2, **colleague).stderr
    assert report_of("verify", name, "--trust", **colleague)["verified"]
    derive(engine, name, derived := f"{registry}/{path.stem}:derived")
    assert "not an image as envgen built it" in envgen("verify", derived, code=3, **colleague).stderr


@pytest.mark.slow
def test_without_its_files_an_image_is_unverified_and_with_no_check_at_all_that_is_exit_3(
    engine, stand_in, tmp_path, colleague
):
    (tmp_path / "check.sh").write_text("true")
    path = bare_profile(tmp_path, "checks: [script: check.sh]")
    api.build_image(path)
    exact = f"{stand_in.host}/{path.stem}@{api.push_image(path, stand_in.host).digest}"
    remove_images(engine, path)
    said = envgen("pull", exact, code=3, **colleague).stderr
    assert "nothing was checked" in said and "--with-checks" in said
    envgen("verify", exact, code=3, **colleague)

    assert report_of("push", path, "--registry", stand_in.host, "--with-checks")["new"] == ["checks"]
    assert report_of("pull", exact, **colleague)["verified"] and report_of("verify", exact, **colleague)["verified"]

    path.write_text(path.read_text().replace("]", ", command: 'true']"))
    api.build_image(path)
    (name,) = api.push_image(path, stand_in.host, tags="1.0").tags
    stand_in.detach(CHECKS_TYPE)
    assert "unverified (1 passed, 1 skipped)" in envgen("pull", name, **colleague).stdout
    assert not report_of("verify", name, **colleague)["verified"]


@pytest.mark.slow
def test_the_digest_of_an_index_is_found_again_without_the_registry(engine, stand_in, tmp_path, own_store):
    path = tiny_profile(engine, tmp_path)
    profiles = [api.load_profile(path, overrides={"platform": name}) for name in ("linux/amd64", "linux/arm64")]
    digests = [api.build_image(profile).digest for profile in profiles]
    name = f"{stand_in.host}/{path.stem}@{api.push_index(profiles, stand_in.host).digest}"
    remove_images(engine, path)
    assert api.verify_by_name(name, platform="arm64").digest == digests[1]
    assert api.verify_by_name(name, platform="amd64").digest == digests[0]
    stand_in.requests.clear()
    assert api.verify_profile(name).report.digest == digests[0] and not stand_in.requests


@pytest.mark.slow
def test_a_registry_that_ends_with_the_profiles_name(engine, stand_in, tmp_path):
    api.build_image(path := tiny_profile(engine, tmp_path))
    pushed = api.push_image(path, f"{stand_in.host}/team")
    too_long = f"{stand_in.host}/team/{path.stem}"
    for digest in (None, pushed.digest):
        with pytest.raises(api.MachineError, match=f"the registry is probably {stand_in.host}/team$"):
            api.pull_image(path, too_long, digest=digest)
    assert f"team/{path.stem}/{path.stem};" in envgen("push", path, "--registry", too_long).stderr


def test_a_card_that_is_too_new_for_the_images_stack_is_not_checked(tmp_path, monkeypatch):
    def devices_only(profile, image, store, engine, choice, **options):
        absent.append(access_for_checks(profile, choice).absent.get("cuda", ""))
        return make_report(profile.name, image, ())

    absent, store, profile = [], Store(tmp_path), api.load_profile("gpu-dump")
    text, lock = profile_yaml(as_in_image(profile), file_name), lock_text([own_entry(profile)])
    image = image_carrying(text.encode(), store, lock.encode())
    monkeypatch.setattr(carried, "verdict", devices_only)
    monkeypatch.setenv("PATH", with_card(tmp_path, "NVIDIA A100-SXM4-80GB", "8.0")["PATH"])
    carried.CarriedProfile(image, image_in("host.test/gpu-dump:1"), store, None).verdict(None, api.DeviceChoice())
    assert "too new for torch 1.5.0" in absent[0]
