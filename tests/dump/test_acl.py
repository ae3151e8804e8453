"""`dump config` and `dump check`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envgen.dump.acl.check import check
from envgen.dump.acl.edit import Change, configure
from envgen.dump.acl.keys import DUMP_KEYS
from envgen.errors import InputError
from tests.support import envgen

VALID = """{
  "dump": {
    "dump_path": ".",
    "dump_mode": "all",
    "dump_list": [
      {"model_name": "模型", "layer": ["conv1", "fc"]}
    ]
  }
}
"""
MODEL = {"model_name": "m"}
WATCH = {"dump_scene": "watcher", "dump_list": [{"layer": ["a"], "watcher_nodes": ["b"]}]}


@pytest.fixture
def acl(tmp_path):
    return tmp_path / "acl.json"


def checked(acl, text, **options):
    acl.write_bytes(text if isinstance(text, bytes) else text.encode())
    return check(acl, **options)


def with_keys(acl, keys):
    return checked(acl, json.dumps({"dump": {"dump_path": ".", "dump_list": [MODEL], **keys}}, indent=1))


def section(acl):
    return json.loads(acl.read_text(encoding="utf-8"))["dump"]


def test_the_commands_write_and_check_a_file(acl, tmp_path):
    (tmp_path / "out").mkdir()
    envgen("dump", "config", "--model", "models/resnet.om", "--model", "vgg", "--path", "out", cwd=tmp_path)
    done = envgen("dump", "config", acl, "--model", "vgg", "--op", "a", "--op", "b", "--mode", "All", cwd=tmp_path)
    assert 'model "vgg" was already configured, for all operators' in done.stderr
    assert section(acl) == {
        "dump_list": [{"model_name": "resnet"}, {"model_name": "vgg", "layer": ["a", "b"]}],
        "dump_path": "out",
        "dump_mode": "all",
        "dump_op_switch": "off",
    }
    said = 'acl.json is valid, and dumps the inputs and outputs of all operators of "resnet" and 2 operator(s) of "vgg"'
    assert envgen("dump", "check", "acl.json", "--strict", cwd=tmp_path).stdout == f'{said} to "out"\n'


def test_an_invalid_file_exits_2_with_every_line(acl):
    acl.write_text(VALID.replace('"all"', '"All"').replace('"fc"', "7"), encoding="utf-8")
    done = envgen("dump", "check", acl, "--json", code=2)
    assert f'{acl}:4: dump_mode must be one of input, output, all; not "All"\n  fix: write "all"' in done.stderr
    assert [finding["line"] for finding in json.loads(done.stdout)["findings"]] == [4, 6]


@pytest.mark.parametrize(
    "text", ["{}", '{"dump": {}}', '{"profiler": {}}', '{"dump": {"dump_scene": "lite_exception"}}']
)
def test_files_with_no_path_that_are_valid(acl, text):
    assert checked(acl, text, strict=True).ok


@pytest.mark.parametrize(
    "keys",
    [
        {"dump_list": []},
        {"dump_op_switch": "on", "dump_list": [{}]},
        {"dump_debug": "on", "dump_list": []},
        {"dump_path": "192.0.2.1:/var/dump"},
        {"dump_step": "3|5-10", "dump_kernel_data": "printf,tensor"},
        {"dump_data": "stats", "dump_stats": ["Negative Inf", "L2norm"]},
        {"dump_level": "op", "dump_list": [MODEL | {"opname_range": [{"begin": "a", "end": "b"}]}]},
        {"dump_level": "op", "dump_list": [MODEL | {"optype_blacklist": [{"name": "a", "pos": ["input0"]}]}]},
        WATCH,
    ],
)
def test_valid_sections(acl, keys):
    assert with_keys(acl, keys).findings == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"dump_path": ""}, "1 to 512"),
        ({"dump_path": "x" * 513}, "1 to 512"),
        ({"dump_path": "192.0.2.1:/a b"}, "forbidden character"),
        ({"dump_path": None}, "must be a string"),
        ({"dump_op_switch": True}, "one of on, off"),
        ({"dump_list": MODEL}, "must be a list"),
        ({"dump_list": [MODEL, MODEL]}, "listed twice"),
        ({"dump_list": [{"model_name": ""}]}, "model_name is empty"),
        ({"dump_list": [MODEL | {"layer": []}]}, "layer is empty"),
        ({"dump_list": [MODEL | {"layer": "conv"}]}, "must be a list"),
        ({"dump_list": [MODEL | {"opname_blacklist": [{"name": "a"}]}]}, "needs dump_level op"),
        ({"dump_level": "op", "dump_list": [MODEL | {"opname_blacklist": [{"name": "a"}] * 101}]}, "more than 100"),
        ({"dump_level": "op", "dump_list": [MODEL | {"opname_range": [{"begin": "a"}]}]}, "a begin and an end"),
        ({"dump_level": "op", "dump_list": [{"opname_range": [{"begin": "a", "end": "b"}]}]}, "needs a model_name"),
        ({"dump_list": [MODEL | {"watcher_nodes": ["a"]}]}, "needs dump_scene watcher"),
        (WATCH | {"dump_mode": "all"}, "needs dump_mode output"),
        (WATCH | {"dump_list": [{"layer": ["a"]}]}, "needs watcher_nodes"),
        (WATCH | {"dump_list": [MODEL | {"watcher_nodes": ["a"]}]}, "takes no model_name"),
        ({"dump_stats": ["Max"]}, "needs dump_data stats"),
        ({"dump_data": "stats", "dump_stats": []}, "is empty"),
        ({"dump_data": "stats", "dump_stats": ["max"]}, "one of Max"),
        ({"dump_step": "5-3"}, "descends"),
        ({"dump_step": "1,2"}, "not a step"),
        ({"dump_step": "|".join("1" * 101)}, "limit is 100"),
        ({"dump_debug": "on", "dump_op_switch": "on"}, "cannot be used together"),
        ({"dump_debug": "on", "dump_scene": "lite_exception"}, "cannot be used together"),
        ({"dump_kernel_data": "all,print"}, "not a kind"),
    ],
)
def test_each_rule(acl, keys, cause):
    result = with_keys(acl, keys)
    (error,) = (finding for finding in result.findings if finding.severity == "error")
    assert not result.ok and cause in error.cause


@pytest.mark.parametrize(
    ("old", "new", "line", "severity", "cause"),
    [
        ('"dump_path": ".",', "", 2, "error", "dump_path is missing"),
        ('"dump"', '"Dump"', 2, "error", "letter case"),
        ('"dump_path"', '"dump_path "', 3, "error", "spacing"),
        ('"model_name"', '"modelName"', 6, "error", "letter case"),
        ('"all"', '"all\u00a0"', 4, "error", r'not "all\u00a0"'),
        ('"all",', '"all",\n"dump_mode": "input",', 5, "error", "already given on line 4"),
        ('"fc"]}', '"fc"]},', 6, "error", "comma after the last"),
        ('"all",', '"all"', 4, "error", "comma or a closing bracket is missing"),
        ('"all",', '"all", // both', 4, "error", "a comment"),
        ('"all",', '"all"\uff0c', 4, "error", "fullwidth comma"),
        ('"all"', "\u201call\u201d", 4, "error", "left double quotation mark"),
        ('"all"', "'all'", 4, "error", "single quotes"),
        ('"all"', "all", 4, "error", "all has no quotes"),
        ('"all"', "NaN", 4, "error", "NaN is not a number"),
        ('"all"', "[" * 5000, 4, "error", "more than 10 levels"),
        ('"."', r'"C:\dump"', 3, "error", "backslash"),
        ("  }\n}", "  }", 8, "error", "ends too early"),
        (VALID, " \n", 1, "error", "is empty"),
        (VALID, f"```json\n{VALID}```", 1, "error", "code fence"),
        (VALID, "[]", 1, "error", "one JSON object"),
        ('"."', '"no/such/place"', 3, "warning", "not a writable directory"),
        ('"dump_mode"', '"dump_mod"', 4, "warning", "unknown key"),
        ('"fc"', '"fc "', 6, "warning", "white space"),
        ('"模型"', '"a.om"', 6, "warning", "without .om"),
        ('"fc"', '"fc/Const_1"', 6, "warning", "looks like a Const"),
        ('"conv1", "fc"', '"data"', 6, "warning", "only together with its successor"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_people_type(acl, old, new, line, severity, cause):
    result = checked(acl, VALID.replace(old, new).replace("\n", "\r\n"))
    (finding,) = result.findings
    assert (finding.line, finding.severity, result.ok) == (line, severity, severity == "warning")
    assert cause in finding.cause


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_are_named_by_check_and_mended_by_config(acl, encoding, ending):
    result = checked(acl, VALID.replace("\n", ending).replace("  ", "\t").encode(encoding))
    assert result.ok == encoding.startswith("utf-8")
    named = {"utf-8": "", "utf-8-sig": "byte-order mark"}.get(encoding, encoding.upper())
    assert [named in finding.cause for finding in result.findings] == [True] * bool(named)
    configure(acl, Change(mode="input"))
    assert section(acl) == json.loads(VALID)["dump"] | {"dump_mode": "input"}
    assert (b'\r\n\t\t"dump_path"' in acl.read_bytes()) == (ending == "\r\n")


def test_a_terminal_that_lacks_the_letters(acl):
    acl.write_bytes(VALID.encode())
    assert r"\u6a21\u578b" in envgen("dump", "check", acl, env={"PYTHONIOENCODING": "ascii"}).stdout


def test_gbk_is_refused_at_its_line_and_never_written_over(acl):
    with pytest.raises(InputError, match=r"acl\.json:6: .* not UTF-8"):
        checked(acl, VALID.encode("gbk"))
    with pytest.raises(InputError, match=r"acl\.json:6: .* not UTF-8"):
        configure(acl, Change(mode="input"))
    assert acl.read_bytes() == VALID.encode("gbk")


def test_an_escaped_replacement_character_stays_an_escape(acl):
    acl.write_text(json.dumps({"dump": {"dump_path": ".", "\ufffd": "\ufffd"}}))
    configure(acl, Change(["m"]))
    assert '"\\ufffd": "\\ufffd"' in acl.read_text(encoding="utf-8")
    assert check(acl).ok


def test_only_the_names_in_a_graph_must_be_utf_8(acl, tmp_path):
    graph = tmp_path / "m.json"
    graph.write_bytes(b'{"note": "\xe9",\n"graph": [{"op": [{"name": "fc", "type": "MatMul"}]}]}')
    assert checked(acl, VALID, graphs=[graph]).ok
    graph.write_bytes(graph.read_bytes().replace(b"fc", b"f\xe9"))
    with pytest.raises(InputError, match=r"m\.json:2: .* not UTF-8"):
        check(acl, graphs=[graph])


def test_config_keeps_everything_else(acl, tmp_path):
    head, tail = '{"profiler": {"rate":1.50},\n  "dump": ', ',\n  "z": "\\u00e9"}\n'
    real = tmp_path / "real.json"
    real.write_text(head + '{"dump_path": ".", "dump_step": "1", "future": [1]}' + tail)
    real.chmod(0o600)
    acl.symlink_to(real)
    configure(acl, Change(["m"]))
    assert real.read_text().startswith(head) and real.read_text().endswith(tail)
    assert section(acl).items() >= {"dump_path": ".", "dump_step": "1", "future": [1], "dump_list": [MODEL]}.items()
    assert acl.is_symlink() and real.stat().st_mode & 0o777 == 0o600


def test_config_moves_between_all_some_none_and_single_operators(acl):
    acl.write_text('{"profiler": {}}')
    for change, entries, switch in [
        (Change(["m", "n"], ["a", "a"]), [MODEL | {"layer": ["a"]}, {"model_name": "n", "layer": ["a"]}], "off"),
        (Change(["n"], none=True), [MODEL | {"layer": ["a"]}], "off"),
        (Change(["m"], all_ops=True), [MODEL], "off"),
        (Change(single_op=True), [], "on"),
        (Change(none=True), [], "off"),
    ]:
        configure(acl, change)
        assert (section(acl)["dump_list"], section(acl)["dump_op_switch"], check(acl).ok) == (entries, switch, True)


@pytest.mark.parametrize(
    ("text", "change", "said"),
    [
        (VALID[:-3], Change(["m"]), "acl.json:8: not valid JSON"),
        (VALID.replace('"all"', '"both"'), Change(["m"]), "acl.json:4: dump_mode"),
        ('{"dump": {"dump_list": [3]}}', Change(["m"]), "must be an object"),
        ('{"dump": null}', Change(["m"]), "must be an object"),
        (VALID, Change(path=""), "1 to 512"),
        (VALID, Change(ops=["a"]), "--op needs the model"),
        (VALID, Change(mode="both"), "not a mode"),
        ("{}", Change(), "nothing to dump yet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refused_change_leaves_the_file_alone(acl, text, change, said):
    acl.write_bytes(text.encode())
    with pytest.raises(InputError, match=said):
        configure(acl, change)
    assert list(acl.parent.iterdir()) == [acl] and acl.read_bytes() == text.encode()


def test_with_a_graph_the_traps_are_exact(acl, tmp_path):
    ops = [
        ("images", "Data", []),
        ("w", "Const", []),
        ("stem", "Conv2D", ["images:0", "w:0"]),
        ("fc", "MatMul", ["stem:0"]),
    ]
    graph = tmp_path / "m.json"
    graph.write_text(json.dumps({"graph": [{"op": [{"name": n, "type": t, "input": i} for n, t, i in ops]}]}))
    findings = configure(acl, Change(["m"], ["images", "w", "fc", "stm"], path="."), graphs=[graph]).findings
    assert [(finding.cause.split(":")[0], finding.fix[:18]) for finding in findings] == [
        ('"images" is a Data operator', 'add "stem"'),
        ('"w" is a Const operator', "dump the input of "),
        ('the model has no operator "stm"', "did you mean stem?"),
    ]
    configure(acl, Change(["m"], ["images", "stem"]))
    assert check(acl, graphs=[graph]).findings == []


KEYS = st.sampled_from([*DUMP_KEYS, *DUMP_KEYS["dump_list"][0], "begin", "name"])
WORDS = st.sampled_from(["on", "op", "watcher", "stats", "", ".", "data", "\ud800", "\0"])
VALUES = st.recursive(
    st.none() | st.integers() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3), st.sampled_from([None, 0, 2]))
def test_any_section_is_judged_and_config_writes_only_valid_files(tmp_path_factory, keys, indent):
    acl, text = tmp_path_factory.mktemp("any") / "acl.json", json.dumps({"dump": keys}, indent=indent)
    result = checked(acl, text)
    error_lines = {finding.line for finding in result.findings if finding.severity == "error"}
    assert result.ok == (error_lines == set())
    assert {finding.line for finding in result.findings} <= set(range(1, text.count("\n") + 2))
    try:
        configure(acl, Change(["m"]))
    except InputError:
        assert acl.read_text() == text
    else:
        assert check(acl).ok and MODEL in section(acl)["dump_list"]
