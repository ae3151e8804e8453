"""Refusing shell scripts that were saved on Windows.

A shell reads the CR of a CRLF as part of each command, and fails in ways that do not say so.
"""

from __future__ import annotations

import codecs
import os
import re

from envgen.errors import InputError
from envgen.profile.document import Text

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_FOR_SH = (".py", ".ps1", ".bat", ".cmd")
_HEAD = 65_536  # bytes of a script that are looked at
_LONGEST_FIRST_LINE = 4096
_SHELL_COMMAND = r"""(?x)
    ( \b(ba|da)?sh | source | (^|\s)\. ) \s+  # a shell, or the reading of a file into this one
    (-\w+\s+)*                                # its options
    \S*                                       # the directory of the script
"""
_MENDS_LINE_ENDS = re.compile(r"dos2unix|\\r")


def check_copied_scripts(origin: Text, destination: str, steps: list[Text]) -> None:
    """Refuse a script in a `copy` that one of the `run` steps runs, unless a step converts line ends."""
    if not steps or any(map(_MENDS_LINE_ENDS.search, steps)):
        return
    if os.path.isfile(origin):
        names = {os.path.basename(origin), os.path.basename(destination)} - {""}
        _check_copied_file(origin, names, steps, origin.where)
        return
    for directory, _, files in os.walk(origin):
        for name in files:
            _check_copied_file(os.path.join(directory, name), {name}, steps, origin.where)


def check_script(script: Text) -> None:
    """Refuse a check's script that the shell would run. One with no #! line is read as text, and so may have CRLF."""
    if not os.path.isfile(script) or script.lower().endswith(_NOT_FOR_SH):
        return
    with open(script, "rb") as stream:
        head = stream.readline(_LONGEST_FIRST_LINE)
    if head.startswith((b"#!", *_BYTE_ORDER_MARKS)):
        _refuse_windows_text(script, head, script.where)


def _check_copied_file(path: str, names: set[str], steps: list[Text], where: str) -> None:
    """`names` are what a step may call the file."""
    mentions = [(name, step) for name in names for step in steps if name in step]
    if not mentions or not os.path.isfile(path):
        return
    with open(path, "rb") as stream:
        head = stream.read(_HEAD)
    is_given_to_a_shell = any(re.search(_SHELL_COMMAND + re.escape(name), step) for name, step in mentions)
    runs_by_itself = head.removeprefix(codecs.BOM_UTF8).startswith(b"#!") and not path.endswith(".py")
    if is_given_to_a_shell or runs_by_itself:
        _refuse_windows_text(path, head, where)


def _refuse_windows_text(path: str, head: bytes, where: str) -> None:
    if b"\r\n" in head:
        flaw = "has CRLF (Windows) line ends"
    elif head.startswith(_BYTE_ORDER_MARKS):
        flaw = "starts with a byte order mark"
    else:
        return
    fix = "save it as UTF-8 with LF line ends and no BOM (dos2unix does this)"
    raise InputError(f"{path} {flaw}, so the shell cannot run it", where=where, fix=fix)
