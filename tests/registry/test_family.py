"""The guide for teams, from the first build to a colleague's pull."""

import json
import shutil

from tests.servers import wheel
from tests.support import PREFIX, SMALL, envgen, output_of, report_of, statuses

CHECK = """
import client
import wire

print("wire", wire.__version__)
assert client.__version__ == "1"
"""
CHILDREN = {
    "serve": "pip: [client]\nchecks: [{script: ../checks/serve.py, stdout: 'wire \\d'}]",
    "train": "pip: [wire]",
    "report": "env: {JOB: report}",
}


def test_a_family_is_patched_in_one_step_and_pulled_by_name(engine, registry, mirror, tmp_path):
    checkout, elsewhere = tmp_path / "checkout", tmp_path / "empty"
    for directory in (checkout / "envs", checkout / "checks", elsewhere):
        directory.mkdir(parents=True)
    for package in (wheel("common", "1"), wheel("wire", "1"), wheel("client", "1", "wire")):
        mirror.publish(*package)
    (checkout / "checks/serve.py").write_text(CHECK)
    parent = f"platform: linux/amd64\npython: 3.7.5\npip: [common]\nregistry: {registry}/team\nchecks: [import: common]"
    profiles = {"parent": parent} | {name: f"extends: parent.yaml\n{text}" for name, text in CHILDREN.items()}
    for name, text in profiles.items():
        (checkout / f"envs/{name}.yaml").write_text(f"name: {PREFIX}{name}\n{text}\n")
    shutil.copy(SMALL.with_suffix(".lock"), checkout / "envs/parent.lock")

    def for_all(*command):
        """What the command prints for each profile, and on stderr."""
        done = envgen(*command, "envs/*.yaml", "--json", cwd=checkout, env=mirror.pip_env())
        results = {one["profile"].removeprefix(PREFIX): one for one in map(json.loads, done.stdout.splitlines())}
        assert results.keys() == profiles.keys()
        return results

    first = for_all("build")
    first_pushed = for_all("push", "--tag", "stable")
    assert all(report["verified"] for report in first_pushed.values())

    for package in (wheel("common", "2"), wheel("wire", "2"), wheel("client", "2", "wire")):
        mirror.publish(*package)
    holders = {name for name, tree in for_all("tree", "--why", "wire").items() if tree["found"]}
    assert holders == {"serve", "train"}
    for name, result in for_all("lock", "--upgrade-package", "wire").items():
        moved = [(change["name"], change["old"], change["new"]) for change in result["changes"]]
        assert moved == ([("wire", "1", "2")] if name in holders else [])

    second = for_all("build", "--locked")
    assert {name for name in profiles if second[name]["image"] != first[name]["image"]} == holders
    assert {name for name in profiles if not second[name]["reused"]} == holders
    second_pushed = for_all("push", "--tag", "stable")
    assert {name for name in profiles if second_pushed[name]["digest"] != first_pushed[name]["digest"]} == holders

    engine.api.remove_image(second["serve"]["image"], force=True)
    shutil.rmtree(checkout)
    name = f"{registry}/team/{PREFIX}serve:stable"
    pulled = report_of("pull", name, cwd=elsewhere, env={"ENVGEN_CACHE_DIR": tmp_path / "empty-store"})
    assert pulled["verified"] and pulled["digest"] == second_pushed["serve"]["digest"]
    assert statuses(pulled) == {("import common", "cpu"): "passed", ("serve.py", "cpu"): "passed"}
    assert output_of(engine, name, "python", "-c", "import wire; print(wire.__version__)") == "2\n"
    assert not list(elsewhere.iterdir())
