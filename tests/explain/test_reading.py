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
    assert (root.line, root.cause) == (3, "MSVC cannot find the file cudnn.h.")
    assert root.text == (MSVC.encode("gbk").decode(errors="replace") if encoding == "gbk" else MSVC)


@pytest.mark.parametrize(
    ("encoding", "line", "kind", "name"),
    [
        ("gbk", MSVC, "msvc-header", "file cudnn.h."),
        (
            "gbk",
            "a.cc(3): fatal error C1083: 无法打开源文件: “..\\b c.cc”: No such file",
            "msvc-header",
            " ..\\b c.cc.",
        ),
        ("gbk", "a.cc(3): error C2001: 常量中有换行符", "msvc-code-page", "code page"),
        (
            "gbk",
            "LINK : fatal error LNK1104: 无法打开文件“python36.lib” [D:\\项目\\a]",
            "msvc-library",
            " python36.lib.",
        ),
        ("gbk", "a.obj : error LNK2019: 无法解析的外部符号 deflate\uff0c函数 main", "undefined-reference", " deflate."),
        ("gbk", "a.cc(3): 错误 C2065: “x”: 未声明的标识符", "unknown-error", "unknown"),
        ("gbk", "'cmake' 不是内部或外部命令\uff0c也不是可运行的程序", "command", " cmake "),
        ("gbk", "a.c:1:10: 致命错误\uff1azlib.h\uff1a没有那个文件或目录", "header", " zlib.h "),
        ("gbk", "/usr/bin/ld: 找不到 -lz", "link-library", "(-lz)"),
        ("gbk", "ImportError: libGL.so.1: 无法打开共享对象文件", "shared-library", " libGL.so.1 "),
        ("gbk", "OSError: [Errno 28] 设备上没有空间", "disk-full", "disk"),
        ("cp1252", 'a.cc(3): fatal error C1083: Datei kann nicht geöffnet werden: "io.h"', "msvc-header", " io.h."),
        ("cp1252", "a.c:1:10: erreur fatale: zlib.h : Aucun fichier trouvé", "header", " zlib.h "),
        ("cp932", "a.cc(3): fatal error C1083: include ファイルを開けません。'io.h'", "msvc-header", " io.h."),
    ],
)
def test_a_localised_line_has_the_same_cause_in_a_legacy_encoding(encoding, line, kind, name):
    for data in (f"{line}\r\n".encode(encoding), f"{line}\n".encode()):
        [root] = explain_bytes(data)
        assert root.kind == kind
        assert name in root.cause


def test_localised_warnings_and_progress_are_no_errors():
    lines = ["正在编译", "a.cc(3): 警告 C4244: 可能丢失数据", "a.c:1:2: 警告\uff1a未使用的变量", "'a' 已完成", HEADER]
    assert [finding.line for finding in explain_bytes("\r\n".join(lines).encode("gbk"))] == [5]


def test_encodings_mixed_in_one_log():
    gcc = "error: \u2018kDLFloat\u2019 was not declared in this scope"
    data = f"{MSVC}\n".encode("gbk") + f"{gcc}\n".encode() + "café: command not found\n".encode("cp1252")
    findings = explain_bytes(data + f"MemoryError\r\n{HEADER}\r\n".encode("utf-16"))
    assert [finding.line for finding in findings] == [1, 2, 3, 4, 5]
    assert [findings[index].kind for index in (0, 2, 3)] == ["msvc-header", "command", "out-of-memory"]
    assert (findings[1].text, findings[4].text) == (gcc, HEADER)


@pytest.mark.parametrize("filler", ["x", "-I/usr/include ", "é"])
def test_a_message_is_found_anywhere_in_a_long_line(filler):
    for length in range(8000, 8300, 23):
        [root] = explain_text(f"first\n{filler * (length // len(filler.encode()))} {HEADER} {filler * 9000}\n")
        assert (root.line, root.kind) == (2, "header")
        assert "zlib.h" in root.text and len(root.text) < 500


def test_passwords_are_hidden():
    url = "https://build:s3cret@mirror.example/a.git"
    for padding in range(0, 8300, 41):
        [root] = explain_text(f"{'. ' * (padding // 2)}fatal: Authentication failed for '{url}'")
        assert "s3cret" not in repr(root)
    [root] = explain_text(f"ERROR: No matching distribution found for git+{url}")
    assert "****@mirror.example" in root.text
    assert "s3cret" not in repr(root)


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


@pytest.mark.parametrize("hole", [4, 4097, 256 * 1024, 512 * 1024 + 2])
def test_a_log_that_was_emptied_while_it_was_open(hole):
    [root] = explain_bytes(bytes(hole) + f"building\n{HEADER}\n".encode())
    assert (root.line, root.text) == (2, HEADER)
