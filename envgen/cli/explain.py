"""`envgen explain`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import JsonFlag
from envgen.errors import InputError
from envgen.terminal.output import paint, print_json, printable

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TextIO

    from envgen.explain.findings import Finding


def explain(
    log: Annotated[str, typer.Argument(help="A build or run log; - or nothing for standard input.")] = "-",
    json: JsonFlag = False,
) -> None:
    """Find the root cause in a log, and say how to fix it."""
    from envgen.api.explain import explain_file, explain_stream

    if log != "-":
        findings = explain_file(log)
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("no log was given", fix="run `envgen explain LOG`, or pipe a log in")
    else:
        findings = explain_stream(sys.stdin.buffer)
    if json:
        print_json({"findings": findings})
    elif findings:
        print_findings(findings, sys.stdout)
    else:
        print("No error was found in this log. If something did fail, the cause is unknown: capture stderr too (2>&1).")


def print_findings(findings: Sequence[Finding], stream: TextIO) -> None:
    """Each finding as a short paragraph."""
    encoding = stream.encoding or "utf-8"
    for index, finding in enumerate(findings):
        label = paint(*_label(finding, is_first=index == 0), stream)
        body = printable(f"{finding.text}\n  cause: {finding.cause}\n  fix: {finding.fix}")
        paragraph = f"{label}, line {finding.line}: {body}".encode(encoding, "backslashreplace").decode(encoding)
        print(f"\n{paragraph}" if index else paragraph, file=stream)


def _label(finding: Finding, is_first: bool) -> tuple[str, str]:
    """What a finding is called, and the colour of that."""
    if finding.harmless:
        return "harmless", "green"
    if finding.survived:
        return "not fatal", "yellow"
    if not is_first:
        return "also", "red"
    return "root cause" if finding.known else "likeliest error", "red"
