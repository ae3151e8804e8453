"""Running a profile's shell commands so that a failure in any line or pipe is the failure of the whole.

bash's `-e -o pipefail` does most of that. `strict` mends what it gets wrong.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

BASH = ("/bin/bash", "-e", "-o", "pipefail", "-c")
"""For the steps of source builds."""

# sh has no pipefail, so bash stands in for it, with sh's `echo` and without brace expansion.
_AS_SH = "-e -o pipefail +B -O xpg_echo"

DEBIAN_SH = ("/bin/bash", *_AS_SH.split(), "-O", "inherit_errexit", "-c")
"""For `sh` commands on envgen's own Debian base."""

ANY_SH = (
    "/bin/sh",
    "-c",
    # bash, if it is there;
    f'if command -v bash > /dev/null; then exec bash {_AS_SH} -c "shopt -s inherit_errexit 2> /dev/null || :; $0"; fi; '
    # or an sh that has pipefail;
    'if (set -o pipefail) 2> /dev/null; then exec /bin/sh -e -o pipefail -c "$0"; fi; '
    # or any sh, so long as the command has no pipe.
    r'case $0 in *[!\|]\|[!\|]*) echo "this sh cannot see a failure in a pipe; add bash" >&2; exit 127; esac; '
    'exec /bin/sh -e -c "$0"',
)
"""For `sh` commands on a system that may have an old bash, or none."""

_STOPS_READING = re.compile(r"\b(yes|head|[efz]?grep|[gm]?awk|sed|read|cmp|dd)\b")
_EXPORTS_OUTPUT = re.compile(r"export .*(\$\(|`)")
_LEAVES_EARLY = re.compile(
    rb"(?s)head\b"
    rb"|[efz]?grep\b.*\s(-[a-zA-Z]*[qml]|--(quiet|silent|max-count))"
    rb"|sed\b.*q\b"
    rb"|[gm]?awk\b.*\bexit\b"
)
_READ_THE_REST = b"trap 'timeout 10 head -c 16000000 > /dev/null 2>&1 || :' EXIT"
_TEST_BRACKET = re.compile(
    rb"(?<![^\s;&|(!])\[(?=\s)"  # a [ that is a word by itself
    rb"|(?<=\s)\](?![^\s;&|)])"  # or such a ]
)
_LINE_END = re.compile(rb"(?<!\\)\n")
_CONDITION = re.compile(rb"(\[\[?|test|command -v)\s|\(\(")
_JUMP = re.compile(rb"(break|continue|return|exit)\b")
_BLOCKS = (
    *("program", "compound_statement", "subshell", "command_substitution"),
    *("do_group", "if_statement", "elif_clause", "else_clause", "case_item"),
)
_GROUPS = (
    *("compound_statement", "subshell", "if_statement", "case_statement"),
    *("for_statement", "c_style_for_statement", "while_statement"),
)
_JOINERS = ("list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect")

Insertion = tuple[int, bytes]
"""Text to put in at a byte offset."""


class _Wrapping(NamedTuple):
    """What to put before and after one command."""

    opening: Insertion
    closing: Insertion


def strict(commands: str, *, check: bool = False) -> str:
    """`commands`, for one of the shells above. Most come back unchanged.

    - A shell goes on after `a && b` or `! a` has failed, so a test of the status follows each. In a step, though
      not in a `check`, one that starts with a test such as `[ -f x ]` is a condition, and may be false.
    - A shell ignores failures inside a loop, a group or a function to the left of `&&`, so the chain is cut there.
    - `export x=$(a)` has the status of `export`, so it becomes two commands.
    - A program that is cut off because the next in its pipe has read enough, as in `yes | head -1`, has not failed.
      Python and xargs would say that they had, so the rest of their output is read, within limits.
    """
    cut_off = "|" in commands and _STOPS_READING.search(commands)
    goes_on = re.search("&&|!", commands) and re.search("[;\n]", commands.strip())
    if not cut_off and not goes_on and not _EXPORTS_OUTPUT.search(commands):
        return commands
    text = commands.encode()
    nodes = list(_understood_nodes(_parse(text), text))
    wrappings = [*_forgiven_writers(nodes), *_patient_readers(nodes)] if cut_off else []  # the outer ones first
    insertions = [wrapping.opening for wrapping in wrappings]
    insertions += _split_exports(nodes)
    insertions += [wrapping.closing for wrapping in reversed(wrappings)]
    functions = _function_names(nodes)
    for statement in _statements(nodes):
        insertions += _status_tests(statement, text, functions, check=check)
    insertions.sort(key=lambda insertion: insertion[0])  # two at one offset stay in the order above
    for offset, addition in reversed(insertions):
        text = text[:offset] + addition + text[offset:]
    return text.decode()


def _parse(text: bytes) -> Node:
    """The syntax tree of `text`. Where the grammar would misread it, it is shown something plainer, as long."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    parser = Parser(Language(tree_sitter_bash.language()))
    shown = bytearray(_TEST_BRACKET.sub(b":", text))  # it takes `[ -d / ]` for arithmetic
    for command in (node for node in _nodes(parser.parse(bytes(shown)).root_node) if node.type == "command"):
        for before, after in pairwise(child for child in command.children if child.type != "comment"):
            # It joins a line like `a=1 b=2` to the next.
            if _LINE_END.search(shown, before.end_byte, after.start_byte):
                shown[before.end_byte : after.start_byte] = b";".ljust(after.start_byte - before.end_byte)
    return parser.parse(bytes(shown)).root_node


def _nodes(root: Node) -> Iterator[Node]:
    """`root` and every node below it."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.children


def _function_names(nodes: list[Node]) -> set[bytes | None]:
    names = (node.child_by_field_name("name") for node in nodes if node.type == "function_definition")
    return {name.text for name in names if name}


def _parts(statement: Node) -> list[Node]:
    """The commands, operators and redirections that a statement is joined from, in order."""
    parts = []
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in _JOINERS:
            pending += reversed(node.children)
        else:
            parts.append(node)
    return parts


def _understood_nodes(root: Node, text: bytes) -> Iterator[Node]:
    """The nodes without a syntax error, up to an error that may involve a quote or a here-document.

    After such an error, text may look like code.
    """
    errors = [node for node in _nodes(root) if node.is_error or node.is_missing]
    unclear = [node.start_byte for node in errors if b"<<" in text or re.search(rb"[\"'`]", node.text or b"")]
    end = min(unclear, default=len(text))
    return (node for node in _nodes(root) if node.end_byte <= end and not node.has_error)


def _statements(nodes: list[Node]) -> Iterator[Node]:
    """The chains and pipes that stand by themselves: not as the condition of an `if`, and not in the background."""
    for node in nodes:
        if node.type not in _JOINERS or not node.parent or node.parent.type not in _BLOCKS:
            continue
        has_then = node.parent.type in ("if_statement", "elif_clause")
        thens = [child for child in node.parent.children if child.type == "then"] if has_then else []
        is_condition = any(node.start_byte < then.start_byte for then in thens)
        in_background = node.next_sibling is not None and node.next_sibling.type == "&"
        if not is_condition and not in_background:
            yield node


def _status_tests(statement: Node, text: bytes, functions: set[bytes | None], *, check: bool) -> Iterator[Insertion]:
    """Where a chain needs `(exit $?)`, which repeats the status before it at the end of a chain, where `-e` applies."""
    parts = _parts(statement)
    kinds = [part.type for part in parts]
    last_command = next((part for part in reversed(parts) if part.type == "command"), statement)
    if _JUMP.match(text, last_command.start_byte):
        return
    is_condition = not check and _CONDITION.match(text, statement.start_byte)
    if "||" not in kinds and "heredoc_end" not in kinds:
        for link, operator in _links(parts):
            follows_condition = is_condition and not _CONDITION.match(text, link[0].start_byte)
            if follows_condition or any(_holds_commands(part, functions) for part in link):
                yield operator.start_byte, b"; (exit $?) "
    is_last = statement.end_byte >= len(text.rstrip())
    if ("&&" in kinds or "!" in kinds) and not is_last and not is_condition:
        separator = b"\n" if "heredoc_end" in kinds else b"; "
        yield statement.end_byte, separator + b"(exit $?)"
    elif is_condition and "&&" in kinds and "heredoc_end" not in kinds and _ends_a_piped_loop(statement):
        yield statement.end_byte, b"; :"


def _ends_a_piped_loop(statement: Node) -> bool:
    """Whether it is the last statement of a loop in a pipe, so that its status would be that of the pipe."""
    body = statement.parent
    if not body or body.type != "do_group" or statement.next_named_sibling:
        return False
    return bool(body.parent and body.parent.parent and body.parent.parent.type == "pipeline")


def _links(parts: list[Node]) -> Iterator[tuple[list[Node], Node]]:
    """Each `&&` of a chain, with what stands between it and the one before."""
    link: list[Node] = []
    for part in parts:
        if part.type == "&&":
            yield link, part
            link = []
        elif part.type != "comment":
            link.append(part)


def _holds_commands(part: Node, functions: set[bytes | None]) -> bool:
    """Whether it is a loop, a group or the call of a function."""
    name = part.child_by_field_name("name") if part.type == "command" else None
    is_arithmetic = (part.text or b"").startswith(b"((")
    return (part.type in _GROUPS and not is_arithmetic) or (name is not None and name.text in functions)


def _split_exports(nodes: list[Node]) -> Iterator[Insertion]:
    """What turns `export x=$(a)` into `{ export x; x=$(a); }`."""
    for node in nodes:
        if [child.type for child in node.children] == ["export", "variable_assignment"]:
            assignment = node.children[1]
            if any(part.type == "command_substitution" for part in _nodes(assignment)):
                yield node.start_byte, b"{ "
                yield assignment.start_byte, (assignment.children[0].text or b"") + b"; "
                yield node.end_byte, b"; }"


def _pipe_signs(nodes: list[Node]) -> list[Node]:
    """Each `|` or `|&` that joins two commands, and not two patterns of a `case`."""
    return [node for node in nodes if node.type in ("|", "|&") and node.parent and node.parent.type == "pipeline"]


def _forgiven_writers(nodes: list[Node]) -> Iterator[_Wrapping]:
    """What lets each command that writes to a pipe end with 141, the status that SIGPIPE gives."""
    for sign in _pipe_signs(nodes):
        before = sign.prev_sibling
        if not before or before.has_error:
            continue
        parts = _parts(before)
        writer = next((part for part in reversed(parts) if part.type != "file_redirect"), None)
        if writer and writer.type == "command":
            yield _Wrapping((writer.start_byte, b"{ "), (parts[-1].end_byte, b" || [ $? = 141 ]; }"))


def _patient_readers(nodes: list[Node]) -> Iterator[_Wrapping]:
    """What makes each command that leaves a pipe early, such as `head`, read the rest of it."""
    for sign in _pipe_signs(nodes):
        after = sign.next_named_sibling
        if not after or after.has_error:
            continue
        reader = _parts(after)[0]
        if reader.type == "command" and _LEAVES_EARLY.match(reader.text or b""):
            yield _Wrapping((reader.start_byte, b"(" + _READ_THE_REST + b"; "), (reader.end_byte, b")"))
