"""Running a profile's shell commands so that a failure in any line or pipe is the failure of the whole.

bash's `-e -o pipefail` does most of that. `strict` mends the two things that it gets wrong.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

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
    f'if command -v bash > /dev/null; then exec bash {_AS_SH} -c "shopt -s inherit_errexit 2> /dev/null || :; $0"; fi; '
    'if (set -o pipefail) 2> /dev/null; then exec /bin/sh -e -o pipefail -c "$0"; fi; '
    r'case $0 in *[!\|]\|[!\|]*) echo "this sh cannot see a failure in a pipe; add bash" >&2; exit 127; esac; '
    'exec /bin/sh -e -c "$0"',
)
"""For `sh` commands on a system that may have an old bash, or none."""

_STOPS_READING = re.compile(r"\b(yes|head|[efz]?grep|[gm]?awk|sed|read|cmp|dd)\b")
_CONDITION = re.compile(rb"(\[\[?|test|command -v)\s|\(\(")
_JUMP = re.compile(rb"(break|continue|return|exit)\b")
_BLOCKS = (
    *("program", "compound_statement", "subshell", "command_substitution"),
    *("do_group", "if_statement", "elif_clause", "else_clause", "case_item"),
)
_JOINERS = ("list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect")

Insertion = tuple[int, bytes]
"""Text to put in at a byte offset."""


def strict(commands: str, *, check: bool = False) -> str:
    """`commands`, for one of the shells above. Most come back unchanged.

    - A shell goes on after `a && b` or `! a` has failed, so a test of the status follows each. In a step, though
      not in a `check`, one that starts with a test such as `[ -f x ]` is a condition, and may be false.
    - A program that is cut off because the next in its pipe has read enough, as in `yes | head -1`, has not failed.
    """
    cut_off = "|" in commands and _STOPS_READING.search(commands)
    goes_on = re.search("&&|!", commands) and re.search("[;\n]", commands.strip())
    if not cut_off and not goes_on:
        return commands
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    text = commands.encode()
    root = Parser(Language(tree_sitter_bash.language())).parse(text).root_node
    if root.has_error:
        return commands
    insertions = [*_status_tests(root, text, check), *(_forgiven_writers(root) if cut_off else ())]
    for offset, addition in sorted(insertions, reverse=True):
        text = text[:offset] + addition + text[offset:]
    return text.decode()


def _nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += node.children


def _parts(statement: Node) -> list[Node]:
    """The commands, operators and redirections that a statement is joined from, in order."""
    parts, pending = [], [statement]
    while pending:
        node = pending.pop()
        if node.type in _JOINERS:
            pending += reversed(node.children)
        else:
            parts.append(node)
    return parts


def _status_tests(root: Node, text: bytes, check: bool) -> Iterator[Insertion]:
    for block in (node for node in _nodes(root) if node.type in _BLOCKS):
        for statement in _body(block):
            parts = _parts(statement)
            kinds = [part.type for part in parts]
            last_command = next((part for part in reversed(parts) if part.type == "command"), statement)
            unnoticed = "&&" in kinds or "!" in kinds
            is_last = statement.end_byte >= len(text.rstrip())
            in_background = statement.next_sibling is not None and statement.next_sibling.type == "&"
            is_condition = not check and _CONDITION.match(text, statement.start_byte)
            jumps = _JUMP.match(text, last_command.start_byte)
            if unnoticed and not (is_last or in_background or is_condition or jumps):
                separator = b"\n" if "heredoc_end" in kinds else b"; "
                yield statement.end_byte, separator + b"(exit $?)"


def _body(block: Node) -> list[Node]:
    """The statements of a block, without the condition of an `if`."""
    kinds = [child.type for child in block.children]
    start = kinds.index("then") if "then" in kinds else 0
    return [child for child in block.children[start:] if child.type in _JOINERS]


def _forgiven_writers(root: Node) -> Iterator[Insertion]:
    """141 is the status of a program that SIGPIPE has ended."""
    for bar in (node for node in _nodes(root) if node.type in ("|", "|&")):
        if not (bar.parent and bar.parent.type == "pipeline" and bar.prev_sibling):
            continue
        parts = _parts(bar.prev_sibling)
        writer = next((part for part in reversed(parts) if part.type != "file_redirect"), None)
        if writer and writer.type == "command":
            yield writer.start_byte, b"{ "
            yield parts[-1].end_byte, b" || [ $? = 141 ]; }"
