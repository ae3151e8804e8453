"""The cases in inside/, run in each image in one container, and reported here one by one."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, envgen

pytestmark = pytest.mark.engine
INSIDE = Path(__file__).with_name("inside")
CASES = [
    f"{path.stem}.{name}"
    for path in sorted(INSIDE.glob("cases_*.py"))
    for name in re.findall(r"^def (case_\w+)", path.read_text(), re.M)
]
FIXTURES = {"gpu-dump": "gpu_dump", "gpu-dump-modern": "modern_image"}


@pytest.fixture(scope="module", params=["gpu-dump", pytest.param("gpu-dump-modern", marks=pytest.mark.slow)])
def outcomes(request, tmp_path_factory):
    request.getfixturevalue(FIXTURES[request.param])
    directory = shutil.copytree(INSIDE, tmp_path_factory.mktemp("dumper") / "inside")
    shutil.copy(ROOT / "envgen/dumper/check_dump.py", directory)
    envgen("run", request.param, "--", "python", "-B", "run_cases.py", cwd=directory)
    return json.loads((directory / "outcomes.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_inside(outcomes, case):
    assert outcomes[case] is None, outcomes[case]
