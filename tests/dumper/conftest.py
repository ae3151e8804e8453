import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.docs.reader import Step, follow, workspace
from tests.support import ROOT, envgen


@dataclass
class Tutorial:
    directory: Path
    steps: list[Step]


@pytest.fixture(scope="session")
def tutorial(gpu_dump, gpu_dump_directory, tmp_path_factory):
    """Follow the tutorial on dumps, in a copy of examples/dump."""
    directory = workspace(tmp_path_factory.mktemp("tutorial"), gpu_dump_directory)
    shutil.copytree(ROOT / "examples/dump", directory, dirs_exist_ok=True)
    page = (ROOT / "docs/tutorials/operator-dumps.md").read_text(encoding="utf-8")
    return Tutorial(directory, follow(page, directory))


@pytest.fixture(scope="session")
def modern_image():
    envgen("build", "gpu-dump-modern", "--no-verify")
