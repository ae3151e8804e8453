"""What `envgen ci` writes. actionlint, ShellCheck and zizmor read each kind of workflow."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from envgen import InputError, WorkflowOptions, builtin_names, github_workflow
from envgen.render.workflow.jobs import read_table
from tests.ci.expressions import filled
from tests.ci.github import parsed
from tests.servers import sha256
from tests.support import ROOT, envgen, program, report_of

OWN = ROOT / ".github/workflows/images.yml"
SUPPLIED = "sources: {sdk: {supplied: the SDK, redistributable: false}}\nbuilds: {sdk: {steps: [make], keep: [/opt]}}"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "repository/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repository")
    Path("plain.yaml").write_text("apt: [git]")
    Path("sdk.yaml").write_text(SUPPLIED)
    for name, registry in {"one": "one.example/team", "two": "two.example:5000", "hub": "ghcr.io/other"}.items():
        Path(f"{name}.yaml").write_text(f"registry: {registry}")


def made(*names, **options):
    return github_workflow(names, WorkflowOptions(**options))


def step_of(workflow, job, name):
    return next(step for step in parsed(workflow.text)["jobs"][job]["steps"] if step.get("name", "").startswith(name))


def command_in(path):
    return shlex.split(Path(path).read_text().splitlines()[1].lstrip("# "))[1:]


def test_the_linters_find_nothing():
    odd = {"env.A": "a 'b' $(c) `d` \\ #e \u2018", "plain/env.B": "~/x"}
    kinds = [
        made("plain.yaml", "one.yaml", "two.yaml", overrides=odd, fail_on="High", free_disk=True, branch="main"),
        made(
            "sdk.yaml",
            overrides={"sdk": "https://files.example/sdk.run"},
            on=["pull_request", "merge-group"],
            scan=False,
        ),
        made("one.yaml", "hdf5", push=False, on=["daily"], tag="stable", install="./envgen", require=["cuda"]),
    ]
    paths = [OWN]
    for number, workflow in enumerate(kinds):
        paths.append(Path(f".github/workflows/{number}.yml"))
        workflow.write(paths[-1])
    for command in (
        [program("actionlint"), "-shellcheck", program("shellcheck")],
        [program("zizmor"), "--offline", "--strict-collection", "--persona", "pedantic"],
    ):
        done = subprocess.run([*command, *paths], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_job_has_a_timeout_and_only_the_permissions_that_it_needs():
    workflow = parsed(made("plain.yaml").text)
    assert workflow["permissions"] == {} and list(workflow["on"]) == [
        "push",
        "pull_request",
        "schedule",
        "workflow_dispatch",
    ]
    writes = {}
    for name, job in workflow["jobs"].items():
        assert int(job["timeout-minutes"]) <= 120
        if scopes := {scope for scope, level in job.get("permissions", {}).items() if level == "write"}:
            writes[name] = scopes
        for step in job["steps"]:
            assert "${{" not in step.get("run", "")
            assert "uses" not in step or re.fullmatch(r"actions/[\w-]+@[0-9a-f]{40}", step["uses"])
            assert "checkout" not in step.get("uses", "") or step["with"]["persist-credentials"] == "false"
    assert writes == {
        "publish": {"packages"},
        "propose": {"contents", "pull-requests", "actions"},
        "report": {"statuses"},
    }
    assert not re.search(r"envgen |pip ", "".join(step.get("run", "") for step in workflow["jobs"]["propose"]["steps"]))


def test_the_default_locks_what_it_can_and_installs_from_no_index():
    Path("open.yaml").write_text("extends: tvm-v0.6\nsources: {tvm: {tag: v0.6.0}}")
    workflow = made("gpu-dump", "tvm-v0.[89]", "open.yaml")
    assert {job.id: (job.locked, job.minutes) for job in workflow.jobs} == {
        "gpu-dump-binary": (True, 120),
        "tvm-v0.8-source": (True, 360),
        "tvm-v0.9-source": (True, 360),
        "open-source": (False, 360),
    }
    script = step_of(workflow, "plan", "Install envgen")["run"]
    done = subprocess.run(["bash", "-ec", script], env={"ENVGEN_INSTALL": ""}, capture_output=True, text=True)
    assert done.returncode == 1 and "::error::Set the repository variable" in done.stdout


def test_the_command_in_the_header_writes_the_same_file():
    Path("yes: #1's.yaml").write_text("vars: {v: {}}\nplatform: linux/arm64")
    flags = ["--set", "v=a 'b' $(c) #d", "--no-push", "--on=daily", "--require=cuda", "--install", "x @ file:///y"]
    flags += ["--no-updates", "--fail-on=low", "--timeout=7"]
    envgen("ci", "yes: #1's.yaml", *flags, "-o", "workflow.yml")
    workflow = parsed(Path("workflow.yml").read_text())
    (job,) = read_table(workflow["jobs"]["plan"]["steps"][-1]["env"]["JOBS"])
    assert (job.profile, job.runner, job.minutes) == ("./yes: #1's.yaml", "ubuntu-24.04-arm", 7)
    assert workflow["env"]["SET_1"] == "v=a 'b' $(c) #d"
    assert list(workflow["jobs"]) == ["plan", "current", "image", "result"]
    assert workflow["jobs"]["image"]["permissions"] == {"contents": "read"}
    envgen(*command_in("workflow.yml"), "--check")
    Path("workflow.yml").write_text("edited")
    said = envgen("ci", "plain.yaml", "-o", "workflow.yml", "--check", code=1).stdout
    assert "out of date" in said and "\n-edited\n" in said and Path("workflow.yml").read_text() == "edited"


def test_a_set_for_one_job_reaches_its_commands_alone():
    sets = {"sdk:source/sdk": "https://files.example/sdk.run", "s*/env.A": "a 'b' $(c)", "env.B": "1"}
    workflow = made("sdk.yaml", "hdf5", overrides=sets)
    document = parsed(workflow.text)
    script = f"envgen() {{ printf '%s\\n' \"$@\"; }}\n{step_of(workflow, 'image', 'Verify')['run']}"
    words = {}
    for job in read_table(step_of(workflow, "plan", "Choose")["env"]["JOBS"]):
        context = {"matrix": {"profile": job.profile, "route": job.route, "sets": list(job.sets)}}
        env = {
            name: filled(text, context) for name, text in (document["env"] | document["jobs"]["image"]["env"]).items()
        }
        words[job.id] = subprocess.check_output(["bash", "-ec", script], env=env, text=True).splitlines()[4:-4]
    own = ["--set=sdk=https://files.example/sdk.run", "--set=env.A=a 'b' $(c)"]
    assert words == {"sdk-source": ["--set", "env.B=1", *own], "hdf5-source": ["--set", "env.B=1"]}


def test_what_may_not_be_redistributed_is_not_pushed():
    (job,) = report_of("ci", "sdk.yaml", "--set", "sdk=https://files.example/sdk.run")["jobs"]
    assert (job["push"], job["cache"], job["tag"]) == (False, False, None)


def test_a_job_has_its_profiles_registry_and_each_host_its_own_login(monkeypatch):
    monkeypatch.setenv("ENVGEN_REGISTRY", "mine.example")
    workflow = made("plain.yaml", "hub.yaml", "one.yaml", "two.yaml")
    assert [job.registry for job in workflow.jobs] == [None, "ghcr.io/other", "one.example/team", "two.example:5000"]
    assert [job.registry for job in made("one.yaml", registry="Ours.example/a").jobs] == ["ours.example/a"]
    secrets = {name: name for name in re.findall(r"secrets\.(\w+)", workflow.text)}

    def password(job, registry):
        context = {"secrets": secrets, "env": {"ENVGEN_REGISTRY": registry}}
        return filled(step_of(workflow, job, "Log in")["env"]["REGISTRY_PASSWORD"], context)

    assert password("publish", "ghcr.io/other") == password("image", "ghcr.io/other") == "GITHUB_TOKEN"
    assert password("publish", "two.example:5000") == "REGISTRY_PASSWORD_TWO_EXAMPLE_5000"
    assert password("image", "one.example/team") == "REGISTRY_READ_PASSWORD_ONE_EXAMPLE"
    assert password("publish", "one.example.org/team") == ""
    assert "secrets.REGISTRY_PASSWORD" not in str(parsed(workflow.text)["jobs"]["image"])


def test_a_found_projects_registry_needs_trust_and_the_workflow_repeats_that():
    Path("theirs").mkdir()
    Path("theirs/envgen.yaml").write_text("registry: other.example/x")
    with pytest.raises(InputError, match=r"log in to other\.example/x"):
        made("theirs")
    assert "--trust" in made("theirs", trust=True).text.splitlines()[1]


def test_envgen_is_installed_from_the_top_wherever_the_command_was_given(monkeypatch):
    for directory in (".git", "below", "own-envgen"):
        Path(directory).mkdir(exist_ok=True)
    monkeypatch.chdir("below")
    assert parsed(made("../plain.yaml", install="../own-envgen").text)["env"]["ENVGEN_INSTALL"] == "./own-envgen"


def test_a_route_is_never_evaluated():
    Path("odd.yaml").write_text("routes: {'a${{ secrets.X }}': {}}")
    with pytest.raises(InputError, match="would evaluate"):
        made("odd.yaml")


def test_the_routes_of_a_profile_get_tags_of_their_own():
    assert [job.tag for job in made("gpu-dump", all_routes=True, tag="latest").jobs] == ["latest", "latest-source"]
    assert [job.tag for job in made("gpu-dump", route="source", tag="v2").jobs] == ["v2-source"]
    assert "--tag" not in step_of(made("plain.yaml"), "publish", "Push")["run"]


def test_a_download_that_is_not_grypes_release_is_not_unpacked(tmp_path, mirror):
    step = step_of(made("plain.yaml"), "image", "Install Grype")
    (tmp_path / "grype").write_text("another program")
    mirror.files["/grype_linux_amd64.tar.gz"] = subprocess.check_output(["tar", "-cz", "grype"], cwd=tmp_path)
    env = step["env"] | {"RELEASE": f"{mirror.url}/grype", "ARCH": "amd64", "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["bash", "-ec", step["run"]], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "FAILED" in done.stdout and not Path("grype").exists()
    env["SHA256_amd64"] = sha256(mirror.files["/grype_linux_amd64.tar.gz"])
    subprocess.run(["bash", "-ec", step["run"]], env=env, capture_output=True, check=True)
    assert Path("grype").read_text() == "another program"


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("sdk.yaml", {}, "--exclude sdk:source"),
        ("tf-1.6-windows", {}, "are for Linux"),
        ("hdf5", {"exclude": ["hdf6"]}, "did you mean hdf5"),
        ("hdf5", {"exclude": ["hdf5"]}, "0 jobs"),
        ("hdf5", {"overrides": {"hdf6/hdf5_tests": "off"}}, "did you mean hdf5"),
        ("hdf5", {"overrides": {"hdf5/hdf5": "https://me:secret@files.example/a.tar"}}, "a login"),
        ("hdf5", {"on": ["weakly"]}, "did you mean weekly"),
        ("hdf5", {"install": "git+https://me:secret@git.example/envgen"}, "a login"),
        ("hdf5", {"overrides": {"env.A": "${{ secrets.X }}"}}, "would evaluate"),
        ("hdf5", {"runner": "a\nb: c"}, "line break"),
        ("hdf5", {"fail_on": "hihg"}, "did you mean high"),
        ("hdf5", {"fail_on": "high", "scan": False}, "--no-scan"),
        ("hdf5", {"timeout": 0}, "1 or more"),
        ("hdf5", {"branch": "main", "on": ["weekly"]}, "add --on push"),
        ("plain.yaml", {"tag": "a b"}, "not a tag"),
        ("../outside.yaml", {}, "a runner would not have it"),
    ],
)
def test_bad_input_is_refused(name, options, said):
    Path("../outside.yaml").write_text("apt: [git]")
    with pytest.raises(InputError, match=re.escape(said)) as caught:
        made(name, **options)
    assert "me:secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["plain.yaml", "--check", "--upgrade"], "give one of them"),
        (["--jobs", "- {id: a}", "--since", "HEAD"], "not a workflow's table of jobs"),
        (["sdk.yaml"], "must be supplied"),
    ],
)
def test_a_bad_command_writes_nothing(arguments, said):
    assert said in envgen("ci", *arguments, "-o", "out.yml", code=2).stderr and not Path("out.yml").exists()


def test_our_own_workflow_is_current_and_leaves_profiles_out_by_name():
    again = command_in(OWN)
    jobs = {job["id"]: job for job in report_of(*again, "--check", cwd=ROOT)["jobs"]}
    left_out = {again[number + 1] for number, word in enumerate(again) if word == "--exclude"}
    assert {job["profile"] for job in jobs.values()} == set(builtin_names()) - left_out
    assert left_out == {"npu", "npu-dump", "tf-1.6-windows"}  # each needs a file that only its user can get
    assert all(job["locked"] for job in jobs.values())
    assert jobs["gpu-dump-source"]["sets"] == ["cuda_archs=7.0"]
