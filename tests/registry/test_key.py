"""The profile's key `registry`."""

import pytest

import envgen as api
from envgen.api.build import BuildOptions
from envgen.errors import InputError
from envgen.profile.trust import UntrustedError
from envgen.registry.address import find_registry, require_registry
from tests.images import PASSING, bare_profile, images_of
from tests.registry.test_publishing import remove_images
from tests.support import PREFIX, envgen, report_of


def loaded(directory, text, name="one.yaml", **options):
    (directory / name).write_text(text)
    return api.load_profile(directory / name, **options)


def test_the_key_comes_after_the_flag_and_the_variable_and_before_the_users_file(tmp_path, monkeypatch):
    (config := tmp_path / "config.yaml").write_text("registry: file.test/a\n")
    monkeypatch.setenv("ENVGEN_CONFIG", str(config))
    profile = loaded(tmp_path, "registry: https://Key.test/Our-Team/\n")
    assert str(find_registry(None, loaded(tmp_path, "apt: [jq]", "other.yaml"))) == "file.test/a"
    assert str(find_registry(None, profile)) == profile.registry == "key.test/our-team"
    monkeypatch.setenv("ENVGEN_REGISTRY", "variable.test")
    assert str(find_registry(None, profile)) == "variable.test"
    assert str(find_registry("flag.test", profile)) == "flag.test"


def test_a_child_inherits_changes_or_empties_it(tmp_path):
    (tmp_path / "parent.yaml").write_text("vars: {team: ours}\nregistry: host.test/${{ team }}\n")
    assert loaded(tmp_path, "extends: parent.yaml").registry == "host.test/ours"
    assert loaded(tmp_path, "extends: parent.yaml", overrides={"team": "Theirs"}).registry == "host.test/theirs"
    assert loaded(tmp_path, "extends: parent.yaml\nregistry: other.test").registry == "other.test"
    with pytest.raises(InputError, match=r"(?s)no registry is set.*in the profile"):
        require_registry(None, loaded(tmp_path, "extends: parent.yaml\nregistry: ''"))


@pytest.mark.parametrize(
    "value",
    [
        *("me:hunter2@host.test/a", "https://me:hunter2@host.test", "me:hunter2", "host.test/a?token=hunter2"),
        *("hunter2/team", "host.test/a:hunter2", "host.test/a b", "${REGISTRY}", "[host.test]", "a" * 5000),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_value_is_an_error_with_its_line_and_is_not_repeated(tmp_path, value):
    with pytest.raises(InputError) as caught:
        loaded(tmp_path, f"apt: [jq]\nregistry: {value}\n")
    assert caught.value.where.endswith("one.yaml:2") and caught.value.fix and "hunter2" not in str(caught.value)


@pytest.mark.parametrize("first_line", ["# Found in a directory.", "# Loaded from a bundle."])
def test_a_strangers_registry_needs_trust_unless_it_is_overruled(tmp_path, own_store, monkeypatch, first_line):
    def stranger(registry, **options):
        (tmp_path / "envgen.yaml").write_text(f"{first_line}\nregistry: {registry}\n")
        return api.load_profile(tmp_path / "envgen.yaml" if "bundle" in first_line else tmp_path, **options)

    profile = stranger("theirs.test/a")
    with pytest.raises(UntrustedError, match=r"(?s)the registry theirs.test/a.*--trust"):
        find_registry(None, profile)
    assert str(find_registry("ours.test", profile)) == "ours.test"
    for options in (BuildOptions(pull=False), BuildOptions(offline=True)):
        assert options.source_registry(profile) is None
    with monkeypatch.context() as patch:
        patch.setenv("ENVGEN_REGISTRY", "ours.test")
        assert str(find_registry(None, profile)) == "ours.test"

    stranger("theirs.test/a", trust=True)
    assert str(find_registry(None, profile)) == "theirs.test/a"
    with pytest.raises(UntrustedError):
        find_registry(None, stranger("theirs.test/b"))


def test_trust_that_is_asked_for_something_else_names_the_registry_too(tmp_path, own_store):
    (tmp_path / "envgen.yaml").write_text("registry: theirs.test\nmounts: [/srv]\n")
    with pytest.raises(UntrustedError, match=r"(?s)mount /srv.*the registry theirs.test"):
        api.build_image(tmp_path)


@pytest.mark.parametrize("call", [api.build_image, api.push_image, api.pull_image])
def test_a_strangers_registry_hears_nothing_before_trust(tmp_path, own_store, stand_in, call):
    (tmp_path / "envgen.yaml").write_text(f"registry: {stand_in.host}\n")
    with pytest.raises(UntrustedError):
        call(tmp_path)
    assert not stand_in.requests and not (tmp_path / "envgen.lock").exists()


@pytest.mark.slow
def test_push_pull_build_and_run_use_the_key(engine, registry, tmp_path):
    path = bare_profile(tmp_path / "project", f"name: {PREFIX}keyed\n{PASSING}", name="envgen")
    named, here = path.with_stem(f"{PREFIX}keyed"), {"cwd": path.parent}
    built = report_of("build", **here)
    lock = path.with_suffix(".lock").read_text()
    path.write_text(f"{path.read_text()}registry: {registry}/team\n")
    envgen("lock", "--check", **here)
    assert "--trust" in envgen("push", code=2, **here).stderr
    pushed = report_of("push", "--trust", **here)
    assert pushed["reference"].startswith(f"{registry}/team/{named.stem}:") and pushed["digest"] == built["digest"]

    for number, command in enumerate([("pull",), ("build",), ("run", "true")]):
        remove_images(engine, named)
        store = tmp_path / f"store-{number}"
        elsewhere = here | {"env": {"ENVGEN_CACHE_DIR": store}}
        assert f"the registry {registry}/team" in envgen(*command, code=2, **elsewhere).stderr
        envgen(command[0], "--trust", *command[1:], **elsewhere)
        assert list(images_of(engine, named)) == [built["image"]] and not (store / "blobs").exists()
    assert path.with_suffix(".lock").read_text() == lock
