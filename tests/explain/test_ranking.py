"""The root cause comes first, whatever surrounds it."""

import pytest

from envgen.api.explain import explain_text

HEADER = "a.c:1:10: fatal error: zlib.h: No such file or directory"
SYNTAX = "a.c:2:21: error: expected ';' before '}' token"
MODULE = "ModuleNotFoundError: No module named 'cupy'"
MAKE = "make: *** [Makefile:2: all] Error 2"
RETRY = "WARNING: Retrying (Retry(total=4)) after connection broken by 'Temporary failure in name resolution'"
NO_PACKAGE = "ERROR: No matching distribution found for torhc"
BUILDING = [f"[ {n}%] Building CXX object error_{n}.cc.o" for n in range(10, 20)]
PROBE = "conftest.c:11:10: fatal error: mpi.h: No such file or directory"

CASES = {
    "a report of failure after it": (HEADER, [HEADER, "compilation terminated.", MAKE]),
    "a report of failure before it": (SYNTAX, ["error: subprocess-exited-with-error", SYNTAX]),
    "a wrapper exception": (HEADER, [HEADER, *BUILDING, MAKE, *BUILDING * 30, "RuntimeError: the build broke"]),
    "a warning": (SYNTAX, ["ld: warning: libm.so.7, needed by x.so, not found", SYNTAX, MAKE]),
    "a configure probe": (SYNTAX, [PROBE, SYNTAX]),
    "a CMake probe": (SYNTAX, ["-- Could NOT find MPI (missing: MPI_C_FOUND)", SYNTAX]),
    "a long CMake warning": (SYNTAX, ["CMake Warning at a.cmake:1:", "  Could NOT find MPI", "", "-- ok", SYNTAX]),
    "an error that work followed": (SYNTAX, [MODULE, *BUILDING, SYNTAX, MAKE]),
    "an error long before": (SYNTAX, [MODULE, *map(str, range(500)), SYNTAX]),
    "an earlier Docker step": (SYNTAX, ["Step 2/3 : RUN a", MODULE, "Step 3/3 : RUN b", SYNTAX]),
    "a BuildKit step that succeeded": (f"#7 1.0 {SYNTAX}", [f"#6 0.1 {MODULE}", f"#7 1.0 {SYNTAX}", "#6 DONE 1.1s"]),
    "quoted source": (SYNTAX, ['    raise OSError("No space left on device")', SYNTAX]),
    "a harmless message": (SYNTAX, ["THPModule_npu_shutdown failed.", SYNTAX]),
    "a warning that explains it": (RETRY, [RETRY, NO_PACKAGE]),
    "a warning from an install that worked": (
        NO_PACKAGE,
        [RETRY, "Successfully installed a", *BUILDING * 5, NO_PACKAGE],
    ),
    "a symptom before it": (MODULE, ["EH9999  [Init][Env]init env failed!", MODULE]),
    "a flood before it": (HEADER, [*(f"a.c:{n}:1: error: bad" for n in range(9000)), HEADER, MAKE]),
    "many steps before it": (SYNTAX, [*(f"{MODULE} {n}\nSuccessfully installed a" for n in range(3000)), SYNTAX]),
    "many failures after it": (HEADER, [HEADER, MAKE, *[SYNTAX, MAKE, *BUILDING * 3] * 1000]),
    "nothing else": (MAKE, [*BUILDING, MAKE]),
}


@pytest.mark.parametrize(("root", "lines"), CASES.values(), ids=CASES)
def test_root_cause_is_not_outranked_by(root, lines):
    log = "\n".join(lines)
    first = explain_text(log)[0]
    assert (first.text, first.line, first.survived) == (root, log.split("\n").index(root) + 1, False)


def test_a_clean_log_has_no_findings():
    lines = [*BUILDING, "gcc -Werror -c error.c", "a.c:1:1: warning: unused", "Setting up libgpg-error0", "0 errors"]
    assert explain_text("\n".join([*lines, "-- Performing Test HAVE_X - Failed", "checking for mpi.h... no"])) == []


def test_an_error_in_a_job_that_succeeded_is_marked():
    [finding] = explain_text(f"{MODULE}\nSuccessfully installed a-1.0\n")
    assert finding.survived


def test_each_cause_is_given_once_and_harmless_ones_last():
    findings = explain_text("\n".join(["THPModule_npu_shutdown failed.", HEADER, f"b{HEADER}", MODULE, MAKE]))
    assert [finding.kind for finding in findings] == ["header", "module", "npu-shutdown"]


def test_an_unknown_heading_brings_its_message():
    [finding] = explain_text("CMake Error at CMakeLists.txt:4 (message):\n  In-source builds are forbidden\n")
    assert finding.text.endswith("(message): In-source builds are forbidden")
    assert not finding.known
