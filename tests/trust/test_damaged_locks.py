"""A lock that has lost or mislabelled a package, as after a bad merge, is not current."""

import json
import re

import pytest

from tests.support import envgen, small_profile


@pytest.mark.parametrize(
    ("pattern", "replacement", "said"),
    [
        (r',\n.*"name": "six".*', "", "it has no pip package six"),
        (r'"version": "1.16.0"', '"version": "1.15.0"', "it has six 1.15.0, and not 1.16.0"),
        (r"six-1.16.0-", "six-1.15.0-", "six-1.15.0-py2.py3-none-any.whl is not six 1.16.0"),
        (r'.*"name": "pip".*\n', "", "it has no conda package pip"),
        (r'"version": "3.7.5"', '"version": "3.7.6"', "is not python 3.7.6"),
    ],
    ids=["lost pip", "another version", "another file", "lost conda", "mislabelled conda"],
)
def test_it_is_refused_and_then_mended(tmp_path, pattern, replacement, said):
    path = small_profile(tmp_path)
    envgen("lock", path)
    lock = path.with_suffix(".lock")
    whole = lock.read_text()
    lock.write_text(re.sub(pattern, replacement, whole))
    assert said in envgen("lock", path, "--check", code=1).stdout
    assert said in envgen("sbom", path, code=2).stderr
    envgen("lock", path)
    assert json.loads(lock.read_text())["entries"][0]["packages"] == json.loads(whole)["entries"][0]["packages"]
