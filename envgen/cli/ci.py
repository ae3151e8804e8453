"""The ci command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from envgen.cli.options import JsonFlag, Require, Route, Sets, complete_profile, parse_sets
from envgen.errors import InputError


def _step(*names: str, **settings: Any) -> Any:
    """An option that does something other than write the workflow."""
    return typer.Option(*names, rich_help_panel="What the workflow itself runs", **settings)


def ci(
    profiles: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROFILE]...",
            help="Built-in names, YAML files, projects' directories, or patterns such as 'tvm-*'. "
            "The default is the nearest envgen.yaml.",
            autocompletion=complete_profile,
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Such as .github/workflows/envgen.yml.")
    ] = None,
    install: Annotated[
        str | None,
        typer.Option(
            "--install",
            metavar="SOURCE",
            help="Where pip finds envgen: a wheel, a path or git+URL. By default, in the variable ENVGEN_INSTALL.",
        ),
    ] = None,
    route: Route = None,
    all_routes: Annotated[bool, typer.Option("--all-routes", help="A job for every route of each profile.")] = False,
    sets: Sets = None,
    exclude: Annotated[
        list[str] | None, typer.Option("--exclude", metavar="NAME[:ROUTE]", help="Leave it out. May be repeated.")
    ] = None,
    on: Annotated[
        list[str] | None,
        typer.Option(
            "--on", metavar="EVENT", help="push, pull_request and weekly (the default), daily or merge_group."
        ),
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="Run on pushes to this branch only: the default one.")
    ] = None,
    registry: Annotated[
        str | None,
        typer.Option("--registry", metavar="HOST/PATH", help="Instead of each profile's, or ghcr.io/OWNER/REPOSITORY."),
    ] = None,
    no_push: Annotated[bool, typer.Option("--no-push", help="Only build, verify and scan.")] = False,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="A readable tag for what is pushed, for `pull` by name.")
    ] = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            "--fail-on",
            metavar="SEVERITY",
            help="Fail an image with an advisory that has a fix, from negligible, low, medium, high or critical up.",
        ),
    ] = None,
    no_scan: Annotated[bool, typer.Option("--no-scan", help="Do not scan for advisories.")] = False,
    no_updates: Annotated[bool, typer.Option("--no-updates", help="Propose no newer locks on a schedule.")] = False,
    runner: Annotated[
        str | None, typer.Option("--runner", metavar="LABEL", help="Instead of GitHub's Ubuntu runners.")
    ] = None,
    timeout: Annotated[
        int | None,
        typer.Option(
            "--timeout", metavar="MINUTES", help="For each image, instead of 120, or 360 with a source build."
        ),
    ] = None,
    free_disk: Annotated[
        bool, typer.Option("--free-disk", help="On GitHub's runners, first remove the SDKs that fill their disks.")
    ] = False,
    require: Require = None,
    check: Annotated[bool, _step("--check", help="Write nothing; exit 1 if FILE is out of date.")] = False,
    since: Annotated[
        str | None,
        _step("--since", metavar="COMMIT", help="Write nothing; list the jobs and packages changed since then."),
    ] = None,
    upgrade: Annotated[
        bool, _step("--upgrade", help="Upgrade the locks of the jobs and their parents; print the changes as Markdown.")
    ] = False,
    table: Annotated[
        str | None,
        _step("--jobs", metavar="YAML", help="For --since and --upgrade: a workflow's table of jobs, for PROFILE."),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Let a profile that was found in a directory name the registry.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print or write a GitHub workflow that builds, verifies, scans and pushes the profiles that a change touches."""
    from envgen.api.ci import github_workflow, workflow_jobs
    from envgen.api.ci_changes import touched_jobs
    from envgen.api.ci_upgrade import upgrade_locks
    from envgen.cli.ci_results import print_checked, print_touched, print_upgraded, print_written
    from envgen.host.github import running_workflow
    from envgen.local.history import repository_top
    from envgen.profile.finding import project_here
    from envgen.render.workflow.jobs import read_table
    from envgen.render.workflow.options import WorkflowOptions

    on_jobs = since is not None or upgrade
    if sum([check, since is not None, upgrade]) > 1:
        raise InputError("--check, --since and --upgrade each do another thing", fix="give one of them")
    if table is not None and (profiles or not on_jobs):
        raise InputError("stands for the profiles of --since or --upgrade", where="--jobs", fix="drop it")
    file = output or running_workflow(repository_top())
    if check and not file:
        raise InputError("--check needs a file to compare with", fix="add -o FILE")
    options = WorkflowOptions(
        route=route,
        all_routes=all_routes,
        overrides=parse_sets(sets),
        exclude=exclude or (),
        on=on or (),
        branch=branch,
        install=install,
        registry=registry,
        push=not no_push,
        tag=tag,
        scan=not no_scan,
        fail_on=fail_on,
        updates=not no_updates,
        runner=runner,
        timeout=timeout,
        free_disk=free_disk,
        trust=trust,
        require=[name.lower() for name in require or ()],
    )
    if on_jobs:
        jobs = workflow_jobs(profiles or [project_here()], options) if table is None else read_table(table)
        if since is None:
            raise typer.Exit(print_upgraded(upgrade_locks(jobs, overrides=options.shared_overrides), as_json))
        touched = touched_jobs(jobs, since, overrides=options.shared_overrides, install=install, workflow=file)
        print_touched(touched, len(jobs), as_json)
        return
    workflow = github_workflow(profiles or [project_here()], options, output)
    if check and file:
        raise typer.Exit(print_checked(workflow, file, as_json))
    if output:
        workflow.write(output)
    print_written(workflow, output, as_json)
