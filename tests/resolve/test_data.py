"""Locking and fetching URLs under `copy`, and `models`. None of it needs the engine."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from envgen import check_lock, load_profile, lock_profile, push_image, render_profile
from envgen.errors import InputError, MachineError
from envgen.fetch.data import fetch_data
from envgen.fetch.fetcher import Fetcher
from envgen.lock.changes import changes
from envgen.lock.file import own_entries
from envgen.profile.export import profile_yaml
from envgen.reports.sbom import bill_of_materials
from envgen.resolve.data import with_data
from envgen.store import Store
from tests.hub import TOKEN, serving_hub
from tests.servers import sha256
from tests.support import small_profile

FILES = {"config.json": b"{}", "model.safetensors": b"weights", "pytorch_model.bin": b"pickled", "onnx/a.onnx": b"o"}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving_hub(monkeypatch, tmp_path / "hf") as running:
        yield running


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write the profile, whose packages its parent's lock has, and give its path. The store is empty."""
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(tmp_path / "store"))
    return lambda text: small_profile(tmp_path, text, "p")


def fetched(path, entry, store, offline=False):
    store = Store(path.parent / store)
    fetch_data(entry, Fetcher(load_profile(path), store, offline=offline))
    return sorted(store.path(one).read_bytes() for one in entry.data_hashes)


def test_a_url_is_locked_by_hash_until_an_upgrade(write, mirror):
    mirror.files["/vocab.txt"] = b"old"
    copy = f"copy: [{{from: '{mirror.url}/vocab.txt', to: /opt/data/}}]"
    old = lock_profile(path := write(copy))
    assert [(pin.size, pin.sha256) for pin in old.downloads] == [(3, sha256(b"old"))]
    mirror.files["/vocab.txt"] = b"new"
    mirror.files["/other"] = b"other"
    assert sha256(b"old") in lock_profile(write(f"{copy[:-1]}, {{from: '{mirror.url}/other', to: /o}}]")).data_hashes
    assert lock_profile(write(copy)) == old
    assert fetched(path, old, "store", offline=True) == [b"old"]
    with pytest.raises(MachineError, match=r"(?s)p\.yaml:2.*wrong hash.*has changed since it was locked"):
        fetched(path, old, "another")
    with pytest.raises(MachineError, match="--offline"):
        fetched(path, old, "another", offline=True)
    new = lock_profile(write(copy.replace("to:", f"sha256: {sha256(b'new').upper()}, to:")), offline=True)
    assert fetched(path, new, "another") == [b"new"]
    assert [(change.kind, change.new) for change in changes(old, new)] == [("download", f"sha256:{sha256(b'new')}")]


def test_the_login_of_a_url_is_used_and_is_written_nowhere(write, mirror, monkeypatch):
    mirror.files["/a.csv"], mirror.login = b"rows", "me:s3cret-word"
    monkeypatch.setenv("DATA_PASSWORD", "s3cret-word")
    url = mirror.url.replace("//", "//me:${DATA_PASSWORD}@")
    path = write(f"copy: [{{from: '{url}/a.csv?token=abcdefgh12345', to: /a.csv}}]")
    entry = lock_profile(path)
    assert entry.data_hashes == [sha256(b"rows")]
    profile = load_profile(path)
    written = path.with_suffix(".lock").read_text() + profile_yaml(profile) + render_profile(path).text
    written += json.dumps(bill_of_materials(profile, entry))
    assert f"{mirror.url}/a.csv" in written and "s3cret" not in written and "abcdefgh" not in written


def test_a_model_is_locked_by_commit_and_hash_without_its_weights(write, hub):
    commit = hub.publish("org/m", FILES)
    entry = lock_profile(path := write("models: [org/m]"))
    (pin,) = entry.models
    assert (pin.commit, pin.license) == (commit, "mit")
    assert {file.path: file.sha256 for file in pin.files} == {name: sha256(FILES[name]) for name in list(FILES)[:2]}
    assert hub.downloaded == ["config.json"]
    assert own_entries(load_profile(path)) == [entry]
    assert "127.0.0.1" not in path.with_suffix(".lock").read_text()

    newer = hub.publish("org/m", FILES | {"model.safetensors": b"newer"})
    assert fetched(path, entry, "store") == [b"weights", b"{}"]
    hub.requests.clear()
    assert check_lock(path) and fetched(path, entry, "store", offline=True) and not hub.requests
    assert not check_lock(write("models: [{repo: org/m, files: [onnx/, '*.json']}]"))
    (narrowed,) = lock_profile(path).models
    assert (narrowed.commit, [file.path for file in narrowed.files]) == (commit, ["config.json", "onnx/a.onnx"])
    hub.references["org/m", "v2"] = newer
    moved = lock_profile(write("models: [{repo: org/m, revision: v2}]"))
    assert list(map(str, changes(entry, moved))) == [f"~ model org/m {commit} -> {newer}"]


def test_an_upgrade_moves_data(write, hub, mirror):
    hub.publish("org/m", FILES)
    mirror.files["/a"] = b"old"
    entry = lock_profile(path := write(f"models: org/m\ncopy: {{from: '{mirror.url}/a', to: /a}}"))
    newer = hub.publish("org/m", FILES | {"config.json": b"[]"})
    mirror.files["/a"] = b"new"
    upgraded = with_data(entry, Fetcher(load_profile(path), Store()), [entry], upgrade=True)
    assert (upgraded.models[0].commit, upgraded.downloads[0].sha256) == (newer, sha256(b"new"))


def test_other_bytes_under_a_locked_commit_are_refused(write, hub):
    commit = hub.publish("org/m", FILES)
    entry = lock_profile(path := write("models: [org/m]"))
    hub.commits["org/m", commit]["model.safetensors"] = b"swapped"
    with pytest.raises(MachineError, match="wrong hash"):
        fetched(path, entry, "store")
    assert not Store().has(sha256(b"swapped"))


def test_the_users_own_cache_saves_a_download_unless_it_was_edited(write, hub, tmp_path):
    commit = hub.publish("org/m", FILES)
    entry = lock_profile(path := write("models: [org/m]"))
    (snapshot := tmp_path / f"hf/hub/models--org--m/snapshots/{commit}").mkdir(parents=True)
    (snapshot / "model.safetensors").write_bytes(b"weights")
    (snapshot / "config.json").write_bytes(b"edited")
    hub.requests.clear()
    assert fetched(path, entry, "another") == [b"weights", b"{}"]
    assert hub.downloaded == ["config.json"]


def test_a_gated_model_takes_the_users_token_and_is_not_pushed(write, hub, monkeypatch):
    hub.publish("org/gated", FILES, gated=True)
    path = write("models: [org/gated]")
    with pytest.raises(MachineError, match=r"(?s)is gated.*HF_TOKEN"):
        lock_profile(path)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    entry = lock_profile(path)
    assert TOKEN not in path.with_suffix(".lock").read_text() + render_profile(path).text
    with pytest.raises(InputError, match=r"(?s)p\.yaml:2.*org/gated.*--allow-restricted"):
        push_image(path, hub.url.removeprefix("http://"))
    document = bill_of_materials(load_profile(path), entry)
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(document)) is None
    (model,) = [one for one in document["components"] if one["type"] == "machine-learning-model"]
    assert model["purl"] == f"pkg:huggingface/org/gated@{entry.models[0].commit}"
    assert model["properties"] == [{"name": "envgen:redistributable", "value": "false"}]


def test_a_pipelines_index_says_which_directories_are_its_own(write, hub):
    parts = dict.fromkeys(("unet/model.safetensors", "vae_old/model.safetensors", "all.safetensors"), b"w")
    hub.publish("org/m", parts | {"model_index.json": b'{"_class_name": "P", "unet": ["diffusers", "U"]}'})
    (pin,) = lock_profile(write("models: [org/m]")).models
    assert [file.path for file in pin.files] == ["model_index.json", "unet/model.safetensors"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("models: [org/none]", "the hub has no model org/none"),
        ("models: [{repo: org/m, revision: v9}]", "org/m has no revision v9"),
        ("models: [{repo: org/m, files: '*.gguf'}]", "it has: config.json"),
        ("models: [org/quantised]", "files: ['q4.gguf']"),
        ("models: [org/outside]", "which no image can hold"),
        ("models: [gpt2]", "write OWNER/NAME"),
        ("models: [org/m@v1]", "{repo: org/m, revision: v1}"),
        ("models: [org/m, ORG/m]", "is given twice"),
        ("models: [{repo: org/m, revision: ../x}]", "is not a revision"),
        ("copy: [{from: 'ftp://127.0.0.1/a', to: /a}]", "start it with https://"),
        ("copy: [{from: 'http://127.0.0.1/a b?token=abcdefgh1234', to: /a}]", "/a b' is not a URL"),
        ("copy: [{from: 'http://127.0.0.1/', to: /a/}]", "names no file"),
        ("copy: [{from: 'http://127.0.0.1/a#sha256=12', to: /a}]", "is not a full sha256"),
        ("copy: [{from: p.yaml, to: /a, sha256: 12}]", "is for a URL"),
    ],
)
def test_a_mistake_is_refused_at_its_line_and_locks_nothing(write, hub, line, said):
    hub.publish("org/m", FILES)
    hub.publish("org/quantised", {"q4.gguf": b"4", "q8.gguf": b"8"})
    hub.publish("org/outside", {"../a.json": b""})
    with pytest.raises(InputError) as caught:
        lock_profile(path := write(line))
    assert caught.value.where.endswith("p.yaml:2") and said in str(caught.value)
    assert not path.with_suffix(".lock").exists()


def test_a_model_that_cannot_be_locked_is_not_rendered_or_taken_offline(write, hub):
    path = write("models: [org/m]")
    with pytest.raises(InputError, match="envgen lock"):
        render_profile(path)
    with pytest.raises(MachineError, match="--offline"):
        lock_profile(path, offline=True)
    assert not hub.requests


def test_a_lock_that_lost_its_model_or_leads_outside_is_not_used(write, hub):
    hub.publish("org/m", FILES)
    lock_profile(path := write("models: [org/m]"))
    lock = path.with_suffix(".lock")
    text = lock.read_text()
    lock.write_text(text.replace('"org/m"', '"org/other"'))
    assert "it has no model org/m" in check_lock(path).reason
    lock.write_text(text.replace('"config.json"', '"../../../etc/passwd"'))
    with pytest.raises(InputError, match="is not an envgen lock"):
        check_lock(path)
