"""A stand-in for GitHub: a real git remote, and a runner that follows a workflow's conditions and runs its shell steps.

The actions and `gh` are played here. The steps that download envgen and Grype link the tests' own instead.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.ci.expressions import evaluate, filled, holds
from tests.support import ROOT, program

WORKFLOW = ".github/workflows/envgen.yml"

# It notes each call, and answers a `list` with what the test left for it.
_GH = """#!/bin/sh
echo "$*" >> "$0.calls"
[ "$2" = list ] && exec cat "$0.$1"
exit 0
"""
_OWN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(directory, *arguments):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.org"]
    command = ["git", *identity, *map(str, arguments)]
    done = subprocess.run(command, cwd=directory, env=os.environ | _OWN_GIT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(directory, files=None):
    """Write `files`, of which None is one to delete, and commit everything."""
    for name, text in (files or {}).items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
        else:
            path.write_text(text, encoding="utf-8")
    git(directory, "add", "--all")
    git(directory, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return git(directory, "rev-parse", "HEAD")


def parsed(text):
    return yaml.load(text, yaml.BaseLoader)


@dataclass
class JobRun:
    temp: Path
    passed: bool = True
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)


class GitHub:
    """`repository` is the remote, and is on the branch main."""

    def __init__(self, directory):
        self.directory = directory
        self.repository = directory / "repository"
        self.secrets = {"GITHUB_TOKEN": "a token"}
        self.env = {}
        for name in ("repository", "bin", "artifacts", "caches"):
            (directory / name).mkdir()
        git(self.repository, "init", "--quiet", "--initial-branch", "main")
        (directory / "bin/gh").write_text(_GH)
        (directory / "bin/gh").chmod(0o755)

    def lists(self, subject, answer):
        """What `gh SUBJECT list` prints. Until this is called, it fails."""
        (self.directory / f"bin/gh.{subject}").write_text(answer)

    @property
    def gh_calls(self):
        return (self.directory / "bin/gh.calls").read_text().splitlines()

    def run(self, event, branch="main", only=None, given=None):
        """The jobs that ran, by name. A pull request is one from `branch`. `given` is how other jobs ended."""
        ref = "refs/pull/1/merge" if event == "pull_request" else f"refs/heads/{branch}"
        workflow = parsed(git(self.repository, "show", f"{branch}:{WORKFLOW}"))
        assert event in workflow["on"]
        github = {"event_name": event, "ref": ref, "ref_name": branch, "repository": "Team/images", "actor": "tests"}
        github |= {"sha": git(self.repository, "rev-parse", branch), "workflow_ref": f"Team/images/{WORKFLOW}@{ref}"}
        github |= {"server_url": "https://github.example", "run_id": "7", "token": self.secrets["GITHUB_TOKEN"]}
        github["event"] = {} if event == "schedule" else {"repository": {"default_branch": "main"}}
        results = {name: {"result": "success", "outputs": {}} | end for name, end in (given or {}).items()}
        ran = {}
        for key, job in workflow["jobs"].items():
            needs = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            needed = {name: results[name] for name in needs}
            context = {"github": github, "secrets": self.secrets, "needs": needed}
            results.setdefault(key, {"result": "skipped", "outputs": {}})
            all_passed = all(one["result"] == "success" for one in needed.values())
            if (only and key not in only) or not holds(job.get("if"), context, all_passed=all_passed):
                continue
            runs = {
                filled(job["name"], context | {"matrix": matrix}): self._job(
                    workflow, job, context | {"matrix": matrix}
                )
                for matrix in _matrix(job, context)
            }
            result = "success" if all(run.passed for run in runs.values()) else "failure"
            results[key] = {"result": result, "outputs": list(runs.values())[-1].outputs}
            ran |= runs
        return ran

    def _job(self, workflow, job, context):
        home = Path(tempfile.mkdtemp(dir=self.directory))
        run = JobRun(home / "temp")
        for directory in (run.temp, home / "workspace"):
            directory.mkdir()
        context = context | {
            "steps": {},
            "runner": {"temp": str(run.temp), "arch": "X64", "environment": "self-hosted"},
        }
        context["env"] = {name: filled(text, context) for name, text in (workflow["env"] | job.get("env", {})).items()}
        saving = []
        for step in job["steps"]:
            if not holds(step.get("if"), context, all_passed=run.passed):
                continue
            if "uses" in step:
                settings = {name: filled(text, context) for name, text in step.get("with", {}).items()}
                saving += self._action(step["uses"].partition("@")[0], settings, context["github"], home)
            elif step["name"] == "Install Grype":
                (run.temp / "grype").symlink_to(program("grype"))
            elif step["name"] != "Install envgen":
                run.passed &= self._shell(step, context, run) or step.get("continue-on-error") == "true"
        for store, cache in saving if run.passed else ():
            shutil.rmtree(cache, ignore_errors=True)
            shutil.copytree(store, cache)
        run.outputs = {name: filled(text, context) for name, text in job.get("outputs", {}).items()}
        return run

    def _action(self, name, settings, github, home):
        """Gives the directories to copy once the job has passed."""
        artifact = self.directory / "artifacts" / settings.get("name", "")
        if name == "actions/checkout":
            self._check_out(github, home / "workspace")
        elif name == "actions/upload-artifact":
            shutil.rmtree(artifact, ignore_errors=True)
            shutil.copytree(settings["path"], artifact)
        elif name == "actions/download-artifact":
            shutil.copytree(artifact, settings["path"])
        elif name == "actions/cache":
            cache = self.directory / "caches" / settings["restore-keys"]
            if cache.exists():
                shutil.copytree(cache, settings["path"])
            return [(settings["path"], cache)]
        return []

    def _check_out(self, github, workspace):
        git(workspace, "clone", "--quiet", "--no-local", self.repository, ".")
        if github["event_name"] == "pull_request":
            git(workspace, "checkout", "--quiet", "origin/main")
            git(workspace, "merge", "--quiet", "--no-ff", "--no-edit", github["sha"])
        else:
            git(workspace, "checkout", "--quiet", github["sha"])

    def _shell(self, step, context, run):
        home = run.temp.parent
        files = {name: home / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY")}
        for path in files.values():
            path.write_text("")
        path = os.pathsep.join([str(self.directory / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | _OWN_GIT | files | {"PATH": path, "PYTHONPATH": ROOT, "RUNNER_TEMP": run.temp}
        env |= {f"GITHUB_{name.upper()}": text for name, text in context["github"].items() if name != "event"}
        env |= self.env | context["env"] | {name: filled(text, context) for name, text in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=home / "workspace" / filled(step.get("working-directory", "."), context),
            env={name: str(value) for name, value in env.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        run.log += f"==> {step['name']}\n{done.stdout}{done.stderr}"
        run.summary += files["GITHUB_STEP_SUMMARY"].read_text(encoding="utf-8")
        context["env"] |= _assignments(files["GITHUB_ENV"])
        context["steps"][step.get("id")] = {"outputs": _assignments(files["GITHUB_OUTPUT"])}
        return done.returncode == 0


def _matrix(job, context):
    if "strategy" not in job:
        return [{}]
    entries = evaluate(job["strategy"]["matrix"]["include"].strip("${} "), context)
    assert entries, "GitHub refuses an empty matrix"
    return entries


def _assignments(path):
    return dict(line.split("=", 1) for line in path.read_text(encoding="utf-8").splitlines())


def chosen(plan):
    """The IDs of the jobs that a run of `plan` chose."""
    assert plan.passed, plan.log
    return [job["id"] for job in json.loads(plan.outputs["jobs"])]
