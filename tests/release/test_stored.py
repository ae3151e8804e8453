"""Files that the release wrote open whole. stored/README.md says how each was made."""

import gzip
import json
import sys
import tarfile
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

import envgen
from tests.release.conftest import REPORT_KEYS, STORED, key_paths, words
from tests.support import PREFIX

BUNDLE = STORED / "bundled.bundle"
BUNDLED_INPUTS = "7e15c2b580dbca4c80492e9811c2e73899c4cf59f44f2a7e5c13ab65d5cb507f"
PUSHED_INPUTS = "9d99de1d874197a6afdc708c9985e13ccb9ef6bb08fff00fa5049d3b0f1d4e40"

PROFILE_KEYS = """format description extends python apt conda pip requirements constraints no_binary pip_index index_url
    extra_index_urls find_links as_of base platform env paths copy links run devices mounts checks sources builds
    toolchain vars when routes tested"""


def holds(today, released):
    """Whether a JSON value has all that the release's had. An object may have gained keys."""
    if isinstance(released, dict):
        return isinstance(today, dict) and all(key in today and holds(today[key], released[key]) for key in released)
    if isinstance(released, list):
        return isinstance(today, list) and len(today) == len(released) and all(map(holds, today, released))
    return today == released


def entries(lock):
    return json.loads(Path(lock).read_text())["entries"]


def test_schema_has_every_key(command):
    schema = json.loads(command("schema --json").stdout)
    validator = jsonschema.Draft202012Validator(schema)
    used = set()
    for name in ("everything", "text"):
        keys = yaml.safe_load((STORED / f"profiles/{name}.yaml").read_text(encoding="utf-8"))
        validator.validate(json.loads(json.dumps(keys, default=str)))
        used |= keys.keys()
    assert used == words(PROFILE_KEYS)


@pytest.mark.parametrize("name", ["everything", "text"])
def test_profile_means_what_it_did(command, profiles, name):
    shown = command(f"show profiles/{name}.yaml --json").stdout.replace(f"{profiles}/", "")
    today, released = json.loads(shown), json.loads((STORED / f"{name}.shown.json").read_text())
    assert [key for key in released if not holds(today.get(key), released[key])] == []


@pytest.mark.parametrize("name", ["everything", "text"])
def test_lock_is_current_and_is_read_whole(command, profiles, empty_store, name):
    checked = json.loads(command(f"lock profiles/{name}.yaml --check --json").stdout)
    entry = entries(profiles / f"{name}.lock")[0]
    assert holds(checked, {key: entry.get(key, []) for key in ("packages", "sources")})


def test_lock_with_unresolved_sources_is_kept(profiles, empty_store):
    entry = envgen.lock_profile(envgen.load_profile(profiles / "everything.yaml", route="source"), offline=True)
    assert len(entry.unresolved) == 2
    assert holds(entries(profiles / "everything.lock"), entries(STORED / "profiles/everything.lock"))


@pytest.mark.parametrize("name", ["everything", "text"])
def test_build_locked_accepts_the_lock(engine, command, profiles, empty_store, name):
    """It gets as far as the downloads, which are not to be had (exit 3). A lock that it refuses is exit 2."""
    path = profiles / f"{name}.yaml"
    assert "--offline" in command("build --locked --offline", path, code=3).stderr
    assert path.with_suffix(".lock").read_bytes() == (STORED / f"profiles/{name}.lock").read_bytes()
    command("build --locked --offline --set python=3.8", path, code=2)


@pytest.mark.parametrize("name", ["gpu-dump", "gpu-dump-modern", "hdf5", "tf-1.6", "tf-1.6-gpu", "tvm"])
def test_complete_lock_of_a_built_in_profile_is_current(command, release, empty_store, name):
    command("lock --check --platform linux/amd64", release / f"profiles/{name}.yaml")


def test_report_says_what_it_did(command, profiles):
    released = json.loads((STORED / "report.json").read_text())
    done = command("verify profiles/checked.yaml --no-devices --json --python", sys.executable, code=1)
    today = json.loads(done.stdout)
    assert key_paths(released) - key_paths(today) == set()
    checks = {check["name"]: check for check in today["checks"]}
    for check in released.pop("checks"):
        assert holds(checks[check["name"]], {key: check[key] for key in ("status", "device", "output")})
    assert holds(today, released)


@pytest.fixture
def pull(engine, command, profiles, stand_in_registry, empty_store):
    """Pulls the stored image. Its shell is a stand-in that runs nothing, so it is not checked."""
    tag = f"{PREFIX}pulled:latest"
    line = f"pull profiles/pushed.yaml --registry {stand_in_registry.address} --tag {tag} --no-verify --json"
    yield lambda: json.loads(command(line).stdout)
    for image in engine.images.list(tag):
        engine.images.remove(image.id, force=True)


def stored_publication():
    """/report.json in the image that `push` stored beside the real one."""
    manifest = json.loads((STORED / f"registry/manifests/{PUSHED_INPUTS}.report").read_text())
    (layer,) = manifest["layers"]
    with gzip.open(STORED / "registry/blobs" / layer["digest"][7:]) as stream, tarfile.open(fileobj=stream) as tar:
        return json.load(tar.extractfile("report.json"))


def test_pull_finds_the_pushed_image_and_build_has_nothing_to_do(engine, command, pull, stand_in_registry):
    pulled = pull()
    assert stand_in_registry.asked == {f"pushed:{PUSHED_INPUTS}.report", f"pushed:{PUSHED_INPUTS}"}
    assert pulled["reference"] == f"{stand_in_registry.address}/pushed:{PUSHED_INPUTS}"
    assert holds(pulled["published"], stored_publication()["report"])
    assert words(REPORT_KEYS) - key_paths(pulled["published"]) == set()
    assert engine.images.get(pulled["tag"]).labels["envgen.inputs"] == PUSHED_INPUTS

    built = command(f"build profiles/pushed.yaml --locked --offline --no-verify --tag {pulled['tag']} --json")
    assert json.loads(built.stdout)["image"] == pulled["image"]


def test_pull_with_no_lock_adopts_the_pushed_one(pull, profiles):
    (profiles / "pushed.lock").unlink()
    pull()
    assert holds(entries(profiles / "pushed.lock"), entries(STORED / "profiles/pushed.lock"))


def contents(bundle, top):
    """The bytes of each file under `top` and whether it executes, or the target of a link, by name."""
    with tarfile.open(bundle, encoding="utf-8") as tar:
        return {
            one.name: one.linkname or (tar.extractfile(one).read(), bool(one.mode & 0o100))
            for one in tar
            if one.name.startswith(top) and not one.isdir()
        }


def test_bundle_loads_whole(command, empty_store):
    loaded = json.loads(command("bundle load -C work --json", BUNDLE).stdout)
    assert holds(loaded, {"profile": "bundled", "path": "work/bundled.yaml", "lock": "work/bundled.lock", "inputs": 12})
    with tarfile.open("loaded.tar", "w", encoding="utf-8") as tar:
        tar.add("work")
    written, released = contents("loaded.tar", "work/"), contents(BUNDLE, "work/")
    profile = "work/bundled.yaml"
    assert yaml.safe_load(written.pop(profile)[0]) == yaml.safe_load(released.pop(profile)[0])
    assert written == released

    # With no network and a store that was empty, every input must have come from the first bundle.
    made = json.loads(command("bundle create work/bundled.yaml --locked --offline -o again --json").stdout)
    assert holds(made, {"profile": "bundled", "bundle": "again", "size": Path("again").stat().st_size, "inputs": 12})
    assert contents("again", "blobs/") == contents(BUNDLE, "blobs/")


def test_loaded_bundle_has_the_inputs_that_it_had(looked_for, empty_store):
    assert looked_for(envgen.load_bundle(BUNDLE, "work").path) == {f"bundled:{BUNDLED_INPUTS}.report"}


def test_dump_opens_whole(command):
    command("dump export -o arrays", STORED / "dump.h5")
    arrays = {str(path.relative_to("arrays")): np.load(path).tolist() for path in Path("arrays").rglob("*.npy")}
    assert arrays == {
        "mul_Tensor/1/input/self.npy": [[1, 2], [3, 4]],
        "mul_Tensor/1/input/other.npy": 2,
        "mul_Tensor/1/output/result.npy": [[2, 4], [6, 8]],
        "relu/2/input/self.npy": [[2, 4], [6, 8]],
        "relu/2/output/result.npy": [[2, 4], [6, 8]],
    }
