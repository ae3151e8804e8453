"""The list of commands."""

from __future__ import annotations

import importlib
from typing import Annotated

import typer

from envgen import __version__

# By the heading in --help: each command's name, and its function or sub-app in envgen.cli.
COMMANDS = {
    "Start here": {
        "init": "init:init",
        "add": "edit:add",
        "build": "build:build",
        "run": "run:run",
        "doctor": "doctor:doctor",
    },
    "Every day": {
        "task": "run:task",
        "remove": "edit:remove",
        "tree": "tree:tree",
        "lock": "lock:lock",
        "verify": "verify:verify",
    },
    "Profiles": {
        "list": "profiles:list_profiles",
        "show": "profiles:show",
        "schema": "profiles:schema",
        "render": "render:render",
    },
    "Sharing": {
        "push": "push:push",
        "pull": "pull:pull",
        "bundle": "bundle:app",
        "sbom": "sbom:sbom",
        "ci": "ci:ci",
    },
    "Finding out": {
        "explain": "explain:explain",
        "diff": "diff:diff",
        "bisect": "bisect:bisect",
        "compare": "compare:compare",
        "dump": "dump:app",
        "cache": "cache:app",
    },
}


def make_app(wanted: str | None = None) -> typer.Typer:
    """The application. If `wanted` is a command it has only that one, since setting up the others takes time."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, context_settings=settings)
    app.callback()(_root)
    known = any(wanted in commands for commands in COMMANDS.values())
    for heading, commands in COMMANDS.items():
        for name, location in commands.items():
            if known and name != wanted:
                continue
            module, attribute = location.split(":")
            command = getattr(importlib.import_module(f"envgen.cli.{module}"), attribute)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=heading)
            else:
                app.command(name, rich_help_panel=heading)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"envgen {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Turn a YAML profile into a locked, reproducible container image, and prove that it computes correctly."""
