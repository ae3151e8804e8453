"""`envgen explain`, as people run it."""

import gzip
import json

from tests.support import envgen

LOG = "cc -c a.c\na.c:1:10: fatal error: zlib.h: No such file or directory\nmake: *** [all] Error 1\n"


def test_a_file_and_standard_input_give_the_same_json(tmp_path):
    (tmp_path / "build.log").write_text(LOG, encoding="utf-16")
    output = envgen("explain", tmp_path / "build.log", "--json").stdout
    assert output == envgen("explain", "--json", stdin=LOG).stdout == envgen("explain", "-", "--json", stdin=LOG).stdout
    [finding] = json.loads(output)["findings"]
    assert finding["line"] == 2 and "zlib.h" in finding["cause"] and "zlib1g-dev" in finding["fix"]


def test_text_labels_each_finding_on_any_terminal():
    log = f"THPModule_npu_shutdown failed.\n-- Could NOT find MPI\x07 \u2713\n{LOG}"
    output = envgen("explain", stdin=log, env={"PYTHONIOENCODING": "ascii"}).stdout
    labels = [line.split(":")[0] for line in output.splitlines() if line[:1].isalpha()]
    assert labels == ["root cause, line 4", "not fatal, line 2", "harmless, line 1"]
    assert "MPI\\x07 \\u2713" in output


def test_a_log_with_no_error():
    assert "No error was found" in envgen("explain", stdin="all is well\n").stdout
    assert json.loads(envgen("explain", "--json").stdout) == {"findings": []}


def test_what_is_not_a_log_is_refused(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(LOG.encode()))
    for name, cause in [("absent.log", "no such file"), (".", "is a directory"), ("log.gz", "is compressed")]:
        error = envgen("explain", name, cwd=tmp_path, code=2).stderr
        assert f"{name}: " in error and cause in error and "fix: " in error
