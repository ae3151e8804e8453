"""What a step of a GitHub workflow is told by its runner, and tells it."""

from __future__ import annotations

import os
from pathlib import Path


def running_workflow(top: Path) -> Path | None:
    """The file of the workflow that this is a step of, in the checkout at `top`."""
    owner_repository_path = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)
    return top / owner_repository_path[2] if len(owner_repository_path) == 3 else None


def set_output(name: str, line: str) -> None:
    """Give later steps and jobs a value, if this is a step."""
    if path := os.environ.get("GITHUB_OUTPUT"):
        with open(path, "a", encoding="utf-8") as stream:
            stream.write(f"{name}={line}\n")
