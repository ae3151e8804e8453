"""An image with no Python is told from one whose Python cannot start, although both exit 127."""

from tests.images import bare_profile
from tests.support import report_of

BROKEN_PYTHON = """
run:
  - |
    printf '#!/bin/sh\\necho libpython3.so is missing >&2; exit 127' > /usr/bin/python3
    chmod +x /usr/bin/python3
"""


def reasons(directory, image_text):
    """Build an image, and hold it to a profile that needs Python."""
    image = report_of("build", bare_profile(directory, image_text))["image"]
    wanted = directory / "wanted.yaml"
    wanted.write_text("python: '3.11'\nchecks: [{name: json, import: json}]")
    report = report_of("verify", wanted, "--image", image, code=1)
    return {check["name"]: check["reason"] for check in report["checks"]}


def test_an_image_without_python_is_still_compared(engine, tmp_path):
    found = reasons(tmp_path, "")
    assert found["contents"].startswith("Python is not on PATH")
    assert found["json"] == "exit code 127: the image has no Python on its PATH"


def test_a_python_that_cannot_start_is_not_taken_for_none(engine, tmp_path):
    found = reasons(tmp_path, BROKEN_PYTHON)
    assert found["contents"] == "cannot list what is installed: exit code 127: libpython3.so is missing"
    assert found["json"] == "exit code 127: libpython3.so is missing"
