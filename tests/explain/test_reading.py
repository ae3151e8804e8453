"""Logs as they are saved: any prefix, encoding, line end and size."""

import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envgen.api.explain import explain_stream, explain_text

HEADER = "a.c:1:10: fatal error: zlib.h: No such file or directory"
MSVC = "1>a.cc(3): fatal error C1083: 无法打开包括文件: \u201ccudnn.h\u201d: No such file or directory"


def explain_bytes(data):
    return explain_stream(io.BytesIO(data))


@pytest.mark.parametrize(
    "prefix",
    [
        "#12 34.56 ",
        "2024-01-02T03:04:05.6789012Z #9 1.2 ",
        "[2024-01-02 03:04:05] ",
        "12:00:01  ",
        "Jan  2 03:04:05 host build[12]: ",
        "trainer_1  | ",
        "build\tRun make\t2024-01-02T03:04:05.678Z ",
        "[rank0]: ",
        "  3>",
        "\x1b[91m\x1b[1m",
        "\x1b]0;title\x07",
        " 10%\r 20%\r",
    ],
)
def test_prefixes_hide_neither_errors_nor_signs(prefix):
    lines = ["/bin/sh: 1: git: not found", "Successfully installed a", "Killed"]
    root, other = explain_text("".join(f"{prefix}{line}\x1b[0m\n" for line in lines))
    assert (root.kind, root.line, other.kind, other.survived) == ("killed", 3, "command", True)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"])
def test_encodings_and_line_ends(encoding, end):
    [root] = explain_bytes(end.join(["Build started", "正在编译", MSVC, ""]).encode(encoding))
    assert (root.line, root.text, root.cause) == (3, MSVC, "MSVC cannot find the file cudnn.h.")


def test_encodings_mixed_in_one_log():
    gcc = "error: \u2018kDLFloat\u2019 was not declared in this scope"
    data = f"{MSVC}\n".encode("gbk") + f"{gcc}\n".encode() + "café: command not found\n".encode("cp1252")
    findings = explain_bytes(data + f"{HEADER}\r\n".encode("utf-16"))
    assert [finding.text for finding in findings] == [MSVC, gcc, "café: command not found", HEADER]


@pytest.mark.parametrize("filler", ["x", "-I/usr/include ", "é"])
def test_a_message_is_found_anywhere_in_a_long_line(filler):
    for length in range(8000, 8300, 23):
        [root] = explain_text(f"first\n{filler * (length // len(filler.encode()))} {HEADER} {filler * 9000}\n")
        assert (root.line, root.kind) == (2, "header")
        assert "zlib.h" in root.text and len(root.text) < 500


def test_passwords_are_hidden():
    for padding in range(0, 8300, 41):
        url = "https://build:s3cret@mirror.example/a.git"
        [root] = explain_text(f"{'. ' * (padding // 2)}fatal: Authentication failed for '{url}'")
        assert "s3cret" not in repr(root)
    assert "s3cret" not in repr(explain_text(f"ERROR: No matching distribution found for git+{url}"))


@given(st.binary() | st.text().map(lambda text: text.encode("utf-8", "replace")))
def test_junk_never_hides_an_error(junk):
    findings = explain_bytes(b"Building the sources\n" * 30 + junk + f"\n{HEADER}\n".encode())
    assert [finding.line for finding in findings if finding.kind == "header"] == [32 + junk.count(b"\n")]


@pytest.mark.parametrize("unit", ["[ 1%] Building a{}.cc\n", "-I/usr/include/{} ", "a.c:{}:1: error: bad\n"])
def test_memory_does_not_grow_with_the_log(unit):
    block = "".join(unit.format(n) for n in range(20_000)).encode()
    copies = 16_000_000 // len(block)
    stream = io.BytesIO(block * copies + f"\n{HEADER}\n".encode())
    explain_text("")  # load the rules first
    tracemalloc.start()
    try:
        root = explain_stream(stream)[0]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (root.kind, root.line) == ("header", block.count(b"\n") * copies + 2)
    assert peak < 4_000_000
