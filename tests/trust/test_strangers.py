"""What is somebody else's: a profile out of a bundle is not trusted, and a restricted source is not passed on."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

import envgen as api
from tests.images import PASSING, bare_profile
from tests.servers import sha256
from tests.support import envgen, program, report_of
from tests.trust.conftest import edit, tarball, write

pytestmark = pytest.mark.engine

NO_NETWORK = "{name: offline, command: 'test $(ls /sys/class/net) = lo'}"


def loaded(tmp_path, text):
    """The path of a profile that has gone through a bundle."""
    api.create_bundle(bare_profile(tmp_path / "theirs", text), tmp_path / "bundle")
    return api.load_bundle(tmp_path / "bundle", tmp_path / "ours").path


def test_t25_a_bundles_mounts_need_trust_which_is_remembered_for_that_content(tmp_path):
    write(tmp_path, {"ours/private/key": "mine"})
    (tmp_path / "ours/private").chmod(0o755)
    path = loaded(tmp_path, f"mounts: ['{tmp_path}/ours/private:/loot']\nchecks: [{{command: cat /loot/key}}]")
    said = envgen("build", path, "--offline", code=2).stderr
    assert f"mount {tmp_path}/ours/private" in said and "--trust" in said
    child = bare_profile(tmp_path / "child", f"extends: {path}")
    for call in (api.verify_image, api.render_profile, api.lock_profile, api.open_container):
        for profile in (path, child):
            with pytest.raises(api.InputError, match="--trust"):
                call(profile)

    assert report_of("build", path, "--offline", "--trust")["verified"]
    assert api.verify_image(path).verified
    edit(Path(path), "cat /loot/key", "cat /loot/other")
    with pytest.raises(api.InputError, match="--trust"):
        api.build_image(path, offline=True)


@pytest.mark.parametrize(
    ("keys", "wish"),
    [
        ("sources: {a: {archive: 'file://HOME/a.tar'}}", "read HOME/a.tar"),
        ("extra_index_urls: ['https://example.test/${CLOUD_TOKEN}/simple']", "the variable CLOUD_TOKEN"),
        ("sources: {a: {archive: 'file://HOME/a.tar', sha256: HASH}}", "read HOME/a.tar"),
    ],
)
def test_t25_so_do_its_other_ways_to_this_machine(tmp_path, monkeypatch, keys, wish):
    (tmp_path / "a.tar").write_bytes(content := tarball({"a": ""}))
    path = loaded(tmp_path, keys.replace("HOME", str(tmp_path)).replace("HASH", sha256(content)))
    monkeypatch.setenv("CLOUD_TOKEN", "the-users-own")
    with pytest.raises(api.InputError, match=wish.replace("HOME", str(tmp_path))):
        api.lock_profile(path, upgrade=True)
    api.load_bundle(tmp_path / "bundle", tmp_path / "ours", trust=True)
    assert api.lock_profile(path).route == "binary"


def test_t25_a_bundle_that_asks_for_nothing_builds_and_its_checks_have_no_network(tmp_path):
    write(tmp_path, {"theirs/data": "theirs"})
    path = loaded(tmp_path, f"copy: [{{from: data, to: /data}}]\nchecks: [{NO_NETWORK}]")
    assert api.build_image(path, offline=True).verified
    assert not api.build_image(path).ok
    with pytest.raises(api.InputError, match="outside a container"):
        api.verify_python(path, sys.executable)


def test_t24_a_restricted_source_is_not_pushed_or_cached_unasked(tmp_path, registry, monkeypatch):
    (tmp_path / "sdk.run").write_text("licensed")
    path = bare_profile(tmp_path, f"sources: {{sdk: {{path: sdk.run, redistributable: false}}}}\n{PASSING}")
    api.build_image(path)
    assert "--allow-restricted" in envgen("push", path, "--registry", registry, code=2).stderr
    assert httpx.get(f"http://{registry}/v2/{path.stem}/tags/list", trust_env=False).status_code == 404
    assert report_of("push", path, "--registry", registry, "--allow-restricted")["reference"]

    monkeypatch.chdir(tmp_path)
    options = api.WorkflowOptions(install="envgen.whl")
    assert "actions/cache" not in api.github_workflow([path.name], options).text
    workflow = api.github_workflow([path.name, bare_profile(tmp_path).name], options)
    assert [(one.cache, one.push) for one in workflow.jobs] == [(False, False), (True, True)]
    both = workflow.text
    steps = [step for job in yaml.safe_load(both)["jobs"].values() for step in job["steps"]]
    conditions = {step["if"] for step in steps if "actions/cache" in step.get("uses", "")}
    assert conditions == {"matrix.cache && github.event_name != 'schedule'"}
    (tmp_path / "both.yml").write_text(both)
    subprocess.run([program("actionlint"), tmp_path / "both.yml"], check=True)
